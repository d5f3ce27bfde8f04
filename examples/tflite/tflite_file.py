"""Writes a chain of int8 layers as a .tflite file, so that the example needs no TensorFlow."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import flatbuffers  # type: ignore[import-untyped]
import numpy as np
import tflite  # type: ignore[import-untyped]
from numpy.typing import NDArray


@dataclass
class Tensor:
    """A value is (stored - zero_point) * scale. Only weights and biases have content."""

    shape: list[int]
    scale: float
    zero_point: int = 0
    content: NDArray[Any] | None = None


@dataclass
class Operator:
    """A layer, in the schema's names. Its inputs and its output are indices of tensors."""

    name: str
    inputs: list[int]
    output: int
    options_table: str
    options: Mapping[str, float]


class Graph:
    """A model under construction. Each layer takes the output of the one before."""

    def __init__(self, shape: list[int], scale: float, zero_point: int) -> None:
        self._tensors = [Tensor(shape, scale, zero_point)]
        self._operators: list[Operator] = []

    def convolve(self, filters: NDArray[np.float64], shape: list[int], largest: float) -> None:
        options = {"Padding": tflite.Padding.VALID, "StrideH": 1, "StrideW": 1}
        options["FusedActivationFunction"] = tflite.ActivationFunctionType.RELU
        output = Tensor(shape, largest / 255, -128)
        self._add("CONV_2D", self._quantised(filters), output, "Conv2DOptions", options)

    def max_pool(self, size: int, shape: list[int]) -> None:
        options = dict.fromkeys(["StrideH", "StrideW", "FilterHeight", "FilterWidth"], size)
        output = Tensor(shape, self._tensors[-1].scale, self._tensors[-1].zero_point)
        self._add("MAX_POOL_2D", [], output, "Pool2DOptions", options)

    def fully_connect(self, weights: NDArray[np.float64], largest: float) -> None:
        output = Tensor([1, len(weights)], largest / 127)
        self._add("FULLY_CONNECTED", self._quantised(weights), output, "FullyConnectedOptions", {})

    def softmax(self) -> None:
        output = Tensor(self._tensors[-1].shape, 1 / 256, -128)
        self._add("SOFTMAX", [], output, "SoftmaxOptions", {"Beta": 1.0})

    def _quantised(self, weights: NDArray[np.float64]) -> list[Tensor]:
        """The weights in 8 bits, and a bias of zero."""
        scale = np.abs(weights).max() / 127
        bias = np.zeros(len(weights), "<i4")
        return [
            Tensor(list(weights.shape), scale, content=(weights / scale).round().astype(np.int8)),
            Tensor([len(bias)], scale * self._tensors[-1].scale, content=bias),
        ]

    def _add(
        self,
        name: str,
        constants: list[Tensor],
        output: Tensor,
        options_table: str,
        options: Mapping[str, float],
    ) -> None:
        first = len(self._tensors) - 1
        self._tensors += [*constants, output]
        *inputs, last = range(first, len(self._tensors))
        self._operators.append(Operator(name, inputs, last, options_table, options))

    def to_bytes(self) -> bytes:
        writer = Writer()
        # Buffer 0 is empty by convention, so tensor N has buffer N + 1.
        buffers = [writer.table("Buffer"), *map(writer.buffer, self._tensors)]
        tensors = [writer.tensor(each, index + 1) for index, each in enumerate(self._tensors)]
        operators = [writer.operator(each, index) for index, each in enumerate(self._operators)]
        subgraph = writer.table(
            "SubGraph",
            Tensors=writer.tables(tensors),
            Operators=writer.tables(operators),
            Inputs=writer.numbers([0]),
            Outputs=writer.numbers([len(tensors) - 1]),
        )
        model = writer.table(
            "Model",
            Version=3,
            OperatorCodes=writer.tables([writer.operator_code(each) for each in self._operators]),
            Subgraphs=writer.tables([subgraph]),
            Buffers=writer.tables(buffers),
        )
        return writer.finish(model)


class Writer:
    """Each method writes one part of TFLite's schema, and returns its offset."""

    def __init__(self) -> None:
        self._builder = flatbuffers.Builder()

    def finish(self, model: int) -> bytes:
        self._builder.Finish(model, file_identifier=b"TFL3")
        return bytes(self._builder.Output())

    def table(self, name: str, **fields: float) -> int:
        getattr(tflite, f"{name}Start")(self._builder)
        for field, value in fields.items():
            getattr(tflite, f"{name}Add{field}")(self._builder, value)
        return int(getattr(tflite, f"{name}End")(self._builder))

    def tables(self, offsets: list[int]) -> int:
        self._builder.StartVector(4, len(offsets), 4)
        for offset in reversed(offsets):
            self._builder.PrependUOffsetTRelative(offset)
        return int(self._builder.EndVector())

    def numbers(self, values: Sequence[float], dtype: str = "<i4") -> int:
        return int(self._builder.CreateNumpyVector(np.array(values, dtype)))

    def buffer(self, tensor: Tensor) -> int:
        if tensor.content is None:
            return self.table("Buffer")
        return self.table("Buffer", Data=self._builder.CreateByteVector(tensor.content.tobytes()))

    def tensor(self, tensor: Tensor, buffer: int) -> int:
        quantization = self.table(
            "QuantizationParameters",
            Scale=self.numbers([tensor.scale], "<f4"),
            ZeroPoint=self.numbers([tensor.zero_point], "<i8"),
        )
        dtype = "int8" if tensor.content is None else tensor.content.dtype.name
        return self.table(
            "Tensor",
            Shape=self.numbers(tensor.shape),
            Type=getattr(tflite.TensorType, dtype.upper()),
            Buffer=buffer,
            Quantization=quantization,
        )

    def operator(self, operator: Operator, code_index: int) -> int:
        return self.table(
            "Operator",
            OpcodeIndex=code_index,
            Inputs=self.numbers(operator.inputs),
            Outputs=self.numbers([operator.output]),
            BuiltinOptionsType=getattr(tflite.BuiltinOptions, operator.options_table),
            BuiltinOptions=self.table(operator.options_table, **operator.options),
        )

    def operator_code(self, operator: Operator) -> int:
        code = getattr(tflite.BuiltinOperator, operator.name)
        return self.table("OperatorCode", BuiltinCode=code, DeprecatedBuiltinCode=code)
