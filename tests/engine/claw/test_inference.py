"""pico-claw's kernels and encoder against NumPy, on every kind of processor."""

import numpy as np
import pytest

from hilbench_toolchain.intents import reference
from hilbench_toolchain.intents.encoder import encode
from hilbench_toolchain.intents.model import Model
from hilbench_toolchain.intents.pcla import encoder_sections
from hilbench_toolchain.intents.quantise import int4
from support.claw import LETTERS, Running, tiny_encoder

ENCODER = tiny_encoder(len(LETTERS.units))


@pytest.fixture(scope="module")
def anywhere(processor, tiny_model):
    with Running(*processor, tiny_model) as running:
        yield running


def test_neon_is_chosen_where_there_is_one(anywhere, processor):
    assert any(anywhere.call("neon")) == ("cortex-a7" in processor)


@pytest.mark.parametrize("kernel", ["portable", "chosen"])
@pytest.mark.parametrize("tokens", [1, 2, 7, 32])
def test_kernel_equals_the_integer_product(anywhere, kernel, tokens):
    weights = int4(ENCODER.layers[0].contract.weights).integers().astype(np.int64)
    inputs = np.random.default_rng(tokens).integers(-127, 128, (tokens, weights.shape[1]), np.int8)
    # The first token makes the largest sum that there can be.
    inputs[0] = 127 * np.sign(weights[np.abs(weights).sum(axis=1).argmax()])
    assert anywhere.call(kernel, tokens, inputs.tobytes()) == (inputs @ weights.T).ravel().tolist()


def test_rescaling_is_exact_on_both_sides_of_its_short_cut(anywhere):
    generator = np.random.default_rng(0)
    limit = 2**23 - 1
    for bits in (12, 24, 31, 32, 38):
        edge = min(2 ** (bits - 1), 2**31 - 1)
        for factor in (257, edge // 2, edge - 1, edge):
            values, bias = generator.integers(-(2**31), 2**31, (2, 36)) >> np.arange(36) % 18
            values[:4] = bias[[0, 2, 1, 3]] = -(2**31), -(2**31), 2**31 - 1, 2**31 - 1
            expected = np.clip(((values * factor + 2 ** (bits - 1)) >> bits) + bias, -limit, limit)
            words = np.array([factor, *values, *bias], "<i4")
            assert anywhere.call("rescale", bits, words.tobytes()) == expected.tolist()


@pytest.mark.parametrize("letters", [1, 9, 30, 31, 63, 96])
def test_integer_encoder_follows_the_float_one_across_tiles(driver, letters):
    text = ("thequickbrownfoxjumpsoverthelazydog" * 3)[:letters]
    ((_, expected),) = encode(encoder_sections(ENCODER)[1], [LETTERS.tokenize(text)])
    vector = np.array(driver.call("vector", data=text.encode())) / 4096
    assert np.linalg.norm(vector - expected.last) < 0.02


@pytest.mark.parametrize("letters", [1, 9, 31, 96])
def test_every_processor_gives_the_bits_of_the_numpy_reference(anywhere, tiny_model, letters):
    text = ("thequickbrownfoxjumpsoverthelazydog" * 3)[:letters]
    expected = reference.encode(Model(tiny_model), LETTERS.tokenize(text))
    assert anywhere.call("vector", data=text.encode()) == expected.last.tolist()
