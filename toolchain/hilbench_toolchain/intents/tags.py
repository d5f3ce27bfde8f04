"""Values as a tag on each term.

Tag 0 is outside every value. Tag 1 + 2n begins a value of name n, and the next tag continues it.
"""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from hilbench_base.marks import Mark
from hilbench_toolchain.intents.terms import Term

_IMPOSSIBLE = -(2**60)


def tags_of(terms: Sequence[Term], marks: Sequence[Mark], names: Sequence[str]) -> list[int]:
    """A mark that cuts through a term takes all of it, unless an earlier mark has."""
    tags = [0] * len(terms)
    for start, end, name in marks:
        tag = begins = 1 + 2 * names.index(name)
        for index, term in enumerate(terms):
            if term.start < end and term.end > start and not tags[index]:
                tags[index] = tag
                tag = begins + 1
    return tags


def marks_of(terms: Sequence[Term], tags: Sequence[int], names: Sequence[str]) -> list[Mark]:
    marks: list[Mark] = []
    for term, tag in zip(terms, tags, strict=True):
        if tag % 2:
            marks.append(Mark(term.start, term.end, names[tag // 2]))
        elif tag:
            marks[-1] = marks[-1]._replace(end=term.end)
    return marks


def allowed_tags(takes: NDArray[np.bool_]) -> NDArray[np.bool_]:
    """For each intent and tag, from whether each intent takes each name."""
    return np.pad(np.repeat(takes, 2, axis=1), ((0, 0), (1, 0)), constant_values=True)


def may_follow(tags: int) -> NDArray[np.bool_]:
    """For each tag and the tag before it."""
    follows = np.ones((tags, tags), np.bool_)
    for tag in range(2, tags, 2):
        follows[tag] = False
        follows[tag, tag - 1 : tag + 1] = True
    return follows


def best_path(
    scores: NDArray[np.int64], transitions: NDArray[np.int64], allowed: NDArray[np.bool_]
) -> list[int]:
    """Viterbi's algorithm, as engine/claw/tagger.c runs it. A tie goes to the earlier tag."""
    if not len(scores):
        return []
    tags = np.flatnonzero(allowed)
    steps = np.where(may_follow(len(tags)), transitions[np.ix_(tags, tags)], _IMPOSSIBLE)
    totals = scores[0, tags]
    totals[2::2] += _IMPOSSIBLE
    trail = []
    for row in scores[1:, tags]:
        ways = totals + steps
        trail.append(ways.argmax(axis=1))
        totals = ways.max(axis=1) + row
    places = [totals.argmax()]
    for earlier in reversed(trail):
        places.append(earlier[places[-1]])
    return [int(tags[place]) for place in reversed(places)]
