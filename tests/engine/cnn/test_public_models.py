"""pico-cnn on published models, against LiteRT and against float."""

import numpy as np
import pytest

from hilbench_base.arrays import read_labels, read_samples
from hilbench_toolchain.cnn import data
from hilbench_toolchain.cnn.export import Calibration
from hilbench_toolchain.cnn.float import forward
from hilbench_toolchain.cnn.inspect import read_contents
from hilbench_toolchain.cnn.keras import import_keras
from hilbench_toolchain.public_data import fetch
from support.bench import ROOT, run_suite
from support.cnn import export, infer, needs_data, random_inputs
from support.tflite_models import litert

pytestmark = needs_data


def digits():
    return read_samples(fetch(data.MNIST_IMAGES))


@pytest.mark.parametrize(
    ("file", "like_real"),
    [
        (data.MNIST_INT8, lambda count: (digits()[:count] ^ 128).view(np.int8)),
        (data.RESNET_INT8, data.seeded_images),
        (data.KEYWORDS_INT8, data.seeded_spectra),
    ],
    ids=["mnist", "resnet", "keywords"],
)
@pytest.mark.needs("qemu")
def test_1000_inputs_give_litert_s_bytes(tmp_path, file, like_real):
    content = fetch(file).read_bytes()
    real = like_real(800).reshape(800, -1)
    inputs = np.concatenate([real, random_inputs(200, real.shape[1])])
    expected = litert(content, inputs)
    model = export(content, tmp_path)
    assert len(np.unique(expected, axis=0)) > 200
    np.testing.assert_array_equal(infer(model, inputs, "host"), expected)
    for processor in ("neon", "no-vfp"):
        np.testing.assert_array_equal(
            infer(model, inputs[::100], processor), expected[::100], processor
        )


@pytest.mark.needs("download")
def test_our_own_quantisation_of_mnist_is_within_0_3_points_of_float(tmp_path):
    content = fetch(data.MNIST_KERAS).read_bytes()
    images = digits()
    labels = np.array(read_labels(fetch(data.MNIST_LABELS)), int)
    graph = import_keras(content)
    scores = forward(graph, (images[..., None] / 255).astype(np.float32))[graph[-1].name]
    exact = scores.argmax(axis=1) == labels
    assert exact.sum() == 9654  # as LiteRT scores the float model
    calibration = Calibration(fetch(data.MNIST_IMAGES), count=500, divisor=255)
    model = export(content, tmp_path, calibration)
    ours = infer(model, (images[500:] ^ 128).view(np.int8), "host").argmax(axis=1) == labels[500:]
    contents = read_contents(model)
    print(
        f"float {exact[500:].mean():.2%}, int8 {ours.mean():.2%}; "
        f"{contents.size} bytes, arena {contents.arena}"
    )
    assert ours.mean() >= max(exact[500:].mean(), 0.9654) - 0.003
    assert contents.size + contents.arena < 100_000


@pytest.mark.parametrize("target", ["qemu-a7", "qemu-a7-novfp"])
def test_the_mnist_suite(tmp_path, target):
    result = run_suite(ROOT / "scenarios/mnist.yaml", target, tmp_path)
    scenarios = result.record["scenarios"]
    assert {scenario["kind"] for scenario in scenarios} == {
        "startup",
        "memory",
        "fault",
        "accuracy",
    }
    # The start-up limit is on the host's clock, so a test does not judge it.
    verdicts = {scenario["verdict"] for scenario in scenarios if scenario["kind"] != "startup"}
    assert verdicts == {"pass"}, result.output
    assert len(result["cold-start"]["samples"]["first_reply"]) == 10
