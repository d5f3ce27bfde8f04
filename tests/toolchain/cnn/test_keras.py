"""Float models, written as Keras writes them, against the same sums in plain NumPy."""

import io
import json

import h5py
import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view

from hilbench_base.errors import UsageError
from hilbench_toolchain.cnn.export import Calibration
from hilbench_toolchain.cnn.inspect import read_contents
from support.cnn import PROCESSORS, export, infer

RANDOM = np.random.default_rng(0)
SAMPLES = RANDOM.integers(0, 256, (60, 8, 8, 3)).astype(np.uint8)
SAMPLES[0] = 0
SAMPLES[1] = 255


def normal(*shape):
    return RANDOM.normal(0, 0.3, shape).astype(np.float32)


def h5(*layers):
    """Each layer is its class, its settings and its weights."""
    described = [
        {"class_name": "InputLayer", "config": {"name": "in", "batch_shape": [None, 8, 8, 3]}}
    ]
    content = io.BytesIO()
    with h5py.File(content, "w") as file:
        for number, (kind, settings, weights) in enumerate(layers):
            described.append({"class_name": kind, "config": {"name": f"layer{number}"} | settings})
            group = file.require_group(f"model_weights/layer{number}")
            group.attrs["weight_names"] = [f"w{index}" for index in range(len(weights))]
            group.update({f"w{index}": values for index, values in enumerate(weights)})
        file.attrs["model_config"] = json.dumps(
            {"class_name": "Sequential", "config": {"layers": described}}
        )
    return content.getvalue()


KERNEL = normal(3, 3, 3, 6)
DEPTHWISE = normal(2, 2, 6, 1)
DENSE = normal(24, 5)
BIAS = normal(5)
GAMMA = 1 + normal(6)
BETA = normal(6)
MEAN = normal(6)
VARIANCE = 0.5 + normal(6) ** 2
LAYERS = [
    (
        "Conv2D",
        {"filters": 6, "kernel_size": [3, 3], "padding": "valid", "use_bias": False},
        [KERNEL],
    ),
    ("BatchNormalization", {"epsilon": 0.001}, [GAMMA, BETA, MEAN, VARIANCE]),
    ("ReLU", {}, []),
    (
        "DepthwiseConv2D",
        {"kernel_size": [2, 2], "padding": "valid", "use_bias": False},
        [DEPTHWISE],
    ),
    ("MaxPooling2D", {"pool_size": [2, 2], "padding": "valid"}, []),
    ("Dropout", {}, []),
    ("Flatten", {}, []),
    ("Dense", {"units": 5}, [DENSE, BIAS]),
]


def in_float(x):
    x = np.einsum("nhwcij,ijco->nhwo", sliding_window_view(x, (3, 3), (1, 2)), KERNEL)
    x = np.maximum((x - MEAN) / np.sqrt(VARIANCE + 0.001) * GAMMA + BETA, 0)
    x = np.einsum("nhwcij,ijc->nhwc", sliding_window_view(x, (2, 2), (1, 2)), DEPTHWISE[..., 0])
    return x[:, :4, :4].reshape(-1, 2, 2, 2, 2, 6).max(axis=(2, 4)).reshape(-1, 24) @ DENSE + BIAS


@pytest.fixture
def samples(tmp_path):
    np.save(tmp_path / "samples.npy", SAMPLES)
    return tmp_path / "samples.npy"


def error_of(model, processor="checked"):
    outputs = infer(model, (SAMPLES ^ 128).view(np.int8), processor)
    end = read_contents(model).output
    actual = (outputs.astype(float) - end.zero) * end.scale
    expected = in_float(SAMPLES / 255)
    return np.linalg.norm(actual - expected) / np.linalg.norm(expected)


@pytest.mark.needs("qemu")
def test_batch_norm_and_relu_are_folded_and_each_layer_s_error_is_printed(tmp_path, samples):
    report = []
    model = export(h5(*LAYERS), tmp_path, Calibration(samples, divisor=255), report.append)
    kinds = [layer.kind.name for layer in read_contents(model).layers]
    assert kinds == ["CONVOLUTION", "DEPTHWISE", "MAX_POOL", "CONVOLUTION"]
    assert "layer0 + layer1 + layer2" in "\n".join(report)
    (error,) = {error_of(model, processor) for processor in PROCESSORS}
    assert error < 0.03


@pytest.mark.needs("qemu")
def test_a_layer_that_loses_too_much_stays_at_16_bits(tmp_path, samples):
    narrow = error_of(export(h5(*LAYERS), tmp_path, Calibration(samples, divisor=255)))
    model = export(h5(*LAYERS), tmp_path, Calibration(samples, divisor=255, max_error=0))
    assert read_contents(model).layers[0].bits == 16
    (error,) = {error_of(model, processor) for processor in PROCESSORS}
    assert error < 0.7 * narrow


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (h5(("LSTM", {}, []), ("Lambda", {}, [])), "does not support LSTM, Lambda"),
        (h5(("Activation", {"activation": "gelu"}, [])), "'gelu' is not supported"),
        (h5(("Dense", {"units": 2}, [np.full((3, 2), np.nan, np.float32)])), "NaN or infinity"),
        (h5(("Dense", {"units": 2}, [normal(4, 2)])), "where its settings call for (3, 2)"),
        (h5(*LAYERS)[:3000], "damaged or cut short"),
        (b"PK\3\4", ".keras archive"),
    ],
    ids=range(6),
)
def test_what_cannot_be_exported_is_named(tmp_path, samples, content, message):
    with pytest.raises(UsageError) as refusal:
        export(content, tmp_path, Calibration(samples))
    assert message in str(refusal.value)
