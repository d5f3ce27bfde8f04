"""A Keras 2 or 3 model in an .h5 file as a float graph. Nothing in the file is ever run as code."""

import io
import json
import math
from collections.abc import Callable, Iterator
from typing import Any

import h5py  # type: ignore[import-untyped]
import numpy as np

from hilbench_toolchain.cnn.float import Floats, Graph, Node, Operation
from hilbench_toolchain.cnn.layers import (
    MAX_LAYERS,
    POINT,
    Axis,
    ModelError,
    Shape,
    Window,
    grid_of,
    require,
)

_MAX_WEIGHTS = 1 << 26
_MODELS = ("Sequential", "Functional", "Model")
_IDLE_AT_INFERENCE = (
    "InputLayer",
    "Identity",
    "ActivityRegularization",
    "GaussianNoise",
    "GaussianDropout",
    "AlphaDropout",
    "Dropout",
    "SpatialDropout1D",
    "SpatialDropout2D",
    "RandomFlip",
    "RandomRotation",
    "RandomZoom",
    "RandomTranslation",
    "RandomContrast",
    "RandomBrightness",
)
_PARSE_ERRORS = (
    OSError,
    LookupError,
    TypeError,
    ValueError,
    AttributeError,
    RuntimeError,
    ArithmeticError,
    MemoryError,
)

Json = Any
Stored = list[tuple[str, Any]]  # each weight's path and data set, in Keras's order


def is_hdf5(content: bytes) -> bool:
    return content.startswith(b"\x89HDF\r\n\x1a\n")


def import_keras(content: bytes) -> Graph:
    try:
        with h5py.File(io.BytesIO(content)) as file, np.errstate(all="ignore"):
            require(
                "model_config" in file.attrs,
                "it has no model in it, at most weights; write it with model.save()",
            )
            model = json.loads(file.attrs["model_config"])
            unknown = sorted({kind for kind in _layer_classes(model) if kind not in _CONVERTERS})
            listed = ", ".join(ascii(kind)[1:-1] for kind in unknown)
            require(
                not unknown,
                f"pico-cnn does not support {listed}; docs/pico-cnn.md lists what it does",
            )
            reader = _Reader(_input_shape(model))
            result = reader.model(
                model, reader.graph[0], "", lambda name: _stored(file["model_weights"], name)
            )
    except _PARSE_ERRORS as error:
        raise ModelError(
            f"the .h5 file is damaged or cut short ({str(error)[:200]}); copy or save it again"
        ) from None
    needed = {result.name}
    for node in reversed(reader.graph):
        if node.name in needed:
            needed.update(node.inputs)
    return [node for node in reader.graph if node.name in needed]


def _layers(model: Json) -> list[Json]:
    return list(model["config"] if isinstance(model["config"], list) else model["config"]["layers"])


def _layer_classes(layer: Json) -> Iterator[str]:
    if layer["class_name"] not in _MODELS:
        yield layer["class_name"]
        return
    for inner in _layers(layer):
        yield from _layer_classes(inner)


def _input_shape(model: Json) -> Shape:
    first = _layers(model)[0]
    if first["class_name"] in _MODELS:
        return _input_shape(first)
    settings = first["config"]
    shape = (
        settings.get("batch_shape")
        or settings.get("batch_input_shape")
        or model["config"].get("build_input_shape")
    )
    require(
        shape and None not in shape[1:],
        f"its input's shape, {shape}, is not fixed; give the Input layer one",
    )
    require(
        1 < len(shape) <= 4,
        f"its input has {len(shape) - 1} dimensions, and pico-cnn takes one to three",
    )
    return tuple(map(int, shape[1:]))


def _stored(weights: Any, layer: str) -> Stored:
    if layer not in weights:
        return []
    names = weights[layer].attrs.get("weight_names", ())
    paths = [name.decode() if isinstance(name, bytes) else name for name in names]
    return [(path, weights[layer][path]) for path in paths]


def _is_reference(item: Json) -> bool:
    """Both versions of Keras write a reference to a tensor as [layer, call, output]."""
    if not isinstance(item, list) or len(item) < 3:
        return False
    return isinstance(item[0], str) and isinstance(item[1], int)


