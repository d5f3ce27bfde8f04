"""The builds at which a figure moved to a new level and stayed there."""

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from hilbench._judging.movements.design import LONGEST_SERIES, Shape, Term
from hilbench._judging.movements.jumps import Jumps
from hilbench._judging.movements.regression import Regression
from hilbench._judging.movements.scale import Values

# A long history is read in windows that overlap, so the time grows only as the builds do.
_MARGIN = 14  # builds at a window's end that are left to the next
# Penalties, in deviance. That of a step grows with the number of places where one could be.
_STEP_PENALTY = 13
_SPIKE_PENALTY = 11
_COMMON_SPIKE_PENALTY = 9
_COMMON = 0.05  # of the builds
_MOST_RIVALS = 12  # steps and spikes in a window; more would take long
_ABOUT_AS_LIKELY = 6  # in deviance: a twentieth as likely


class ScaledStep(NamedTuple):
    """A step, on the figure's scale."""

    build: int  # the first at the new level
    size: float
    earliest: int  # it may be at any build from this one
    latest: int  # to this one


def _penalties(count: int, spike_rate: float) -> dict[Shape, float]:
    step = _STEP_PENALTY + 2 * math.log(count)
    spike = _COMMON_SPIKE_PENALTY if spike_rate > _COMMON else _SPIKE_PENALTY
    return {"step": step, "spike": spike, "ramp": step}


def _within(shape: Shape, builds: Iterable[int], start: int, end: int) -> list[Term]:
    first = start + 1 if shape == "step" else start
    return [Term(shape, build - start) for build in builds if first <= build < end]


def find_steps(values: Values, jumps: Jumps) -> tuple[list[ScaledStep], set[int]]:
    """The steps in order, and the builds that are spikes."""
    penalties = _penalties(len(values), jumps.spike_rate)
    steps: dict[int, ScaledStep] = {}
    spikes = set()
    taken = 0  # the findings before this build are settled
    for start, settled, end in _windows(len(values)):
        fixed = _within("step", sorted({*jumps.certain_steps, *steps}), start, end)
        if jumps.has_late_jump and end == len(values):
            fixed.append(Term("spike", end - 1 - start))
        likely = _within("spike", jumps.likely_spikes, start, end)
        starts = [likely, [*_within("step", jumps.likely_steps, start, end), *likely]]
        model, sizes = _explain(values[start:end], jumps.least_deviation, penalties, fixed, starts)
        for term, size in sizes.items():
            build = start + term.start
            # The last window may have put a step just past its share, and this one just before.
            if not taken - _MARGIN // 2 <= build < settled:
                continue
            if term.shape == "spike":
                spikes.add(build)
            elif term in fixed:
                steps.setdefault(build, ScaledStep(build, size, build, build))
            elif term.shape == "step":
                first, last = _range(model, term, sizes)
                build = start + _place(term, sizes)
                steps[build] = ScaledStep(
                    build, size, min(start + first, build), max(start + last, build)
                )
        taken = settled
    return sorted(steps.values()), spikes


def _explain(
    values: Values,
    least_deviation: float,
    penalties: dict[Shape, float],
    fixed: list[Term],
    starts: list[list[Term]],
) -> tuple[Regression, dict[Term, float]]:
    """Ramps take most of the time, so they are tried only where there may be a step to rival."""
    model = Regression(values, least_deviation, may_wander=True, has_ramps=False)
    lenient = penalties.copy()
    lenient["step"] -= _ABOUT_AS_LIKELY
    sizes = model.select(lenient, fixed=fixed, starts=starts)
    found = [term for term in sizes if term not in fixed]
    if all(term.shape == "spike" for term in found):
        return model, sizes
    if len(found) > _MOST_RIVALS:
        return model, model.select(penalties, fixed=fixed, starts=[found])
    model = Regression(values, least_deviation, may_wander=True)
    spikes = [term for term in found if term.shape == "spike"]
    return model, model.select(penalties, fixed=fixed, starts=[spikes, found])


def _windows(count: int) -> Iterator[tuple[int, int, int]]:
    """Where each starts, up to where its findings are taken, and where it ends."""
    for start in range(0, count - LONGEST_SERIES, LONGEST_SERIES - 2 * _MARGIN):
        yield start, start + LONGEST_SERIES - _MARGIN, start + LONGEST_SERIES
    yield max(count - LONGEST_SERIES, 0), count, count


def _place(step: Term, sizes: Mapping[Term, float]) -> int:
    """A spike beside a step fits on either side of it.

    It goes with the level that is nearer, unless it would then point the other way from all the
    other spikes: a busy host only ever slows a build.
    """
    spikes = {term.start: size for term, size in sizes.items() if term.shape == "spike"}
    rise = sizes[step]
    for build, moved, shift in ((step.start, 1, rise), (step.start - 1, -1, -rise)):
        if build in spikes and step.start + moved > 0:
            here, there = spikes[build], spikes[build] + shift
            ways = {size > 0 for other, size in spikes.items() if other != build}
            if len(ways) == 1 and (here > 0) != (there > 0):
                should_move = (there > 0) in ways
            else:
                should_move = abs(there) < abs(here)
            if should_move:
                return step.start + moved
    return step.start


def _range(model: Regression, step: Term, terms: Iterable[Term]) -> tuple[int, int]:
    """The first and the last build at which the step would be about as likely."""
    deviances = model.deviances([term for term in terms if term != step], "step")
    most = deviances[step] + _ABOUT_AS_LIKELY
    places = [rival.start for rival, deviance in deviances.items() if deviance < most]
    return min(places), max(places)


def without_steps(values: Values, steps: Sequence[ScaledStep]) -> Values:
    rises = np.zeros(len(values))
    for step in steps:
        rises[step.build] = step.size
    return values - np.cumsum(rises)
