"""What a .pcnn file holds, in words."""

import math
from dataclasses import dataclass
from pathlib import Path

from hilbench_base.errors import UsageError
from hilbench_toolchain.cnn.arena import pool_size
from hilbench_toolchain.cnn.layers import Kind, Shape
from hilbench_toolchain.cnn.pcnn import FORMAT, LEVELS, MAGIC
from hilbench_toolchain.container import Reader, read_model_file, unpack


@dataclass(frozen=True)
class StoredLayer:
    kind: Kind
    shape: Shape
    bits: int
    window: str
    products: int  # multiply-accumulates
    size: int


@dataclass(frozen=True)
class Contents:
    size: int
    arena: int
    pool: int
    ends: list[str]
    layers: list[StoredLayer]


def read_contents(path: Path) -> Contents:
    try:
        sections = unpack(read_model_file(path), MAGIC, FORMAT)[1]
        tagged = {section.tag: Reader(section) for section in reversed(sections)}
        arena, scratch, _, inputs, _, outputs = tagged[b"PLAN"].words(6)
        ends = [_end(tagged[b"ENDS"]) for _ in range(2)]
        layers = [_layer(Reader(it), len(it.content)) for it in sections if it.tag == b"LAYR"]
    except (KeyError, ValueError) as error:
        cause = "a section is missing" if isinstance(error, KeyError) else error
        raise UsageError(f"{path}: not a model for pico-cnn: {cause}; export it again") from None
    return Contents(
        path.stat().st_size,
        arena,
        pool_size(len(layers), arena, scratch, inputs + outputs),
        ends,
        layers,
    )


def summary(path: Path) -> str:
    contents = read_contents(path)
    products = sum(layer.products for layer in contents.layers)
    return (
        f"{path}: {contents.size:,} bytes, {len(contents.layers)} layers, {products:,} multiply-accumulates\n"
        f"  input   {contents.ends[0]}\n"
        f"  output  {contents.ends[1]}\n"
        f"  arena   {contents.arena:,} bytes, in a pool of {contents.pool:,}"
    )


def describe(path: Path) -> str:
    row = "{:>5}  {:16}  {:14}  {:6}  {:14}  {:>11}  {:>9}".format
    rows = [
        row(
            index,
            it.kind.name,
            _shape(it.shape),
            f"int{it.bits}",
            it.window,
            f"{it.products:,}",
            f"{it.size:,}",
        )
        for index, it in enumerate(read_contents(path).layers)
    ]
    return "\n".join(
        [
            summary(path),
            "",
            row("layer", "kind", "output", "values", "window", "products", "bytes"),
            *rows,
        ]
    )


def _shape(shape: Shape) -> str:
    return "x".join(map(str, shape))


def _end(section: Reader) -> str:
    shape = section.words(*section.words(1))
    scale, zero = LEVELS.unpack(section.array(LEVELS.size))
    return f"{_shape(shape)} int8, scale {scale:.9g}, zero point {zero}"


def _layer(section: Reader, size: int) -> StoredLayer:
    number, _, height, width, channels, item, *_ = section.words(9)
    kind, shape, window, depth = Kind(number), (height, width, channels), "", 0
    if kind <= Kind.MEAN:
        inputs = section.words(6)[3]
        rows, down, _, _, columns, across, _, _ = section.words(8)
        window = f"{rows}x{columns} by {down}x{across}"
        if kind <= Kind.WIDE_DEPTHWISE:
            depth = (
                rows * columns * (1 if kind in (Kind.DEPTHWISE, Kind.WIDE_DEPTHWISE) else inputs)
            )
    return StoredLayer(kind, shape, 8 * item, window, math.prod(shape) * depth, size)
