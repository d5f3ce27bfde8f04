"""From a request to an intent: a logistic head, and centroids that say when none fits."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray
from scipy.special import log_softmax

from hilbench_toolchain.intents.encoder import Floats, unit_length
from hilbench_toolchain.intents.features import ngrams
from hilbench_toolchain.intents.fitting import Weights, fit
from hilbench_toolchain.intents.languages import Language
from hilbench_toolchain.intents.samples import Sample, labels_of
from hilbench_toolchain.intents.sparse import SparseInputs, SparseTable, blank_table

_PENALTY = 0.02  # on half the squared weights, against the summed loss
_UNREACHABLE_BIAS = -1000.0  # of an intent that only an exact match can reach
_BIAS_INPUT = 0.25  # a small constant keeps the biases small too
_LEAST_SPREAD = 0.3  # of the sentence vectors, however alike a few examples may be
_EXAMPLES_PER_INTENT = (10, 50)  # at which a language gives its highest thresholds
_ENOUGH_TO_CALIBRATE = 20  # examples


@dataclass(frozen=True)
class Head:
    """A linear classifier. A request is in scope if it is near its best intent's centroid."""

    weights: Floats  # on the sentence vector, and then on the tapped layer's
    bias: Floats
    ngrams: SparseTable
    centroids: Floats
    threshold: float = -1  # the least cosine that counts as near

    def best(self, samples: Sequence[Sample]) -> NDArray[np.intp]:
        scores = _both_vectors(samples) @ self.weights.T + self.bias
        scores += self.ngrams.scores(ngrams([sample.terms for sample in samples]))
        return np.asarray(np.argmax(scores, axis=1))


def blank_head(intents: int, size: int, entries: int = 0) -> Head:
    return Head(
        np.zeros((intents, 2 * size), np.float32),
        np.full(intents, _UNREACHABLE_BIAS, np.float32),
        blank_table(entries, intents),
        np.zeros((intents, size), np.float32),
    )


def fit_head(samples: Sequence[Sample], intents: int, max_entries: int, language: Language) -> Head:
    """A logistic regression with an L2 penalty. It has no threshold yet."""
    labels = labels_of(samples)
    counts = np.bincount(labels, minlength=intents)
    vectors = _both_vectors(samples)
    mean = vectors.mean(axis=0)
    halves = (vectors - mean).reshape(len(samples), 2, -1)
    spreads = np.maximum(np.sqrt(np.square(halves).sum(axis=2).mean(axis=0)), _LEAST_SPREAD)
    factors = np.repeat(language.vector_length / spreads, halves.shape[2])
    dense = np.pad((vectors - mean) * factors, ((0, 0), (0, 1)), constant_values=_BIAS_INPUT)
    features = ngrams([sample.terms for sample in samples])
    sparse = SparseInputs(features, labels, intents, max_entries)
    sparse.favour_telling_features()
    unreachable = np.where(counts, 0, _UNREACHABLE_BIAS).astype(np.float32)
    # The number of an intent's examples says how often it is asked if they come from a log, and
    # nothing if someone wrote them. So the intents are brought half-way to equal weight.
    shares = (counts[labels] ** -0.5).astype(np.float32)
    shares /= shares.mean()
    rows = np.arange(len(labels))
    split = intents * dense.shape[1]

    def loss(flat: Weights) -> tuple[float, Weights]:
        scores = dense @ flat[:split].reshape(intents, -1).T.astype(np.float32)
        logs = log_softmax(scores + sparse.scores(flat[split:]) + unreachable, axis=1)
        errors = np.exp(logs)
        errors[rows, labels] -= 1
        errors *= shares[:, None]
        cross_entropy = -(logs[rows, labels] * shares).sum(dtype=np.float64)
        parts = [(errors.T @ dense).ravel(), sparse.gradient(errors)]
        return float(cross_entropy), np.concatenate(parts, dtype=np.float64)

    flat = fit(loss, split + sparse.size, _PENALTY)
    solution = flat[:split].reshape(intents, -1).astype(np.float32)
    weights = solution[:, :-1] * factors
    bias = solution[:, -1] * np.float32(_BIAS_INPUT) - weights @ mean + unreachable
    return Head(weights, bias, sparse.table(flat[split:]), unit_length(_sums(samples, intents)))


def with_threshold(
    head: Head,
    samples: Sequence[Sample],
    unseen: Sequence[Sample],
    keep: float,
    language: Language,
) -> Head:
    """The threshold keeps `keep` percent of the `unseen` requests, if there are enough."""
    if keep >= 100:
        return head
    if len(unseen) >= _ENOUGH_TO_CALIBRATE:
        cosines = (_vectors(unseen) * head.centroids[head.best(unseen)]).sum(axis=1)
        return replace(head, threshold=float(np.percentile(cosines, 100 - keep)))
    labels = labels_of(samples)
    has_others = np.bincount(labels)[labels] > 1
    if has_others.sum() < _ENOUGH_TO_CALIBRATE:
        return replace(head, threshold=language.lowest_threshold)
    # Leave-one-out: like an unseen request, an example is not part of the centroid it meets.
    vectors = _vectors(samples)
    others = unit_length(_sums(samples, len(head.bias))[labels] - vectors)
    threshold = np.percentile((vectors * others).sum(axis=1)[has_others], 100 - keep)
    # A few examples of an intent are more alike than its real requests will be.
    examples_per_intent = len(labels) / len(np.unique(labels))
    highest = np.interp(examples_per_intent, _EXAMPLES_PER_INTENT, language.highest_thresholds)
    return replace(head, threshold=float(np.clip(threshold, language.lowest_threshold, highest)))


def _vectors(samples: Sequence[Sample]) -> Floats:
    return np.array([sample.last for sample in samples])


def _both_vectors(samples: Sequence[Sample]) -> Floats:
    return np.hstack([_vectors(samples), np.array([sample.tapped for sample in samples])])


def _sums(samples: Sequence[Sample], intents: int) -> Floats:
    sums = np.zeros((intents, len(samples[0].last)), np.float32)
    np.add.at(sums, labels_of(samples), _vectors(samples))
    return sums
