"""From a model file of either kind to the bytes of a .pcnn file."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from hilbench_base.arrays import read_samples
from hilbench_base.config import suggest
from hilbench_base.errors import UsageError
from hilbench_toolchain.cnn.flatbuffer import is_tflite
from hilbench_toolchain.cnn.float import Floats, Graph, fuse
from hilbench_toolchain.cnn.keras import import_keras, is_hdf5
from hilbench_toolchain.cnn.layers import ModelError, Network, Shape, require
from hilbench_toolchain.cnn.losses import choose_widths
from hilbench_toolchain.cnn.pcnn import write_pcnn
from hilbench_toolchain.cnn.quantise import calibrate, can_widen
from hilbench_toolchain.cnn.tflite import import_tflite

MAX_BYTES = 256 << 20


@dataclass(frozen=True)
class Calibration:
    """How to quantise a float model: the sample inputs, and which layers stay at 16 bits."""

    path: Path
    key: str | None = None
    count: int = 500
    divisor: float = 1
    max_error: float = 0.05
    wide: Sequence[str] = ()

    def samples(self, shape: Shape) -> Floats:
        stored = read_samples(self.path, self.key)[: self.count]
        given = stored.shape[1:]
        # Flat rows are accepted, but the same values in another shape are probably in another
        # order.
        if _without_ones(given) not in (_without_ones(shape), _without_ones((math.prod(shape),))):
            raise UsageError(
                f"{self.path}: each sample has the shape {given}, but the model takes {shape}"
            )
        with np.errstate(over="ignore"):
            samples = np.asarray(stored / np.float64(self.divisor), np.float32).reshape(-1, *shape)
        if not samples.any():
            raise UsageError(
                f"{self.path}: the samples are all zero; calibrate on inputs like the real ones"
            )
        return samples


def export_cnn(
    model: Path, calibration: Calibration | None, report: Callable[[str], None]
) -> bytes:
    if model.exists() and not model.is_file():
        raise UsageError(f"{model}: not a regular file; give a .tflite or Keras .h5 file")
    try:
        require(
            model.stat().st_size <= MAX_BYTES, f"larger than the limit of {MAX_BYTES >> 20} MiB"
        )
        return write_pcnn(_network(model.read_bytes(), calibration, report))
    except OSError as error:
        raise UsageError(f"{model}: cannot read it ({error.strerror})") from None
    except ModelError as error:
        raise UsageError(f"{model}: {error}") from None


def _network(
    content: bytes, calibration: Calibration | None, report: Callable[[str], None]
) -> Network:
    if is_tflite(content):
        network = import_tflite(content)
        require(not calibration, "a .tflite model is already quantised; leave out --calibrate")
        return network
    require(
        not content.startswith(b"PK"),
        "a zip or .keras archive; write the model with model.save('model.h5')",
    )
    require(is_hdf5(content), "not a .tflite or Keras .h5 file, or its beginning is damaged")
    graph = fuse(import_keras(content))
    if not calibration:
        raise ModelError(
            "a float model needs sample inputs to be quantised; add --calibrate SAMPLES.npy"
        )
    wide = [_wide_layer(graph, name) for name in calibration.wide]
    samples = calibration.samples(graph[0].shape)
    report(
        f"Calibrating on {len(samples):,} samples, "
        f"with values from {samples.min():g} to {samples.max():g}"
    )
    ranges = calibrate(graph, samples)
    quantised, table = choose_widths(graph, ranges, samples, calibration.max_error, wide)
    report(table)
    return quantised.network()


def _wide_layer(graph: Graph, name: str) -> str:
    """The node that the named Keras layer became, or was fused into."""
    hosts = {
        part: node.name for node in graph if can_widen(node) for part in (node.name, *node.fused)
    }
    if name not in hosts:
        raise UsageError(
            f"--wide: no layer that can stay at 16 bits is named '{name}'; {suggest(name, hosts)}"
        )
    return hosts[name]


def _without_ones(shape: Shape) -> Shape:
    return tuple(size for size in shape if size != 1)
