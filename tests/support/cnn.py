"""Builds of pico-cnn, and ways to talk to them."""

import functools
import os
import subprocess

import numpy as np
import pytest

from hilbench_toolchain.cnn.export import export_cnn
from hilbench_toolchain.compiler import compile_static
from hilbench_toolchain.engine import build_cnn, cnn_sources
from support.claw import DEADLINE, HOST, TRAP, sanitised

PROCESSORS = ("checked", "neon", "no-vfp", "aarch64", "riscv64")

needs_data = pytest.mark.skipif(
    not os.environ.get("HILBENCH_DATA"), reason="HILBENCH_DATA names no public data"
)


@functools.cache
def engine(name):
    """The command that starts one build, on a processor that chooses one set of kernels."""
    if name == "checked":
        return [compile_static("pico-cnn", cnn_sources(), HOST, TRAP)]
    if name == "sanitised":
        return [sanitised("pico-cnn", cnn_sources())]
    if name == "host":
        return [build_cnn(HOST)]
    if name in ("aarch64", "riscv64"):
        return [f"qemu-{name}", build_cnn(name)]
    cpu = {"neon": "cortex-a7", "no-vfp": "cortex-a7,vfp=off,neon=off"}[name]
    return ["qemu-arm", "-cpu", cpu, build_cnn("armv7")]


def export(content, folder, calibration=None, report=print):
    (folder / "model").write_bytes(content)
    (folder / "model.pcnn").write_bytes(export_cnn(folder / "model", calibration, report))
    return folder / "model.pcnn"


def serve(model, requests=b"", on="checked"):
    return subprocess.run(
        [*engine(on), "--model", model], input=requests, capture_output=True, timeout=10 * DEADLINE
    )


def infer(model, inputs, on="checked"):
    """A row of int8 outputs for each input."""
    result = serve(model, "".join(values.tobytes().hex() + "\n" for values in inputs).encode(), on)
    ready, *lines = result.stdout.decode().splitlines() or [""]
    assert (result.returncode, ready, len(lines)) == (0, "READY", len(inputs)), result.stderr
    codes, classes, outputs = zip(*(line.split("\t") for line in lines), strict=True)
    assert set(codes) == {"0000"}
    outputs = np.array([np.frombuffer(bytes.fromhex(output), np.int8) for output in outputs])
    assert list(map(int, classes)) == outputs.argmax(axis=1).tolist()
    return outputs


def random_inputs(count, size, seed=0):
    """Noise of every level and spread, with the two extremes first."""
    random = np.random.default_rng(seed)
    means = random.uniform(-100, 100, (count, 1))
    spreads = random.uniform(3, 120, (count, 1))
    noise = random.normal(means, spreads, (count, size))
    noise[:2] = [[-128], [127]]
    return noise.clip(-128, 127).round().astype(np.int8)
