"""The tflite example's script, on models of other shapes and types, with LiteRT as its runtime."""

import io
import json
import runpy
import sys

import numpy as np
import pytest
from ai_edge_litert import interpreter
from PIL import Image

from support.bench import ROOT
from support.tflite_models import Model

RED, GREEN = (200, 0, 0), (0, 204, 0)


def flattening(shape, dtype, scale=None, zero=None):
    """A model whose scores are its input, so that the best class is the brightest value's place."""
    model = Model(shape, dtype=dtype, scale=scale, zero=zero)
    size = [1, int(np.prod(shape))]
    output = model.tensor(size, scale, zero, dtype)
    model.operator("RESHAPE", [model.input, model.numbers(size)], output)
    return model.content()


@pytest.fixture
def classify(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setitem(sys.modules, "tflite_runtime.interpreter", interpreter)
    image = Image.new("RGB", (4, 2))
    image.putpixel((0, 0), RED)
    image.putpixel((2, 1), GREEN)
    image.save("dots.png")

    def replies(model, *args, requests="dots.png\n"):
        (tmp_path / "model.tflite").write_bytes(model)
        monkeypatch.setattr(sys, "argv", ["classify.py", "model.tflite", *args])
        monkeypatch.setattr(sys, "stdin", io.StringIO(requests))
        runpy.run_path(ROOT / "examples/tflite/classify.py", run_name="__main__")
        ready, *lines = capsys.readouterr().out.splitlines()
        assert ready == "READY"
        return [json.loads(line) for line in lines]

    return replies


@pytest.mark.parametrize(
    ("model", "args", "label", "score"),
    [
        (((2, 4, 3), "float32"), (), "19", 0.8),
        (((3, 2, 4), "float32"), (), "14", 0.8),
        (((2, 4, 3), "float32"), ("--range", "-1", "1"), "19", 0.6),
        (((2, 4, 3), "uint8", 1 / 128, 128), (), "19", 0.6),
        (((2, 4, 3), "int8", 1, -128), (), "19", 204),
        (((2, 4, 3), "int8", 1 / 50, 10), ("--range", "0", "1"), "19", 0.8),
        (((2, 4, 1), "int8", 1, -128), (), "6", 120),
        (((2, 4), "uint8", 1, 0), (), "6", 120),
    ],
)
def test_an_image_is_given_as_the_model_takes_it(classify, model, args, label, score):
    (reply,) = classify(flattening(*model), *args)
    assert (reply["label"], reply["score"]) == (label, pytest.approx(score, abs=0.01))


def test_an_image_of_any_size_gets_its_label_and_a_bad_one_an_error(classify, tmp_path):
    (tmp_path / "labels.txt").write_text("\ufeffred\r\ngreen\r\nblue\r\n\r\n", encoding="utf-8")
    Image.new("RGB", (64, 48), RED).save("big.jpg")
    Image.new("RGBA", (5, 5), GREEN).save("small.png")
    requests = "big.jpg\nlabels.txt\nmissing.png\nsmall.png\n"
    replies = classify(flattening((1, 1, 3), "float32"), "labels.txt", requests=requests)
    assert [reply.get("label") for reply in replies] == ["red", None, None, "green"]
    assert all(reply["error"] for reply in replies[1:3])


@pytest.mark.parametrize(
    ("shape", "cause"),
    [
        ((49,), "no image's"),
        ((1, 1, 1), "one number"),
        ((1, 1, 3), "3 classes, but there are 2 labels"),
    ],
)
def test_an_unfit_model_is_refused_with_the_cause(classify, tmp_path, shape, cause):
    (tmp_path / "labels.txt").write_text("cat\ndog\n")
    with pytest.raises(SystemExit, match=cause):
        classify(flattening(shape, "float32"), "labels.txt")