def _references(item: Json) -> Iterator[str]:
    """The layers named in a description of tensors."""
    if _is_reference(item):
        yield item[0]
    elif isinstance(item, dict):
        for inner in item.values():
            yield from _references(inner)
    elif isinstance(item, list):
        for inner in item:
            yield from _references(inner)


class _Reader:
    """Walks a model, nested ones included, and collects the graph."""

    def __init__(self, shape: Shape) -> None:
        self.graph: Graph = [Node("input", "input", (), shape)]
        self.weights_read = 0

    def model(self, model: Json, entry: Node, prefix: str, stored: Callable[[str], Stored]) -> Node:
        """Appends the model's nodes after `entry`, and returns the one that is its output."""
        is_sequential = model["class_name"] == "Sequential"
        if not is_sequential:
            entries = list(_references(model["config"]["input_layers"]))
            results = list(_references(model["config"]["output_layers"]))
            ends = f"{len(entries)} inputs and {len(results)} outputs"
            require(
                len(entries) == len(results) == 1, f"it has {ends}, and pico-cnn takes one of each"
            )
        outputs: dict[str, Node] = {}
        last = entry
        for layer in _layers(model):
            name = layer["config"]["name"]
            calls = layer.get("inbound_nodes", [])
            require(
                len(calls) <= 1,
                f"the layer {name!r} is called {len(calls)} times; shared layers are not supported",
            )
            if is_sequential:
                inputs = [last]
            else:
                inputs = [outputs[source] for source in _references(calls)] or [entry]
            last = self._layer(layer, prefix + ascii(name)[1:-1], inputs, stored(name))
            outputs[layer.get("name", name)] = last
        return last if is_sequential else outputs[results[0]]

    def _layer(self, layer: Json, name: str, inputs: list[Node], stored: Stored) -> Node:
        def nested_weights(inner: str) -> Stored:
            """A nested model's weights lie in one list, each with its layer's name in its path."""
            return [(path, data) for path, data in stored if f"/{inner}/" in f"/{path}"]

        if layer["class_name"] in _MODELS:
            return self.model(layer, inputs[0], f"{name}/", nested_weights)
        try:
            step = _Step(self, layer, name, inputs, stored)
            require(
                step.settings.get("data_format") != "channels_first",
                "channels_first is not supported",
            )
            _CONVERTERS[layer["class_name"]](step)
            require(not step.unread, "it has more weights than its settings call for")
            return step.x
        except ModelError as error:
            raise ModelError(f"layer '{name}', {layer['class_name']}: {error}") from None


