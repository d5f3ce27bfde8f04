"""pico-cnn's time and memory on a simulated Cortex-A7.

It is compared with XNNPACK, and with itself without each of its techniques.

Usage: python benchmarks/cnn_costs.py [xnnpack] [boards] [neon] [quantisation] [fusion] [mapping]
"""

import functools
import sys
import tempfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from _common import Row, show
from _guest import COUNTING_HEADERS, Program, build_with_xnnpack, run_on, xnnpack_version
from numpy.typing import NDArray

from hilbench._targets.simulated.profile import Profile
from hilbench._targets.simulated.target import SimulatedTarget
from hilbench_base.arrays import read_samples
from hilbench_toolchain.cnn import data
from hilbench_toolchain.cnn.arena import plan_memory
from hilbench_toolchain.cnn.float import Graph, fuse
from hilbench_toolchain.cnn.inspect import Contents, read_contents
from hilbench_toolchain.cnn.keras import import_keras
from hilbench_toolchain.cnn.layers import Kind, Network
from hilbench_toolchain.cnn.pcnn import write_pcnn
from hilbench_toolchain.cnn.quantise import Quantised, calibrate
from hilbench_toolchain.cnn.tflite import import_tflite
from hilbench_toolchain.compiler import compile_static
from hilbench_toolchain.engine import FLAGS, cnn_sources
from hilbench_toolchain.public_data import fetch

BOARD = "sim-h3"
SLOW_BOARD = "sim-imx6ull"
_HERE = Path(__file__).with_name("cnn")
_NEON = "cortex-a7"
_NO_VFP = "cortex-a7-novfp"
_FILTERS = (Kind.CONVOLUTION, Kind.DEPTHWISE, Kind.DENSE)


def _sources(main: str) -> list[Path]:
    return [
        _HERE / main,
        _HERE / "subject.h",
        *COUNTING_HEADERS,
        *(source for source in cnn_sources() if source.name != "main.c"),
    ]


def _run(program: Program, mode: str, files: list[Path], board: str, cpu: str) -> NDArray[np.int64]:
    target = SimulatedTarget(board, Profile.model_validate({"like": board, "cpu": cpu}))
    output = run_on(target, program, [mode, *(file.name for file in files)], files)
    return np.loadtxt(output.splitlines(), np.int64)


@dataclass(frozen=True, eq=False)
class Subject:
    """A network and one input for it, written to files, and the nanoseconds that it takes."""

    name: str
    network: Network
    model: Path
    input: Path

    @classmethod
    def write(
        cls, name: str, network: Network, values: NDArray[np.int8], folder: Path
    ) -> "Subject":
        subject = cls(name, network, folder / f"{name}.pcnn", folder / f"{name}.input")
        subject.model.write_bytes(write_pcnn(network))
        subject.input.write_bytes(values.tobytes())
        return subject

    @property
    def contents(self) -> Contents:
        return read_contents(self.model)

    def time(self, mode: str, board: str = BOARD, cpu: str = _NEON) -> NDArray[np.int64]:
        """See cnn/engine.c."""
        files = [self.model] if mode in ("mapped", "copied") else [self.model, self.input]
        program = Program(compile_static("engine", _sources("engine.c"), "armv7", FLAGS))
        return _run(program, mode, files, board, cpu)

    def time_xnnpack(self, mode: str, board: str = BOARD) -> NDArray[np.int64]:
        """See cnn/xnnpack.c."""
        program = build_with_xnnpack("xnnpack", _sources("xnnpack.c"), [*FLAGS, "-rdynamic"])
        return _run(program, mode, [self.model, self.input], board, _NEON)

    @functools.cached_property
    def neon(self) -> NDArray[np.int64]:
        return self.time("layers")

    @functools.cached_property
    def no_vfp(self) -> NDArray[np.int64]:
        return self.time("layers", cpu=_NO_VFP)

    @functools.cached_property
    def xnnpack(self) -> NDArray[np.int64]:
        return self.time_xnnpack("int8")

    @functools.cached_property
    def xnnpack_float(self) -> NDArray[np.int64]:
        return self.time_xnnpack("float")


def _digits() -> NDArray[Any]:
    return read_samples(fetch(data.MNIST_IMAGES))[:500, ..., None]


def int8_models(folder: Path) -> Iterator[Subject]:
    for name, file, values in (
        ("MNIST", data.MNIST_INT8, _digits()[0] ^ 128),
        ("ResNet-8", data.RESNET_INT8, data.seeded_images(1)),
        ("keywords", data.KEYWORDS_INT8, data.seeded_spectra(1)),
    ):
        yield Subject.write(name, import_tflite(fetch(file).read_bytes()), values, folder)


def _pair(label: str, without: int, ours: int) -> Row:
    return label, int(without), int(ours), f"{without / ours:.2f}" if ours else ""


def beside_xnnpack(subject: Subject) -> Iterator[Row]:
    """The totals charge pico-cnn for every layer, even one that XNNPACK has no operator for."""
    headings = "output", "window", "products", "no VFP", "NEON", "XNNPACK", "NEON / XNNPACK"
    yield subject.name, *headings
    layers = subject.contents.layers
    times = np.array([subject.no_vfp, subject.neon, subject.xnnpack]).T
    for layer, (no_vfp, neon, theirs) in zip(layers, times.tolist(), strict=True):
        about = layer.kind.name, "x".join(map(str, layer.shape)), layer.window, layer.products
        if theirs:
            yield *about, no_vfp, neon, theirs, f"{neon / theirs:.2f}"
        else:
            yield *about, no_vfp, neon, "none", ""
    filters = [layer.kind in _FILTERS for layer in layers]
    products = sum(layer.products for layer in layers)
    for label, chosen in (("layers with weights", times[filters]), ("all layers", times)):
        no_vfp, neon, theirs = chosen.sum(axis=0).tolist()
        yield label, "", "", products, no_vfp, neon, theirs, f"{neon / theirs:.2f}"


