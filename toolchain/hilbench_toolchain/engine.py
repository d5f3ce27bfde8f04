"""Builds of the engines, from the C sources that travel with this package.

Each engine's library is compiled once, to one object file. The program and the .a file are both
made from that.
"""

from pathlib import Path
from typing import Literal

from hilbench_base.architectures import ARCHITECTURES, Arch
from hilbench_toolchain.compiler import compile_object, compile_static
from hilbench_toolchain.static_library import ARMV7_A, ARMV7E_M, archive

Engine = Literal["claw", "cnn"]

SOURCE = Path(__file__).with_name("_engine_source")
FLAGS = ("-fstack-protector-strong",)
# The parts of core/ that make no system call. The others are for the programs alone.
_LIBRARY_CORE: dict[Engine, tuple[str, ...]] = {
    "claw": ("container.c", "error.c", "fixed.c", "pool.c", "utf8.c"),
    "cnn": ("container.c", "error.c"),
}
_CORTEX_M_FLAGS = (
    *("-target", "thumb-freestanding-eabi"),
    *("-fno-unwind-tables", "-fno-asynchronous-unwind-tables"),
    # Calls go to memcpy, and not to __aeabi_memcpy, which a firmware may lack.
    *("-Xclang", "-meabi", "-Xclang", "gnu"),
)


def claw_sources() -> list[Path]:
    return _sources("claw")


def cnn_sources() -> list[Path]:
    return _sources("cnn")


def build_claw(arch: Arch) -> Path:
    return _build_program("claw", arch)


def build_cnn(arch: Arch) -> Path:
    return _build_program("cnn", arch)


def header(engine: Engine) -> Path:
    return SOURCE / engine / f"pico_{engine}.h"


def library_sources(engine: Engine) -> list[Path]:
    """With the headers that they may include."""

    def belongs(source: Path) -> bool:
        if source.parent.name == "core":
            return source.suffix == ".h" or source.name in _LIBRARY_CORE[engine]
        return source.name != "main.c"

    return [source for source in _sources(engine) if belongs(source)]


def build_library(engine: Engine, arch: Arch) -> Path:
    attributes = ARMV7_A if arch == "armv7" else None
    return archive(f"pico_{engine}", _library_object(engine, arch), attributes)


def build_cortex_m_library(cpu: str = "cortex_m4") -> Path:
    """pico-cnn for no operating system. `cpu` is as zig's -mcpu takes it."""
    strings = SOURCE / "freestanding/string.h"
    sources = [*library_sources("cnn"), strings]
    flags = [*_CORTEX_M_FLAGS, f"-mcpu={cpu}"]
    return archive(
        "pico_cnn", compile_object(sources, flags, system_headers=strings.parent), ARMV7E_M
    )


def _library_object(engine: Engine, arch: Arch) -> Path:
    architecture = ARCHITECTURES[arch]
    flags = [*FLAGS, "-fPIC"]
    neon_flags = [*architecture.zig_neon_flags, *flags] if architecture.zig_neon_flags else []
    return compile_object(library_sources(engine), [*architecture.zig_flags, *flags], neon_flags)


def _build_program(engine: Engine, arch: Arch) -> Path:
    compiled = [source for source in library_sources(engine) if source.suffix == ".c"]
    sources = [source for source in _sources(engine) if source not in compiled]
    sources.append(_library_object(engine, arch))
    return compile_static(f"pico-{engine}", sources, arch, FLAGS, with_symbols=True)


def _sources(engine: Engine) -> list[Path]:
    return sorted([*SOURCE.glob("core/*.[ch]"), *SOURCE.glob(f"{engine}/*.[ch]")])
