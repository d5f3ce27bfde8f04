"""format_1.pcnn was exported by commit 551b62d, from random weights and each int8 kind of layer.

Files like this one are in the field. If this test fails, fix the engine, not the test.
"""

from pathlib import Path

import numpy as np

from hilbench_toolchain.cnn.inspect import describe
from support.cnn import infer

MODEL = Path(__file__).with_name("format_1.pcnn")


def test_format_1_keeps_its_meaning():
    inputs = np.array([np.arange(128) * step % 256 - 128 for step in (0, 1, 2, 37)], np.int8)
    assert infer(MODEL, inputs).tolist() == [  # as LiteRT's reference kernels answered
        [-104, -41, -104, -101, -104, -57],
        [-104, -45, -107, -88, -94, -75],
        [-98, -71, -91, -88, -88, -76],
        [-109, -86, -55, -104, -108, -51],
    ]
    assert "10 layers, 7,020 multiply-accumulates" in describe(MODEL)
