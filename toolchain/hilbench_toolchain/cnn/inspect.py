"""A description of what a .pcnn file holds."""

import math
from dataclasses import dataclass
from pathlib import Path

from hilbench_base.errors import UsageError
from hilbench_toolchain.cnn.arena import arena_size
from hilbench_toolchain.cnn.layers import Kind, Shape
from hilbench_toolchain.cnn.pcnn import FORMAT, LEVELS, MAGIC
from hilbench_toolchain.container import Reader, Section, read_model_file, unpack


@dataclass(frozen=True)
class StoredLayer:
    """What a layer's section says of it."""

    kind: Kind
    shape: Shape
    bits: int
    window: str
    products: int  # multiply-accumulates
    size: int  # bytes in the file


@dataclass(frozen=True)
class End:
    """The input or the output."""

    shape: Shape
    scale: float
    zero: int

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    def __str__(self) -> str:
        return f"{_shape(self.shape)} int8, scale {self.scale:.9g}, zero point {self.zero}"


@dataclass(frozen=True)
class Contents:
    """A summary of a .pcnn file. The sizes are in bytes."""

    size: int
    arena: int
    tensors: int  # their part of the arena
    input: End
    output: End
    layers: list[StoredLayer]


def read_contents(path: Path) -> Contents:
    return parse_contents(read_model_file(path), path)


def parse_contents(model: bytes, path: Path) -> Contents:
    """`path` is for the message."""
    try:
        sections = unpack(model, MAGIC, FORMAT)[1]
        tagged = {section.tag: Reader(section) for section in reversed(sections)}
        tensors, scratch, *_ = tagged[b"PLAN"].words(6)
        first, last = (_end(tagged[b"ENDS"]) for _ in range(2))
        layers = [_layer(section) for section in sections if section.tag == b"LAYR"]
    except (KeyError, ValueError) as error:
        cause = "a section is missing" if isinstance(error, KeyError) else error
        raise UsageError(f"{path}: not a model for pico-cnn: {cause}; export it again") from None
    arena = arena_size(len(layers), tensors, scratch)
    return Contents(len(model), arena, tensors, first, last, layers)


def summary(path: Path, contents: Contents) -> str:
    products = sum(layer.products for layer in contents.layers)
    return (
        f"{path}: {contents.size:,} bytes, {len(contents.layers)} layers, "
        f"{products:,} multiply-accumulates\n"
        f"  input   {contents.input}\n"
        f"  output  {contents.output}\n"
        f"  arena   {contents.arena:,} bytes, of which tensors take {contents.tensors:,}"
    )


def describe(path: Path) -> str:
    row = "{:>5}  {:16}  {:14}  {:6}  {:14}  {:>11}  {:>9}".format
    contents = read_contents(path)
    lines = [summary(path, contents), ""]
    lines.append(row("layer", "kind", "output", "values", "window", "products", "bytes"))
    for index, layer in enumerate(contents.layers):
        output = (_shape(layer.shape), f"int{layer.bits}")
        costs = (f"{layer.products:,}", f"{layer.size:,}")
        lines.append(row(index, layer.kind.name, *output, layer.window, *costs))
    return "\n".join(lines)


def _shape(shape: Shape) -> str:
    return "x".join(map(str, shape))


def _end(section: Reader) -> End:
    shape = section.words(*section.words(1))
    scale, zero = LEVELS.unpack(section.array(LEVELS.size))
    return End(tuple(shape), scale, zero)


def _layer(section: Section) -> StoredLayer:
    reader = Reader(section)
    number, _, height, width, channels, item_size, *_ = reader.words(9)
    kind = Kind(number)
    shape = (height, width, channels)
    window = ""
    depth = 0  # the weights of one output channel
    if kind <= Kind.MEAN:  # the kinds with a window come first
        inputs = reader.words(6)[3]
        rows, down, _, _, columns, across, _, _ = reader.words(8)
        window = f"{rows}x{columns} by {down}x{across}"
        if kind in (Kind.DEPTHWISE, Kind.WIDE_DEPTHWISE):
            depth = rows * columns
        elif kind in (Kind.CONVOLUTION, Kind.DENSE, Kind.WIDE_CONVOLUTION):
            depth = rows * columns * inputs
    products = math.prod(shape) * depth
    return StoredLayer(kind, shape, 8 * item_size, window, products, len(section.content))
