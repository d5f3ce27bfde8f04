"""From a sentence vector to an intent: a logistic head, and centroids that say when none fits."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize
from scipy.special import log_softmax

from hilbench_toolchain.intents.encoder import Floats, unit_length
from hilbench_toolchain.intents.options import KEPT_PERCENT

_PENALTY = 0.02  # on half the squared weights, against the summed loss
_ITERATIONS = 100
_UNREACHABLE_BIAS = -1000.0  # of an intent that only an exact match can reach
_BIAS_INPUT = 0.25  # a small constant keeps the biases small too
_LOWEST_THRESHOLD = 0.25
# A few examples of an intent are more alike than its real requests will be, so they may not set a
# high threshold. The ceiling is interpolated between these two points.
_EXAMPLES_PER_INTENT = (10, 50)
_HIGHEST_THRESHOLD = (0.45, 0.6)
_ENOUGH_TO_CALIBRATE = 20  # examples


@dataclass(frozen=True)
class Head:
    """A linear classifier. A request is in scope if it is near its best intent's centroid."""

    weights: Floats
    bias: Floats
    centroids: Floats
    threshold: float  # the least cosine that counts as near

    def best(self, vectors: Floats) -> NDArray[np.intp]:
        return np.asarray(np.argmax(vectors @ self.weights.T + self.bias, axis=1))


def blank_head(intents: int, size: int) -> Head:
    zeros = np.zeros((intents, size), np.float32)
    return Head(zeros, np.full(intents, _UNREACHABLE_BIAS, np.float32), zeros, _LOWEST_THRESHOLD)


def fit_head(
    vectors: Floats,
    labels: NDArray[np.intp],
    intents: int,
    keep: float = KEPT_PERCENT,
    unseen: Floats | None = None,
) -> Head:
    """The threshold keeps `keep` percent of the `unseen` requests, if there are any."""
    blank = blank_head(intents, vectors.shape[1])
    if not len(labels):
        return blank
    weights = blank.weights.copy()
    bias = blank.bias.copy()
    sums = blank.centroids.copy()
    seen, dense_labels = np.unique(labels, return_inverse=True)
    weights[seen], bias[seen] = _logistic(vectors, dense_labels, len(seen))
    np.add.at(sums, labels, vectors)
    head = Head(weights, bias, unit_length(sums), -1)
    if keep >= 100:
        return head
    if unseen is None or len(unseen) < _ENOUGH_TO_CALIBRATE:
        return replace(head, threshold=_threshold(vectors, labels, sums, keep))
    cosines = (unseen * head.centroids[head.best(unseen)]).sum(axis=1)
    return replace(head, threshold=float(np.percentile(cosines, 100 - keep)))


def _logistic(vectors: Floats, labels: NDArray[np.intp], classes: int) -> tuple[Floats, Floats]:
    """The weights and biases of a class-balanced logistic regression with an L2 penalty."""
    inputs = np.pad(vectors, ((0, 0), (0, 1)), constant_values=_BIAS_INPUT)
    rows = np.arange(len(labels))
    # How many phrasings someone wrote for an intent says nothing about how often it is asked.
    shares = (len(labels) / classes / np.bincount(labels))[labels].astype(np.float32)

    def loss(flat: NDArray[np.float64]) -> tuple[float, NDArray[np.float64]]:
        logs = log_softmax(inputs @ flat.reshape(classes, -1).T.astype(np.float32), axis=1)
        errors = np.exp(logs)
        errors[rows, labels] -= 1
        errors *= shares[:, None]
        cross_entropy = -(logs[rows, labels] * shares).sum(dtype=np.float64)
        value = cross_entropy + _PENALTY / 2 * (flat * flat).sum()
        return float(value), (errors.T @ inputs).ravel() + _PENALTY * flat

    start = np.zeros(classes * inputs.shape[1])
    result = minimize(
        loss, start, jac=True, method="L-BFGS-B", options={"maxiter": _ITERATIONS, "ftol": 1e-5}
    )
    solution = result.x.reshape(classes, -1).astype(np.float32)
    return solution[:, :-1], solution[:, -1] * inputs[0, -1]


def _threshold(vectors: Floats, labels: NDArray[np.intp], sums: Floats, keep: float) -> float:
    """Leave-one-out: like an unseen request, an example is not part of the centroid it meets."""
    has_others = np.bincount(labels)[labels] > 1
    cosines = (vectors * unit_length(sums[labels] - vectors)).sum(axis=1)[has_others]
    if len(cosines) < _ENOUGH_TO_CALIBRATE:
        return _LOWEST_THRESHOLD
    examples_per_intent = len(labels) / len(np.unique(labels))
    highest = np.interp(examples_per_intent, _EXAMPLES_PER_INTENT, _HIGHEST_THRESHOLD)
    return float(np.clip(np.percentile(cosines, 100 - keep), _LOWEST_THRESHOLD, highest))
