"""An int8 .tflite graph as a network that gives the bytes of LiteRT's reference kernels."""

import math
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hilbench_toolchain.cnn.builder import UNCLIPPED, Builder, Clip, Filter
from hilbench_toolchain.cnn.flatbuffer import FileTensor, Graph, Operator, read_graph
from hilbench_toolchain.cnn.layers import (
    SOFTMAX_LEVELS,
    Axis,
    Kind,
    Levels,
    ModelError,
    Network,
    Tensor,
    Window,
    require,
)

_ADVICE = "convert it with full integer quantisation to int8, or export its Keras .h5 file"
_WEIGHTED = ("CONV_2D", "DEPTHWISE_CONV_2D", "FULLY_CONNECTED")
_SHAPE_ARITHMETIC = (
    "STRIDED_SLICE",
    "PACK",
    "CONCATENATION",
    "GATHER",
    "REDUCE_PROD",
    "RESHAPE",
    "MUL",
    "EXPAND_DIMS",
)
_CLIPS: dict[str, Clip] = {
    "NONE": UNCLIPPED,
    "RELU": (0, math.inf),
    "RELU_N1_TO_1": (-1, 1),
    "RELU6": (0, 6),
}
_FUSED = ("NONE", "RELU", "RELU_N1_TO_1", "RELU6", "TANH", "SIGN_BIT")
# The schema's paddings.
_SAME = 0
_VALID = 1
_MAX_SHAPE_BYTES = 64  # eight dimensions in int64


def import_tflite(content: bytes) -> Network:
    graph = read_graph(content)
    _refuse_float(graph.operators)
    operators = [operator for operator in graph.operators if not _computes_a_shape(operator)]
    unknown = sorted({operator.name for operator in operators} - {*_CONVERTERS, "DEQUANTIZE"})
    require(
        not unknown,
        f"pico-cnn does not support {', '.join(unknown)}; docs/pico-cnn.md lists what it does",
    )
    ends = f"{len(graph.inputs)} inputs and {len(graph.outputs)} outputs"
    require(
        len(graph.inputs) == len(graph.outputs) == 1,
        f"it has {ends}, and pico-cnn takes one of each",
    )
    entry, result, operators = _int8_core(replace(graph, operators=operators))

    builder = Builder()
    tensors = {entry: Tensor(entry.shape, _levels(entry))}
    for operator in operators:
        try:
            require(
                operator.name != "DEQUANTIZE", f"part of the model computes in float; {_ADVICE}"
            )
            require(
                len(operator.outputs) == 1, "the file is damaged: an operator must have one output"
            )
            convert = _CONVERTERS[operator.name]
            tensors[operator.outputs[0]] = convert(_Step(builder, tensors, operator))
        except ModelError as error:
            place = next(index for index, other in enumerate(graph.operators) if other is operator)
            raise ModelError(f"operator {place}, {operator.name}: {error}") from None
    require(result in tensors, "the file is damaged: nothing computes its output")
    return builder.finish(tensors[entry], tensors[result])


def _has_float_input(operator: Operator) -> bool:
    has_weights = operator.name in _WEIGHTED and len(operator.inputs) > 1
    return has_weights and operator.inputs[0].type.startswith("float")


def _refuse_float(operators: list[Operator]) -> None:
    floating = [operator for operator in operators if _has_float_input(operator)]
    for operator in floating:
        weights = operator.inputs[1].type
        require(
            "int" not in weights,
            f"a hybrid model: {operator.name} has {weights} weights, float inputs; {_ADVICE}",
        )
    if floating:
        raise ModelError(f"a float model: {floating[0].name} computes in float; {_ADVICE}")


def _computes_a_shape(operator: Operator) -> bool:
    """With one batch every shape is fixed, and the RESHAPE that these lead to states it."""
    whole_numbers = all(
        tensor.type in ("int32", "int64") for tensor in (*operator.inputs, *operator.outputs)
    )
    return operator.name == "SHAPE" or (operator.name in _SHAPE_ARITHMETIC and whole_numbers)


def _int8_core(graph: Graph) -> tuple[FileTensor, FileTensor, list[Operator]]:
    """Without the conversions from and to float or uint8 at the ends, which are the caller's."""
    (entry,) = graph.inputs
    (result,) = graph.outputs
    inner = []
    for operator in graph.operators:
        converts = (
            operator.name in ("QUANTIZE", "DEQUANTIZE")
            and len(operator.inputs) == len(operator.outputs) == 1
        )
        if converts and operator.inputs[0] is entry and entry.type != "int8":
            entry = operator.outputs[0]
        elif converts and operator.outputs[0] is result and result.type != "int8":
            result = operator.inputs[0]
        else:
            inner.append(operator)
    return entry, result, inner


