"""Hashed features of requests' terms. engine/claw/term_features.c makes the same keys."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from hilbench_toolchain.intents.terms import Term

Keys = NDArray[np.uint32]

# Each feature joins two facts. A fact is a property of the term at an offset from the one being
# scored. A feature's place in this list is part of its key, and so of the format.
_NOTHING = ("nothing", 0)
_FEATURES = [
    (("spelling", 0), _NOTHING),
    (("spelling", -1), ("spelling", 0)),
    *((("spelling", offset), _NOTHING) for offset in (-2, -1, 1, 2)),
    *((("spelling", offset), ("spelling", offset + 1)) for offset in (-2, 0, 1)),
    (("shape", 0), _NOTHING),
    (("shape", -1), ("shape", 0)),
    (("shape", 0), ("shape", 1)),
    *((("capital", offset), _NOTHING) for offset in (-1, 0, 1)),
    (("intent", 0), _NOTHING),
    *((("intent", 0), ("spelling", offset)) for offset in (-1, 0, 1)),
]
_NGRAMS = 2  # the first features of the list, which the intents use
_ABSENT = 0  # a fact that keeps its feature from counting
_PLAIN = 1  # a fact with no more to say, such as the spelling beyond either end
_MARGIN = 2  # places beyond each end of a request


@dataclass(frozen=True)
class Features:
    """The features of `count` requests or terms. The one numbered `owners[i]` has `keys[i]`."""

    count: int
    owners: NDArray[np.intp]
    keys: Keys


def ngrams(requests: Sequence[Sequence[Term]]) -> Features:
    """Each request's terms and pairs of terms. The first and last also pair with the ends."""
    lengths = [len(terms) + 1 for terms in requests]
    places, keys = _keys(requests, [0] * len(requests), lengths, _NGRAMS)
    return Features(len(requests), np.repeat(np.arange(len(requests)), lengths)[places], keys)


def surroundings(requests: Sequence[Sequence[Term]], intents: Sequence[int]) -> Features:
    """The features of every term, request after request."""
    lengths = [len(terms) for terms in requests]
    return Features(sum(lengths), *_keys(requests, intents, lengths, len(_FEATURES)))


def _keys(
    requests: Sequence[Sequence[Term]], intents: Sequence[int], lengths: list[int], features: int
) -> tuple[NDArray[np.intp], Keys]:
    """The keys at the first `lengths` places of each request, and the place of each key."""
    rows = []
    scored: list[int] = []
    for terms, intent, length in zip(requests, intents, lengths, strict=True):
        margin = [(_PLAIN, _PLAIN, _PLAIN, _ABSENT, intent + 1)] * _MARGIN
        rows += margin
        scored += range(len(rows), len(rows) + length)
        rows += [
            (_PLAIN, term.hash, 2 * term.shape + term.follows_space, term.is_capital, intent + 1)
            for term in terms
        ]
        rows += margin
    properties = ("nothing", "spelling", "shape", "capital", "intent")
    columns = np.array(rows, np.uint32).reshape(-1, len(properties)).T
    table = dict(zip(properties, columns, strict=True))
    at = np.array(scored, np.intp)
    places, keys = [], []
    for number, facts in enumerate(_FEATURES[:features]):
        first, second = (table[name][at + offset] for name, offset in facts)
        key = _mix(_mix(_mix(np.ones_like(first), np.full_like(first, number)), first), second)
        places.append(np.flatnonzero(first != _ABSENT))
        keys.append(key[places[-1]])
    return np.concatenate(places), np.concatenate(keys)


def _mix(keys: Keys, values: Keys) -> Keys:
    keys = (keys ^ values) * np.uint32(0x9E3779B1)
    return keys ^ keys >> np.uint32(15)
