"""Weights as the engine stores them: INT4 in groups, int8 by rows, and Q12."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

from hilbench_toolchain.intents.encoder import Floats

GROUP = 64  # weights that share a scale and a zero point
_MIN_SHIFT = 4
_MAX_SHIFT = 30
_MAX_NIBBLE = 15
_MAX_SCALE = 32767 // _MAX_NIBBLE  # so that (nibble - zero) * scale fits in int16
_CLIPS = (1.0, 0.94, 0.88)  # giving up a group's extremes often buys more in finer steps


@dataclass(frozen=True)
class Matrix:
    """weight = (nibble - zero) * scale / 2**shift. The arrays are rows x groups x (64 or 1)."""

    shift: int
    nibbles: NDArray[np.uint8]
    zeros: NDArray[np.uint8]
    scales: NDArray[np.uint16]

    def integers(self) -> NDArray[np.int32]:
        groups = (self.nibbles.astype(np.int32) - self.zeros) * self.scales
        return groups.reshape(len(self.nibbles), -1)

    def floats(self, columns: int) -> Floats:
        return np.ldexp(self.integers()[:, :columns].astype(np.float32), -self.shift)

    def metadata(self) -> bytes:
        return (self.scales << 4 | self.zeros).astype("<u2").tobytes()

    def packed(self) -> bytes:
        """Column j shares a byte with column 32 + j, so a shift or a mask gives a run of them."""
        return (self.nibbles[..., : GROUP // 2] << 4 | self.nibbles[..., GROUP // 2 :]).tobytes()


def int4(weights: Floats, covariance: Floats | None = None) -> Matrix:
    """NaN becomes zero, and an infinity the end of its group's finite range.

    Given the covariance of the inputs, later columns make up for the rounding of earlier ones.
    """
    groups = _finite_groups(weights)
    with_zero = np.pad(groups, ((0, 0), (0, 0), (0, 1)))
    widest_range = float(np.ptp(with_zero, axis=2).max())
    step = max(widest_range / _MAX_NIBBLE, 2.0**-_MAX_SHIFT)
    feedback = None if covariance is None else _feedback(covariance)
    largest_shift = min(int(np.log2(_MAX_SCALE / step)), _MAX_SHIFT)
    for shift in range(largest_shift, _MIN_SHIFT - 1, -1):
        scaled = np.ldexp(groups, shift)
        if feedback is None:
            nibbles, zeros, scales = _nearest(scaled)
        else:
            nibbles, zeros, scales = _compensated(scaled, feedback)
        matrix = Matrix(
            shift, nibbles.astype(np.uint8), zeros.astype(np.uint8), scales.astype(np.uint16)
        )
        # The kernels sum a whole row in int32, whatever the int8 inputs are.
        if np.abs(matrix.integers()).sum(axis=1, dtype=np.int64).max() * 127 < 2**31:
            return matrix
    raise ValueError(f"weights as large as {np.abs(groups).max():g} do not fit the format")


def _finite_groups(weights: Floats) -> Floats:
    padded = np.pad(weights, ((0, 0), (0, -weights.shape[1] % GROUP)))
    groups = padded.reshape(len(weights), -1, GROUP)
    if np.isfinite(groups).all():
        return groups
    finite = np.where(np.isfinite(groups), groups, 0)
    low = finite.min(axis=2, keepdims=True, initial=0)
    high = finite.max(axis=2, keepdims=True, initial=0)
    return np.clip(np.where(np.isnan(groups), 0, groups), low, high)


def _levels(values: Floats, zeros: Floats, scales: Floats) -> Floats:
    levels: Floats = np.rint(values / scales) + zeros
    return np.minimum(np.maximum(levels, 0, out=levels), _MAX_NIBBLE, out=levels)


def _nearest(groups: Floats) -> tuple[Floats, Floats, Floats]:
    """Nibbles, zeros and scales, for groups along the last axis."""
    low = groups.min(axis=-1, keepdims=True, initial=0)
    high = groups.max(axis=-1, keepdims=True, initial=0)
    best_scales = np.ones_like(low)
    best_zeros = np.zeros_like(low)
    least_error = np.full_like(low, np.inf)
    for clip in _CLIPS:
        scales = np.clip(np.ceil((high - low) * clip / _MAX_NIBBLE), 1, _MAX_SCALE)
        zeros = np.clip(np.rint(-low * clip / scales), 0, _MAX_NIBBLE)
        rounded = (_levels(groups, zeros, scales) - zeros) * scales
        error = np.square(rounded - groups).sum(axis=-1, keepdims=True)
        better = error < least_error
        best_scales[better] = scales[better]
        best_zeros[better] = zeros[better]
        least_error[better] = error[better]
    return _levels(groups, best_zeros, best_scales), best_zeros, best_scales


def _feedback(covariance: Floats) -> Floats:
    """Row j says how much of each earlier column's rounding error column j should take on.

    This is GPTQ (Frantar et al.).
    """
    upper = np.linalg.cholesky(covariance[::-1, ::-1])[::-1, ::-1]
    return np.pad((upper / upper.diagonal()).T, (0, -len(covariance) % GROUP))


def _compensated(groups: Floats, feedback: Floats) -> tuple[Floats, Floats, Floats]:
    """As `_nearest`, but column by column, with the errors so far fed forward."""
    columns = groups.reshape(len(groups), -1).T.copy()
    nibbles = np.empty_like(columns)
    errors = np.empty_like(columns)
    zeros = np.empty_like(groups[..., :1])
    scales = np.empty_like(groups[..., :1])
    for group, first in enumerate(range(0, len(columns), GROUP)):
        members = slice(first, first + GROUP)
        targets = columns[members] + feedback[members, :first] @ errors[:first]
        _, zeros[:, group], scales[:, group] = _nearest(targets.T)
        zero = zeros[:, group, 0].copy()
        scale = scales[:, group, 0].copy()
        for column, values in enumerate(targets, first):
            corrected = values + feedback[column, first:column] @ errors[first:column]
            nibbles[column] = _levels(corrected, zero, scale)
            errors[column] = columns[column] - (nibbles[column] - zero) * scale
    return nibbles.T.reshape(groups.shape), zeros, scales


def int8(weights: Floats) -> tuple[NDArray[np.int32], NDArray[np.int8]]:
    """Scales and values, where weight = value * its row's scale / 2**24."""
    scales = np.maximum(np.ceil(np.abs(weights).max(axis=1).astype(np.float64) * 2**24 / 127), 1)
    return scales.astype(np.int32), np.rint(weights * 2.0**24 / scales[:, None]).astype(np.int8)


def fixed(values: ArrayLike, dtype: str, bits: int = 12) -> bytes:
    scaled = np.rint(np.asarray(values, np.float64) * 2**bits)
    if not np.all(np.abs(scaled) <= np.iinfo(dtype).max):
        raise ValueError(f"a value does not fit Q{bits} in {np.dtype(dtype).name}")
    return bytes(scaled.astype(dtype).tobytes())
