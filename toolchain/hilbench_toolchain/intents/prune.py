"""Removal of the attention heads and feed-forward neurons that matter least."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from hilbench_toolchain.intents.encoder import Encoder, Floats, Linear, Moments, encode

_WEAK_HEAD = 0.6  # of the mean output norm of all heads
_SHRINKAGE = 0.1  # of a covariance towards its diagonal, since it comes from few sentences
# The matrix that receives each step's output.
_RECEIVERS = {
    "input": "query_key_value",
    "attended": "attended",
    "middle": "expand",
    "neurons": "contract",
}

Indexes = NDArray[np.intp]


def observe(encoder: Encoder, sentences: Sequence[Sequence[int]]) -> tuple[Encoder, list[Indexes]]:
    """The encoder with what each of its matrices receives, and each layer's strong heads."""
    sums: dict[tuple[int, str], Floats] = {}
    products: dict[tuple[int, str], Floats] = {}
    norms = np.zeros((len(encoder.layers), encoder.embeddings.shape[1] // encoder.head_size))

    def accumulate(layer: int, step: str, values: Floats) -> None:
        if step in _RECEIVERS:
            sums[layer, step] = values.sum(axis=0) + sums.get((layer, step), 0)
            products[layer, step] = values.T @ values + products.get((layer, step), 0)
        if step == "attended":
            by_head = values.reshape(len(values), -1, encoder.head_size)
            norms[layer] += np.linalg.norm(by_head, axis=2).sum(axis=0)

    tokens = sum(len(result.tapped_rows) for _, result in encode(encoder, sentences, accumulate))
    layers = list(encoder.layers)
    for (number, step), total in sums.items():
        mean = total / np.float32(tokens)
        covariance = products[number, step] / np.float32(tokens) - np.outer(mean, mean)
        variances = covariance.diagonal()
        covariance += np.diag(_SHRINKAGE * (variances + variances.mean() / 10))
        receiver = _RECEIVERS[step]
        linear = replace(getattr(layers[number], receiver), inputs=Moments(mean, covariance))
        layers[number] = replace(layers[number], **{receiver: linear})
    cutoff = _WEAK_HEAD * norms.mean()
    strong = [np.flatnonzero(heads >= min(cutoff, heads.max())) for heads in norms]
    return replace(encoder, layers=layers), strong


def _only_outputs(linear: Linear, kept: Indexes) -> Linear:
    return Linear(linear.weights[kept], linear.bias[kept], linear.inputs)


def _only_inputs(linear: Linear, kept: Indexes) -> Linear:
    """What is left stands in for what goes, as well as a least-squares fit allows."""
    assert linear.inputs
    mean, covariance = linear.inputs.mean, linear.inputs.covariance
    among_kept = covariance[np.ix_(kept, kept)]
    weights = np.linalg.solve(among_kept, covariance[kept] @ linear.weights.T).T.astype(np.float32)
    return Linear(
        weights,
        linear.bias + linear.weights @ mean - weights @ mean[kept],
        Moments(mean[kept], among_kept),
    )


def prune_heads(encoder: Encoder, strong: Sequence[Indexes]) -> Encoder:
    layers = []
    for layer, heads in zip(encoder.layers, strong, strict=False):
        kept = (heads[:, None] * encoder.head_size + np.arange(encoder.head_size)).ravel()
        rows = np.concatenate([kept + part * layer.attended.weights.shape[1] for part in range(3)])
        projection = _only_outputs(layer.query_key_value, rows)
        attended = _only_inputs(layer.attended, kept)
        layers.append(replace(layer, query_key_value=projection, attended=attended))
    return replace(encoder, layers=layers)


def prune_neurons(encoder: Encoder, widths: Sequence[int]) -> Encoder:
    """A neuron's importance is its standard deviation times its output column's norm."""
    layers = []
    for layer, width in zip(encoder.layers, widths, strict=True):
        assert layer.contract.inputs
        deviations = np.sqrt(layer.contract.inputs.covariance.diagonal())
        importance = deviations * np.linalg.norm(layer.contract.weights, axis=0)
        # Left in that order, so that neurons with large weights share their INT4 groups.
        kept = np.argsort(-importance, kind="stable")[:width]
        expand = _only_outputs(layer.expand, kept)
        contract = _only_inputs(layer.contract, kept)
        layers.append(replace(layer, expand=expand, contract=contract))
    return replace(encoder, layers=layers)
