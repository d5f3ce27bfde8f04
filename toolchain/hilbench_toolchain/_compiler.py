"""Static musl programs for each architecture, compiled with zig and cached by content."""

import os
import subprocess
import sys
from collections.abc import Sequence
from importlib.metadata import version
from pathlib import Path
from typing import Literal, get_args

from hilbench_toolchain._cache import cache_root, cached, content_key
from hilbench_toolchain._errors import BenchError, UsageError

Arch = Literal["armv7", "aarch64", "x86_64"]
ARCHES: tuple[Arch, ...] = get_args(Arch)

_TARGET_FLAGS: dict[Arch, tuple[str, ...]] = {
    "armv7": ("-target", "arm-linux-musleabi", "-mcpu=generic+v7a+soft_float-neon-vfp2-fpregs"),
    "aarch64": ("-target", "aarch64-linux-musl", "-mcpu=generic"),
    "x86_64": ("-target", "x86_64-linux-musl", "-mcpu=x86_64"),
}
# NEON with the soft-float target crashes the compiler, but a hard-float object links in.
_NEON_FLAGS = ("-target", "arm-linux-musleabihf", "-mcpu=cortex_a7")
# zig builds a libc for each choice of frame pointer, so all programs make the same choice.
COMMON_FLAGS = ("-std=c11", "-O2", "-fomit-frame-pointer", "-Wall", "-Wextra", "-Werror", "-D_GNU_SOURCE")
_FLOAT_ABI_AT, _SOFT_FLOAT, _HARD_FLOAT = 37, 2, 4  # the second byte of e_flags
_DEADLINE = 900


def compile_static(name: str, sources: Sequence[Path], arch: Arch, flags: Sequence[str] = ()) -> Path:
    """Link the .c and .o files of `sources`. List headers there too: they are part of the cache key.

    A file named *_neon.c may use NEON on ARMv7. Its functions must take and return integers and pointers only, and
    be called only after a check of AT_HWCAP.
    """
    options = [*_TARGET_FLAGS[arch], *COMMON_FLAGS, "-static", "-s", *flags]
    key = content_key(name, version("ziglang"), *options, *_NEON_FLAGS, *(source.name for source in sources), *sources)

    def build(folder: Path) -> None:
        inputs = [str(source) for source in sources if source.suffix != ".h"]
        for index, source in enumerate(inputs):
            if arch == "armv7" and source.endswith("_neon.c"):
                inputs[index] = str(folder / f"{index}.o")
                zig_cc([*_NEON_FLAGS, *COMMON_FLAGS, *flags, "-c", source, "-o", inputs[index]])
        zig_cc([*options, *inputs, "-o", str(folder / name)])
        if arch == "armv7":
            _mark_soft_float(folder / name)

    return cached("programs", key, build) / name


def _mark_soft_float(program: Path) -> None:
    """One NEON object makes the linker call the whole program hard-float, though it runs on a CPU with no VFP."""
    content = bytearray(program.read_bytes())
    content[_FLOAT_ABI_AT] = content[_FLOAT_ABI_AT] & ~_HARD_FLOAT | _SOFT_FLOAT
    program.write_bytes(content)


def compile_with_includes(name: str, sources: Sequence[Path], arch: Arch) -> Path:
    """As `compile_static`, for sources whose headers are not listed: the preprocessor's output stands in for them."""
    for source in sources:
        if not source.is_file():
            raise UsageError(f"{source}: no such file")
        if source.suffix not in (".c", ".h", ".o"):
            raise UsageError(f"{source}: not a .c, .h or .o file")
    if all(source.suffix == ".h" for source in sources):
        raise UsageError("only headers were given; add the .c files")
    # Absolute, so that a file whose name starts with a dash is not taken for an option.
    sources = [source.absolute() for source in sources]
    options = [*_TARGET_FLAGS[arch], *COMMON_FLAGS, "-c", "-E", "-P"]  # without -c, zig builds a libc to link
    expanded = [zig_cc([*options, str(source)]) for source in sources if source.suffix == ".c"]
    return compile_static(name, sources, arch, [f"-DHILBENCH_INCLUDES_{content_key(*expanded)}"])


def zig_cc(arguments: list[str]) -> str:
    zig_cache = str(cache_root() / "zig")
    environment = {**os.environ, "ZIG_GLOBAL_CACHE_DIR": zig_cache, "ZIG_LOCAL_CACHE_DIR": zig_cache}
    command = [sys.executable, "-m", "ziglang", "cc", *arguments]
    try:
        done = subprocess.run(
            command, env=environment, capture_output=True, text=True, errors="replace", timeout=_DEADLINE
        )
    except subprocess.TimeoutExpired:
        raise BenchError(f"the compiler did not finish within {_DEADLINE} s") from None
    if done.returncode:
        raise UsageError(f"the compiler failed:\n{done.stderr.strip()}")
    return done.stdout
