"""Trends over a soak. The first fifth is left out, as the time that caches take to fill."""

from collections.abc import Sequence
from itertools import accumulate, pairwise
from statistics import median
from typing import NamedTuple

from hilbench._judging.statistics import Interval, slope_and_margin

HORIZON = 72 * 3600
FEWEST_WINDOWS = 10
_MOST_BLOCKS = 16
_FEWEST_STEPS = 3
_PAGE = 4096


def _settled(series: Sequence[float]) -> Sequence[float]:
    return series[len(series) // 5 :]


def _projection(held: Sequence[float], elapsed: Sequence[float]) -> tuple[float, float] | None:
    """A line through the lowest point of each block, so that neither a sawtooth nor a passing buffer is a trend."""
    if len(held) < FEWEST_WINDOWS:
        return None
    points = list(zip(_settled(held), _settled(elapsed), strict=True))
    count = min(_MOST_BLOCKS, len(points))
    floors = [
        min(points[len(points) * block // count : len(points) * (block + 1) // count])
        for block in range(count)
    ]
    slope, margin = slope_and_margin([time for _, time in floors], [size for size, _ in floors])
    # Memory is counted in pages, so a flat line can hide the growth of one.
    return slope * HORIZON, (margin + _PAGE / (points[-1][1] - points[0][1])) * HORIZON


def projected_growth(held: Sequence[float], elapsed: Sequence[float]) -> int | None:
    found = _projection(held, elapsed)
    return None if found is None else round(found[0])


def projected_growth_interval(held: Sequence[float], elapsed: Sequence[float]) -> Interval | None:
    found = _projection(held, elapsed)
    return found and (round(found[0] - found[1]), round(found[0] + found[1]))


def drift(latencies: Sequence[float]) -> float | None:
    """How much slower the last quarter is than the first."""
    if len(latencies) < FEWEST_WINDOWS:
        return None
    settled = _settled(latencies)
    quarter = len(settled) // 4
    return median(settled[-quarter:]) / median(settled[:quarter]) - 1


def _floors(series: Sequence[float]) -> list[float]:
    count = min(_MOST_BLOCKS, len(series))
    return [
        min(series[len(series) * block // count : len(series) * (block + 1) // count])
        for block in range(count)
    ]


def _lasting_highs(series: Sequence[float], start: int) -> list[int]:
    """The places, from `start` on, at which it passes every earlier value, never to fall back to one."""
    peaks = list(accumulate(series, max))
    lowest_from = list(accumulate(reversed(series), min))[::-1]
    return [at for at in range(max(start, 1), len(series)) if lowest_from[at] > peaks[at - 1]]


def _keeps_rising(highs: Sequence[int], length: int) -> bool:
    """There have been several steps, and the next is not overdue, as it would be once a pool has filled."""
    return len(highs) >= _FEWEST_STEPS and length - 1 - highs[-1] <= max(
        b - a for a, b in pairwise(highs)
    )


def rises_steadily(series: Sequence[float]) -> bool:
    """The lowest points of its blocks go up in several steps, and are still doing so at the end."""
    if len(series) < FEWEST_WINDOWS:
        return False
    floors = _floors(_settled(series))
    return _keeps_rising(_lasting_highs(floors, 1), len(floors))


class LateRise(NamedTuple):
    """How far a series ends above its peak between its first fifth and its last quarter."""

    amount: float
    since: int  # the place at which it was last within that peak
    goes_on: bool


def late_rise(series: Sequence[float]) -> LateRise | None:
    """A sawtooth has been that high before, and a passing buffer does not last to the end."""
    if len(series) < FEWEST_WINDOWS:
        return None
    # Only a level that lasts for two samples counts, so that one passing buffer hides no later leak.
    levels = [min(pair) for pair in pairwise(series)]
    peak = max(levels[len(series) // 5 : len(series) * 3 // 4])
    if levels[-1] <= peak:
        return None
    since = max(at for at, value in enumerate(series) if value <= peak)
    highs = [at for at in range(since + 1, len(series)) if series[at] > max(series[since:at])]
    return LateRise(series[-1] - peak, since, _keeps_rising(highs, len(series)))


def lasting_rise(series: Sequence[float]) -> float | None:
    """From the lowest point of the first block to that of the last, or the late rise if that is more."""
    if len(series) < FEWEST_WINDOWS:
        return None
    floors, late = _floors(_settled(series)), late_rise(series)
    return max(floors[-1] - floors[0], late.amount) if late else floors[-1] - floors[0]
