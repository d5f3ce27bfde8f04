"""The statistics behind measurements. Intervals are at 95%, and SciPy is imported only where one needs it."""

import math
import random
from bisect import bisect_left
from collections.abc import Callable, Sequence
from statistics import fmean, linear_regression

Interval = tuple[float, float]
_TAIL = 0.025


def percentile(percent: int) -> Callable[[Sequence[float]], float]:
    """By nearest rank: always a sample that was really seen."""
    return lambda samples: sorted(samples)[-(-len(samples) * percent // 100) - 1]


def percentile_interval(percent: int) -> Callable[[Sequence[float]], Interval | None]:
    """Between two of the samples, whatever their distribution. None if they are too few to bound it."""

    def interval(samples: Sequence[float]) -> Interval | None:
        from scipy.special import bdtr

        count = len(samples)
        low, high = (
            bisect_left(
                range(count + 1), chance, key=lambda rank: float(bdtr(rank, count, percent / 100))
            )
            for chance in (_TAIL, 1 - _TAIL)
        )
        ordered = sorted(samples)
        return (ordered[low - 1], ordered[high]) if low > 0 and high < count else None

    return interval


def proportion_interval(outcomes: Sequence[float]) -> Interval:
    """Wilson's, for samples that are each 0 or 1."""
    z, successes, trials = 1.959964, sum(outcomes), len(outcomes)
    centre = successes + z * z / 2
    spread = z * math.sqrt(successes * (trials - successes) / trials + z * z / 4)
    return max(0, (centre - spread) / (trials + z * z)), min(
        1, (centre + spread) / (trials + z * z)
    )


def slope_and_margin(xs: Sequence[float], ys: Sequence[float]) -> tuple[float, float]:
    """By least squares, with half the width of Student's interval. It needs three points."""
    from scipy.special import stdtrit

    slope, intercept = linear_regression(xs, ys)
    scatter = sum((y - intercept - slope * x) ** 2 for x, y in zip(xs, ys, strict=True)) / (
        len(xs) - 2
    )
    centre = fmean(xs)
    return slope, float(stdtrit(len(xs) - 2, 1 - _TAIL)) * math.sqrt(
        scatter / sum((x - centre) ** 2 for x in xs)
    )


def stratified_sample(labels: Sequence[str], size: int, seed: int) -> list[int]:
    """Indexes, in order, with each label's share kept to within one case. Every case is equally likely."""
    if size >= len(labels):
        return list(range(len(labels)))
    chance = random.Random(seed).random  # the one method that Python promises to keep stable
    rank = {label: chance() for label in dict.fromkeys(labels)}
    order = sorted(range(len(labels)), key=lambda index: (rank[labels[index]], chance()))
    offset = int(chance() * len(labels))
    return sorted(order[(step * len(labels) + offset) // size] for step in range(size))
