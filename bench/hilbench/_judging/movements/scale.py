"""Puts a figure on a scale where 1 is the change that a comparison of two runs would count."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from hilbench._judging.thresholds import (
    INSTRUCTION_NOISE,
    LOAD_NOISE,
    MEMORY_NOISE,
    SIMULATION_NOISE,
    default_threshold,
)
from hilbench._record import Measurement
from hilbench._record.target_info import Clock

Values = NDArray[np.float64]
# The same work always gives an `exact` figure. A `steady` one, such as memory, owes nothing to the
# clock. A busy host can move a `stalling` one for a build or two, and a `drifting` one for many.
Noise = Literal["exact", "steady", "stalling", "drifting"]

# On this scale. Many builds can show a smaller change than two runs can.
THRESHOLD = 1.0
LEAST_STEP = 0.2
LEAST_CREEP = 0.5

_SECONDS_PER_INSTRUCTION = 1e-9
_RATIO_FLOOR = 0.005
_ROUNDING = 1e-6
_NEGLIGIBLE = 1e-3  # of a figure's typical value


@dataclass(frozen=True)
class Scale:
    """How much of a change in one figure matters.

    Attributes:
        threshold: As a share of the figure.
        floor: In the figure's unit, for a figure so near 0 that a share of it means nothing.
        noise: What may move it besides the subject.
    """

    threshold: float
    floor: float
    noise: Noise

    def apply(self, values: Sequence[float]) -> Values:
        """It is logarithmic for large values, whose noise grows with them, and linear near 0."""
        scaled = np.arcsinh(np.array(values, dtype=float) * (self.threshold / self.floor))
        return np.asarray(scaled / self.threshold)

    def invert(self, scaled: float) -> float:
        if abs(scaled) < _ROUNDING:  # a fitted level of 0 is seldom quite 0
            return 0
        return float(np.sinh(scaled * self.threshold) * self.floor / self.threshold)


def scale_of(measurement: Measurement, clock: Clock, values: Sequence[float]) -> Scale:
    """`clock` is the one that the figure was read from."""
    threshold = default_threshold(measurement, clock)
    floor = _known_floor(measurement, clock, threshold, values)
    if floor is None:
        typical = float(np.median([abs(value) for value in values if value] or [1]))
        floor = max(threshold * _NEGLIGIBLE * typical, np.finfo(float).eps)
    return Scale(threshold, floor, _noise_of(measurement, clock))


def _noise_of(measurement: Measurement, clock: Clock) -> Noise:
    if not measurement.depends_on_clock:
        return "steady"
    if clock in ("host", "board"):
        return "drifting"
    # A time on the instruction clock may include a wait for the host's disk.
    return "exact" if measurement.nature == "instructions" or clock == "simulated" else "stalling"


def _known_floor(
    measurement: Measurement, clock: Clock, threshold: float, values: Sequence[float]
) -> float | None:
    if measurement.unit == "bytes":
        return MEMORY_NOISE
    if measurement.nature == "instructions":
        return INSTRUCTION_NOISE
    if measurement.nature == "load":
        return LOAD_NOISE
    if measurement.nature == "drift":  # it is already a share of a time
        return threshold
    if measurement.unit == "ratio":
        return _RATIO_FLOOR
    if measurement.unit == "s" and clock == "instructions":
        return INSTRUCTION_NOISE * _SECONDS_PER_INSTRUCTION
    if measurement.unit == "s" and clock == "simulated":
        return SIMULATION_NOISE
    if measurement.unit == "count" and all(value == int(value) for value in values):
        return 1
    return None