def _scales(tensor: FileTensor) -> NDArray[np.float64]:
    sound = tensor.scales.size and np.isfinite(tensor.scales).all() and tensor.scales.min() >= 0
    require(sound, f"'{tensor.name}' has no quantisation scale, or a damaged one")
    return tensor.scales.astype(np.float64)


def _levels(tensor: FileTensor) -> Levels:
    require(tensor.type == "int8", f"'{tensor.name}' is {tensor.type}, not int8; {_ADVICE}")
    scales = _scales(tensor)
    sound = len(scales) == len(tensor.zeros) == 1 and scales[0] and -128 <= tensor.zeros[0] <= 127
    require(sound, f"'{tensor.name}' must have one positive scale and one zero point within int8")
    return Levels(float(scales[0]), int(tensor.zeros[0]))


class _Step:
    """One operator, with its parts in the builder's terms."""

    def __init__(
        self, builder: Builder, tensors: dict[FileTensor, Tensor], operator: Operator
    ) -> None:
        self.builder = builder
        self._tensors = tensors
        self.operator = operator
        self.x = self.tensor(0)
        self.levels = _levels(operator.outputs[0])

    def operand(self, index: int) -> FileTensor:
        require(index < len(self.operator.inputs), "the file is damaged: an input is missing")
        return self.operator.inputs[index]

    def tensor(self, index: int) -> Tensor:
        source = self.operand(index)
        if source in self._tensors:
            return self._tensors[source]
        levels = _levels(source)
        return self.builder.constant(source.values("int8"), levels)

    def numbers(self, index: int) -> list[int]:
        return list(self.operand(index).values("int32", "int64").ravel().tolist())

    def option(self, name: str, default: Any = None) -> Any:
        value = self.operator.options.get(name, default)
        require(value is not None, f"the file is damaged: the option {name} is missing")
        return value

    def clip(self) -> Clip:
        number = self.option("FusedActivationFunction", 0)
        name = dict(enumerate(_FUSED)).get(number, f"number {number}")
        require(name in _CLIPS, f"the fused activation {name} is not supported")
        return _CLIPS[name]

    def window(self, height: int, width: int) -> Window:
        require(
            len(self.x.shape) == 4 and self.x.shape[0] == 1,
            f"its input {self.x.shape} is not one NHWC image",
        )
        padding = self.option("Padding")
        require(
            padding in (_SAME, _VALID), "the file is damaged: the padding is neither SAME nor VALID"
        )
        same = padding == _SAME
        rows = Axis(height, self.option("StrideH"), self.option("DilationHFactor", 1), same)
        columns = Axis(width, self.option("StrideW"), self.option("DilationWFactor", 1), same)
        return rows, columns

    def filter(self, rank: int, axis: int) -> Filter:
        """`axis` is that of the output channels."""
        source = self.operand(1)
        weights = source.values("int8")
        scales = _scales(source)
        require(
            weights.ndim == rank, f"the file is damaged: its weights have the shape {weights.shape}"
        )
        require(
            not source.zeros.any(), "its weights have a zero point; quantise them symmetrically"
        )
        channels = weights.shape[axis]
        require(
            len(scales) in (1, channels),
            f"it has {len(scales)} weight scales for {channels} channels",
        )
        if len(self.operator.inputs) > 2:
            bias = self.operand(2).values("int32").ravel()
        else:
            bias = np.zeros(channels)
        require(
            len(bias) == channels,
            f"the file is damaged: it has {len(bias)} biases for {channels} channels",
        )
        weights = weights.swapaxes(0, axis) if rank == 4 else weights[:, None, None]
        return Filter(weights, np.broadcast_to(scales, channels), bias.astype(np.int64))


def _convolution(step: _Step, axis: int) -> Tensor:
    filter = step.filter(4, axis)
    window = step.window(*filter.weights.shape[1:3])
    return step.builder.convolution(step.x, filter, window, step.levels, step.clip())


def _fully_connected(step: _Step) -> Tensor:
    require(not step.option("WeightsFormat", 0), "shuffled weights are not supported")
    result = step.builder.dense(step.x, step.filter(2, 0), step.levels, step.clip())
    rows = step.x.shape[:-1] if step.option("KeepNumDims", False) else result.shape[-2:-1]
    return result.reshaped((*rows, result.shape[-1]))


