"""Real scales as the integers that engine/cnn/scale.h takes, rounded as TFLite rounds them."""

import math
from typing import NamedTuple

import numpy as np

from hilbench_toolchain.cnn.layers import Levels, require

_ONE = (1 << 31) - 1  # in Q31, as near as it comes


class Scale(NamedTuple):
    """Multiplies by 2^left * multiplier / 2^31 * 2^right."""

    left: int
    multiplier: int
    right: int


def fixed_scale(real: float) -> Scale:
    require(real < 1 << 30, f"its scales differ by a factor of {real:.3g}, which int32 cannot hold")
    fraction, exponent = math.frexp(real)
    multiplier = math.floor(fraction * 2**31 + 0.5)
    if multiplier == 1 << 31:
        multiplier, exponent = 1 << 30, exponent + 1
    if exponent < -31:
        return Scale(0, 0, 0)
    return Scale(max(exponent, 0), multiplier, min(exponent, 0))


def mean_scale(real: float, count: int) -> Scale:
    """The division by `count` goes into the multiplier after that was rounded, and rounds down."""
    left, multiplier, right = fixed_scale(real)
    bits = min(count.bit_length() - 1, 31 + left + right)
    exponent = left + right - bits
    return Scale(max(exponent, 0), (multiplier << bits) // count, min(exponent, 0))


def fine_scale(real: float) -> tuple[int, int]:
    """Mantissa and exponent, with every bit of the double."""
    fraction, exponent = math.frexp(real)
    return int(fraction * 2**64), -exponent


def bounds(levels: Levels, clip: tuple[float, float]) -> tuple[int, int]:
    """The levels that a fused activation lets through. TFLite divides in float32 here."""
    with np.errstate(over="ignore"):
        steps = (np.array(clip, np.float32) / np.float32(levels.scale)).astype(np.float64)
    low, high = np.clip(np.trunc(steps + np.copysign(0.5, steps)) + levels.zero, *levels.limits)
    return int(low), int(high)


def exponentials(levels: Levels, beta: float) -> list[int]:
    """The tables of engine/cnn/softmax.c."""
    step = levels.scale * beta
    if levels.bits == 16:
        return [
            round(_ONE * math.exp(-step * unit * count))
            for unit in (1, 256)
            for count in range(256)
        ]
    require(step > 2**-26, f"its input scale times beta is {step:g}, which is too small")
    fraction, shift = math.frexp(min(step * 2**26, _ONE))
    carry, multiplier, _ = fixed_scale(fraction)
    table = []
    for difference in range(256):
        x = difference << (shift + carry)
        table.append(_exponential(_multiply_q31(-x, multiplier)) if x <= (31 << 26) else 0)
    return table


def _multiply_q31(a: int, b: int) -> int:
    """A product in Q31, with halves rounded upwards."""
    return (a * b + (1 << 30)) >> 31


def _divide_by_power(value: int, bits: int) -> int:
    """value / 2^bits, with halves rounded away from zero."""
    magnitude = (abs(value) + (1 << (bits - 1))) >> bits
    return -magnitude if value < 0 else magnitude


def _q31(real: float) -> int:
    return round(real * 2**31)


def _exponential(x: int) -> int:
    """e^x in Q31, for x <= 0 in Q26.

    It is a Taylor series about -1/8, times e^(-1/4) for each further quarter.
    """
    if x == 0:
        return _ONE
    quarters, rest = divmod(x, 1 << 24)
    d = (rest << 5) - _q31(1 / 8)
    square = _multiply_q31(d, d)
    higher = _multiply_q31(
        _divide_by_power(_multiply_q31(square, square), 2) + _multiply_q31(square, d), _q31(1 / 3)
    )
    centre = _q31(math.exp(-1 / 8))
    result = centre + _multiply_q31(centre, d + _divide_by_power(higher + square, 1))
    for bit in range(7):
        if ~quarters >> bit & 1:
            result = _multiply_q31(result, _q31(math.exp(-(2**bit) / 4)))
    return result
