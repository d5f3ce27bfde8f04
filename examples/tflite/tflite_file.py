"""Writes a chain of int8 layers as a .tflite file, so that the example needs no TensorFlow."""

from dataclasses import dataclass

import flatbuffers
import numpy as np
import tflite


@dataclass
class Tensor:
    """A value is (stored - zero_point) * scale. Only weights and biases have content."""

    shape: list[int]
    scale: float
    zero_point: int = 0
    content: np.ndarray | None = None


@dataclass
class Operator:
    """A layer, in the schema's names. Its inputs and its output are indices of tensors."""

    name: str
    inputs: list[int]
    output: int
    options_table: str
    options: dict[str, float]


class Graph:
    """A model under construction. Each layer takes the output of the one before."""

    def __init__(self, shape, scale, zero_point):
        self._tensors = [Tensor(shape, scale, zero_point)]
        self._operators = []

    def convolve(self, filters, shape, largest):
        options = {"Padding": tflite.Padding.VALID, "StrideH": 1, "StrideW": 1}
        options["FusedActivationFunction"] = tflite.ActivationFunctionType.RELU
        output = Tensor(shape, largest / 255, -128)
        self._add("CONV_2D", self._quantised(filters), output, "Conv2DOptions", options)

    def max_pool(self, size, shape):
        options = dict.fromkeys(["StrideH", "StrideW", "FilterHeight", "FilterWidth"], size)
        output = Tensor(shape, self._tensors[-1].scale, self._tensors[-1].zero_point)
        self._add("MAX_POOL_2D", [], output, "Pool2DOptions", options)

    def fully_connect(self, weights, largest):
        output = Tensor([1, len(weights)], largest / 127)
        self._add("FULLY_CONNECTED", self._quantised(weights), output, "FullyConnectedOptions", {})

    def softmax(self):
        output = Tensor(self._tensors[-1].shape, 1 / 256, -128)
        self._add("SOFTMAX", [], output, "SoftmaxOptions", {"Beta": 1.0})

    def _quantised(self, weights):
        """The weights in 8 bits, and a bias of zero."""
        scale = np.abs(weights).max() / 127
        bias = np.zeros(len(weights), "<i4")
        return [
            Tensor(list(weights.shape), scale, content=(weights / scale).round().astype(np.int8)),
            Tensor([len(bias)], scale * self._tensors[-1].scale, content=bias),
        ]

    def _add(self, name, constants, output, options_table, options):
        first = len(self._tensors) - 1
        self._tensors += [*constants, output]
        *inputs, last = range(first, len(self._tensors))
        self._operators.append(Operator(name, inputs, last, options_table, options))

    def to_bytes(self):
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
        writer.Finish(model, file_identifier=b"TFL3")
        return bytes(writer.Output())


class Writer(flatbuffers.Builder):
    """Each method writes one part of TFLite's schema, and returns its offset."""

    def table(self, name, **fields):
        getattr(tflite, f"{name}Start")(self)
        for field, value in fields.items():
            getattr(tflite, f"{name}Add{field}")(self, value)
        return getattr(tflite, f"{name}End")(self)

    def tables(self, offsets):
        self.StartVector(4, len(offsets), 4)
        for offset in reversed(offsets):
            self.PrependUOffsetTRelative(offset)
        return self.EndVector()

    def numbers(self, values, dtype="<i4"):
        return self.CreateNumpyVector(np.array(values, dtype))

    def buffer(self, tensor):
        if tensor.content is None:
            return self.table("Buffer")
        return self.table("Buffer", Data=self.CreateByteVector(tensor.content.tobytes()))

    def tensor(self, tensor, buffer):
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

    def operator(self, operator, code_index):
        return self.table(
            "Operator",
            OpcodeIndex=code_index,
            Inputs=self.numbers(operator.inputs),
            Outputs=self.numbers([operator.output]),
            BuiltinOptionsType=getattr(tflite.BuiltinOptions, operator.options_table),
            BuiltinOptions=self.table(operator.options_table, **operator.options),
        )

    def operator_code(self, operator):
        code = getattr(tflite.BuiltinOperator, operator.name)
        return self.table("OperatorCode", BuiltinCode=code, DeprecatedBuiltinCode=code)
