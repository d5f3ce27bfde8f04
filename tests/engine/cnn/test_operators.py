"""Every operator, on generated models, gives the bytes of LiteRT's reference kernels on every processor."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from support.claw import EFFORT
from support.cnn import PROCESSORS, export, infer, random_inputs
from support.tflite_models import Model, litert

IMAGE = (9, 7, 5)
SPATIAL = [[0, 0], [1, 2], [3, 0], [0, 0]]


def residual(m, x):
    trunk = m.conv(x, 16, activation="relu")
    branch = m.conv(m.depthwise(m.conv(trunk, 24, (1, 1), activation="relu6")), 16, (1, 1))
    return m.softmax(m.dense(m.mean(m.add(trunk, branch, "relu")), 7, gain=6))


def constant(m, shape):
    return m.constant(m.random.integers(-128, 128, shape, np.int8), 0.03, 5)


CASES = {
    "conv same": (IMAGE, lambda m, x: m.conv(x, 11)),
    "conv valid, strided": (
        (9, 8, 8),
        lambda m, x: m.conv(x, 16, stride=(2, 3), padding="valid", activation="relu"),
    ),
    "conv even window": ((8, 9, 1), lambda m, x: m.conv(x, 3, (10, 4), (2, 2), activation="relu6")),
    "conv dilated": (IMAGE, lambda m, x: m.conv(x, 4, dilation=(2, 3), activation="relu1")),
    "conv pointwise": ((5, 5, 24), lambda m, x: m.conv(x, 20, (1, 1), (2, 2), per_channel=False)),
    "conv deep": ((3, 4, 136), lambda m, x: m.conv(x, 9)),
    "conv grouped": ((5, 5, 6), lambda m, x: m.conv(x, 4, groups=2)),
    "conv with weights of -128": ((5, 5, 8), lambda m, x: m.conv(x, 8, lowest=-128)),
    "depthwise": ((7, 6, 19), lambda m, x: m.depthwise(x, activation="relu")),
    "depthwise 5x5, strided": (IMAGE, lambda m, x: m.depthwise(x, 1, (5, 5), (2, 2))),
    "depthwise multiplier": (
        IMAGE,
        lambda m, x: m.depthwise(x, 3, (2, 3), dilation=(2, 1), padding="valid"),
    ),
    "depthwise with weights of -128": (IMAGE, lambda m, x: m.depthwise(x, lowest=-128)),
    "dense": (IMAGE, lambda m, x: m.dense(x, 13, "relu")),
    "dense per tensor, no bias": (
        (33,),
        lambda m, x: m.dense(x, 40, per_channel=False, bias=False),
    ),
    "dense on rows": ((11, 6), lambda m, x: m.dense(x, 5, keep_dims=True)),
    "add": (IMAGE, lambda m, x: m.add(x, m.conv(x, 5), "relu6")),
    "add to itself": (IMAGE, lambda m, x: m.add(x, x)),
    "add a constant": (IMAGE, lambda m, x: m.add(constant(m, (5,)), x)),
    "add broadcast": (IMAGE, lambda m, x: m.add(m.mean(x, (1,), True), m.mean(x, (2,), True))),
    "mean": (IMAGE, lambda m, x: m.mean(x)),
    "mean, same scale": ((4, 4, 17), lambda m, x: m.mean(x, keep_dims=True, same_scale=True)),
    "mean over channels": (IMAGE, lambda m, x: m.mean(x, (-1,))),
    "average": (IMAGE, lambda m, x: m.pool(x, "AVERAGE")),
    "average same": ((8, 7, 12), lambda m, x: m.pool(x, "AVERAGE", (3, 4), (2, 1), "same", "relu")),
    "max": ((8, 8, 16), lambda m, x: m.pool(x, "MAX")),
    "max same": (IMAGE, lambda m, x: m.pool(x, "MAX", (3, 3), (2, 2), "same", "relu6")),
    "pad": (IMAGE, lambda m, x: m.pad(x, SPATIAL)),
    "pad channels with a value": (
        IMAGE,
        lambda m, x: m.pad(x, [[0, 0], [0, 1], [1, 0], [2, 3]], -7),
    ),
    "pad, then conv": (
        IMAGE,
        lambda m, x: m.conv(m.pad(x, SPATIAL), 8, stride=(2, 2), padding="valid"),
    ),
    "reshape": (IMAGE, lambda m, x: m.conv(m.reshape(x, [1, 5, 9, 7]), 4)),
    "reshape alone": (IMAGE, lambda m, x: m.reshape(x, [1, 315])),
    "flatten with an open batch": (IMAGE, lambda m, x: m.dense(m.flatten_any_batch(x), 9)),
    "softmax": ((10,), lambda m, x: m.softmax(x)),
    "softmax of rows": ((3, 100), lambda m, x: m.softmax(x, 2.5)),
    "relu": (IMAGE, lambda m, x: m.unary(x, "RELU")),
    "relu6": (IMAGE, lambda m, x: m.unary(x, "RELU6", 1.3)),
    "quantize": (IMAGE, lambda m, x: m.unary(x, "QUANTIZE")),
    "residual network": (IMAGE, residual),
}


def check(model, folder, processors, count):
    content = model.content()
    inputs = random_inputs(count, np.prod(model.shape(model.input)))
    expected, exported = litert(content, inputs), export(content, folder)
    for processor in processors:
        np.testing.assert_array_equal(infer(exported, inputs, processor), expected, processor)
    return expected


@pytest.mark.parametrize("case", CASES)
def test_operator(tmp_path, case):
    shape, build = CASES[case]
    model = Model(shape)
    build(model, model.input)
    assert len(np.unique(check(model, tmp_path, PROCESSORS, 24))) > 15  # not lost in saturation


def pairs(most):
    return st.tuples(st.integers(1, most), st.integers(1, most))


@st.composite
def networks(draw):
    channels = st.sampled_from([1, 2, 3, 4, 7, 8, 12, 16, 17, 24, 40])
    m = Model((*draw(pairs(12)), draw(channels)), draw(st.integers(0, 1000)))
    made = [m.input]
    for kind in draw(
        st.lists(st.sampled_from(["conv", "depthwise", "MAX", "AVERAGE", "add", "pad"]), max_size=4)
    ):
        x, kernel = made[-1], draw(st.sampled_from([(1, 1), (3, 3)]) | pairs(5))
        dilation = draw(st.just((1, 1)) | pairs(3)) if kind.islower() else (1, 1)
        fits = all(
            (k - 1) * d < size for k, d, size in zip(kernel, dilation, m.shape(x)[1:], strict=False)
        )
        window = {"kernel": kernel, "stride": draw(st.just((1, 1)) | pairs(3))}
        window["padding"] = draw(st.sampled_from(["same", "valid"][: 1 + fits]))
        window["activation"] = draw(st.sampled_from([None, "relu", "relu6"]))
        gain = draw(st.sampled_from([1, 1, 1, 0.01, 30, 3000]))
        if kind == "conv":
            made.append(m.conv(x, draw(channels), dilation=dilation, gain=gain, **window))
        elif kind == "depthwise":
            made.append(
                m.depthwise(x, draw(st.integers(1, 2)), dilation=dilation, gain=gain, **window)
            )
        elif kind == "add":
            made.append(
                m.add(x, draw(st.sampled_from([y for y in made if m.shape(y) == m.shape(x)])))
            )
        elif kind == "pad":
            made.append(m.pad(x, [[0, 0], *(np.subtract(draw(pairs(4)), 1) for _ in "hw"), [0, 0]]))
        else:
            made.append(m.pool(x, kind, **window))
    endings = [
        lambda x: m.reshape(x, [1, np.prod(m.shape(x))]),
        m.mean,
        m.softmax,
        lambda x: m.dense(x, 10),
    ]
    draw(st.sampled_from(endings))(made[-1])
    return m


@settings(max_examples=60 * EFFORT)
@given(networks())
def test_random_networks(tmp_path_factory, model):
    check(model, tmp_path_factory.getbasetemp(), PROCESSORS, 6)


@pytest.mark.parametrize("ratio", [1 / 2, 1 / 6, 1 / 10, 3 / 8, 1 / 3])
@pytest.mark.parametrize("operator", ["conv", "dense"])
def test_ties_round_as_in_litert(tmp_path, operator, ratio):
    """Weights of 1 and a simple ratio of scales put many sums exactly between two levels."""
    m = Model((16, 16, 1), scale=3, zero=0)
    weights = m.constant(np.ones((1, 1, 1, 1) if operator == "conv" else (1, 1), np.int8), 1)
    inputs, output = (
        [m.input, weights, m.constant(np.zeros(1, np.int32), 3)],
        m.tensor((1, 16, 16, 1), 3 / ratio, 0),
    )
    if operator == "conv":
        m.operator("CONV_2D", inputs, output, "Conv2DOptions", strideH=1, strideW=1)
    else:
        m.operator("FULLY_CONNECTED", inputs, output, "FullyConnectedOptions", keepNumDims=True)
    check(m, tmp_path, PROCESSORS, 12)
