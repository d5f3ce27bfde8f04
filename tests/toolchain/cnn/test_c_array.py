"""`clawtool export cnn --out NAME.h`. The tests in tests/engine/ compile and run such headers."""

import re

import pytest

from hilbench_toolchain.cnn.c_array import c_name, write_header
from hilbench_toolchain.cnn.inspect import read_contents
from support.claw import clawtool
from support.cnn import export
from support.tflite_models import Model


@pytest.mark.parametrize(
    ("stem", "name"),
    [("mnist", "mnist"), ("Key-Words v2", "key_words_v2"), ("8bit", "model_8bit"), ("灯", "model")],
)
def test_any_file_name_gives_a_c_name(stem, name):
    assert c_name(stem) == name


def test_the_header_has_the_file_s_bytes_and_describes_both_ends(tmp_path):
    model = Model((2, 5))
    model.unary(model.input, "RELU")
    path = export(model.content(), tmp_path)
    contents = read_contents(path)
    text = write_header("it", path.read_bytes(), contents)
    assert bytes.fromhex("".join(re.findall(r"0x(\w\w),", text))) == path.read_bytes()
    macros = dict(re.findall(r"#define IT_(\w+) \(?([-+.\de]+)", text))
    for name, end in (("INPUT", contents.input), ("OUTPUT", contents.output)):
        assert int(macros[f"{name}_SIZE"]) == 10
        assert int(macros[f"{name}_ZERO_POINT"]) == end.zero
        assert float(macros[f"{name}_SCALE"]) == pytest.approx(end.scale, rel=1e-8)


def test_a_c_file_is_refused_with_the_header_s_name(tmp_path):
    result = clawtool("export", "cnn", tmp_path / "m.tflite", "--out", tmp_path / "m.c")
    assert result.returncode == 2
    assert f"give {tmp_path / 'm.h'}" in result.stderr
