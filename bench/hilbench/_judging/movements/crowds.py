"""Leaves out the steps that are too small to matter, or are part of a larger movement.

A figure with little noise moves in plain steps even as it creeps, or as each build nudges it.
"""

from collections.abc import Sequence

from hilbench._judging.movements.scale import LEAST_STEP, THRESHOLD, Noise
from hilbench._judging.movements.steps import ScaledStep

_FEWEST = 5  # slight steps that make a creep, if they mostly go one way
_ONE_WAY = 0.6  # their net change, as a share of the sum of their sizes
_MANY = 10  # slight steps that are a figure's everyday movement, whichever way they go
_LONGEST_GAP = 20  # builds, between two of one crowd
_ALIKE = 3  # the factor within which the steps of a steep creep are


def notable_steps(steps: Sequence[ScaledStep], noise: Noise) -> list[ScaledStep]:
    """`steps` are in order. What the others add up to is left to the search for a creep."""
    groups: list[list[ScaledStep]] = []
    for index, step in enumerate(steps):
        # A drifting figure's threshold is wide because of its noise, and these stand out of that.
        is_small = abs(step.size) < THRESHOLD and noise != "drifting"
        if is_small or _is_among_its_like(step, steps[max(index - _FEWEST, 0) : index + _FEWEST]):
            if not groups or step.build - groups[-1][-1].build > _LONGEST_GAP:
                groups.append([])
            groups[-1].append(step)
    crowded = {step for group in groups if _is_crowd(group) for step in group}
    return [step for step in steps if step not in crowded and abs(step.size) >= LEAST_STEP]


def _is_among_its_like(step: ScaledStep, others: Sequence[ScaledStep]) -> bool:
    """Whether the builds around it moved much as it did."""
    near = [other.size for other in others if abs(other.build - step.build) < _FEWEST]
    return sum(1 / _ALIKE < size / step.size < _ALIKE for size in near if step.size) >= _FEWEST


def _is_crowd(steps: Sequence[ScaledStep]) -> bool:
    sizes = [step.size for step in steps]
    goes_one_way = abs(sum(sizes)) >= _ONE_WAY * sum(map(abs, sizes))
    return len(steps) >= (_FEWEST if goes_one_way else _MANY)
