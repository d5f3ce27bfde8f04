"""Builds of the engines, from the C sources that travel with this package."""

from pathlib import Path

from hilbench_base.architectures import Arch
from hilbench_toolchain.compiler import compile_static

SOURCE = Path(__file__).with_name("_engine_source")
FLAGS = ("-fstack-protector-strong",)


def claw_sources() -> list[Path]:
    return _sources("claw")


def cnn_sources() -> list[Path]:
    return _sources("cnn")


def build_claw(arch: Arch) -> Path:
    return compile_static("pico-claw", claw_sources(), arch, FLAGS, with_symbols=True)


def build_cnn(arch: Arch) -> Path:
    return compile_static("pico-cnn", cnn_sources(), arch, FLAGS, with_symbols=True)


def _sources(engine: str) -> list[Path]:
    return sorted([*SOURCE.glob("core/*.[ch]"), *SOURCE.glob(f"{engine}/*.[ch]")])
