"""Worked examples of the estimators and intervals, and their agreement with `scipy.stats`."""

import random

import pytest
from scipy import stats

from hilbench._judging.statistics import (
    percentile,
    percentile_interval,
    proportion_interval,
    slope_and_margin,
    split_into_blocks,
)


def ranks(count):
    """Samples that are their own ranks, out of order."""
    return list(range(count, 0, -1))


@pytest.mark.parametrize(
    ("percent", "count", "rank"), [(50, 4, 2), (50, 5, 3), (95, 19, 19), (95, 20, 19), (99, 1, 1)]
)
def test_a_percentile_is_by_nearest_rank(percent, count, rank):
    assert percentile(percent)(ranks(count)) == rank


@pytest.mark.parametrize(
    ("count", "interval"),
    [
        (5, None),  # all five lie above the median with probability 1/32, which is over 2.5%
        (6, (1, 6)),  # 1/64 is not
        (10, (2, 9)),  # at most one lies below with probability 11/1024; at most two, 56/1024
    ],
)
def test_the_interval_of_a_median(count, interval):
    assert percentile_interval(50)(ranks(count)) == interval


def test_the_interval_of_a_p95_needs_72_samples():
    assert 0.95**72 < 0.025 < 0.95**71
    assert percentile_interval(95)(ranks(71)) is None
    assert percentile_interval(95)(ranks(72))[1] == 72


@pytest.mark.parametrize("percent", [50, 95, 99])
@pytest.mark.parametrize("count", [368, 1000, 5001])
def test_the_interval_of_a_percentile_agrees_with_scipy(percent, count):
    lower, upper = stats.binom.ppf([0.025, 0.975], count, percent / 100)
    assert percentile_interval(percent)(ranks(count)) == (lower, upper + 1)


def test_the_wilson_interval_keeps_the_z_of_stored_records():
    """With no successes in n trials, it is from 0 to z^2 / (n + z^2)."""
    z_squared = 1.959964**2
    expected = (0, z_squared / (10 + z_squared))
    assert proportion_interval([0] * 10) == pytest.approx(expected, rel=1e-12)


@pytest.mark.parametrize(("successes", "trials"), [(1, 2), (3, 10), (10, 10), (930, 1000)])
def test_the_wilson_interval_agrees_with_scipy(successes, trials):
    outcomes = [int(trial < successes) for trial in range(trials)]
    expected = stats.binomtest(successes, trials).proportion_ci(method="wilson")
    assert proportion_interval(outcomes) == pytest.approx(tuple(expected), rel=1e-7)


def test_a_slope_and_its_margin():
    """The line y = x leaves residuals of 1, -2 and 1. With one degree of freedom, t is 12.706."""
    standard_error = (6 / 1 / 2) ** 0.5
    expected = (1, 12.706 * standard_error)
    assert slope_and_margin([0, 1, 2], [1, -1, 3]) == pytest.approx(expected, rel=1e-4)


def test_a_slope_and_its_margin_agree_with_scipy():
    rng = random.Random(0)
    xs = list(range(16))
    ys = [rng.gauss(3 * x, 5) for x in xs]
    line = stats.linregress(xs, ys)
    expected = (line.slope, stats.t.ppf(0.975, 14) * line.stderr)
    assert slope_and_margin(xs, ys) == pytest.approx(expected, rel=1e-9)


def test_blocks_are_consecutive_and_hold_every_sample_once():
    assert split_into_blocks([1, 2, 3, 4, 5, 6, 7], 3) == [[1, 2], [3, 4], [5, 6, 7]]
