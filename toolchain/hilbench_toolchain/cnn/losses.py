"""What quantising each layer costs, and which layers therefore stay at 16 bits."""

import math
from collections.abc import Collection
from dataclasses import dataclass

import numpy as np

from hilbench_toolchain.cnn.float import Floats, Graph, Node, batches, compute, forward
from hilbench_toolchain.cnn.quantise import Quantised, Ranges, can_widen

_MOST_PROBES = 64
_PROBE_VALUES = 1 << 26  # over all nodes and probes


@dataclass(frozen=True)
class Loss:
    """RMS errors relative to the float values, when this node alone is quantised."""

    own: float
    at_output: float


class Prober:
    """Judges by the effect on the output. A node's own error hides a small channel that a later layer magnifies."""

    def __init__(self, graph: Graph, samples: Floats) -> None:
        self._graph, self._judged = graph, _judged(graph).name
        count = min(
            _MOST_PROBES, max(2, _PROBE_VALUES // sum(math.prod(node.shape) for node in graph))
        )
        self._exact = forward(graph, samples[:: math.ceil(len(samples) / count)])

    def loss(self, quantised: Quantised, node: Node) -> Loss:
        changed = {
            node.name: quantised.simulate(
                node, [self._exact[name] for name in node.inputs or [node.name]]
            )
        }
        own = _relative_error(changed[node.name], self._exact[node.name])
        for later in self._graph:
            if any(name in changed for name in later.inputs):
                changed[later.name] = compute(
                    later, [changed.get(name, self._exact[name]) for name in later.inputs]
                )
        judged = changed.get(self._judged)
        return Loss(
            own, own if judged is None else _relative_error(judged, self._exact[self._judged])
        )


def choose_widths(
    graph: Graph, ranges: Ranges, samples: Floats, max_error: float, forced: Collection[str]
) -> tuple[Quantised, str]:
    """Returns the quantised graph, and a table of each layer's error."""
    prober, narrow = Prober(graph, samples), Quantised(graph, ranges)
    rounding = [node for node in graph if node.operation not in ("max", "pad", "reshape")]
    losses = {node.name: prober.loss(narrow, node) for node in rounding}
    wide = {
        node.name
        for node in rounding
        if can_widen(node) and losses[node.name].at_output > max_error
    }
    chosen = Quantised(graph, ranges, {*wide, *forced})

    rows = [("layer", "weights", "values", "own error", "at output", "")]
    for node in rounding:
        filter, before = chosen.filters.get(node.name), losses[node.name]
        widths = (
            f"int{8 * filter.weights.itemsize}" if filter else "",
            f"int{chosen.levels[node.name].bits}",
        )
        loss, note = (
            (prober.loss(chosen, node), f"{before.at_output:.2%} in int8")
            if "int16" in widths
            else (before, "")
        )
        rows.append(
            (
                " + ".join((node.name, *node.fused)),
                *widths,
                f"{loss.own:.2%}",
                f"{loss.at_output:.2%}",
                note,
            )
        )
    first = max(len(row[0]) for row in rows)
    lines = [
        "{:{first}}  {:7}  {:6}  {:>9}  {:>9}  {}".format(*row, first=first).rstrip()
        for row in rows
    ]
    return chosen, "\n".join([*lines, _whole_model(chosen, samples)])


def _whole_model(quantised: Quantised, samples: Floats) -> str:
    graph, judged = quantised.graph, _judged(quantised.graph).name
    found, wanted, agreed = [], [], 0
    for batch in batches(graph, len(samples)):
        exact, rounded = forward(graph, samples[batch]), {graph[0].name: samples[batch]}
        for node in graph:
            rounded[node.name] = quantised.simulate(
                node, [rounded[name] for name in node.inputs or [node.name]]
            )
        found.append(rounded[judged])
        wanted.append(exact[judged])
        classes = [
            values[graph[-1].name].reshape(len(exact[judged]), -1).argmax(axis=1)
            for values in (exact, rounded)
        ]
        agreed += int(np.sum(classes[0] == classes[1]))
    error = _relative_error(np.concatenate(found), np.concatenate(wanted))
    agreement = f"the float model's class on {agreed:,} of {len(samples):,} samples"
    return f"All layers together: {error:.2%} at the output; {agreement}"


def _judged(graph: Graph) -> Node:
    """The output, or the scores before a final softmax, which would flatten most errors away."""
    last = graph[-1]
    return (
        next(node for node in graph if node.name == last.inputs[0])
        if last.operation == "softmax"
        else last
    )


def _relative_error(found: Floats, wanted: Floats) -> float:
    noise, signal = (
        float(np.square(values, dtype=np.float64).sum()) for values in (found - wanted, wanted)
    )
    return math.sqrt(noise / signal) if signal else float(noise > 0)
