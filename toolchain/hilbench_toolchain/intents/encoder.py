"""The encoder in float, step for step as engine/claw/encoder.c runs it in integers."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float32]
STEPS = ("input", "projected", "attended", "middle", "neurons", "output")
_BATCH_TOKENS = 512  # small enough for the widest activations to stay in the processor's cache


@dataclass(frozen=True)
class Moments:
    """The first two moments of the vectors that a matrix receives."""

    mean: Floats
    covariance: Floats


@dataclass(frozen=True)
class Linear:
    """A matrix and a bias."""

    weights: Floats  # rows are outputs
    bias: Floats
    # What it was seen to receive, which lets a cut make up for its own error.
    inputs: Moments | None = None

    def __call__(self, x: Floats) -> Floats:
        y = x @ self.weights.T
        y += self.bias
        return y


@dataclass(frozen=True)
class Norm:
    """LayerNorm."""

    gain: Floats
    bias: Floats

    def __call__(self, x: Floats) -> Floats:
        y: Floats = x - x.mean(axis=-1, keepdims=True)
        y /= np.sqrt((y * y).mean(axis=-1, keepdims=True) + 1e-12)
        y *= self.gain
        y += self.bias
        return y


@dataclass(frozen=True)
class Layer:
    """One transformer layer: self-attention, then a feed-forward network."""

    # The query rows carry log2(e) / sqrt(head size), so softmax is in base two.
    query_key_value: Linear
    attended: Linear
    attention_norm: Norm
    expand: Linear
    contract: Linear
    output_norm: Norm


@dataclass(frozen=True)
class Encoder:
    """A BERT-style sentence encoder."""

    embeddings: Floats
    positions: Floats
    embedding_norm: Norm
    head_size: int
    layers: Sequence[Layer]

    @property
    def tap(self) -> int:
        """The layer, from 1, whose output the head and the tagger also read.

        Two thirds of the way up, a token still says what its own word is.
        """
        return round(len(self.layers) * 2 / 3)


class Encoded(NamedTuple):
    """What the encoder makes of one sentence."""

    last: Floats  # the sentence vector, of length one
    tapped: Floats  # the same, from the tapped layer
    tapped_rows: Floats  # one for each token


# Called with a layer's number, the name of a step in it, and that step's output, a row a token.
Observer = Callable[[int, str, Floats], None]


def encode(
    encoder: Encoder,
    sentences: Sequence[Sequence[int]],
    observe: Observer = lambda layer, step, values: None,
) -> Iterator[tuple[int, Encoded]]:
    """The index and the result of each sentence of tokens, shortest first."""
    for batch in _batches(sentences):
        tokens = np.array([sentences[index] for index in batch])
        embedded = encoder.embeddings[tokens] + encoder.positions[: tokens.shape[1]]
        x = encoder.embedding_norm(embedded).reshape(tokens.size, -1)
        for number, layer in enumerate(encoder.layers):
            projected = layer.query_key_value(x)
            attended = _attend(projected, len(batch), tokens.shape[1], encoder.head_size)
            middle = layer.attention_norm(x + layer.attended(attended))
            neurons = _gelu(layer.expand(middle))
            output = layer.output_norm(middle + layer.contract(neurons))
            results = (x, projected, attended, middle, neurons, output)
            for step, values in zip(STEPS, results, strict=True):
                observe(number, step, values)
            x = output
            if number + 1 == encoder.tap:
                rows = x.reshape(*tokens.shape, -1)
        last = unit_length(x.reshape(*tokens.shape, -1).mean(axis=1))
        yield from zip(batch, map(Encoded, last, unit_length(rows.mean(axis=1)), rows), strict=True)


def unit_length(vectors: Floats) -> Floats:
    scaled: Floats = vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-9)
    return scaled


def _batches(sentences: Sequence[Sequence[int]]) -> Iterator[list[int]]:
    """Sentences of one length go together, so nothing is padded or masked."""
    order = sorted(range(len(sentences)), key=lambda index: len(sentences[index]))
    for length, group in groupby(order, key=lambda index: len(sentences[index])):
        indexes = list(group)
        size = max(1, _BATCH_TOKENS // length)
        yield from (indexes[start : start + size] for start in range(0, len(indexes), size))


def _attend(projected: Floats, sentences: int, length: int, head_size: int) -> Floats:
    by_head = projected.reshape(sentences, length, 3, -1, head_size)
    query, key, value = by_head.transpose(2, 0, 3, 1, 4)
    scores = query @ key.swapaxes(-1, -2)
    shares = np.exp2(scores - scores.max(axis=-1, keepdims=True))
    shares /= shares.sum(axis=-1, keepdims=True)
    attended: Floats = (shares @ value).swapaxes(1, 2).reshape(sentences * length, -1)
    return attended


def _gelu(x: Floats) -> Floats:
    """The tanh form: within 0.0005 of the exact one, and several times faster than erf."""
    y = x * x
    y *= 0.0356774
    y += 0.7978846
    y *= x
    np.tanh(y, out=y)
    y += 1
    y *= x
    y *= 0.5
    return y
