"""Where each tensor lives while the network runs, and how much working memory that comes to."""

from dataclasses import dataclass

from hilbench_toolchain.cnn.layers import Kind, Layer, Network, require, whole_blocks

MEMORY_LIMIT = 2864 << 10  # bytes; see engine/core/pool.h
# These three are in bytes; see engine/cnn/pico_cnn.c.
_STATE_ROOM = 128
_LAYER_ROOM = 192
_CACHE_LINE = 64
_ALIGN = 16  # bytes
_SLACK = 8  # bytes past a tensor that a kernel may touch
_TILE = 8  # pixels whose sums are kept before they are rescaled


@dataclass
class _Lifetime:
    """A tensor's bytes, and the first and the last step that use them."""

    size: int
    first: int
    last: int

    def overlaps(self, other: "_Lifetime") -> bool:
        return other.first <= self.last and self.first <= other.last


@dataclass(frozen=True)
class Plan:
    """Each tensor's offset, and the bytes that the tensors and the scratch space take."""

    offsets: dict[object, int]  # by storage
    tensors: int
    scratch: int


def plan_memory(network: Network) -> Plan:
    """Tensors that are never alive together share their bytes."""
    lifetimes = _lifetimes(network)
    largest_first = sorted(lifetimes, key=lambda storage: -lifetimes[storage].size)
    # Neither order always wins.
    placements = [_place(order, lifetimes) for order in (largest_first, list(lifetimes))]
    tensors, offsets = min(placements, key=lambda placement: placement[0])
    scratch = max(map(_scratch, network.layers), default=0)
    arena = arena_size(len(network.layers), tensors, scratch)
    # The program also holds the input and the output in hex; see engine/cnn/main.c.
    needed = arena + 2 * (network.input.size + network.output.size + 1)
    require(
        needed <= MEMORY_LIMIT,
        f"it needs {needed:,} bytes of working memory, and the limit is {MEMORY_LIMIT:,}",
    )
    return Plan(offsets, tensors, scratch)


def arena_size(layers: int, tensors: int, scratch: int) -> int:
    """What pico_cnn_arena_size gives."""
    parts = (_STATE_ROOM, layers * _LAYER_ROOM, scratch, tensors)
    return sum(size + -size % _CACHE_LINE for size in parts)


def _lifetimes(network: Network) -> dict[object, _Lifetime]:
    steps = [
        [network.input],
        *([*layer.inputs, layer.output] for layer in network.layers),
        [network.output],
    ]
    lifetimes: dict[object, _Lifetime] = {}
    for step, tensors in enumerate(steps):
        for tensor in tensors:
            size = tensor.size + _SLACK
            lifetimes.setdefault(tensor.storage, _Lifetime(size + -size % _ALIGN, step, step))
            lifetimes[tensor.storage].last = step
    return lifetimes


def _place(
    order: list[object], lifetimes: dict[object, _Lifetime]
) -> tuple[int, dict[object, int]]:
    """The size of all tensors, and the offsets. Each takes the lowest gap that is free for it."""
    offsets: dict[object, int] = {}
    for storage in order:
        lifetime = lifetimes[storage]
        concurrent = [other for other in offsets if lifetime.overlaps(lifetimes[other])]
        offset = 0
        for start, size in sorted((offsets[other], lifetimes[other].size) for other in concurrent):
            if offset + lifetime.size <= start:
                break
            offset = max(offset, start + size)
        offsets[storage] = offset
    return max(offset + lifetimes[storage].size for storage, offset in offsets.items()), offsets


def _scratch(layer: Layer) -> int:
    """What the engine's loader demands; see engine/cnn/convolution.c."""
    if layer.window is None or layer.kind in (Kind.WIDE_CONVOLUTION, Kind.WIDE_DEPTHWISE):
        return 0
    height, width, channels = layer.output.grid
    pixel = 4 * whole_blocks(channels)
    if layer.kind in (Kind.MAX_POOL, Kind.AVERAGE_POOL, Kind.MEAN):
        return pixel
    sums = pixel * (2 if height * width <= 2 else _TILE)
    rows, columns = (axis.size for axis in layer.window)
    inputs = layer.inputs[0].grid[2]
    if layer.kind == Kind.DEPTHWISE:
        return sums + 8 * rows * columns + whole_blocks(inputs)
    pointers = 16 * rows
    if rows * columns == 1:
        return sums + pointers
    padding_and_patches = (1 + 2 * rows) * columns * inputs + 3 * _SLACK
    return sums + pointers + padding_and_patches
