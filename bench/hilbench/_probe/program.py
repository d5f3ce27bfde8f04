"""The probe's own binary, and that of the loader which fetches it on a board."""

from pathlib import Path

from hilbench_base.architectures import Arch
from hilbench_toolchain.compiler import compile_static

SOURCE = Path(__file__).parents[1] / "_probe_source"


def probe_sources() -> list[Path]:
    """Every C file and header in the folder, so that a new one needs no listing."""
    return sorted(SOURCE.glob("*.[ch]"))


def probe_program(arch: Arch) -> Path:
    return compile_static("hilbench-probe", probe_sources(), arch)


def loader_program(arch: Arch) -> Path:
    return compile_static("loader", [SOURCE / "loader/loader.c"], arch)
