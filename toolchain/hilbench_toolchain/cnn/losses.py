"""What quantising each layer costs, and which layers therefore stay at 16 bits."""

import math
from collections.abc import Collection
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from hilbench_toolchain.cnn.float import Floats, Graph, Node, batches, compute, forward
from hilbench_toolchain.cnn.quantise import Quantised, Ranges, can_widen

_MAX_SAMPLES = 64
_MAX_VALUES = 1 << 26  # over all nodes and samples


@dataclass(frozen=True)
class Loss:
    """RMS errors relative to the float values, when this node alone is quantised."""

    own: float
    at_output: float


class _LossMeter:
    """Measures what quantising one node does to the model's output.

    The node's own error would hide a small channel that a later layer magnifies.
    """

    def __init__(self, graph: Graph, samples: Floats) -> None:
        self._graph = graph
        self._scores = _scores_node(graph).name
        values_per_sample = sum(math.prod(node.shape) for node in graph)
        count = min(_MAX_SAMPLES, max(2, _MAX_VALUES // values_per_sample))
        self._exact = forward(graph, samples[:: math.ceil(len(samples) / count)])

    def loss(self, quantised: Quantised, node: Node) -> Loss:
        changed = {node.name: quantised.simulate(node, _inputs_of(node, self._exact))}
        own = _relative_error(changed[node.name], self._exact[node.name])
        for later in self._graph:
            if any(name in changed for name in later.inputs):
                inputs = [changed.get(name, self._exact[name]) for name in later.inputs]
                changed[later.name] = compute(later, inputs)
        if self._scores not in changed:
            return Loss(own, own)
        return Loss(own, _relative_error(changed[self._scores], self._exact[self._scores]))


def choose_widths(
    graph: Graph, ranges: Ranges, samples: Floats, max_error: float, forced: Collection[str]
) -> tuple[Quantised, str]:
    """Returns the quantised graph, and a table of each layer's error."""
    meter = _LossMeter(graph, samples)
    narrow = Quantised(graph, ranges)
    rounding = [node for node in graph if node.operation not in ("max", "pad", "reshape")]
    losses = {node.name: meter.loss(narrow, node) for node in rounding}
    wide = {
        node.name
        for node in rounding
        if can_widen(node) and losses[node.name].at_output > max_error
    }
    chosen = Quantised(graph, ranges, {*wide, *forced})

    rows = [("layer", "weights", "values", "own error", "at output", "")]
    for node in rounding:
        filter = chosen.filters.get(node.name)
        weights = f"int{8 * filter.weights.itemsize}" if filter else ""
        values = f"int{chosen.levels[node.name].bits}"
        loss = losses[node.name]
        note = ""
        if "int16" in (weights, values):
            note = f"{loss.at_output:.2%} in int8"
            loss = meter.loss(chosen, node)
        name = " + ".join((node.name, *node.fused))
        rows.append((name, weights, values, f"{loss.own:.2%}", f"{loss.at_output:.2%}", note))
    width = max(len(row[0]) for row in rows)
    template = "{:{width}}  {:7}  {:6}  {:>9}  {:>9}  {}"
    lines = [template.format(*row, width=width).rstrip() for row in rows]
    return chosen, "\n".join([*lines, _whole_model(chosen, samples)])


def _whole_model(quantised: Quantised, samples: Floats) -> str:
    """A line on the error with every node quantised."""
    graph = quantised.graph
    scores = _scores_node(graph).name
    actual = []
    expected = []
    agreed = 0
    for batch in batches(graph, len(samples)):
        exact = forward(graph, samples[batch])
        rounded = {graph[0].name: samples[batch]}
        for node in graph:
            rounded[node.name] = quantised.simulate(node, _inputs_of(node, rounded))
        actual.append(rounded[scores])
        expected.append(exact[scores])
        agreed += int(np.sum(_classes(exact[graph[-1].name]) == _classes(rounded[graph[-1].name])))
    error = _relative_error(np.concatenate(actual), np.concatenate(expected))
    agreement = f"the float model's class on {agreed:,} of {len(samples):,} samples"
    return f"All layers together: {error:.2%} at the output; {agreement}"


def _inputs_of(node: Node, values: dict[str, Floats]) -> list[Floats]:
    """The input node has none, and takes its own values."""
    names = node.inputs or (node.name,)
    return [values[name] for name in names]


def _classes(outputs: Floats) -> NDArray[np.intp]:
    return np.asarray(outputs.reshape(len(outputs), -1).argmax(axis=1))


def _scores_node(graph: Graph) -> Node:
    """The output, or the scores before a final softmax, which would flatten most errors away."""
    last = graph[-1]
    if last.operation != "softmax":
        return last
    return next(node for node in graph if node.name == last.inputs[0])


def _relative_error(actual: Floats, expected: Floats) -> float:
    noise = float(np.square(actual - expected, dtype=np.float64).sum())
    signal = float(np.square(expected, dtype=np.float64).sum())
    return math.sqrt(noise / signal) if signal else float(noise > 0)