class _Step:
    """One Keras layer, which becomes no node, one or several. `x` is the latest."""

    def __init__(
        self, reader: _Reader, layer: Json, name: str, inputs: list[Node], stored: Stored
    ) -> None:
        self._reader = reader
        self._name = name
        self.settings = layer["config"]
        self.inputs = inputs
        self.x = inputs[0]
        self.unread = [data for _, data in stored]
        self.dimensions = 1 if layer["class_name"].endswith("1D") else 2

    def append(self, operation: Operation, shape: Shape, *others: Node, **details: Any) -> None:
        graph = self._reader.graph
        name = self._name
        require(
            len(graph) <= 4 * MAX_LAYERS, f"the model is past the limit of {MAX_LAYERS:,} layers"
        )
        if any(node.name == name for node in graph):
            name = f"{name}:{operation}{len(graph)}"
        inputs = tuple(node.name for node in (self.x, *others))
        self.x = Node(name, operation, inputs, shape, **details)
        graph.append(self.x)

    def weight(self, *shape: int) -> Floats:
        require(self.unread, "some of its weights are missing from the file")
        data = self.unread.pop(0)
        require(
            data.shape == shape,
            f"a weight has the shape {data.shape}, where its settings call for {shape}",
        )
        require(not data.external and not data.is_virtual, "its weights are in another file")
        require(data.dtype.kind == "f", f"its weights are {data.dtype.name}, not float")
        self._reader.weights_read += data.size
        require(
            self._reader.weights_read <= _MAX_WEIGHTS,
            f"the model is past the limit of {_MAX_WEIGHTS:,} weights",
        )
        values = np.asarray(data, np.float32)
        require(np.isfinite(values).all(), "its weights hold NaN or infinity")
        return values

    def pair(self, name: str, default: Json = 1) -> tuple[int, int]:
        """A setting for rows and columns. A 1D layer has one row."""
        value = self.settings.get(name) or default
        if not isinstance(value, list | tuple):
            value = [value] * self.dimensions
        rows, columns = [1, *value][-2:]
        return int(rows), int(columns)

    def window(self, sizes: tuple[int, int], default_stride: Json = 1) -> Window:
        padding = self.settings["padding"]
        require(padding in ("valid", "same", "causal"), f"the padding {padding!r} is not supported")
        settings = zip(
            sizes, self.pair("strides", default_stride), self.pair("dilation_rate"), strict=True
        )
        rows, columns = (Axis(*axis, padding == "same") for axis in settings)
        if padding == "causal":
            self.pad((0, 0), (columns.span - 1, 0))
        return rows, columns

    def image(self) -> tuple[int, int, int]:
        require(
            len(self.x.shape) == self.dimensions + 1,
            f"it cannot take an input of shape {self.x.shape}",
        )
        return grid_of(self.x.shape)

    def windowed(self, window: Window, channels: int) -> Shape:
        height, width, _ = self.image()
        grid = (window[0].outputs(height), window[1].outputs(width), channels)
        return grid[2 - self.dimensions :]

    def pad(self, rows: tuple[int, int], columns: tuple[int, int]) -> None:
        height, width, channels = self.image()
        shape = (height + sum(rows), width + sum(columns), channels)[2 - self.dimensions :]
        self.append("pad", shape, margins=(rows, columns))

    def kernel(self, sizes: tuple[int, int], inputs: int, outputs: int) -> Floats:
        weights = self.weight(*sizes[2 - self.dimensions :], inputs, outputs)
        return weights.reshape(*sizes, inputs, outputs)

    def filter(
        self, kernel: Floats, shape: Shape, window: Window = POINT, *, last: bool = True
    ) -> None:
        """`kernel` is in Keras's order. Bias and activation follow a layer's `last` filter."""
        biased = last and self.settings.get("use_bias", True)
        bias = self.weight(shape[-1]) if biased else np.zeros(shape[-1], np.float32)
        self.append("filter", shape, window=window, weights=np.moveaxis(kernel, 3, 0), bias=bias)
        if last:
            self.activate(self.settings.get("activation"))

    def each_channel(
        self, operation: Operation, gain: Any = 1, shift: Any = 0, **details: Any
    ) -> None:
        weights = np.broadcast_to(np.float32(gain), self.x.shape[-1])
        bias = np.broadcast_to(np.float32(shift), self.x.shape[-1])
        require(
            np.isfinite([weights, bias]).all(), "its statistics are not those of a trained layer"
        )
        self.append(
            operation, self.x.shape, weights=weights.reshape(-1, 1, 1, 1), bias=bias, **details
        )

    def activate(self, name: Json) -> None:
        if isinstance(name, dict):
            name = name["config"] if isinstance(name.get("config"), str) else name.get("class_name")
        require(
            name in (None, "linear", "relu", "relu6", "softmax"),
            f"the activation {name!r} is not supported",
        )
        if name == "softmax":
            self.append("softmax", self.x.shape)
        elif name in ("relu", "relu6"):
            self.each_channel("clip", clip=(0, 6 if name == "relu6" else math.inf))

    def require_last_axis(self) -> None:
        axis = self.settings.get("axis", -1)
        last = np.ravel(axis).tolist() in ([-1], [len(self.x.shape)])
        require(last, f"it works along axis {axis}, and only the last is supported")


