import gzip
import io
import struct

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from hilbench._scenarios.tensors import TensorDataset
from hilbench_base import arrays as _arrays
from hilbench_base.config import YamlDocument
from hilbench_base.errors import UsageError

PIXELS = np.array([[[0, 1], [128, 255]], [[7, 7], [7, 200]]], np.uint8)
CASES = [("808100" + "7f", "3"), ("87878748", "1")]


def saved(save, *arrays, **named):
    buffer = io.BytesIO()
    save(buffer, *arrays, **named)
    return buffer.getvalue()


def npy(array):
    return saved(np.save, array)


def idx(array, code=8):
    return struct.pack(f">HBB{array.ndim}I", 0, code, array.ndim, *array.shape) + array.tobytes()


def cases(folder, inputs, labels=None, settings="zero_point: -128"):
    (folder / "x").write_bytes(inputs)
    (folder / "y").write_bytes(labels or npy([3, 1]))
    (folder / "set.yaml").write_text(f"inputs: x\nlabels: y\n{settings}")
    return list(YamlDocument(folder / "set.yaml").parse(TensorDataset).cases())


INPUTS = {
    "npy": npy(PIXELS),
    "fortran": npy(np.asfortranarray(PIXELS)),
    "big-endian floats": npy(PIXELS.astype(">f4")),
    "npy.gz": gzip.compress(npy(PIXELS), mtime=0),
    "npz": saved(np.savez, PIXELS),
    "npz with labels": saved(np.savez_compressed, y_test=[3, 1], X_test=PIXELS),
    "idx": idx(PIXELS),
    "idx of shorts": idx(PIXELS.astype(">i2"), 0x0B),
    "idx.gz": gzip.compress(idx(PIXELS), mtime=0),
}


@pytest.mark.parametrize("form", INPUTS)
def test_every_form_of_input_gives_the_same_requests(tmp_path, form):
    assert cases(tmp_path, INPUTS[form]) == CASES


@pytest.mark.parametrize(
    "labels",
    [
        [3.0, 1.0],
        [[3], [1]],
        np.eye(4)[[3, 1]],
        np.eye(4, dtype=bool)[[3, 1]],
        ["3", "1 "],
        [b"3", b"1"],
    ],
)
def test_every_form_of_label_gives_the_same_answers(tmp_path, labels):
    assert cases(tmp_path, npy(PIXELS), npy(labels)) == CASES


@pytest.mark.parametrize(
    ("settings", "line"),
    [
        ("scale: 1/2", "fe017f"),
        ("scale: 5e-1\nzero_point: 1\nencoding: HEX-UINT8", "0002ff"),
        ("encoding: decimal", "-0.75 0.25 300"),
        ("encoding: hex-float32", "000040bf0000803e00009643"),
    ],
)
def test_encodings(tmp_path, settings, line):
    assert cases(
        tmp_path, npy([[0, 0, 0], [-0.75, 0.25, 300]]), settings=f"skip: 1\n{settings}"
    ) == [(line, "1")]


REFUSALS = {
    "give the `scale` and `zero_point`": {"inputs": npy(PIXELS), "settings": ""},
    "not whole numbers": {"inputs": npy(PIXELS / 255), "settings": ""},
    "3 labels for the 2 inputs": {"inputs": npy(PIXELS), "labels": npy([1, 2, 3])},
    "labels must be": {"inputs": npy(PIXELS), "labels": npy([0.5, 1])},
    "Python objects": {"inputs": npy(np.array([{}, {}]))},
    "sample 1 .* NaN": {"inputs": npy([[0], [np.nan]])},
    "no samples": {"inputs": npy(np.zeros((0, 4)))},
    "x_train, x_test": {"inputs": saved(np.savez, x_train=PIXELS, x_test=PIXELS)},
    "no array is named 'z'": {"inputs": INPUTS["npz"], "settings": "inputs_key: z"},
    "declares the shape": {"inputs": idx(PIXELS)[:-1]},
    "not an .npy": {"inputs": b"1,2,3\n"},
    "leaves none": {"inputs": npy(PIXELS), "settings": "skip: 2"},
    r"set.yaml:3: scale: must be a number": {"inputs": npy(PIXELS), "settings": "scale: 1/0"},
    "from -128 to 127": {"inputs": npy(PIXELS), "settings": "zero_point: 128"},
}


@pytest.mark.parametrize("message", REFUSALS)
def test_refusals_name_the_cause(tmp_path, message):
    with pytest.raises(UsageError, match=message):
        cases(tmp_path, **REFUSALS[message])


@pytest.mark.parametrize(
    "pack", [lambda a: gzip.compress(npy(a)), lambda a: saved(np.savez_compressed, a), npy]
)
def test_the_size_limit_holds_after_unpacking(tmp_path, monkeypatch, pack):
    monkeypatch.setattr(_arrays, "MAX_BYTES", 1000)
    with pytest.raises(UsageError, match="than the limit"):
        cases(tmp_path, pack(np.zeros((2, 1000))))


@given(st.sampled_from(sorted(INPUTS)), st.integers(0, 400), st.binary(max_size=3), st.booleans())
def test_a_damaged_file_is_read_or_refused(tmp_path_factory, form, place, damage, cut):
    content = INPUTS[form]
    place %= len(content)
    path = tmp_path_factory.getbasetemp() / "damaged-array"
    path.write_bytes(content[:place] + damage + (b"" if cut else content[place + len(damage) :]))
    try:
        outcome = _arrays.read_samples(path).size
    except UsageError as error:
        outcome = str(error).startswith(str(path))
    assert outcome
