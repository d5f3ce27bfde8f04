"""pico-claw's arithmetic in NumPy. The engine gives the same bits on every processor."""

import math
import re
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from hilbench_toolchain.intents.encoder import STEPS
from hilbench_toolchain.intents.features import ngrams, surroundings
from hilbench_toolchain.intents.model import Gains, Int4, Int8, Integers, Model
from hilbench_toolchain.intents.phrase import phrase_key
from hilbench_toolchain.intents.replies import PLACEHOLDER
from hilbench_toolchain.intents.sparse import WEIGHT_BITS
from hilbench_toolchain.intents.tags import allowed_tags, best_path, marks_of
from hilbench_toolchain.intents.terms import Term, split_terms

ONE = 1 << 12  # in Q12
ACTIVATION_LIMIT = (1 << 23) - 1
_Q10_IN_Q12 = ONE >> WEIGHT_BITS
_MAX_VALUES = 16
_MAX_REPLY_BYTES = 2048


class Encoded(NamedTuple):
    """What the encoder makes of one sentence, in Q12."""

    last: Integers  # the sentence vector, of length one
    tapped_rows: Integers  # one for each token


def _rounded(values: Integers, bits: int) -> Integers:
    return (values + (1 << (bits - 1))) >> bits


def _clamp(values: Integers, limit: int = ACTIVATION_LIMIT) -> Integers:
    return np.clip(values, -limit, limit)


def _towards_zero(values: Integers, divisor: int) -> Integers:
    magnitudes = np.abs(values) // divisor
    return np.where(values < 0, -magnitudes, magnitudes)


def _inverse_roots(squares: Integers) -> Integers:
    inverses = [
        (1 << 35) // math.isqrt(max(square, 64) << 4) for square in squares.ravel().tolist()
    ]
    return np.array(inverses, np.int64).reshape(squares.shape)


