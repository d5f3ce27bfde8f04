"""How one figure moved from build to build: its steps, its creeps, and what is too new to tell.

`find_movements` is the way in. `jumps` takes out what is plain to see, `steps` and `creep` look for
the rest by a `regression` on the terms of a `design`, and all work on the `scale` of the figure.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from hilbench._judging.movements.creep import find_creeps
from hilbench._judging.movements.crowds import notable_steps
from hilbench._judging.movements.jumps import deviation_of, find_jumps
from hilbench._judging.movements.scale import LEAST_STEP, THRESHOLD, Scale, Values
from hilbench._judging.movements.steps import find_steps, without_steps

Kind = Literal["step", "creep", "unconfirmed"]

_NEARBY = 5  # builds from which a level is read
_UNCONFIRMED = 5  # standard deviations


@dataclass(frozen=True)
class Movement:
    """A change in a figure. Builds are given by their indices among its values.

    Attributes:
        kind: An `unconfirmed` change is in the last builds, and may yet prove a step or a spike.
        start: The last build at the old level.
        end: The first build at the new level. For all but a creep, it is the next after `start`.
        before: The old level.
        after: The new level.
        span: The first and the last build at which a step may be, if noise leaves that in doubt.
    """

    kind: Kind
    start: int
    end: int
    before: float
    after: float
    span: tuple[int, int] | None = None


def find_movements(values: Sequence[float], scale: Scale) -> list[Movement]:
    """`values` has the figure of each build, oldest first."""
    if len(set(values)) < 2:
        return []
    scaled = scale.apply(values)
    jumps = find_jumps(scaled, scale.noise)
    steps, spikes = find_steps(scaled, jumps)
    steps = [step for step in notable_steps(steps, scale.noise) if step.build < len(values) - 1]
    offsets = scaled - without_steps(scaled, steps)  # what the steps add to the rest
    rest = _bridged(scaled - offsets, spikes)

    movements = []
    for step in steps:
        reach = min(_NEARBY, step.build, len(values) - step.build)
        nearby = rest[step.build - reach : step.build + reach]
        level = float(np.median(nearby)) + offsets[step.build - 1]
        levels = scale.invert(level), scale.invert(level + step.size)
        span = (step.earliest, step.latest) if step.earliest < step.latest else None
        movements.append(Movement("step", step.build - 1, step.build, *levels, span))
    for creep in find_creeps(rest, jumps.least_deviation, may_drift=scale.noise == "drifting"):
        level = creep.level + offsets[creep.start]
        levels = scale.invert(level), scale.invert(level + creep.size)
        movements.append(Movement("creep", creep.start, creep.end, *levels))
    if change := _unconfirmed(scaled - offsets, spikes, jumps.least_deviation):
        first, level = change
        before = scale.invert(level + offsets[-1])
        movements.append(Movement("unconfirmed", first - 1, first, before, values[-1]))
    return movements


def _bridged(values: Values, spikes: set[int]) -> Values:
    """With a straight line in place of each spike."""
    kept = [index for index in range(len(values)) if index not in spikes] or [0]
    return np.asarray(np.interp(np.arange(len(values)), kept, values[kept]))


def _unconfirmed(values: Values, spikes: set[int], deviation: float) -> tuple[int, float] | None:
    """Where the last builds left the level of those before them, and that level."""
    count = len(values)
    first = count - 1
    while first - 1 in spikes and first > 1:
        first -= 1
    level = float(np.median(values[max(first - _NEARBY, 0) : first]))
    deviation = max(deviation, deviation_of(values[:first]))
    least = max(_UNCONFIRMED * deviation, THRESHOLD if first < _NEARBY else LEAST_STEP)
    # It must also have left the build before it, or the end of every creep would count.
    usual = float(np.median(np.diff(values[:first])[-_NEARBY:])) if first > _NEARBY else 0
    change = values[-1] - level
    surprise = values[-1] - values[first - 1] - usual * (count - first)
    if min(abs(change), abs(surprise)) < least:
        return None
    while (values[first] - level) / change < 0.5:  # a spike of some other size came first
        first += 1
    return first, level