def _convolution(step: _Step) -> None:
    sizes = step.pair("kernel_size")
    channels = step.settings["filters"]
    groups = step.settings.get("groups", 1)
    require(
        not step.x.shape[-1] % groups and not channels % groups,
        f"its channels do not form {groups} groups",
    )
    kernel = step.kernel(sizes, step.x.shape[-1] // groups, channels)
    window = step.window(sizes)
    step.filter(kernel, step.windowed(window, channels), window)


def _depthwise(step: _Step, *, separable: bool = False) -> None:
    sizes = step.pair("kernel_size")
    multiplier = step.settings.get("depth_multiplier", 1)
    kernel = step.kernel(sizes, step.x.shape[-1], multiplier).reshape(*sizes, 1, -1)
    window = step.window(sizes)
    step.filter(kernel, step.windowed(window, kernel.shape[3]), window, last=not separable)
    if separable:
        channels = step.settings["filters"]
        step.filter(step.kernel((1, 1), kernel.shape[3], channels), (*step.x.shape[:-1], channels))


def _dense(step: _Step) -> None:
    units = step.settings["units"]
    step.filter(step.weight(step.x.shape[-1], units)[None, None], (*step.x.shape[:-1], units))


def _batch_norm(step: _Step) -> None:
    step.require_last_axis()
    channels = step.x.shape[-1]
    gamma = step.weight(channels) if step.settings.get("scale", True) else 1
    beta = step.weight(channels) if step.settings.get("center", True) else 0
    mean = step.weight(channels)
    variance = step.weight(channels)
    gain = gamma / np.sqrt(variance.astype(np.float64) + step.settings["epsilon"])
    step.each_channel("affine", gain, beta - mean * gain)


def _relu(step: _Step) -> None:
    for setting in ("negative_slope", "threshold"):
        require(not step.settings.get(setting), f"a {setting} other than 0 is not supported")
    ceiling = step.settings.get("max_value")
    step.each_channel("clip", clip=(0, math.inf if ceiling is None else max(0, float(ceiling))))


def _softmax(step: _Step) -> None:
    step.require_last_axis()
    step.activate("softmax")


def _add(step: _Step) -> None:
    require(step.inputs[1:], "it must add at least two tensors")
    for other in step.inputs[1:]:
        require(
            len(other.shape) == len(step.x.shape),
            f"the ranks of {step.x.shape} and {other.shape} differ",
        )
        step.append("add", np.broadcast_shapes(step.x.shape, other.shape), other)


def _pool(step: _Step, operation: Operation) -> None:
    sizes = step.pair("pool_size")
    window = step.window(sizes, sizes)
    step.append(operation, step.windowed(window, step.x.shape[-1]), window=window)


def _global_pool(step: _Step, operation: Operation) -> None:
    height, width, channels = step.image()
    shape = (*[1] * step.dimensions, channels) if step.settings.get("keepdims") else (channels,)
    step.append(operation, shape, window=(Axis(height), Axis(width)))


def _zero_padding(step: _Step) -> None:
    given = step.settings["padding"]
    margins = np.broadcast_to(given, (2, 2)).tolist()
    require(np.min(margins) >= 0, "its padding is negative")
    step.pad(tuple(margins[0]) if step.dimensions == 2 else (0, 0), tuple(margins[1]))


def _reshape(step: _Step) -> None:
    # NumPy works out a size of -1, on an array that takes no memory.
    placeholder = np.broadcast_to(0, math.prod(step.x.shape))
    shape = placeholder.reshape(step.settings.get("target_shape", -1)).shape
    require(1 <= len(shape) <= 3, f"{shape} does not have one to three dimensions")
    step.append("reshape", shape)


def _in_1d_and_2d(
    converters: dict[str, Callable[[_Step], None]],
) -> dict[str, Callable[[_Step], None]]:
    return {
        name + suffix: converter
        for name, converter in converters.items()
        for suffix in ("1D", "2D")
    }


_CONVERTERS: dict[str, Callable[[_Step], None]] = {
    **dict.fromkeys(_IDLE_AT_INFERENCE, lambda step: None),
    **_in_1d_and_2d(
        {
            "Conv": _convolution,
            "DepthwiseConv": _depthwise,
            "SeparableConv": lambda step: _depthwise(step, separable=True),
            "MaxPooling": lambda step: _pool(step, "max"),
            "AveragePooling": lambda step: _pool(step, "average"),
            "GlobalMaxPooling": lambda step: _global_pool(step, "max"),
            "GlobalAveragePooling": lambda step: _global_pool(step, "average"),
            "ZeroPadding": _zero_padding,
        }
    ),
    "Dense": _dense,
    "BatchNormalization": _batch_norm,
    "Rescaling": lambda step: step.each_channel(
        "affine", step.settings["scale"], step.settings["offset"]
    ),
    "Activation": lambda step: step.activate(step.settings["activation"]),
    "ReLU": _relu,
    "Softmax": _softmax,
    "Add": _add,
    "Flatten": _reshape,
    "Reshape": _reshape,
}
