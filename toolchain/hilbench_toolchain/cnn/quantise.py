"""A float graph in integers: ranges from samples, then each tensor's levels and each filter."""

from collections.abc import Collection
from dataclasses import replace

import numpy as np

from hilbench_toolchain.cnn.builder import Builder, Filter
from hilbench_toolchain.cnn.float import Floats, Graph, Node, batches, compute, forward
from hilbench_toolchain.cnn.layers import (
    SOFTMAX_LEVELS,
    Kind,
    Levels,
    ModelError,
    Network,
    Tensor,
    require,
)

Ranges = dict[str, tuple[float, float]]
_SMALLEST_RANGE = 1e-20  # keeps every scale a normal float32


def calibrate(graph: Graph, samples: Floats) -> Ranges:
    """Every range holds zero, so that padding and ReLU are exact."""
    ranges = dict.fromkeys((node.name for node in graph), (0.0, 0.0))
    for batch in batches(graph, len(samples)):
        with np.errstate(all="ignore"):
            tensors = forward(graph, samples[batch])
        for name, values in tensors.items():
            require(
                np.isfinite(values).all(),
                f"layer '{name}' overflows float32 on the calibration samples",
            )
            low, high = ranges[name]
            ranges[name] = min(low, float(values.min())), max(high, float(values.max()))
    return ranges


def keeps_levels(node: Node) -> bool:
    """Whether it only moves or chooses values, or is TFLite's average, which skips padding."""
    padded_average = node.operation == "average" and node.window[0].same
    return padded_average or node.operation in ("max", "pad", "reshape")


def can_widen(node: Node) -> bool:
    return not keeps_levels(node) and node.operation not in ("input", "softmax")


class Quantised:
    """A float graph with the levels of each tensor and the integer weights of each filter.

    A `wide` node has 16-bit weights and output, so whatever reads that has 16-bit weights too.
    """

    def __init__(self, graph: Graph, ranges: Ranges, wide: Collection[str] = ()) -> None:
        self.graph = graph
        self.levels: dict[str, Levels] = {}
        self.filters: dict[str, Filter] = {}
        nodes = {node.name: node for node in graph}
        source = graph[-1]  # of the output's levels
        while keeps_levels(source):
            source = nodes[source.inputs[0]]
        for node in graph:
            if keeps_levels(node):
                self.levels[node.name] = self.levels[node.inputs[0]]
            elif node.operation == "softmax":
                self.levels[node.name] = SOFTMAX_LEVELS
            else:  # The engine's output is always int8.
                bits = 16 if node.name in wide and node is not source else 8
                self.levels[node.name] = _levels(*ranges[node.name], bits)
            if node.weights is not None:
                entry = self.levels[node.inputs[0]]
                is_wide = node.name in wide or entry.bits == 16
                self.filters[node.name] = _filter(node.weights, node.bias, entry, is_wide)

    def simulate(self, node: Node, inputs: list[Floats]) -> Floats:
        """The node's output in float, with the rounding of its weights and of the output itself."""
        if filter := self.filters.get(node.name):
            weights = filter.weights * filter.scales.reshape(-1, 1, 1, 1)
            bias = filter.bias * filter.scales * self.levels[node.inputs[0]].scale
            node = replace(node, weights=weights.astype(np.float32), bias=bias.astype(np.float32))
        levels = self.levels[node.name]
        low, high = levels.limits
        steps = np.rint(compute(node, inputs) / levels.scale)
        steps = steps.clip(low - levels.zero, high - levels.zero)
        return np.asarray(steps * levels.scale, np.float32)

    def network(self) -> Network:
        builder = Builder()
        first = self.graph[0]
        tensors = {first.name: Tensor((1, *first.shape), self.levels[first.name])}
        for node in self.graph[1:]:
            try:
                result = self._lower(builder, node, *(tensors[name] for name in node.inputs))
            except ModelError as error:
                raise ModelError(f"layer '{node.name}': {error}") from None
            tensors[node.name] = result.reshaped((1, *node.shape))
        return builder.finish(tensors[first.name], tensors[self.graph[-1].name])

    def _lower(self, builder: Builder, node: Node, x: Tensor, *others: Tensor) -> Tensor:
        levels = self.levels[node.name]
        if node.name in self.filters:
            return builder.convolution(x, self.filters[node.name], node.window, levels, node.clip)
        match node.operation:
            case "add":
                return builder.add(x, others[0], levels, node.clip)
            case "max":
                return builder.pool(Kind.MAX_POOL, x, node.window, levels)
            case "average":
                kind = Kind.AVERAGE_POOL if keeps_levels(node) else Kind.MEAN
                return builder.pool(kind, x, node.window, levels)
            case "pad":
                return builder.pad(x.reshaped(x.grid), [*node.margins, (0, 0)], levels, levels.zero)
            case "softmax":
                return builder.softmax(x)
        return x


def _levels(low: float, high: float, bits: int) -> Levels:
    span = high - low if high - low > _SMALLEST_RANGE else 1
    scale = float(np.float32(span / ((1 << bits) - 1)))
    return Levels(scale, -(1 << (bits - 1)) - round(low / scale), bits)


def _filter(weights: Floats, bias: Floats, entry: Levels, wide: bool) -> Filter:
    """Symmetric for each channel. With tiny weights, the scale grows until the bias fits."""
    dtype, largest_bias = (np.int16, 2**46) if wide else (np.int8, 2**30)
    by_weights = np.abs(weights, dtype=np.float64).max(axis=(1, 2, 3)) / np.iinfo(dtype).max
    by_bias = np.abs(bias, dtype=np.float64) / entry.scale / largest_bias
    scales = np.maximum(by_weights, by_bias).clip(1e-60)
    levels = np.rint(weights / scales.reshape(-1, 1, 1, 1)).astype(dtype)
    return Filter(levels, scales, np.rint(bias / (scales * entry.scale)).astype(np.int64))
