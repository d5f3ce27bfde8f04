"""The mildest cuts that bring a model within its size budget."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from hilbench_base.errors import UsageError
from hilbench_toolchain.intents.encoder import Encoder
from hilbench_toolchain.intents.options import Options
from hilbench_toolchain.intents.quantise import GROUP

# Units, whether weak heads go, layers, and the narrowest feed-forward layer to accept before the next step down.
_STEPS = [
    (12_800, False, 6, 896),
    (9_600, False, 6, 768),
    (6_400, False, 6, 640),
    (6_400, True, 6, 384),
    *((4_800, True, layers, 384) for layers in (6, 5, 4, 3, 2)),
    (3_200, True, 1, GROUP),
]
_SLACK = 64  # for each part's alignment and header


class Cuts(NamedTuple):
    units: int
    prune_heads: bool
    widths: list[int]  # one for each layer that stays


def _linear(rows: int, columns: int) -> int:
    return rows * (-(-columns // GROUP) * (GROUP // 2 + 2) + 4) + _SLACK


def _layer(hidden: int, attended: int, width: int) -> int:
    attention = _linear(3 * attended, hidden) + _linear(hidden, attended)
    return attention + _linear(width, hidden) + _linear(hidden, width) + 8 * hidden + _SLACK


def choose_cuts(
    encoder: Encoder, strong_heads: Sequence[int], others: Callable[[int], int], options: Options
) -> Cuts:
    """`others` gives the size of all that is not the encoder, for a number of units."""
    hidden, full = encoder.embeddings.shape[1], len(encoder.layers[0].expand.bias)
    group = _layer(hidden, hidden, 2 * GROUP) - _layer(hidden, hidden, GROUP)
    fallback = None
    for units, prune_heads, layers, narrowest in _STEPS:
        units, layers = options.units or units, options.layers or layers
        prune_heads = prune_heads if options.prune_heads is None else options.prune_heads
        attended = [
            heads * encoder.head_size if prune_heads else hidden for heads in strong_heads[:layers]
        ]
        front = (
            _linear(units, hidden)
            - 4 * units
            + len(encoder.positions) * (hidden + 4)
            + 4 * hidden
            + 8 * _SLACK
        )
        spare = (
            options.budget
            - others(units)
            - front
            - sum(_layer(hidden, each, 0) for each in attended)
        )
        each, extra = divmod(spare // group, layers)
        widths = [
            min((each + (number < extra)) * GROUP, options.width or full)
            for number in range(layers)
        ]
        if min(widths) >= (options.width or narrowest):
            return Cuts(units, prune_heads, widths)
        if each > 0 and not options.width:
            fallback = Cuts(units, prune_heads, widths)
    if fallback:
        return fallback
    raise UsageError(
        f"it cannot be cut to {options.budget:,} bytes; raise --budget, or leave more cuts to the exporter"
    )
