"""Quantised operators, lowered to the engine's layers with weights in the kernels' order."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hilbench_toolchain.cnn import fixed
from hilbench_toolchain.cnn.layers import (
    BLOCK,
    MAX_LAYERS,
    MAX_SIZE,
    POINT,
    SOFTMAX_LEVELS,
    Axis,
    Kind,
    Layer,
    Levels,
    Network,
    Shape,
    Tensor,
    Window,
    grid_of,
    require,
    whole_blocks,
)

Clip = tuple[float, float]
UNCLIPPED: Clip = (-math.inf, math.inf)
_MAX_WEIGHTS = 1 << 28
_LARGEST_WIDE_POOL = 1 << 15  # its sum fits int32


@dataclass(frozen=True)
class Filter:
    """The quantised weights and biases of a convolution or a dense layer."""

    # [channel][row][column][input], int8 or int16. A depthwise filter has one input.
    weights: NDArray[Any]
    scales: NDArray[np.float64]  # for each channel
    bias: NDArray[np.int64]


class Builder:
    """Makes a network. Each method appends layers and returns the tensor that they make.

    Windows run over a tensor's `grid`.
    """

    def __init__(self) -> None:
        self._layers: list[Layer] = []

    def finish(self, entry: Tensor, result: Tensor) -> Network:
        """Leaves out the layers that `result` does not depend on."""
        needed = {result.storage}
        kept = []
        for layer in reversed(self._layers):
            if layer.output.storage in needed:
                needed.update(tensor.storage for tensor in layer.inputs)
                kept.append(layer)
        require(entry.storage in needed, "its output does not depend on its input")
        return Network(entry, result, kept[::-1])

    def _append(
        self,
        kind: Kind,
        inputs: Sequence[Tensor],
        output: Tensor,
        clip: Clip = UNCLIPPED,
        **details: Any,
    ) -> Tensor:
        require(
            len(self._layers) < MAX_LAYERS, f"the model is past the limit of {MAX_LAYERS:,} layers"
        )
        self._layers.append(
            Layer(kind, inputs, output, fixed.bounds(output.levels, clip), **details)
        )
        return output

    def convolution(
        self, x: Tensor, filter: Filter, window: Window, levels: Levels, clip: Clip
    ) -> Tensor:
        """Plain, grouped or depthwise, as the number of inputs to each channel says."""
        channels, *_, inputs = filter.weights.shape
        groups, rest = divmod(x.grid[2], inputs)
        require(
            not rest and not channels % groups,
            f"weights of shape {filter.weights.shape} do not fit {x.shape}",
        )
        if groups == 1:
            return self._filter(Kind.CONVOLUTION, x, filter, window, levels, clip)
        if inputs == 1:
            repeated = self._repeat(x, (*x.grid[:2], channels))
            return self._filter(Kind.DEPTHWISE, repeated, filter, window, levels, clip)
        require(
            filter.weights.size * groups <= _MAX_WEIGHTS,
            f"it is too large to run with {groups} groups",
        )
        # The engine has no groups, so each channel gets weights of zero outside its own.
        output_groups = np.arange(channels)[:, None] // (channels // groups)
        same_group = output_groups == np.arange(x.grid[2]) // inputs
        weights = np.tile(filter.weights, groups) * same_group[:, None, None]
        spread = Filter(weights, filter.scales, filter.bias)
        return self._filter(Kind.CONVOLUTION, x, spread, window, levels, clip)

    def dense(self, x: Tensor, filter: Filter, levels: Levels, clip: Clip) -> Tensor:
        """A convolution of one pixel that rounds once, as FULLY_CONNECTED does."""
        depth = filter.weights.shape[-1]
        rows = x.reshaped((x.count // depth, depth))
        return self._filter(Kind.DENSE, rows, filter, POINT, levels, clip)

    def requantise(self, x: Tensor, ratio: float, levels: Levels, clip: Clip) -> Tensor:
        """Multiplies by `ratio`, as a depthwise layer of ones over the widest rows that fit."""
        width = math.gcd(x.count, 8 * BLOCK)
        rows = x.reshaped((x.count // width, width))
        ones = np.ones((width, 1, 1, 1), np.int8)
        no_bias = np.zeros(width, np.int64)
        arrays = _narrow_arrays(Kind.DEPTHWISE, ones, no_bias, [ratio] * width, x.levels.zero)
        output = Tensor(rows.shape, levels)
        self._append(Kind.DEPTHWISE, [rows], output, clip, window=POINT, words=[0], arrays=arrays)
        return output.reshaped(x.shape)

    def _filter(
        self, kind: Kind, x: Tensor, filter: Filter, window: Window, levels: Levels, clip: Clip
    ) -> Tensor:
        weights = filter.weights
        require(
            math.prod(weights.shape[1:3]) * x.grid[2] <= MAX_SIZE,
            f"its window has over {MAX_SIZE:,} inputs",
        )
        output = Tensor(_windowed(x, window, len(weights)), levels)
        ratios = (x.levels.scale * filter.scales / levels.scale).tolist()
        if weights.dtype == np.int16:
            kind = Kind.WIDE_DEPTHWISE if kind == Kind.DEPTHWISE else Kind.WIDE_CONVOLUTION
            arrays = [_fine_scales(filter.bias, ratios), weights.astype("<i2").tobytes()]
        else:
            arrays = _narrow_arrays(kind, weights, filter.bias, ratios, x.levels.zero)
        full_range = int(weights.min() == -128)
        return self._append(
            kind, [x], output, clip, window=window, words=[full_range], arrays=arrays
        )

    def pool(
        self, kind: Kind, x: Tensor, window: Window, levels: Levels, clip: Clip = UNCLIPPED
    ) -> Tensor:
        """For MEAN, no window may hang over the edge."""
        output = Tensor(_windowed(x, window, x.grid[2]), levels)
        count = window[0].size * window[1].size
        fits = x.levels.bits == 8 or kind == Kind.MAX_POOL or count <= _LARGEST_WIDE_POOL
        require(
            fits, f"it averages {count:,} 16-bit values, and the limit is {_LARGEST_WIDE_POOL:,}"
        )
        words = fixed.mean_scale(x.levels.scale / levels.scale, count) if kind == Kind.MEAN else ()
        return self._append(kind, [x], output, clip, window=window, words=words)

    def mean(self, x: Tensor, first: int, last: int, levels: Levels) -> Tensor:
        """Over the axes from `first` to `last`, which stay with a size of 1."""
        outer = x.shape[:first]
        reduced = x.shape[first : last + 1]
        inner = x.shape[last + 1 :]
        rows = x.reshaped((math.prod(outer), math.prod(reduced), math.prod(inner)))
        means = self.pool(Kind.MEAN, rows, (Axis(), Axis(math.prod(reduced))), levels)
        return means.reshaped((*outer, *[1] * len(reduced), *inner))

    def add(self, x: Tensor, y: Tensor, levels: Levels, clip: Clip) -> Tensor:
        try:
            shape = np.broadcast_shapes(x.shape, y.shape)
        except ValueError:
            require(False, f"the shapes {x.shape} and {y.shape} do not broadcast")
        output = Tensor(shape, levels)
        # Each input moves to the top of an int32 and then to a common scale, with a bit to spare
        # for the sum.
        lifts = [28 - term.levels.bits for term in (x, y)]
        lifted_scales = [x.levels.scale / 2 ** lifts[0], y.levels.scale / 2 ** lifts[1]]
        common = 2 * max(lifted_scales)
        words: list[int] = []
        for scale, lift in zip(lifted_scales, lifts, strict=True):
            words += fixed.fixed_scale(scale / common)._replace(left=lift)
        words += fixed.fixed_scale(common / levels.scale)
        inputs = [self._broadcast(term, shape) for term in (x, y)]
        return self._append(Kind.ADD, inputs, output, clip, words=words)

    def _broadcast(self, x: Tensor, shape: Shape) -> Tensor:
        single_batch = x.count == math.prod(shape) or math.prod(shape[:-3]) == 1
        require(single_batch, f"broadcasting {x.shape} to {shape} takes more than three dimensions")
        return self._repeat(x, grid_of(shape)).reshaped(shape)

    def _repeat(self, x: Tensor, grid: Shape) -> Tensor:
        if x.count == math.prod(grid):
            return x
        return self._append(Kind.REPEAT, [x], Tensor(grid, x.levels))

    def pad(
        self, x: Tensor, margins: Sequence[Sequence[int]], levels: Levels, value: int
    ) -> Tensor:
        """`margins` has a pair for each dimension."""
        require(min(map(min, margins), default=0) >= 0, "its padding is negative")
        shape = tuple(size + sum(pair) for size, pair in zip(x.shape, margins, strict=True))
        require(
            math.prod(shape[:-3]) == 1,
            "only the last three dimensions of a single batch can be padded",
        )
        before = [0, 0, 0, *(pair[0] for pair in margins)][-3:]
        return self._append(Kind.PAD, [x], Tensor(shape, levels), words=[*before, value])

    def softmax(self, x: Tensor, beta: float = 1) -> Tensor:
        table = np.array(fixed.exponentials(x.levels, beta), "<i4").tobytes()
        return self._append(Kind.SOFTMAX, [x], Tensor(x.shape, SOFTMAX_LEVELS), arrays=[table])

    def constant(self, values: NDArray[np.int8], levels: Levels) -> Tensor:
        output = Tensor(values.shape, levels)
        return self._append(Kind.CONSTANT, [], output, arrays=[values.tobytes()])


def _windowed(x: Tensor, window: Window, channels: int) -> Shape:
    return 1, window[0].outputs(x.grid[0]), window[1].outputs(x.grid[1]), channels


def _fine_scales(bias: NDArray[np.int64], ratios: Sequence[float]) -> bytes:
    rows = [(offset, *fixed.fine_scale(ratio)) for offset, ratio in zip(bias, ratios, strict=True)]
    return np.array(rows, "<i8,<u8,<i8").tobytes()


def _narrow_arrays(
    kind: Kind,
    weights: NDArray[np.int8],
    bias: NDArray[np.int64],
    ratios: Sequence[float],
    input_zero: int,
) -> list[bytes]:
    """The scales and the weights of an int8 layer, as they are stored."""
    rows = weights.reshape(len(weights), -1)
    bias = bias - input_zero * rows.sum(axis=1, dtype=np.int64)
    if kind == Kind.DEPTHWISE:
        packed = _in_blocks(rows, 1)
    else:
        padding = whole_blocks(rows.shape[1]) - rows.shape[1]
        packed = _in_blocks(np.pad(rows, ((0, 0), (0, padding))), 4)
    if kind == Kind.DENSE:
        return [_fine_scales(bias, ratios), packed]
    scales = np.column_stack([bias, [fixed.fixed_scale(ratio) for ratio in ratios]])
    return [_in_blocks(scales.astype("<i4"), 1), packed]


def _in_blocks(rows: NDArray[Any], step: int) -> bytes:
    """[block][column / step][row in the block][column % step]. Zeros fill the last block."""
    filled = np.pad(rows, ((0, whole_blocks(len(rows)) - len(rows)), (0, 0)))
    return filled.reshape(len(filled) // BLOCK, BLOCK, -1, step).swapaxes(1, 2).tobytes()
