"""Static musl programs for each architecture, compiled with zig and cached by content."""

import os
import re
import subprocess
import sys
import tempfile
from collections.abc import Callable, Sequence
from importlib.metadata import version
from pathlib import Path
from typing import Literal, TypeVar, get_args

from hilbench_toolchain import _compiler_cache
from hilbench_toolchain._cache import cached, check_not_full, content_key, writing_to_cache
from hilbench_toolchain._errors import BenchError, UsageError

Arch = Literal["armv7", "aarch64", "x86_64"]
ARCHES: tuple[Arch, ...] = get_args(Arch)
_Result = TypeVar("_Result")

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
_KNOWN_GOOD = '#include <stdio.h>\nint main(int count, char **words) { return printf("%d %s", count, *words); }\n'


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

    return cached("programs", key, lambda folder: _with_working_compiler(arch, lambda: build(folder))) / name


def _with_working_compiler(arch: Arch, compile_: Callable[[], _Result]) -> _Result:
    """A failure is put down to the sources only if the compiler can build a program that is known to be good."""
    try:
        return compile_()
    except UsageError:
        if _compiler_trouble(arch) is None:
            raise
    _compiler_cache.clear()
    if trouble := _compiler_trouble(arch):
        raise BenchError(f"not even a trivial program can be built for {arch}, so reinstall ziglang; {trouble}")
    return compile_()


def _compiler_trouble(arch: Arch) -> str | None:
    with writing_to_cache(), tempfile.TemporaryDirectory(dir=_compiler_cache.scratch()) as folder:
        source = Path(folder, "main.c")
        source.write_text(_KNOWN_GOOD)
        try:
            zig_cc([*_TARGET_FLAGS[arch], *COMMON_FLAGS, "-static", "-s", str(source), "-o", f"{folder}/main"])
        except UsageError as error:
            return str(error)
    return None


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
    c_files = [str(source) for source in sources if source.suffix == ".c"]
    expanded = _with_working_compiler(arch, lambda: [zig_cc([*options, file]) for file in c_files])
    return compile_static(name, sources, arch, [f"-DHILBENCH_INCLUDES_{content_key(*expanded)}"])


def zig_cc(arguments: list[str]) -> str:
    """Only the C library is kept between calls, since zig would trust an object file that has been damaged since."""
    command = [sys.executable, "-m", "ziglang", "cc", *arguments]
    with _compiler_cache.environment() as variables:
        try:
            done = subprocess.run(
                command, env=os.environ | variables, capture_output=True, text=True, errors="replace", timeout=_DEADLINE
            )
        except subprocess.TimeoutExpired:
            raise BenchError(f"the compiler did not finish within {_DEADLINE} s") from None
        if done.returncode:
            check_not_full(_without_quoted_source(done.stderr))
            raise UsageError(f"the compiler failed:\n{done.stderr.strip()}")
    return done.stdout


def _without_quoted_source(diagnostics: str) -> str:
    """The user's own code may well mention a full disk."""
    return "\n".join(line for line in diagnostics.splitlines() if re.search(r"\berror\b.*:", line) and line[0] != " ")
