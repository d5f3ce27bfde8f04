"""Public models and digits for pico-cnn's suites, with the requests that are made from them."""

import io
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hilbench_base.arrays import read_samples
from hilbench_base.output import add_files
from hilbench_toolchain.public_data import PublicFile, fetch

_GITHUB = "https://raw.githubusercontent.com"
_MNIST = f"{_GITHUB}/fgnt/mnist/ae608a02b796c9ee908c082585a5f006fe05258e"
_TINYMAIX = f"{_GITHUB}/sipeed/TinyMaix/0532eceb92097dc97fb39b1d01a41f6736eb51bb/tools"
_MLPERF = f"{_GITHUB}/mlcommons/tiny/1afd2c9820f795965a6134facd0b4dfae41ef23f/benchmark/training"
_REQUESTS = 20


def _file(name: str, folder_url: str, size: int, sha256: str) -> PublicFile:
    return PublicFile(name, f"{folder_url}/{Path(name).name}", size, sha256)


MNIST_IMAGES = _file(
    "mnist/t10k-images-idx3-ubyte.gz",
    _MNIST,
    1_648_877,
    "8d422c7b0a1c1c79245a5bcf07fe86e33eeafee792b84584aec276f5a2dbc4e6",
)
MNIST_LABELS = _file(
    "mnist/t10k-labels-idx1-ubyte.gz",
    _MNIST,
    4_542,
    "f7ae60f92e00ec6debd23a6088c31dbd2371eca3ffa0defaefb259924204aec6",
)
MNIST_KERAS = _file(
    "tinymaix/mnist_valid.h5",
    f"{_TINYMAIX}/h5",
    94_392,
    "7cce03fc67aca992373961a10d95a0fae033c8aeedbf36d972eaab862cd34478",
)
MNIST_INT8 = _file(
    "tinymaix/mnist_valid_q.tflite",
    f"{_TINYMAIX}/tflite",
    6_264,
    "b97b09a8cf464d0a1bd2873b8a89a11b9185a57750ed59e56285a7c54b4b3e17",
)
RESNET_KERAS = _file(
    "mlperf_tiny/pretrainedResnet.h5",
    f"{_MLPERF}/image_classification/trained_models",
    1_116_712,
    "5f938a8eea605438cc7360aa13c987bc6d7bd0c8d931b2917361ae7ae4eeda2f",
)
RESNET_INT8 = _file(
    "mlperf_tiny/pretrainedResnet_quant.tflite",
    f"{_MLPERF}/image_classification/trained_models",
    98_496,
    "3c002613d1b2475eb51dd78dfb85a546c8ae658dee71cf6ade43b022fe205415",
)
KEYWORDS_INT8 = _file(
    "mlperf_tiny/kws_ref_model.tflite",
    f"{_MLPERF}/keyword_spotting/trained_models",
    53_936,
    "aeea436800704fce17b17292e4412630ad856e9d777c044c64ef748a880bd0ae",
)


def write_mnist(folder: Path) -> list[Path]:
    digits = read_samples(fetch(MNIST_IMAGES))[-_REQUESTS:]
    generated = {"requests.txt": _request_lines((digits.astype(np.int16) - 128).astype(np.int8))}
    return _write(folder, [MNIST_IMAGES, MNIST_LABELS, MNIST_KERAS, MNIST_INT8], generated)


def write_mlperf_tiny(folder: Path) -> list[Path]:
    generated: dict[str, bytes] = {}
    inputs_by_model = {"resnet": seeded_images(_REQUESTS), "keywords": seeded_spectra(_REQUESTS)}
    for name, inputs in inputs_by_model.items():
        saved = io.BytesIO()
        np.save(saved, inputs)
        generated[f"{name}-inputs.npy"] = saved.getvalue()
        generated[f"{name}-requests.txt"] = _request_lines(inputs)
    return _write(folder, [RESNET_KERAS, RESNET_INT8, KEYWORDS_INT8], generated)


def seeded_images(count: int) -> NDArray[np.int8]:
    return _patches(count, (32, 32, 3), centre=0, spread=128)


def seeded_spectra(count: int) -> NDArray[np.int8]:
    return _patches(count, (49, 10, 1), centre=83, spread=12)


def _patches(count: int, shape: tuple[int, int, int], centre: int, spread: int) -> NDArray[np.int8]:
    """Flat patches under noise. Plain noise would give nearly the same answer every time."""
    random = np.random.RandomState(0)  # NumPy keeps this one's stream the same in every release
    inputs = []
    for _ in range(count):
        height = random.randint(1, 17)
        width = random.randint(1, 9)
        amplitude = 1 + spread // random.randint(2, 20)
        patches = random.randint(-spread, spread, shape)
        patches = patches.repeat(height, axis=0).repeat(width, axis=1)
        noise = random.randint(-amplitude, amplitude, shape)
        inputs.append(centre + patches[: shape[0], : shape[1]] + noise)
    return np.array(inputs).clip(-128, 127).astype(np.int8)


def _request_lines(inputs: NDArray[Any]) -> bytes:
    return "".join(values.tobytes().hex() + "\n" for values in inputs).encode()


def _write(folder: Path, public: list[PublicFile], generated: dict[str, bytes]) -> list[Path]:
    contents = {Path(file.name).name: fetch(file).read_bytes() for file in public} | generated
    add_files(folder, contents)
    return [folder / name for name in contents]
