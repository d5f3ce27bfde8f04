"""Stretches over which a figure moved one way, a little at a time."""

import itertools
from typing import NamedTuple

import numpy as np

from hilbench._judging.movements.design import FEWEST_FOR_A_RAMP, LONGEST_SERIES, Term
from hilbench._judging.movements.regression import Regression
from hilbench._judging.movements.scale import LEAST_CREEP, Values

_MOST_RAMPS = 4
# In deviance. Wandering noise explains part of any creep, so less is left for a ramp to gain.
_PENALTY = 22
_PENALTY_WITH_DRIFT = 19
_LEAD_OVER_A_STEP = 5
_FLAT = 1e-9


class ScaledCreep(NamedTuple):
    """A creep, on the figure's scale."""

    start: int
    end: int
    level: float  # at its start
    size: float


def find_creeps(values: Values, least_deviation: float, *, may_drift: bool) -> list[ScaledCreep]:
    """`values` has had its steps and spikes taken out."""
    if len(values) < FEWEST_FOR_A_RAMP or np.ptp(values) < LEAST_CREEP:
        return []
    # A longer history is averaged down, block by block.
    blocks = np.array_split(np.arange(len(values)), min(len(values), LONGEST_SERIES))
    points = np.array([values[block].mean() for block in blocks])
    least_deviation /= np.sqrt(len(blocks[-1]))
    model = Regression(points, least_deviation, may_wander=may_drift)
    penalty = _PENALTY_WITH_DRIFT if may_drift else _PENALTY
    ramps = model.select({"ramp": penalty}, most=_MOST_RAMPS)
    trend = sum((size * ramp.column(len(points)) for ramp, size in ramps.items()), 0 * points)
    trend += np.mean(points - trend)

    creeps = []
    for start, end in _monotonic_stretches(trend):
        size = float(trend[end] - trend[start])
        others = [ramp for ramp in ramps if ramp.end <= start or ramp.start >= end]
        if abs(size) >= LEAST_CREEP and _beats_any_step(model, others):
            first, last = int(blocks[start][0]), int(blocks[end][-1])
            creeps.append(ScaledCreep(first, last, float(trend[start]), size))
    return creeps


def _monotonic_stretches(trend: Values) -> list[tuple[int, int]]:
    """Each rise and each fall, with any pauses within it."""
    slopes = np.diff(trend)
    moving = [int(index) for index in np.flatnonzero(abs(slopes) > _FLAT)]
    runs = [list(run) for _, run in itertools.groupby(moving, key=lambda index: slopes[index] > 0)]
    return [(run[0], run[-1] + 1) for run in runs]


def _beats_any_step(model: Regression, others: list[Term]) -> bool:
    """A step that is too small to be proven must not be called a creep instead."""
    as_step = min(model.deviances(others, "step").values())
    as_ramp = min(model.deviances(others, "ramp").values())
    return as_ramp < as_step - _LEAD_OVER_A_STEP
