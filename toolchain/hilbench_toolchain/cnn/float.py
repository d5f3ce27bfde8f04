"""A float network: its nodes, what they compute, and the folding of BatchNorm and ReLU."""

import math
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from hilbench_toolchain.cnn.builder import UNCLIPPED, Clip
from hilbench_toolchain.cnn.layers import POINT, Shape, Window, check_shape, grid_of

_BATCH_VALUES = 1 << 24  # over all nodes and samples

Floats = NDArray[np.float32]
# An "affine" node scales and shifts each channel, and a "clip" only clips. Both have the weights
# of a 1x1 "filter".
Operation = Literal[
    "input", "filter", "affine", "clip", "add", "max", "average", "pad", "reshape", "softmax"
]


@dataclass(frozen=True)
class Node:
    """One operation on float tensors. Its output goes by its name."""

    name: str
    operation: Operation
    inputs: tuple[str, ...]
    shape: Shape  # of one sample
    window: Window = POINT
    weights: Floats | None = None  # [channel][row][column][input of its group]
    bias: Floats = field(default_factory=lambda: np.zeros(1, np.float32))
    clip: Clip = UNCLIPPED
    margins: tuple[tuple[int, int], ...] = ()  # rows, then columns
    fused: tuple[str, ...] = ()  # the nodes that were folded into it

    def __post_init__(self) -> None:
        check_shape(self.shape)


Graph = list[Node]  # in running order, from the input to the output


def fuse(graph: Graph) -> Graph:
    """Folds a node into the one before it, if nothing else reads that one."""
    readers = Counter(name for node in graph for name in node.inputs)
    nodes: dict[str, Node] = {}
    new_names: dict[str, str] = {}
    for node in graph:
        merged = None
        if len(node.inputs) == 1 and readers[node.inputs[0]] == 1:
            merged = _merge(nodes[new_names[node.inputs[0]]], node)
        result = merged or replace(node, inputs=tuple(new_names[name] for name in node.inputs))
        nodes[result.name] = result
        new_names[node.name] = result.name
    return list(nodes.values())


def _merge(first: Node, second: Node) -> Node | None:
    fused = (*first.fused, second.name)
    if first.clip != UNCLIPPED:
        return None
    if second.operation == "clip" and (first.weights is not None or first.operation == "add"):
        return replace(first, clip=second.clip, fused=fused)
    if second.operation == "affine" and first.weights is not None and second.weights is not None:
        bias = first.bias * second.weights.ravel() + second.bias
        return replace(first, weights=first.weights * second.weights, bias=bias, fused=fused)
    return None


def forward(graph: Graph, samples: Floats) -> dict[str, Floats]:
    values = {graph[0].name: samples}
    for node in graph[1:]:
        values[node.name] = compute(node, [values[name] for name in node.inputs])
    return values


def compute(node: Node, inputs: list[Floats]) -> Floats:
    """The node's output for a batch."""
    x = inputs[0].reshape(-1, *grid_of(inputs[0].shape[1:]))
    if node.weights is not None:
        result = _convolve(x, node.weights, node.window) + node.bias
    elif node.operation == "add":
        result = inputs[0] + inputs[1]
    elif node.operation == "max":
        result = _windows(x, node.window, -np.inf).max(axis=(4, 5))
    elif node.operation == "average":
        counts = _windows(np.ones_like(x[:1, :, :, :1]), node.window, 0).sum(axis=(4, 5))
        result = _windows(x, node.window, 0).sum(axis=(4, 5)) / counts
    elif node.operation == "pad":
        result = np.pad(x, ((0, 0), *node.margins, (0, 0)))
    elif node.operation == "softmax":
        powers = np.exp(x - x.max(axis=-1, keepdims=True))
        result = powers / powers.sum(axis=-1, keepdims=True)
    else:
        result = x
    if node.clip != UNCLIPPED:
        result = result.clip(*node.clip)
    return np.asarray(result, np.float32).reshape(-1, *node.shape)


def batches(graph: Graph, count: int) -> Iterator[slice]:
    """Few enough samples at a time for every node's values to be held at once."""
    step = max(1, _BATCH_VALUES // sum(math.prod(node.shape) for node in graph))
    return (slice(start, start + step) for start in range(0, count, step))


def _windows(x: Floats, window: Window, filler: float) -> Floats:
    """A view as [sample][y][x][channel][row][column]."""
    rows, columns = window
    margins = ((0, 0), rows.margins(x.shape[1]), columns.margins(x.shape[2]), (0, 0))
    padded = np.pad(x, margins, constant_values=filler) if np.any(margins) else x
    views = np.lib.stride_tricks.sliding_window_view(padded, (1, rows.span, columns.span, 1))
    views = views[..., 0, :, :, 0]
    return views[:, :: rows.stride, :: columns.stride, :, :: rows.dilation, :: columns.dilation]


def _convolve(x: Floats, weights: Floats, window: Window) -> Floats:
    windows = _windows(x, window, 0)
    channels, rows, columns, inputs = weights.shape
    groups = x.shape[3] // inputs
    sums = np.zeros((math.prod(windows.shape[:3]), groups, channels // groups), np.float32)
    for row, column in np.ndindex(rows, columns):
        tap = windows[..., row, column].reshape(-1, groups, inputs)
        tap_weights = weights[:, row, column].reshape(groups, -1, inputs)
        if inputs == 1:
            sums += tap * tap_weights[..., 0]
        else:
            sums += (tap.swapaxes(0, 1) @ tap_weights.swapaxes(1, 2)).swapaxes(0, 1)
    return sums.reshape(-1, channels)
