"""The shapes by which a series is explained, and the kinds of noise around them."""

import functools
from typing import Literal, NamedTuple

import numpy as np

from hilbench._judging.movements.scale import Values

Shape = Literal["level", "step", "spike", "ramp"]

LONGEST_SERIES = 64  # builds; every ramp is tried, and there are half its square of them
FEWEST_FOR_A_RAMP = 5  # builds
_SHORTEST_RAMP = 9  # builds, unless the series is shorter; less would fit a blurred step
# Each kind of noise is white noise plus a first-order autoregression. These are the latter's share
# of the variance between neighbours, and its correlation from one build to the next.
_WHITE = (0.0, 0.0)
_WANDERING = [(0.02, 0.98), (0.1, 0.95), (0.35, 0.9), (1.0, 0.4), (1.0, 0.75), (1.0, 0.97)]
_WANDERING_PENALTY = 4  # in deviance, for the choice among them


class Term(NamedTuple):
    """One shape. A step and a spike are at `start`, and a ramp rises from there to `end`."""

    shape: Shape
    start: int = 0
    end: int = 0

    def column(self, count: int) -> Values:
        builds = np.arange(count, dtype=float)
        if self.shape == "ramp":
            return np.clip((builds - self.start) / (self.end - self.start), 0, 1)
        if self.shape == "spike":
            return np.asarray(builds == self.start, dtype=float)
        return np.asarray(builds >= self.start, dtype=float)


def _covariance(count: int, share: float, correlation: float) -> Values:
    """Scaled so that neighbours differ as much as in white noise of variance 1."""
    lags = np.abs(np.subtract.outer(np.arange(count), np.arange(count)))
    return np.asarray((1 - share) * np.eye(count) + share * correlation**lags / (1 - correlation))


def _sums_from_each(values: Values) -> Values:
    return np.cumsum(values[..., ::-1], axis=-1)[..., ::-1]


class Design:
    """Every term and every kind of noise, for a series of one length.

    Attributes:
        precision: For each kind of noise, the inverse of its covariance.
        noise_costs: What each kind adds to the deviance.
        norms: For each kind, the product of each term with itself, by the precision.
    """

    def __init__(self, count: int, may_wander: bool, has_ramps: bool) -> None:
        shortest = min(_SHORTEST_RAMP, count - 1)
        has_ramps = has_ramps and count >= FEWEST_FOR_A_RAMP
        self._starts, self._ends = np.triu_indices(count, shortest if has_ramps else count)
        self.count = count
        self.terms = [
            Term("level"),
            *(Term("step", start) for start in range(1, count)),
            *(Term("spike", start) for start in range(count)),
            *(Term("ramp", int(a), int(b)) for a, b in zip(self._starts, self._ends, strict=True)),
        ]
        self.indices = {term: index for index, term in enumerate(self.terms)}
        self.shapes = np.array([term.shape for term in self.terms])

        noises = [_WHITE, *_WANDERING] if may_wander else [_WHITE]
        covariance = np.array([_covariance(count, *noise) for noise in noises])
        self.precision: Values = np.asarray(np.linalg.inv(covariance), dtype=float)
        self.noise_costs: Values = np.linalg.slogdet(covariance).logabsdet
        self.noise_costs[1:] += _WANDERING_PENALTY
        columns = self.products(np.eye(count))
        self.norms: Values = (self.products(self.precision) * columns).sum(axis=1)

    def products(self, vectors: Values) -> Values:
        """Of each vector with every term's column.

        Running sums are quicker than a product of matrices, whose threads crawl on a busy host.
        """
        steps = _sums_from_each(vectors)
        slopes = _sums_from_each(steps) - steps  # with a line that rises from each build onwards
        ramps = (slopes[..., self._starts] - slopes[..., self._ends]) / (self._ends - self._starts)
        return np.concatenate([steps, vectors, ramps], axis=-1)


design_for = functools.lru_cache(maxsize=64)(Design)
