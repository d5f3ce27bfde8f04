"""Worked examples of each named test, with p-values that can be checked by hand."""

from math import comb, sqrt
from statistics import NormalDist

import pytest

from hilbench._judging.hypothesis_tests import (
    bonferroni_level,
    conditional_poisson_test,
    fisher_exact_test,
    mann_whitney_u_test,
    sign_test,
)


@pytest.mark.parametrize(
    ("in_favour", "against", "p_value"),
    [
        (5, 0, 1 / 32),  # five heads in five tosses
        (8, 2, (45 + 10 + 1) / 1024),  # eight, nine or ten heads in ten
        (1, 1, 3 / 4),
        (0, 5, 1),  # one-sided: a move the other way is no evidence
        (0, 0, 1),  # every pair is tied
    ],
)
def test_the_sign_test(in_favour, against, p_value):
    assert sign_test(in_favour, against) == pytest.approx(p_value)


@pytest.mark.parametrize(
    ("first", "second", "p_value"),
    [
        (2, 0, 1 / 4),  # both events fall in the first run
        (9, 1, (10 + 1) / 1024),  # nine or ten of the ten do
        (1, 9, 1 - 1 / 1024),
        (0, 0, 1),
    ],
)
def test_the_conditional_poisson_test(first, second, p_value):
    assert conditional_poisson_test(first, second) == pytest.approx(p_value)


@pytest.mark.parametrize(
    ("first", "second", "p_value"),
    [
        # The lady tasting tea: of the 70 ways to choose four cups of eight, one has four right and
        # 16 have three.
        ([1, 1, 1, 1], [0, 0, 0, 0], 1 / 70),
        ([1, 1, 1, 0], [1, 0, 0, 0], (1 + 16) / 70),
        ([0, 0, 0, 0], [1, 1, 1, 1], 1),
        ([1, 1], [0, 0, 0], 1 / comb(5, 2)),
    ],
)
def test_fisher_s_exact_test(first, second, p_value):
    assert fisher_exact_test(first, second, "greater") == pytest.approx(p_value)
    assert fisher_exact_test(second, first, "less") == pytest.approx(p_value)


@pytest.mark.parametrize(
    ("first", "second", "p_value"),
    [
        # There are 20 ways to give three of six ranks to the first sample.
        ([4, 5, 6], [1, 2, 3], 1 / 20),
        ([400, 500, 600], [1, 2, 3], 1 / 20),  # only the order counts
        ([3, 5, 6], [1, 2, 4], 2 / 20),
        ([1, 2, 3], [4, 5, 6], 1),
    ],
)
def test_the_exact_mann_whitney_u_test(first, second, p_value):
    assert mann_whitney_u_test(first, second) == pytest.approx(p_value)


def test_the_mann_whitney_u_test_of_larger_samples_is_the_normal_approximation():
    """Ten against ten, wholly apart: U is 100, its mean 50 and its variance 10 * 10 * 21 / 12."""
    z = (100 - 50 - 0.5) / sqrt(175)
    assert mann_whitney_u_test(range(10, 20), range(10)) == pytest.approx(NormalDist().cdf(-z))


def test_the_bonferroni_correction():
    assert [bonferroni_level(0.05, tests) for tests in (0, 1, 5)] == [0.05, 0.05, 0.01]
