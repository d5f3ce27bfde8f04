"""Trends over a soak. The first fifth is left out, as the time that caches take to fill."""

from collections.abc import Sequence
from statistics import median

from hilbench._statistics import Interval, slope_and_margin

HORIZON = 72 * 3600
FEWEST_WINDOWS = 10
_MOST_BLOCKS = 16
_PAGE = 4096


def _settled(series: Sequence[float]) -> Sequence[float]:
    return series[len(series) // 5 :]


def _projection(held: Sequence[float], elapsed: Sequence[float]) -> tuple[float, float] | None:
    """A line through the lowest point of each block, so that neither a sawtooth nor a passing buffer is a trend."""
    if len(held) < FEWEST_WINDOWS:
        return None
    points = list(zip(_settled(held), _settled(elapsed), strict=True))
    count = min(_MOST_BLOCKS, len(points))
    floors = [min(points[len(points) * block // count : len(points) * (block + 1) // count]) for block in range(count)]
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
