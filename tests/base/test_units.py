import contextlib
from fractions import Fraction

import pytest
from hypothesis import given
from hypothesis import strategies as st

from hilbench_base.units import format_quantity, parse_quantity


@pytest.mark.parametrize(
    ("text", "unit", "value"),
    [
        ("0,8 s", "s", 0.8),
        ("1e-3 s", "s", 0.001),
        ("72 Hours", "s", 259200),
        ("10MB", "bytes", 10_000_000),
        ("10\u00a0mib", "bytes", 10 << 20),
        ("10,485,760 bytes", "bytes", 10 << 20),
        ("90%", "ratio", 0.9),
    ],
)
def test_spellings(text, unit, value):
    assert parse_quantity(text, unit) == value


@given(st.integers(0, 10**6), st.sampled_from(["", " "]), st.sampled_from(["ms", "MS", "msec"]))
def test_a_typed_time_is_the_nearest_float(thousandths, space, unit):
    assert parse_quantity(f"{thousandths}{space}{unit}", "s") == float(Fraction(thousandths, 1000))


@given(st.integers(1, 1 << 40))
def test_a_printed_size_can_be_typed_back(size):
    assert parse_quantity(format_quantity(size, "bytes"), "bytes") == pytest.approx(size, rel=1e-3)


@given(
    st.text("0123456789.,e-+ sSmMiB%∞", max_size=12),
    st.sampled_from(["s", "bytes", "ratio", "count"]),
)
def test_any_text_is_a_finite_quantity_or_refused(text, unit):
    with contextlib.suppress(ValueError):
        assert 0 <= parse_quantity(text, unit) < float("inf")
