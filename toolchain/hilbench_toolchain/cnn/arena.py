"""Where each tensor lives while the network runs, and how much working memory that comes to."""

from dataclasses import dataclass

from hilbench_toolchain.cnn.layers import Kind, Layer, Network, require, whole_blocks

POOL_LIMIT = 2864 << 10  # engine/core/pool.h
_POOL_BLOCK = 1024
_LAYER_ROOM = 192
_ALIGN = 16
_SLACK = 8
_TILE = 8


@dataclass
class _Life:
    size: int
    first: int
    last: int


@dataclass(frozen=True)
class Plan:
    offsets: dict[object, int]  # by storage
    arena: int
    scratch: int


def plan_memory(network: Network) -> Plan:
    """Tensors that are never alive together share their bytes."""
    lives = _lives(network)
    orders = [
        sorted(lives, key=lambda storage: -lives[storage].size),
        list(lives),
    ]  # neither always wins
    arena, offsets = min((_place(order, lives) for order in orders), key=lambda placed: placed[0])
    scratch = max(map(_scratch, network.layers), default=0)
    needed = pool_size(
        len(network.layers), arena, scratch, network.input.size + network.output.size
    )
    require(
        needed <= POOL_LIMIT,
        f"it needs {needed:,} bytes of working memory, and the limit is {POOL_LIMIT:,}",
    )
    return Plan(offsets, arena, scratch)


def pool_size(layers: int, arena: int, scratch: int, input_and_output: int) -> int:
    """All that the engine takes from its pool; see engine/cnn/cnn.c."""
    parts = (layers * _LAYER_ROOM, 2 * (input_and_output + 1), scratch, arena)
    return sum(size + -size % _POOL_BLOCK for size in parts)


def _lives(network: Network) -> dict[object, _Life]:
    steps = [
        [network.input],
        *([*layer.inputs, layer.output] for layer in network.layers),
        [network.output],
    ]
    lives: dict[object, _Life] = {}
    for step, tensors in enumerate(steps):
        for tensor in tensors:
            size = tensor.size + _SLACK
            lives.setdefault(tensor.storage, _Life(size + -size % _ALIGN, step, step)).last = step
    return lives


def _place(order: list[object], lives: dict[object, _Life]) -> tuple[int, dict[object, int]]:
    """Each tensor takes the lowest gap among those that are alive with it."""
    offsets: dict[object, int] = {}
    for storage in order:
        life, at = lives[storage], 0
        rivals = (
            other
            for other in offsets
            if lives[other].first <= life.last and life.first <= lives[other].last
        )
        for start, size in sorted((offsets[other], lives[other].size) for other in rivals):
            if at + life.size <= start:
                break
            at = max(at, start + size)
        offsets[storage] = at
    return max(at + lives[storage].size for storage, at in offsets.items()), offsets


def _scratch(layer: Layer) -> int:
    """What the engine's loader demands; see engine/cnn/convolution.c."""
    if layer.window is None or layer.kind in (Kind.WIDE_CONVOLUTION, Kind.WIDE_DEPTHWISE):
        return 0
    height, width, channels = layer.output.grid
    pixel = 4 * whole_blocks(channels)
    if layer.kind in (Kind.MAX_POOL, Kind.AVERAGE_POOL, Kind.MEAN):
        return pixel
    sums = pixel * (2 if height * width <= 2 else _TILE)
    rows, columns, inputs = layer.window[0].size, layer.window[1].size, layer.inputs[0].grid[2]
    if layer.kind == Kind.DEPTHWISE:
        return sums + 8 * rows * columns + whole_blocks(inputs)
    return (
        sums
        + 16 * rows
        + ((1 + 2 * rows) * columns * inputs + 3 * _SLACK if rows * columns > 1 else 0)
    )
