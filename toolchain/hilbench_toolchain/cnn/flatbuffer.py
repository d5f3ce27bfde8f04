"""A .tflite file as plain values. Only this module reads the flatbuffer, so damage shows here."""

import math
import struct
from dataclasses import dataclass
from typing import Any

import numpy as np
import tflite  # type: ignore[import-untyped]
from numpy.typing import NDArray

from hilbench_toolchain.cnn.layers import ModelError, Shape, require

_MAX_ITEMS = 20_000  # tensors, or operators
_MAX_DIMENSIONS = 8
_OPTION_FIELDS = (
    "Padding",
    "StrideH",
    "StrideW",
    "DilationHFactor",
    "DilationWFactor",
    "FilterHeight",
    "FilterWidth",
    "FusedActivationFunction",
    "WeightsFormat",
    "KeepNumDims",
    "KeepDims",
    "Beta",
)
_BUILTIN_CODE_SLOT = 10  # in the vtable of an OperatorCode
_PARSE_ERRORS = (
    struct.error,
    IndexError,
    KeyError,
    TypeError,
    ValueError,
    AttributeError,
    OverflowError,
)


def _names(enumeration: type) -> dict[int, str]:
    return {value: name for name, value in vars(enumeration).items() if not name.startswith("_")}


_OPERATORS = _names(tflite.BuiltinOperator)
_TYPES = _names(tflite.TensorType)
_OPTIONS = _names(tflite.BuiltinOptions)


@dataclass(frozen=True, eq=False)
class FileTensor:
    """A tensor as the file describes it, not yet checked."""

    name: str
    type: str
    shape: Shape
    scales: NDArray[np.float32]
    zeros: NDArray[np.int64]
    axis: int  # that the scales run along
    data: NDArray[np.uint8]  # empty unless it is a constant
    sparse: bool

    def values(self, *types: str) -> NDArray[Any]:
        require(
            self.type in types,
            f"'{self.name}' is {self.type}, and only {' or '.join(types)} is supported",
        )
        require(not self.sparse, f"'{self.name}' is sparse; convert the model without sparsity")
        require(self.data.size, f"'{self.name}' is not a constant")
        whole = self.data.size == math.prod(self.shape) * np.dtype(self.type).itemsize
        require(
            whole and min(self.shape, default=1) > 0,
            f"the file is damaged: '{self.name}' does not fill its shape",
        )
        return self.data.view(self.type).reshape(self.shape)


@dataclass(frozen=True)
class Operator:
    """An operator as the file describes it."""

    name: str
    inputs: list[FileTensor]  # without the optional ones that are absent
    outputs: list[FileTensor]
    options: dict[str, Any]


@dataclass(frozen=True)
class Graph:
    """The file's first subgraph."""

    inputs: list[FileTensor]
    outputs: list[FileTensor]
    operators: list[Operator]


def is_tflite(content: bytes) -> bool:
    return content[4:8] == b"TFL3"


def read_graph(content: bytes) -> Graph:
    try:
        return _graph(content)
    except _PARSE_ERRORS:
        raise ModelError(
            "the .tflite file is damaged or cut short; copy or convert it again"
        ) from None


def _graph(content: bytes) -> Graph:
    model = tflite.Model.GetRootAs(content)
    require(
        model.Version() == 3,
        f"the .tflite file is damaged, or has the unknown schema {model.Version()}",
    )
    graph = _item(model, "Subgraphs", 0)
    longest = max(graph.TensorsLength(), graph.OperatorsLength())
    require(
        longest <= _MAX_ITEMS,
        f"the file is damaged, or past the limit of {_MAX_ITEMS:,} tensors and operators",
    )
    tensors = {
        index: _tensor(content, model, graph.Tensors(index))
        for index in range(graph.TensorsLength())
    }

    def pick(table: Any, field: str) -> list[FileTensor]:
        indexes = _vector(table, field, _MAX_ITEMS).tolist()
        return [tensors[index] for index in indexes if index != -1]

    operators = []
    for operator in map(graph.Operators, range(graph.OperatorsLength())):
        name = _operator_name(_item(model, "OperatorCodes", operator.OpcodeIndex()))
        operators.append(
            Operator(name, pick(operator, "Inputs"), pick(operator, "Outputs"), _options(operator))
        )
    return Graph(pick(graph, "Inputs"), pick(graph, "Outputs"), operators)


def _item(table: Any, field: str, index: int) -> Any:
    """The generated accessors check no index."""
    if index >= getattr(table, f"{field}Length")():
        raise IndexError(field)
    return getattr(table, field)(index)


def _vector(table: Any, field: str, longest: float = math.inf) -> NDArray[Any]:
    length = 0 if table is None else getattr(table, f"{field}Length")()
    if length > longest:
        raise ValueError(field)
    return getattr(table, f"{field}AsNumpy")() if length else np.zeros(0, np.uint8)


def _text(raw: bytes | None) -> str:
    return ascii((raw or b"")[-80:].decode(errors="replace"))[1:-1]


def _tensor(content: bytes, model: Any, tensor: Any) -> FileTensor:
    data = np.zeros(0, np.uint8)
    if tensor.Buffer():
        buffer = _item(model, "Buffers", tensor.Buffer())
        if buffer.Offset() > 1:  # the data lies after the flatbuffer's end
            data = np.frombuffer(content, np.uint8, buffer.Size(), buffer.Offset())
        else:
            data = _vector(buffer, "Data")
    quantisation = tensor.Quantization()
    return FileTensor(
        name=_text(tensor.Name()),
        type=_TYPES.get(tensor.Type(), f"of type {tensor.Type()}").lower(),
        shape=tuple(_vector(tensor, "Shape", _MAX_DIMENSIONS).tolist()),
        scales=_vector(quantisation, "Scale"),
        zeros=_vector(quantisation, "ZeroPoint"),
        axis=quantisation.QuantizedDimension() if quantisation else 0,
        data=data,
        sparse=tensor.Sparsity() is not None,
    )


def _operator_name(code: Any) -> str:
    # The larger of two fields counts. BuiltinCode() ignores the newer one, so a file with only
    # that would read as all ADD.
    table = code._tab
    newer = 0
    if offset := table.Offset(_BUILTIN_CODE_SLOT):
        (newer,) = struct.unpack_from("<i", table.Bytes, table.Pos + offset)
    number = max(newer, code.DeprecatedBuiltinCode())
    if number == tflite.BuiltinOperator.CUSTOM:
        return f"the custom operator {_text(code.CustomCode())}"
    return _OPERATORS.get(number, f"operator number {number}")


def _options(operator: Any) -> dict[str, Any]:
    table = operator.BuiltinOptions()
    reader = getattr(tflite, _OPTIONS.get(operator.BuiltinOptionsType(), ""), None)
    if table is None or reader is None:
        return {}
    options = reader()
    options.Init(table.Bytes, table.Pos)
    values = {
        field: getattr(options, field)() for field in _OPTION_FIELDS if hasattr(options, field)
    }
    if hasattr(options, "NewShape") and options.NewShapeLength():
        values["NewShape"] = _vector(options, "NewShape", _MAX_DIMENSIONS).tolist()
    return values
