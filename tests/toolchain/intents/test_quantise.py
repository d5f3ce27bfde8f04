"""Weights in INT4, int8 and fixed point."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from hilbench_toolchain.intents.quantise import fixed, int4, int8
from support.claw import quick

WEIGHTS = arrays(
    np.float32,
    st.tuples(st.integers(1, 3), st.integers(1, 200)),
    elements=st.floats(-8, 8, width=32),
)


@quick
@given(WEIGHTS)
def test_int4_is_close_and_cannot_overflow_a_kernel(weights):
    matrix = int4(weights)
    step = 2 * np.abs(weights).max() / 15 + 2.0**-matrix.shift
    assert np.abs(matrix.floats(weights.shape[1]) - weights).max() <= 2 * step
    assert np.abs(matrix.integers()).max() < 2**15
    assert np.abs(matrix.integers()).sum(axis=1).max() * 127 < 2**31


def test_int4_shrinks_its_scales_when_a_row_could_overflow():
    matrix = int4(np.ones((1, 4096), np.float32))
    assert matrix.integers().sum() * 127 < 2**31
    assert np.allclose(matrix.floats(4096), 1, atol=0.01)


def test_int4_ranges_ignore_what_is_not_finite():
    weights = np.array([[np.nan, np.inf, -np.inf, 1.0, -0.5], [0, 0, 0, 0, 0]], np.float32)
    assert np.allclose(int4(weights).floats(5), [[0, 1, -0.5, 1, -0.5], [0] * 5], atol=0.01)


@quick
@given(WEIGHTS)
def test_int8_is_within_half_a_step(weights):
    scales, values = int8(weights)
    steps = scales[:, None] / 2**24
    assert np.all(np.abs(values * steps - weights) <= 0.501 * steps)


@pytest.mark.parametrize("value", [8.0, np.nan])
def test_fixed_point_refuses_rather_than_wraps(value):
    with pytest.raises(ValueError, match="does not fit"):
        fixed([value], "<i2")