def _linear(x: Integers, matrix: Int4) -> Integers:
    inverse = (127 << 24) // np.maximum(np.abs(x).max(axis=1, keepdims=True), 127)
    # Every sum fits in 32 bits, so float64 holds it exactly, and is many times faster.
    quantised = _rounded(x * inverse, 24).astype(np.float64)
    sums = (quantised @ matrix.integers.T.astype(np.float64)).astype(np.int64)
    step = ((1 << 32) + inverse // 2) // inverse
    return _clamp(_rounded(sums * step, 8 + matrix.shift) + matrix.bias)


def _norm(x: Integers, gains: Gains) -> Integers:
    x = x - _towards_zero(x.sum(axis=1, keepdims=True), x.shape[1])
    unit = _rounded(x * _inverse_roots((x * x).sum(axis=1, keepdims=True) // x.shape[1]), 21)
    return _rounded(unit * gains.gain, 12) + gains.bias


def _gelu(x: Integers, table: Integers) -> Integers:
    step, part = np.divmod(np.minimum(np.abs(x), (128 << 7) - 1), 128)
    return np.maximum(x, 0) - _rounded(table[step] * (128 - part) + table[step + 1] * part, 11)


def _exp2_negative(x: Integers) -> Integers:
    """2^-x in Q16 for x in Q12, by the cubic in engine/core/fixed.c."""
    fraction = x & 0xFFF
    cubic = 15135 - (2586 * fraction >> 12)
    cubic = 45317 - (cubic * fraction >> 12)
    cubic = 65536 - (cubic * fraction >> 12)
    return np.asarray(cubic >> np.minimum(x >> 12, 17))


def _attend(projected: Integers, head_size: int) -> Integers:
    query, key, value = projected.reshape(len(projected), 3, -1, head_size).transpose(1, 2, 0, 3)
    scores = _clamp(query @ key.swapaxes(1, 2) >> 12, (2**31 - 1) // 2)
    shares = _exp2_negative(scores.max(axis=2, keepdims=True) - scores)
    shares = shares * ((1 << 46) // shares.sum(axis=2, keepdims=True)) >> 30
    return _rounded(shares @ value, 16).swapaxes(0, 1).reshape(len(projected), -1)


def encode(
    model: Model,
    tokens: Sequence[int],
    observe: Callable[[int, str, Integers], None] = lambda layer, step, values: None,
) -> Encoded:
    units = _rounded(model.embeddings.integers[list(tokens)] << 12, model.embeddings.shift)
    positions = _clamp(_rounded(model.positions.values * model.positions.scales[:, None], 12))
    x = _norm(units + positions[: len(tokens)], model.embedding_norm)
    tapped = x
    for number, layer in enumerate(model.layers):
        projected = _linear(x, layer.query_key_value)
        attended = _attend(projected, model.head_size)
        middle = _norm(x + _linear(attended, layer.attended), layer.attention_norm)
        neurons = _gelu(_linear(middle, layer.expand), model.gelu)
        output = _norm(middle + _linear(neurons, layer.contract), layer.output_norm)
        results = (x, projected, attended, middle, neurons, output)
        for step, values in zip(STEPS, results, strict=True):
            observe(number, step, values)
        x = output
        if number + 1 == model.tap:
            tapped = x
    return Encoded(_pool(x), tapped)


def _pool(x: Integers) -> Integers:
    mean = _towards_zero(x.sum(axis=0), len(x))
    return _rounded(mean * _inverse_roots((mean * mean).sum(keepdims=True)), 21)


def _dot(matrix: Int8, vector: Integers) -> Integers:
    return (matrix.values @ vector) * matrix.scales >> 24


def answer(model: Model, text: str) -> list[str]:
    """The fields of the engine's reply to a request that is neither empty nor too long."""
    vocabulary = model.vocabulary
    located = vocabulary.locate(text, model.max_tokens)
    tokens = [token.id for token in located]
    terms = split_terms(vocabulary, text, located)
    vector, tapped_rows = encode(model, tokens)
    exact = model.phrases.get(phrase_key(text))
    scores = _dot(model.head, vector) + model.bias
    scores += model.ngrams.sums(ngrams([terms]))[0] * _Q10_IN_Q12
    if model.tapped_head:
        scores += _dot(model.tapped_head, _pool(tapped_rows))
    ranking = sorted(range(len(scores)), key=lambda intent: (intent != exact, -scores[intent]))
    best, *others = (model.intents[intent] for intent in ranking[:3])
    cosine = _dot(model.centroids, vector)[ranking[0]]
    if exact is None and not (vocabulary.can_read(tokens) and cosine >= model.threshold):
        return ["0B01", best, model.replies[-1], *others]
    values = _values(model, text, terms, tapped_rows, ranking[0])
    code, reply = _fill(model, model.replies[ranking[0]], values)
    if values:
        others += [""] * (2 - len(others))
    return [code, best, reply, *others, *map("=".join, values)]


def _values(
    model: Model, text: str, terms: list[Term], tapped_rows: Integers, intent: int
) -> list[tuple[str, str]]:
    if not model.tagger:
        return []
    names, takes, linear, transitions, features = model.tagger
    scores = _linear(tapped_rows, linear)[[term.token for term in terms], : features.rows]
    scores += features.sums(surroundings([terms], [intent])) * _Q10_IN_Q12
    tags = best_path(scores, transitions * _Q10_IN_Q12, allowed_tags(takes)[intent])
    return [
        (name, re.sub(r"[\x00-\x1f]", " ", text[start:end]))
        for start, end, name in marks_of(terms, tags, names)[:_MAX_VALUES]
    ]


def _fill(model: Model, reply: str, values: list[tuple[str, str]]) -> tuple[str, str]:
    """The code and the text of a reply, given the request's values."""
    if not model.tagger:
        return "0000", reply
    missing = []

    def said(found: re.Match[str]) -> str:
        texts = [text for name, text in values if name == found["name"]]
        if not texts and found["fallback"] is None:
            missing.append(found["name"])
        return ", ".join(texts) or found["fallback"] or ""

    filled = PLACEHOLDER.sub(said, reply)
    if missing:
        return "0B02", f"Missing: {missing[0]}"
    return "0000", filled.encode()[:_MAX_REPLY_BYTES].decode(errors="ignore")
