"""Estimators and 95% confidence intervals for the samples of one run.

Nearly every run computes an interval, so these use `scipy.special`, and import it only when they
are called: `scipy.stats` would add over half a second and 45 MiB to each run. The tests hold each
one to its counterpart in `scipy.stats`.

`hilbench verify` computes stored figures again to a relative 1e-9, so the arithmetic and the
constants here are part of the record's format.
"""

import math
from bisect import bisect_left
from collections.abc import Callable, Sequence
from statistics import fmean, linear_regression
from typing import TypeVar

Interval = tuple[float, float]
_Item = TypeVar("_Item")

_TAIL = 0.025  # the probability on each side of a two-sided 95% interval
_Z = 1.959964  # the standard normal quantile at 1 - _TAIL, rounded as in stored records


def percentile(percent: int) -> Callable[[Sequence[float]], float]:
    """The estimator of that percentile by nearest rank, which is always a sample that was seen."""

    def estimator(samples: Sequence[float]) -> float:
        rank = math.ceil(len(samples) * percent / 100)
        return sorted(samples)[rank - 1]

    return estimator


def percentile_interval(percent: int) -> Callable[[Sequence[float]], Interval | None]:
    """The distribution-free interval for that percentile, between two order statistics.

    Of n independent samples, the number below the true percentile is Binomial(n, percent / 100),
    whatever their distribution. Its 2.5% and 97.5% quantiles give the ranks of the two ends, as in
    `scipy.stats.quantile_test`. The interval is None if the samples are too few to bound it.
    """

    def interval(samples: Sequence[float]) -> Interval | None:
        count = len(samples)
        lower_rank = _binomial_quantile(_TAIL, count, percent / 100)
        upper_rank = _binomial_quantile(1 - _TAIL, count, percent / 100) + 1
        if lower_rank < 1 or upper_rank > count:
            return None
        ordered = sorted(samples)
        return ordered[lower_rank - 1], ordered[upper_rank - 1]

    return interval


def _binomial_quantile(level: float, trials: int, probability: float) -> int:
    """The least k for which P(X <= k) reaches `level`: `scipy.stats.binom.ppf`."""
    from scipy.special import bdtr as binomial_cdf

    return bisect_left(
        range(trials + 1), level, key=lambda k: float(binomial_cdf(k, trials, probability))
    )


def proportion_interval(outcomes: Sequence[float]) -> Interval:
    """The Wilson score interval, without continuity correction, for independent 0s and 1s.

    It is `scipy.stats.binomtest(...).proportion_ci(method="wilson")`, but for the rounding of z.
    """
    successes = sum(outcomes)
    trials = len(outcomes)
    centre = successes + _Z * _Z / 2
    half_width = _Z * math.sqrt(successes * (trials - successes) / trials + _Z * _Z / 4)
    denominator = trials + _Z * _Z
    lower = (centre - half_width) / denominator
    upper = (centre + half_width) / denominator
    return max(0, lower), min(1, upper)


def pooled_rate(events: Sequence[float], lengths: Sequence[float]) -> float | None:
    """All the events over all the lengths, so that a long case counts for more than a short one."""
    total = sum(lengths)
    return sum(events) / total if total else None


def pooled_rate_interval(events: Sequence[float], lengths: Sequence[float]) -> Interval | None:
    """The interval for a pooled rate, in which the cases are the independent samples.

    The errors within one case go together, so the variance is that of a ratio estimator under
    cluster sampling. On its own that would be 0 for cases that are all alike, and too small where
    rare cases hold most errors. So, as in Fay and Feuer's gamma interval, each end allows for one
    more case: a faultless one for the lower, and a wholly wrong one for the upper. With no event
    in n cases of one length, the upper end is then Poisson's 3.7 / n.
    """
    count, total = len(events), sum(lengths)
    if count < 2 or not total:
        return None
    rate = sum(events) / total
    pairs = zip(events, lengths, strict=True)
    squares = sum((event - rate * length) ** 2 for event, length in pairs)
    variance = squares * count / (count - 1) / total**2
    # The length of the case that a typical word is in, which is more than the mean.
    length = sum(each**2 for each in lengths) / total
    fall = rate * length / (total + length)
    rise = max(length, *events) / total
    lower = _gamma_quantile(_TAIL, rate - fall, variance + fall**2) if rate else 0.0
    return lower, _gamma_quantile(1 - _TAIL, rate + rise, variance + rise**2)


def pooled_share(errors: Sequence[float], totals: Sequence[float]) -> float:
    """The share of all the items that are not errors. With no item it is 0: none was right."""
    total = sum(totals)
    return (total - sum(errors)) / total if total else 0.0


def pooled_share_interval(errors: Sequence[float], totals: Sequence[float]) -> Interval | None:
    """The complement of the interval for the pooled rate of errors."""
    rates = pooled_rate_interval(errors, totals)
    if rates is None:
        return None
    return max(0.0, 1 - rates[1]), 1 - rates[0]


def _gamma_quantile(level: float, mean: float, variance: float) -> float:
    from scipy.special import gammaincinv

    return float(gammaincinv(mean**2 / variance, level)) * variance / mean


def slope_and_margin(xs: Sequence[float], ys: Sequence[float]) -> tuple[float, float]:
    """The ordinary least-squares slope, and half the width of its Student's t interval.

    The residuals are taken to be independent and normal, with one variance. It needs three points.
    The slope and its standard error are those of `scipy.stats.linregress`.
    """
    from scipy.special import stdtrit as t_quantile

    slope, intercept = linear_regression(xs, ys)
    residuals = [y - intercept - slope * x for x, y in zip(xs, ys, strict=True)]
    degrees_of_freedom = len(xs) - 2
    residual_variance = sum(residual**2 for residual in residuals) / degrees_of_freedom
    mean_x = fmean(xs)
    standard_error = math.sqrt(residual_variance / sum((x - mean_x) ** 2 for x in xs))
    return slope, float(t_quantile(degrees_of_freedom, 1 - _TAIL)) * standard_error


def split_into_blocks(series: Sequence[_Item], count: int) -> list[Sequence[_Item]]:
    """That many blocks of consecutive items, whose lengths differ by one at most."""
    length = len(series)
    return [
        series[length * block // count : length * (block + 1) // count] for block in range(count)
    ]
