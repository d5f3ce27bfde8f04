"""A small model for each operator that pico-cnn runs, and for each variant of one."""

import numpy as np

from support.tflite_models import Model

IMAGE = (9, 7, 5)
SPATIAL = [[0, 0], [1, 2], [3, 0], [0, 0]]


def residual(m, x):
    trunk = m.conv(x, 16, activation="relu")
    branch = m.conv(m.depthwise(m.conv(trunk, 24, (1, 1), activation="relu6")), 16, (1, 1))
    return m.softmax(m.dense(m.mean(m.add(trunk, branch, "relu")), 7, gain=6))


def constant(m, shape):
    return m.constant(m.random.integers(-128, 128, shape, np.int8), 0.03, 5)


# The input's shape, and a function that adds the operators to a model `m` with the input `x`.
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


def build_case(name):
    shape, add_operators = CASES[name]
    model = Model(shape)
    add_operators(model, model.input)
    return model
