"""Each row of the decision table: which test the data get, and what it is given."""

from statistics import fmean, median, stdev

import pytest

from hilbench._judging.contrast import Contrast, Estimate
from hilbench._judging.significance import assess_significance
from hilbench._record import Measurement
from support.made_up import KIB, MIB


def estimate(value, unit, samples=(), statistic=None, **fields):
    return Estimate(value, Measurement(value=value, unit=unit, **fields), samples, statistic)


def times(*samples):
    return estimate(median(samples), "s", samples, median)


def accuracy(*outcomes):
    return estimate(fmean(outcomes), "ratio", outcomes, better="higher")


def instructions(*counts):
    return estimate(fmean(counts), "count", counts, fmean, nature="instructions")


def assess(old, new, *, clock="board", is_paired=False):
    return assess_significance(Contrast(old, new, clock, is_paired, threshold=0.1, alpha=0.05))


def test_answers_to_the_same_cases_get_mcnemar_s_test():
    """Five answers turn wrong and none turns right: p is 1/32, whatever the others do."""
    old = accuracy(1, 1, 1, 1, 1, 1, 0)
    new = accuracy(0, 0, 0, 0, 0, 1, 0)
    assert assess(old, new, is_paired=True) == (
        True,
        "McNemar's test: 5 of 7 pairs moved that way, p = 0.03",
    )


def test_answers_to_other_cases_get_fisher_s_test_in_the_direction_of_the_change():
    right = accuracy(1, 1, 1, 1)
    wrong = accuracy(0, 0, 0, 0)
    assert assess(right, wrong) == assess(wrong, right) == (True, "Fisher's exact test, p = 0.01")


def test_instructions_that_repeat_need_no_test():
    old = instructions(1_000_000, 1_000_100)
    new = instructions(1_200_000, 1_200_100)
    assert assess(old, new, clock="instructions") == (
        True,
        "beyond the 20,000 instructions by which runs differ",
    )


def test_a_pair_that_moves_by_less_than_the_threshold_counts_against_in_the_sign_test():
    """Four in favour and one against: p is (5 + 1) / 32."""
    old = instructions(1000, 1000, 1000, 1000, 1000)
    new = instructions(1500, 1500, 1500, 1500, 1001)
    assert assess(old, new, clock="instructions", is_paired=True) == (
        False,
        "sign test: 4 of 5 pairs moved that way, p = 0.2",
    )


@pytest.mark.parametrize(
    ("new", "expected"),
    [
        ((20, 21, 22, 23), (True, "Mann-Whitney U test, p = 0.01")),  # 1/70
        ((11, 12, 22, 23), (False, "the interquartile ranges overlap")),
        ((12.3, 12.4, 12.5, 30), (False, "it rests on a few samples")),
        ((10, 21, 22, 23), (False, "at their best, the runs are alike")),
    ],
)
def test_times_get_the_u_test_only_if_the_effect_is_large(new, expected):
    assert assess(times(10, 11, 12, 13), times(*new)) == expected


def test_a_long_run_counts_as_20_blocks():
    """Twenty against twenty, wholly apart: z is 199.5 / sqrt(400 * 41 / 12), which is 5.4."""
    old = times(*range(10_000, 11_000))
    new = times(*range(20_000, 21_000))
    assert assess(old, new) == (True, "Mann-Whitney U test, p = 3e-08")


@pytest.mark.parametrize(("growth", "is_significant"), [(256 * KIB, False), (257 * KIB, True)])
def test_memory_is_held_to_its_noise_floor(growth, is_significant):
    significance = assess(estimate(MIB, "bytes"), estimate(MIB + growth, "bytes"))
    assert significance.is_significant == is_significant


@pytest.mark.parametrize(("lower", "is_significant"), [(2 * MIB, False), (3 * MIB, True)])
def test_projections_differ_only_if_their_intervals_are_disjoint(lower, is_significant):
    old = estimate(MIB, "bytes", interval=(0, 2 * MIB))
    new = estimate(4 * MIB, "bytes", interval=(lower, 6 * MIB))
    assert assess(old, new).is_significant == is_significant


def test_counts_of_events_get_the_conditional_poisson_test():
    """Nine or more of ten events in one run: p is 11/1024."""
    assert assess(estimate(1, "count"), estimate(9, "count")) == (
        True,
        "conditional Poisson test, p = 0.01",
    )


def test_three_samples_that_are_ten_times_as_bad_are_significant_and_one_is_not():
    assert assess(times(1), times(10, 11, 12)).is_significant
    assert assess(times(1), times(9, 11, 12)) == (False, "one sample cannot show it")
    assert assess(times(1), times(100)) == (False, "one sample cannot show it")


@pytest.mark.parametrize("old", [2 * 10**9, 2 * 10**18])
def test_counts_of_any_size_are_tested(old):
    assert assess(estimate(old, "count"), estimate(old * 3 // 2, "count")).is_significant


def test_negative_samples_are_compared_as_they_are():
    def level(*samples):
        return estimate(min(samples), "count", samples, min, better="higher")

    old = level(-50.0, -50.1, -50.2, -50.3, -50.4)
    new = level(-65.0, -65.1, -65.2, -65.3, -65.4)
    assert assess(old, new) == (True, "Mann-Whitney U test, p = 0.004")


def test_a_statistic_that_needs_several_samples_is_not_given_blocks_of_one():
    def jitter(*samples):
        return estimate(stdev(samples), "s", samples, stdev)

    significance = assess(jitter(1, 2, 3), jitter(1, 3, 5))
    assert significance == (False, "its statistic needs more samples in each block")
