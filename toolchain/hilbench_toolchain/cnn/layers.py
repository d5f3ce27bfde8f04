"""A network as the engine runs it. engine/cnn/model.h has the same names."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from enum import IntEnum
from typing import NamedTuple, Self

BLOCK = 8  # output channels that are computed together
MAX_LAYERS = 1024
MAX_SIZE = 1 << 22  # of any dimension, stride or tensor

Shape = tuple[int, ...]


class ModelError(Exception):
    """What is wrong with a model, or beyond the engine. Whoever catches it adds where."""


def require(holds: object, problem: str) -> None:
    if not holds:
        raise ModelError(problem)


def whole_blocks(count: int) -> int:
    return count + -count % BLOCK


def grid_of(shape: Shape) -> tuple[int, int, int]:
    """Height, width and channels."""
    *rows, width, channels = (1, 1, *shape)
    return math.prod(rows), width, channels


def check_shape(shape: Shape) -> None:
    fits = min(shape, default=1) > 0 and math.prod(shape) <= MAX_SIZE
    require(fits, f"a tensor of shape {shape} is empty, or past the limit of {MAX_SIZE:,} values")


class Kind(IntEnum):
    """The kinds of layer, by their numbers in a .pcnn file."""

    CONVOLUTION = 1
    DEPTHWISE = 2
    DENSE = 3
    WIDE_CONVOLUTION = 4
    WIDE_DEPTHWISE = 5
    MAX_POOL = 6
    AVERAGE_POOL = 7
    MEAN = 8
    ADD = 9
    SOFTMAX = 10
    PAD = 11
    REPEAT = 12
    CONSTANT = 13


@dataclass(frozen=True)
class Levels:
    """A tensor's quantisation parameters. The integer q stands for (q - zero) * scale."""

    scale: float
    zero: int
    bits: int = 8

    @property
    def limits(self) -> tuple[int, int]:
        half = 1 << (self.bits - 1)
        return -half, half - 1


SOFTMAX_LEVELS = Levels(1 / 256, -128)


@dataclass(frozen=True)
class Tensor:
    """A quantised activation. `count` is in values and `size` in bytes."""

    shape: Shape
    levels: Levels
    storage: object = field(default_factory=object)  # shared by a tensor and its reshaped views

    def __post_init__(self) -> None:
        check_shape(self.shape)

    @property
    def count(self) -> int:
        return math.prod(self.shape)

    @property
    def size(self) -> int:
        return self.count * self.levels.bits // 8

    @property
    def grid(self) -> tuple[int, int, int]:
        return grid_of(self.shape)

    def reshaped(self, shape: Shape) -> Self:
        require(math.prod(shape) == self.count, f"{self.shape} cannot be reshaped to {shape}")
        return replace(self, shape=shape)


class Axis(NamedTuple):
    """A window along one direction."""

    size: int = 1
    stride: int = 1
    dilation: int = 1
    same: bool = False

    @property
    def span(self) -> int:
        return (self.size - 1) * self.dilation + 1

    def outputs(self, inputs: int) -> int:
        sane = min(self[:3]) > 0 and max(*self[:3], self.span) <= MAX_SIZE
        require(
            sane,
            f"a window of size {self.size}, "
            f"stride {self.stride} and dilation {self.dilation} is impossible",
        )
        return (inputs - (1 if self.same else self.span)) // self.stride + 1

    def margins(self, inputs: int) -> tuple[int, int]:
        """The padding before and after. An odd one out goes after."""
        total = max((self.outputs(inputs) - 1) * self.stride + self.span - inputs, 0)
        return total // 2, total - total // 2


Window = tuple[Axis, Axis]
POINT: Window = (Axis(), Axis())


@dataclass(frozen=True)
class Layer:
    """One step of the engine. `words` and `arrays` are what its kind adds to its section."""

    kind: Kind
    inputs: Sequence[Tensor]
    output: Tensor
    bounds: tuple[int, int]
    window: Window | None = None
    words: Sequence[int] = ()
    arrays: Sequence[bytes] = ()


@dataclass(frozen=True)
class Network:
    """Layers in running order, from one input to one output."""

    input: Tensor
    output: Tensor
    layers: Sequence[Layer]