def on_slow_board(subject: Subject) -> Iterator[Row]:
    no_vfp = int(subject.time("layers", SLOW_BOARD, _NO_VFP).sum())
    neon = int(subject.time("layers", SLOW_BOARD).sum())
    theirs = int(subject.time_xnnpack("int8", SLOW_BOARD).sum())
    yield subject.name, "no VFP", "NEON", "XNNPACK", "NEON / XNNPACK"
    yield f"all layers, on {SLOW_BOARD}", no_vfp, neon, theirs, f"{neon / theirs:.2f}"


def worth_of_neon(subject: Subject) -> Iterator[Row]:
    """Without NEON, XNNPACK takes its scalar microkernels, which use VFP."""
    scalar = subject.time_xnnpack("scalar-float")
    yield subject.name, "without NEON", "with", "ratio"
    yield _pair("pico-cnn, int8", subject.no_vfp.sum(), subject.neon.sum())
    yield _pair("XNNPACK, float32", scalar.sum(), subject.xnnpack_float.sum())


def quantisation(subject: Subject) -> Iterator[Row]:
    """Over the layers that have weights. With NEON, the float32 side is XNNPACK's."""
    layers = [layer for layer in subject.contents.layers if layer.kind in _FILTERS]
    filters = subject.xnnpack_float > 0
    parameters = 0
    for layer in layers:
        height, width, channels = layer.shape
        parameters += layer.products // (height * width) + channels
    stored_bytes = sum(layer.size for layer in layers)
    yield subject.name, "float32", "int8", "ratio"
    soft_float = subject.time("floats", cpu=_NO_VFP).sum()
    yield _pair("time, no VFP", soft_float, subject.no_vfp[filters].sum())
    yield _pair("time, NEON", subject.xnnpack_float.sum(), subject.neon[filters].sum())
    yield _pair("bytes of weights, biases and scales", 4 * parameters, stored_bytes)
    yield _pair("bytes of tensors", 4 * subject.contents.tensors, subject.contents.tensors)


def fusion(folder: Path) -> Iterator[Iterator[Row]]:
    """Unfused, each BatchNorm and each ReLU is an int8 layer of its own."""

    def table(name: str, apart: Subject, fused: Subject) -> Iterator[Row]:
        yield name, "unfused", "fused", "ratio"
        yield _pair("time, no VFP", apart.no_vfp.sum(), fused.no_vfp.sum())
        yield _pair("time, NEON", apart.neon.sum(), fused.neon.sum())
        yield _pair("bytes of file", apart.contents.size, fused.contents.size)
        yield _pair("bytes of arena", apart.contents.arena, fused.contents.arena)

    def quantise(name: str, graph: Graph, pixels: NDArray[Any], divisor: int) -> Subject:
        ranges = calibrate(graph, (pixels / divisor).astype(np.float32))
        return Subject.write(name, Quantised(graph, ranges).network(), pixels[0] ^ 128, folder)

    for name, file, pixels, divisor in (
        ("MNIST", data.MNIST_KERAS, _digits(), 255),
        ("ResNet-8", data.RESNET_KERAS, data.seeded_images(20).view(np.uint8) ^ 128, 1),
    ):
        graph = import_keras(fetch(file).read_bytes())
        apart = quantise(f"{name}-unfused", graph, pixels, divisor)
        fused = quantise(f"{name}-fused", fuse(graph), pixels, divisor)
        yield table(name, apart, fused)


def mapping(subject: Subject) -> Iterator[Row]:
    """Without: the file is read into the heap, and each tensor has a buffer of its own."""
    copied = subject.time("copied")
    mapped = subject.time("mapped")
    network = subject.network
    tensors = [network.input, *(layer.output for layer in network.layers)]
    sizes = {tensor.storage: tensor.size for tensor in tensors}
    yield subject.name, "without", "with", "ratio"
    yield _pair("time to load, the kernel's included", copied[0], mapped[0])
    yield _pair("anonymous bytes for the file", copied[1], mapped[1])
    yield _pair("bytes of activations", sum(sizes.values()), plan_memory(network).tensors)


def main(chosen: list[str]) -> None:
    with tempfile.TemporaryDirectory() as name:
        subjects = functools.cache(lambda: list(int8_models(Path(name))))
        parts: dict[str, Callable[[], Iterator[Iterator[Row]]]] = {
            "xnnpack": lambda: map(beside_xnnpack, subjects()),
            "boards": lambda: map(on_slow_board, subjects()),
            "neon": lambda: map(worth_of_neon, subjects()),
            "quantisation": lambda: map(quantisation, subjects()),
            "fusion": lambda: fusion(Path(name)),
            "mapping": lambda: map(mapping, subjects()),
        }
        if set(chosen) - set(parts):
            sys.exit(__doc__)
        print(f"Times are simulated nanoseconds, on {BOARD} unless a table names another board.")
        print(f"XNNPACK is Debian's {xnnpack_version()}.\n")
        for part in chosen or parts:
            print(f"== {part} ==")
            for table in parts[part]():
                show(table)


if __name__ == "__main__":
    main(sys.argv[1:])
