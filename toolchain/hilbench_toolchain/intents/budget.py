"""The mildest cuts that bring a model within its size budget."""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

from hilbench_base.errors import UsageError
from hilbench_toolchain.intents.encoder import Encoder
from hilbench_toolchain.intents.options import Options
from hilbench_toolchain.intents.quantise import GROUP


class _Step(NamedTuple):
    """One set of cuts to try. What is left of the budget goes to the feed-forward layers."""

    units: int
    prune_heads: bool
    layers: int
    min_width: int  # of a feed-forward layer; below it, the next step is tried


_STEPS = [
    _Step(12_800, False, 6, 896),
    _Step(9_600, False, 6, 768),
    _Step(6_400, False, 6, 640),
    _Step(6_400, True, 6, 384),
    *(_Step(4_800, True, layers, 384) for layers in (6, 5, 4, 3, 2)),
    _Step(3_200, True, 1, GROUP),
]
_SLACK_BYTES = 64  # for each part's alignment and header
_GROUP_BYTES = GROUP // 2 + 2  # its nibbles, then its scale and zero point
_BIAS_BYTES = 4


class Cuts(NamedTuple):
    """What is kept of the encoder."""

    units: int
    prune_heads: bool
    widths: list[int]  # one for each layer that stays


def _linear_size(rows: int, columns: int) -> int:
    return rows * (math.ceil(columns / GROUP) * _GROUP_BYTES + _BIAS_BYTES) + _SLACK_BYTES


def _layer_size(hidden: int, attended: int, width: int) -> int:
    attention = _linear_size(3 * attended, hidden) + _linear_size(hidden, attended)
    feed_forward = _linear_size(width, hidden) + _linear_size(hidden, width)
    norms = 8 * hidden
    return attention + feed_forward + norms + _SLACK_BYTES


def _embeddings_size(units: int, positions: int, hidden: int) -> int:
    unit_table = _linear_size(units, hidden) - _BIAS_BYTES * units
    position_table = positions * (hidden + 4)
    norm = 4 * hidden
    return unit_table + position_table + norm + 8 * _SLACK_BYTES


def choose_cuts(
    encoder: Encoder,
    strong_heads: Sequence[int],
    other_size: Callable[[int], int],
    options: Options,
) -> Cuts:
    """`other_size` gives the bytes of all that is not the encoder, for a number of units."""
    hidden = encoder.embeddings.shape[1]
    max_width = options.width or len(encoder.layers[0].expand.bias)
    group_size = _layer_size(hidden, hidden, 2 * GROUP) - _layer_size(hidden, hidden, GROUP)
    fallback = None
    for step in _STEPS:
        units = options.units or step.units
        layers = options.layers or step.layers
        prune_heads = step.prune_heads if options.prune_heads is None else options.prune_heads

        spare = options.budget - other_size(units)
        spare -= _embeddings_size(units, len(encoder.positions), hidden)
        for heads in strong_heads[:layers]:
            attended = heads * encoder.head_size if prune_heads else hidden
            spare -= _layer_size(hidden, attended, 0)

        groups_per_layer, extra = divmod(spare // group_size, layers)
        groups = [groups_per_layer + 1] * extra + [groups_per_layer] * (layers - extra)
        widths = [min(count * GROUP, max_width) for count in groups]
        if min(widths) >= (options.width or step.min_width):
            return Cuts(units, prune_heads, widths)
        if groups_per_layer > 0 and not options.width:
            fallback = Cuts(units, prune_heads, widths)
    if fallback:
        return fallback
    raise UsageError(
        f"it cannot be cut to {options.budget:,} bytes; "
        "raise --budget, or leave more cuts to the exporter"
    )
