"""The engines' shared core: UTF-8, fixed-point maths and the memory pool."""

import math

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from support.claw import quick

BLOCK = 1024
EDGE_BYTES = st.sampled_from(
    b"\x00a\x7f\x80\x8f\x90\x9f\xa0\xbf\xc0\xc1\xc2\xdf\xe0\xed\xef\xf0\xf4\xf5\xff"
)


@quick
@given(st.text().map(str.encode) | st.lists(EDGE_BYTES, max_size=4).map(bytes))
@example(b"\xed\xa0\x80")
@example(b"\xf4\x90\x80\x80")
@example(b"\xe0\x9f\xbf")
@pytest.mark.slow
def test_utf8_is_judged_as_python_does(driver, data):
    try:
        expected = len(data.decode())
    except UnicodeDecodeError:
        expected = -1
    assert driver.call("utf8", data=data) == [expected]


@quick
@given(st.integers(0, 2**64 - 1))
def test_square_root_is_exact(driver, value):
    assert driver.call("root", value) == [math.isqrt(value)]


def test_exp2_is_within_its_stated_error(driver):
    for x in [*range(0, 8192, 13), *range(8192, 80_000, 997), 2**40]:
        assert abs(driver.call("exp2", x)[0] / 65536 - 2 ** (-x / 4096)) < 0.0002


@quick
@given(st.lists(st.integers(-5, 9 * BLOCK), max_size=30))
def test_pool_gives_the_first_free_run_and_never_overlaps(driver, steps):
    assert driver.call("pool", 20) == [0]
    blocks = "." * 20
    held = []
    for step in steps:
        if step > 0:
            count = math.ceil(step / BLOCK)
            first = blocks.find("." * count)
            assert driver.call("take", step) == ([first * BLOCK] if first >= 0 else [])
            if first >= 0:
                held.append((first, count, step))
                blocks = blocks[:first] + "x" * count + blocks[first + count :]
        elif held:
            first, count, size = held.pop(step % len(held))
            driver.call("give", first * BLOCK << 32 | size)
            blocks = blocks[:first] + "." * count + blocks[first + count :]


def test_pool_is_never_larger_than_promised(driver):
    assert driver.call("pool", math.ceil(2.8 * 1024)) == [0x0D02]
