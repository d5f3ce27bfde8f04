"""Small .tflite models, built operator by operator, and LiteRT's reference kernels as oracle."""

import math

import flatbuffers
import numpy as np
from ai_edge_litert import schema_py_generated as schema
from ai_edge_litert.interpreter import Interpreter, OpResolverType

PADDINGS = {"same": schema.Padding.SAME, "valid": schema.Padding.VALID}
ACTIVATIONS = {None: 0, "relu": 1, "relu1": 2, "relu6": 3, "tanh": 4}


def litert(content, inputs):
    interpreter = Interpreter(
        model_content=content, experimental_op_resolver_type=OpResolverType.BUILTIN_REF
    )
    interpreter.allocate_tensors()
    (entry,) = interpreter.get_input_details()
    (result,) = interpreter.get_output_details()
    outputs = []
    for values in inputs:
        interpreter.set_tensor(entry["index"], values.reshape(entry["shape"]))
        interpreter.invoke()
        outputs.append(interpreter.get_tensor(result["index"]).ravel())
    return np.array(outputs)


class Model:
    """A .tflite model under construction. Each method adds an operator and returns its output.

    Scales are chosen so that few outputs saturate.
    """

    def __init__(self, shape, seed=0, dtype="int8", scale=None, zero=None):
        self.random = np.random.default_rng(seed)
        self.tensors = []
        self.operators = []
        self.codes = []
        self.buffers = [schema.BufferT()]
        self.input = self.tensor([1, *shape], scale or self.random.uniform(0.02, 0.08), zero, dtype)

    def tensor(self, shape, scale=None, zero=None, dtype="int8", axis=0):
        tensor = schema.TensorT()
        tensor.name = f"t{len(self.tensors)}"
        tensor.shape = [int(size) for size in shape]
        tensor.type = getattr(schema.TensorType, dtype.upper())
        if scale is not None and dtype != "float32":
            tensor.quantization = schema.QuantizationParametersT()
            tensor.quantization.scale = np.atleast_1d(scale).astype(np.float32)
            zero = self.random.integers(-40, 40) if zero is None else zero
            tensor.quantization.zeroPoint = np.full(np.size(scale), zero, np.int64)
            tensor.quantization.quantizedDimension = axis
        self.tensors.append(tensor)
        return len(self.tensors) - 1

    def constant(self, values, scale=None, zero=0, axis=0):
        index = self.tensor(values.shape, scale, zero, values.dtype.name, axis)
        self.tensors[index].buffer = len(self.buffers)
        self.buffers.append(schema.BufferT())
        self.buffers[-1].data = np.frombuffer(values.tobytes(), np.uint8)
        return index

    def numbers(self, values):
        return self.constant(np.array(values, np.int32))

    def shape(self, x):
        return self.tensors[x].shape

    def scale(self, x):
        return float(self.tensors[x].quantization.scale[0])

    def zero(self, x):
        return self.tensors[x].quantization.zeroPoint[0]

    def like(self, x, shape):
        return self.tensor(shape, self.scale(x), self.zero(x))

    def operator(self, name, inputs, output, options=None, **fields):
        code = schema.OperatorCodeT()
        code.builtinCode = getattr(schema.BuiltinOperator, name)
        code.deprecatedBuiltinCode = min(code.builtinCode, 127)
        operator = schema.OperatorT()
        operator.opcodeIndex = len(self.codes)
        operator.inputs = inputs
        operator.outputs = [output]
        if options:
            operator.builtinOptionsType = getattr(schema.BuiltinOptions, options)
            operator.builtinOptions = getattr(schema, f"{options}T")()
            vars(operator.builtinOptions).update(fields)
        self.codes.append(code)
        self.operators.append(operator)
        return output

    def _weighted(
        self, x, shape, axis, out_shape, bias=True, per_channel=True, lowest=-127, gain=1
    ):
        """The inputs and the output of an operator with random weights of that shape."""
        channels = shape[axis]
        depth = np.prod(shape) // channels
        scales = self.random.uniform(0.5, 1.5, channels if per_channel else 1) / 100 / depth**0.5
        weights = self.random.integers(lowest, 128, shape, np.int8)
        weights[self.random.random(shape) < 0.2] = lowest
        inputs = [x, self.constant(weights, scales, axis=axis)]
        if bias:
            biases = self.random.integers(-3000, 3000, channels, np.int32)
            inputs.append(self.constant(biases, scales * self.scale(x)))
        output_scale = self.scale(x) * self.random.uniform(0.8, 1.5) / gain
        return inputs, self.tensor([*out_shape, channels], output_scale)

    def _window(self, x, kernel, stride, dilation, padding, activation):
        """The output's shape without its channels, and the operator's options."""
        sizes = []
        for axis, size in enumerate(self.shape(x)[1:3]):
            overhang = 0 if padding == "same" else (kernel[axis] - 1) * dilation[axis]
            sizes.append(math.ceil((size - overhang) / stride[axis]))
        fields = {"strideH": stride[0], "strideW": stride[1], "padding": PADDINGS[padding]}
        fields |= {"dilationHFactor": dilation[0], "dilationWFactor": dilation[1]}
        return [1, *sizes], fields | {"fusedActivationFunction": ACTIVATIONS[activation]}

    def conv(
        self,
        x,
        channels,
        kernel=(3, 3),
        stride=(1, 1),
        dilation=(1, 1),
        padding="same",
        activation=None,
        **more,
    ):
        shape, fields = self._window(x, kernel, stride, dilation, padding, activation)
        filters = [channels, *kernel, self.shape(x)[3] // more.pop("groups", 1)]
        inputs, output = self._weighted(x, filters, 0, shape, **more)
        return self.operator("CONV_2D", inputs, output, "Conv2DOptions", **fields)

    def depthwise(
        self, x, times=1, kernel=(3, 3), stride=(1, 1), dilation=(1, 1), padding="same", **more
    ):
        activation = more.pop("activation", None)
        shape, fields = self._window(x, kernel, stride, dilation, padding, activation)
        fields["depthMultiplier"] = times
        inputs, output = self._weighted(x, [1, *kernel, self.shape(x)[3] * times], 3, shape, **more)
        return self.operator(
            "DEPTHWISE_CONV_2D", inputs, output, "DepthwiseConv2DOptions", **fields
        )

    def dense(self, x, units, activation=None, keep_dims=False, **more):
        if keep_dims:
            *rows, depth = self.shape(x)
        else:
            rows, depth = [1], np.prod(self.shape(x))
        inputs, output = self._weighted(x, [units, depth], 0, rows, **more)
        if len(inputs) == 2:
            inputs.append(-1)  # no bias
        fields = {"fusedActivationFunction": ACTIVATIONS[activation], "keepNumDims": keep_dims}
        return self.operator("FULLY_CONNECTED", inputs, output, "FullyConnectedOptions", **fields)

    def pool(self, x, kind, kernel=(2, 2), stride=(2, 2), padding="valid", activation=None):
        shape, fields = self._window(x, kernel, stride, (1, 1), padding, activation)
        fields |= {"filterHeight": kernel[0], "filterWidth": kernel[1]}
        output = self.like(x, [*shape, self.shape(x)[3]])
        return self.operator(f"{kind}_POOL_2D", [x], output, "Pool2DOptions", **fields)

    def add(self, x, y, activation=None):
        shape = np.broadcast_shapes(self.shape(x), self.shape(y))
        output = self.tensor(shape, (self.scale(x) + self.scale(y)) * self.random.uniform(0.5, 1))
        return self.operator(
            "ADD", [x, y], output, "AddOptions", fusedActivationFunction=ACTIVATIONS[activation]
        )

    def mean(self, x, axes=(1, 2), keep_dims=False, same_scale=False):
        shape = np.zeros(self.shape(x)).mean(axes, keepdims=keep_dims).shape
        if same_scale:
            output = self.like(x, shape)
        else:
            output = self.tensor(shape, self.scale(x) * self.random.uniform(0.2, 1))
        inputs = [x, self.numbers(axes)]
        return self.operator("MEAN", inputs, output, "ReducerOptions", keepDims=keep_dims)

    def pad(self, x, margins, value=None):
        output = self.like(x, np.sum(margins, axis=1) + self.shape(x))
        if value is None:
            return self.operator("PAD", [x, self.numbers(margins)], output)
        filler = self.constant(np.array([value], np.int8), self.scale(x), self.zero(x))
        return self.operator("PADV2", [x, self.numbers(margins), filler], output)

    def reshape(self, x, shape):
        return self.operator("RESHAPE", [x, self.numbers(shape)], self.like(x, shape))

    def flatten_any_batch(self, x):
        """What the converter makes of Keras's Flatten when the batch size is left open."""
        size = int(np.prod(self.shape(x)))
        shape = self.tensor([4], dtype="int32")
        self.operator("SHAPE", [x], shape, "ShapeOptions", outType=schema.TensorType.INT32)
        bounds = [self.numbers([value]) for value in (0, 1, 1)]
        batch = self.tensor([], dtype="int32")
        self.operator(
            "STRIDED_SLICE", [shape, *bounds], batch, "StridedSliceOptions", shrinkAxisMask=1
        )
        packed = self.tensor([2], dtype="int32")
        self.operator("PACK", [batch, self.numbers(size)], packed, "PackOptions", valuesCount=2)
        return self.operator("RESHAPE", [x, packed], self.like(x, [1, size]))

    def softmax(self, x, beta=1.0):
        output = self.tensor(self.shape(x), 1 / 256, -128)
        return self.operator("SOFTMAX", [x], output, "SoftmaxOptions", beta=beta)

    def unary(self, x, name, ratio=0.7):
        return self.operator(name, [x], self.tensor(self.shape(x), self.scale(x) * ratio))

    def content(self, *outputs):
        graph = schema.SubGraphT()
        graph.tensors = self.tensors
        graph.operators = self.operators
        graph.inputs = [self.input]
        graph.outputs = list(outputs or self.operators[-1].outputs)
        model = schema.ModelT()
        model.version = 3
        model.operatorCodes = self.codes
        model.subgraphs = [graph]
        model.buffers = self.buffers
        builder = flatbuffers.Builder()
        builder.Finish(model.Pack(builder), b"TFL3")
        return bytes(builder.Output())