def _pool(step: _Step, kind: Kind) -> Tensor:
    rows, columns = step.window(step.option("FilterHeight"), step.option("FilterWidth"))
    window = rows._replace(dilation=1), columns._replace(dilation=1)
    return step.builder.pool(kind, step.x, window, step.levels, step.clip())


def _mean(step: _Step) -> Tensor:
    shape = step.x.shape
    given = step.numbers(1)
    require(
        all(-len(shape) <= axis < len(shape) for axis in given), f"{shape} has no axes {given[:8]}"
    )
    axes = {axis % len(shape) for axis in given}
    between = (shape[axis] for axis in range(min(axes), max(axes)) if axis not in axes)
    require(math.prod(between) == 1, f"the axes {sorted(axes)} are not neighbours")
    means = step.builder.mean(step.x, min(axes), max(axes), step.levels)
    if step.option("KeepDims", False):
        return means
    return means.reshaped(tuple(size for axis, size in enumerate(means.shape) if axis not in axes))


def _pad(step: _Step) -> Tensor:
    numbers = step.numbers(1)
    require(
        len(numbers) == 2 * len(step.x.shape),
        f"the file is damaged: its padding does not fit {step.x.shape}",
    )
    value = step.levels.zero
    if len(step.operator.inputs) > 2:
        value = int(step.operand(2).values("int8").flat[0])
    margins = list(zip(numbers[::2], numbers[1::2], strict=True))
    return step.builder.pad(step.x, margins, step.levels, value)


def _target_shape(step: _Step) -> list[int]:
    """RESHAPE's option or constant operand if it has one, or else its output's stated shape."""
    stated = list(step.operator.outputs[0].shape)
    if step.operator.name != "RESHAPE":
        return stated
    if len(step.operator.inputs) == 1:
        return list(step.option("NewShape", stated))
    operand = step.operand(1)
    if len(operand.shape) == 1 and 0 < operand.data.size <= _MAX_SHAPE_BYTES:
        return step.numbers(1)
    return stated


def _reshape(step: _Step) -> Tensor:
    shape = _target_shape(step)
    rest = step.x.count // (math.prod(size for size in shape if size != -1) or 1)
    reshaped = step.x.reshaped(tuple(rest if size == -1 else size for size in shape))
    return replace(reshaped, levels=step.levels)


def _softmax(step: _Step) -> Tensor:
    has_usual_scale = math.isclose(step.levels.scale, SOFTMAX_LEVELS.scale, rel_tol=1e-3)
    require(
        has_usual_scale and step.levels.zero == SOFTMAX_LEVELS.zero,
        "its output must have the scale 1/256 and the zero point -128",
    )
    return replace(step.builder.softmax(step.x, step.option("Beta")), levels=step.levels)


def _activation(step: _Step) -> Tensor:
    with np.errstate(over="ignore"):  # LiteRT divides in single precision
        ratio = float(np.float32(step.x.levels.scale) / np.float32(step.levels.scale))
    return step.builder.requantise(step.x, ratio, step.levels, _CLIPS[step.operator.name])


def _quantize(step: _Step) -> Tensor:
    ratio = step.x.levels.scale / step.levels.scale
    return step.builder.requantise(step.x, ratio, step.levels, UNCLIPPED)


_CONVERTERS: dict[str, Callable[[_Step], Tensor]] = {
    "CONV_2D": lambda step: _convolution(step, 0),
    "DEPTHWISE_CONV_2D": lambda step: _convolution(step, 3),
    "FULLY_CONNECTED": _fully_connected,
    "ADD": lambda step: step.builder.add(step.x, step.tensor(1), step.levels, step.clip()),
    "MEAN": _mean,
    "AVERAGE_POOL_2D": lambda step: _pool(step, Kind.AVERAGE_POOL),
    "MAX_POOL_2D": lambda step: _pool(step, Kind.MAX_POOL),
    "SOFTMAX": _softmax,
    "QUANTIZE": _quantize,
    **dict.fromkeys(("PAD", "PADV2"), _pad),
    **dict.fromkeys(("RESHAPE", "SQUEEZE", "EXPAND_DIMS"), _reshape),
    **dict.fromkeys(("RELU", "RELU6", "RELU_N1_TO_1"), _activation),
}
