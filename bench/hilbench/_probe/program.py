"""The probe's own binary, and that of the loader which fetches it on a board."""

from pathlib import Path

from hilbench_base.architectures import Arch
from hilbench_toolchain.compiler import compile_static

SOURCE = Path(__file__).parents[1] / "_probe_source"


def probe_program(arch: Arch) -> Path:
    return compile_static("hilbench-probe", sorted(SOURCE.glob("*.[ch]")), arch)


def loader_program(arch: Arch) -> Path:
    return compile_static("loader", [SOURCE / "loader/loader.c"], arch)
