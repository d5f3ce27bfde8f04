"""Damaged models and bad requests get an error from the exporter or pico-cnn, never a crash."""

import contextlib
import random
import struct

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hilbench_base.errors import UsageError
from hilbench_toolchain.container import seal
from support.claw import EFFORT, clawtool
from support.cnn import export, serve
from support.operator_cases import CASES, build_case
from support.tflite_models import Model


def tflite_of(case):
    return build_case(case).content()


def dense_of(weights):
    model = Model((4,), dtype="float32")
    inputs = [model.input, model.constant(np.ones((2, 4), weights), 0.1), -1]
    output = model.tensor([1, 2], dtype="float32")
    model.operator("FULLY_CONNECTED", inputs, output, "FullyConnectedOptions")
    return model.content()


def unsupported():
    model = Model((4,))
    model.unary(model.input, "TANH")
    return model.content()


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (unsupported(), "does not support TANH"),
        (dense_of(np.float32), "a float model"),
        (dense_of(np.int8), "a hybrid model"),
        (tflite_of("residual network")[:900], "damaged"),
        (b"", "not a .tflite or Keras .h5 file"),
    ],
    ids=range(5),
)
@pytest.mark.slow
def test_a_model_is_refused_by_name_and_the_old_file_is_kept(tmp_path, content, message):
    (tmp_path / "m.tflite").write_bytes(content)
    (tmp_path / "m.pcnn").write_text("the last good one")
    result = clawtool("export", "cnn", tmp_path / "m.tflite", "--out", tmp_path / "m.pcnn")
    assert result.returncode == 2, result.stderr
    assert message in result.stderr
    assert "Traceback" not in result.stderr
    assert sorted(path.name for path in tmp_path.iterdir()) == ["m.pcnn", "m.tflite"]
    assert (tmp_path / "m.pcnn").read_text() == "the last good one"


@settings(max_examples=200 * EFFORT)
@given(st.data())
def test_a_damaged_tflite_is_refused_or_gives_a_model_that_loads(tmp_path_factory, data):
    case = data.draw(st.sampled_from(["dense", "add broadcast", "max same", "pad, then conv"]))
    content = bytearray(tflite_of(case))
    for _ in range(data.draw(st.integers(1, 3))):
        content[data.draw(st.integers(0, len(content) - 1))] = data.draw(st.integers(0, 255))
    with contextlib.suppress(UsageError):
        assert serve(export(bytes(content), tmp_path_factory.getbasetemp())).stdout == b"READY\n"


@pytest.mark.parametrize(
    "case", ["residual network", "add a constant", "add broadcast", "pad", "average same"]
)
@pytest.mark.needs("apt")
def test_wrong_words_under_a_valid_checksum_never_upset_the_sanitisers(tmp_path, case):
    input_shape, _ = CASES[case]
    size = int(np.prod(input_shape))
    path = export(tflite_of(case), tmp_path)
    good = path.read_bytes()[:-8]
    count = int.from_bytes(good[12:16], "little")
    sections = list(struct.iter_unpack("<4sII", good[16 : 16 + 12 * count]))
    chance = random.Random(0)
    endings = set()
    for _ in range(60 * EFFORT):
        bad = bytearray(good)
        for _, start, length in chance.choices(sections, k=chance.randint(1, 2)):
            at = start + chance.randrange(min(length, 160) // 4) * 4
            (word,) = struct.unpack_from("<I", bad, at)
            wrong = chance.choice(
                [0, 1, word + 1, word - 1, 2 * word, word + 16, 2**31, -1, chance.getrandbits(32)]
            )
            struct.pack_into("<I", bad, at, wrong % 2**32)
        path.write_bytes(seal(bytes(bad)))
        result = serve(path, chance.randbytes(size).hex().encode() + b"\n", on="sanitised")
        assert result.stderr[:4] in (b"", b"0C06", b"0D02"), result.stderr.decode()
        endings.add(result.returncode)
    assert endings == {0, 1}


@pytest.mark.needs("apt")
def test_each_bad_request_gets_its_code_and_the_next_is_served(tmp_path):
    requests = [b"", b"00", b"zz" * 10, b"00" * 11, b"\xff" * 100_000, b"0A" * 10 + b"\r"]
    model = export(tflite_of("softmax"), tmp_path)
    result = serve(model, b"\n".join(requests) + b"\n", on="sanitised")
    codes = [line[:4] for line in result.stdout.decode().splitlines()[1:]]
    assert codes == ["0A03", "0A11", "0A10", "0A01", "0A01", "0000"]
