"""Static musl programs and object files, and libraries for the host, compiled with zig.

Each is cached by its content.
"""

import os
import platform
import re
import sys
import tempfile
from collections.abc import Callable, Sequence
from importlib.metadata import version
from pathlib import Path
from typing import TypeVar

from hilbench_base.architectures import ARCHITECTURES, Arch, Architecture
from hilbench_base.cache import cached, check_not_full, content_key, writing_to_cache
from hilbench_base.errors import BenchError, UsageError
from hilbench_base.processes import ProgramResult, run_program
from hilbench_toolchain import compiler_cache

_Result = TypeVar("_Result")

# The engines' ARMv7 kernels need the frame pointer's register. zig builds a libc for each choice
# of frame pointer, so all programs make the same choice.
COMMON_FLAGS = (
    "-std=c11",
    "-O2",
    "-fomit-frame-pointer",
    "-Wall",
    "-Wextra",
    "-Werror",
    "-D_GNU_SOURCE",
)
# Given -g, zig would not strip, and would build a second libc. It passes these on unread.
_DEBUG_FLAGS = (
    *("-Xclang", "-debug-info-kind=constructor"),
    *("-Xclang", "-dwarf-version=4"),
    "-fdebug-compilation-dir=.",
)
# A linker can then leave out what is unused, and no table but the relocations numbers the symbols.
_OBJECT_FLAGS = ("-ffunction-sections", "-fdata-sections", "-fno-addrsig")
_ELF32_FLAGS = slice(36, 40)  # e_flags
_OLDEST_GLIBC = "2.28"
_DEADLINE = 900  # seconds
_KNOWN_GOOD = """#include <stdio.h>
int main(int count, char **words) { return printf("%d %s", count, *words); }
"""


def compile_static(
    name: str,
    sources: Sequence[Path],
    arch: Arch,
    flags: Sequence[str] = (),
    *,
    with_symbols: bool = False,
) -> Path:
    """Builds the .c, .o and .a files of `sources`. List headers too: they are in the cache key.

    A file named *_neon.c may use NEON on ARMv7. Its functions must take and return integers and
    pointers only, and be called only after a check of AT_HWCAP.

    The program is stripped. `with_symbols` puts an unstripped copy at its `symbols_path`.
    """
    architecture = ARCHITECTURES[arch]
    neon_flags = architecture.zig_neon_flags
    if with_symbols:
        flags = [*flags, *_DEBUG_FLAGS]
    options = [*architecture.zig_flags, *COMMON_FLAGS, "-static", "-s", *flags]
    names = [source.name for source in sources]
    key = content_key(name, version("ziglang"), *options, *neon_flags, *names, *sources)
    options += _folders_of_libraries(sources)
    if with_symbols:
        # Neither the key nor the program may depend on where the sources are.
        flags = [*flags, _relative_debug_paths(sources)]
        options += [flags[-1], f"-Wl,--build-id=0x{key}"]

    def build(folder: Path) -> None:
        inputs = [str(source) for source in sources if source.suffix != ".h"]
        for index, source in enumerate(inputs):
            if neon_flags and source.endswith("_neon.c"):
                inputs[index] = str(folder / f"{index}.o")
                zig_cc([*neon_flags, *COMMON_FLAGS, *flags, "-c", source, "-o", inputs[index]])
        programs = [folder / name]
        if with_symbols:
            programs.append(_link_twice([*options, *inputs], folder / name))
        else:
            zig_cc([*options, *inputs, "-o", str(folder / name)])
        for program in programs if neon_flags else ():
            _mark_soft_float(program, architecture)

    def make(folder: Path) -> None:
        _with_working_compiler(arch, lambda: build(folder))

    return cached("programs", key, make) / name


def _folders_of_libraries(sources: Sequence[Path]) -> list[str]:
    """A library's header is looked for beside it."""
    return [f"-I{source.parent}" for source in sources if source.suffix == ".a"]


def _relative_debug_paths(sources: Sequence[Path]) -> str:
    texts = [source for source in sources if source.suffix in (".c", ".h")]
    home = os.path.commonpath([source.parent for source in texts or sources])
    return f"-fdebug-prefix-map={home.rstrip('/')}/="


def compile_object(
    sources: Sequence[Path],
    flags: Sequence[str],
    neon_flags: Sequence[str] = (),
    system_headers: Path | None = None,
) -> Path:
    """One object file, with debug information, from the .c files of `sources`. List headers too.

    `flags` name the target. `neon_flags`, if any, take their place for the files named *_neon.c.
    """
    options = [*COMMON_FLAGS, *_DEBUG_FLAGS, *_OBJECT_FLAGS]
    names = [source.name for source in sources]
    key = content_key(version("ziglang"), *options, *flags, *neon_flags, *names, *sources)
    # No path may reach the object, whose content goes into the build id of a program.
    options += [
        _relative_debug_paths(sources),
        f"-fdebug-prefix-map={compiler_cache.libc_sources()}=zig",
    ]
    if system_headers:
        options += ["-isystem", str(system_headers)]
    files = [str(source) for source in sources if source.suffix == ".c"]
    neon_files = [file for file in files if neon_flags and file.endswith("_neon.c")]
    other_files = [file for file in files if file not in neon_files]

    def build(folder: Path) -> None:
        merged = folder / "library.o"
        if not neon_files:
            zig_cc([*flags, *options, "-c", *files, "-o", str(merged)])
            return
        # The first object's attributes stand for the whole, and must not ask for NEON.
        parts = [folder / "other.o", folder / "neon.o"]
        zig_cc([*flags, *options, "-c", *other_files, "-o", str(parts[0])])
        zig_cc([*neon_flags, *options, "-c", *neon_files, "-o", str(parts[1])])
        zig_tool("ld.lld", ["-r", *map(str, parts), "-o", str(merged)])
        for part in parts:
            part.unlink()

    return cached("programs", key, build) / "library.o"


def symbols_path(program: Path) -> Path:
    return program.with_name(f"{program.name}.debug")


def _link_twice(arguments: list[str], program: Path) -> Path:
    """Builds a program, and repeats zig's own call of the linker without -s. Returns that copy."""
    copy = symbols_path(program)
    with compiler_cache.environment() as variables:
        verbose = variables | {"ZIG_VERBOSE_LINK": "1"}
        printed = _zig(["cc", *arguments, "-o", str(program)], verbose).stderr
        # zig does not quote the paths that it prints, so each is known by its end.
        call = re.search(
            rf"^ld\.lld (.*) -s (.*) -o {re.escape(str(program))} (.*)$", printed, re.M
        )
        if call is None:
            raise BenchError("zig did not say how it calls the linker, so reinstall ziglang")
        inputs = re.findall(r"(--[\w-]+|.+?\.[oa])(?: |$)", call[3])
        _zig(["ld.lld", *call[1].split(), *call[2].split(), "-o", str(copy), *inputs], variables)
    return copy


def compile_for_host(name: str, sources: Sequence[Path], flags: Sequence[str]) -> Path:
    """A shared library that this machine's own programs can load. List headers too."""
    target = f"{platform.machine()}-linux-gnu.{_OLDEST_GLIBC}"
    options = ["-target", target, *COMMON_FLAGS, "-shared", "-fPIC", "-fvisibility=hidden", "-flto"]
    names = [source.name for source in sources]
    key = content_key(name, version("ziglang"), *options, *flags, *names, *sources)
    inputs = [str(source) for source in sources if source.suffix != ".h"]
    folders = sorted({f"-I{source.parent}" for source in sources})

    def build(folder: Path) -> None:
        zig_cc([*options, *flags, *folders, "-s", *inputs, "-o", str(folder / name)])

    return cached("programs", key, build) / name


def _with_working_compiler(arch: Arch, compile_: Callable[[], _Result]) -> _Result:
    """Blames the sources for a failure only if the compiler can build a known good program."""
    try:
        return compile_()
    except UsageError:
        if _compiler_trouble(arch) is None:
            raise
    compiler_cache.clear()
    if trouble := _compiler_trouble(arch):
        raise BenchError(
            f"not even a trivial program can be built for {arch}, so reinstall ziglang; {trouble}"
        )
    return compile_()


def _compiler_trouble(arch: Arch) -> str | None:
    """Why a known good program does not build, or None if it does."""
    options = [*ARCHITECTURES[arch].zig_flags, *COMMON_FLAGS, "-static", "-s"]
    with writing_to_cache(), tempfile.TemporaryDirectory(dir=compiler_cache.scratch()) as folder:
        source = Path(folder, "main.c")
        source.write_text(_KNOWN_GOOD)
        try:
            zig_cc([*options, str(source), "-o", f"{folder}/main"])
        except UsageError as error:
            return str(error)
    return None


def _mark_soft_float(program: Path, architecture: Architecture) -> None:
    """One NEON object makes the linker mark the program hard-float, though it needs no VFP."""
    content = bytearray(program.read_bytes())
    flags = int.from_bytes(content[_ELF32_FLAGS], "little")
    flags = (flags & ~architecture.hard_float_flag) | architecture.soft_float_flag
    content[_ELF32_FLAGS] = flags.to_bytes(4, "little")
    program.write_bytes(content)


def compile_with_includes(name: str, sources: Sequence[Path], arch: Arch) -> Path:
    """As `compile_static` with symbols. The preprocessor's output stands in for the headers."""
    for source in sources:
        if not source.is_file():
            raise UsageError(f"{source}: no such file")
        if source.suffix not in (".c", ".h", ".o", ".a"):
            raise UsageError(f"{source}: not a .c, .h, .o or .a file")
    if all(source.suffix in (".h", ".a") for source in sources):
        raise UsageError("only headers or libraries were given; add the .c files")
    # Absolute, so that a file whose name starts with a dash is not taken for an option.
    sources = [source.absolute() for source in sources]
    # Without -c, zig builds a libc to link.
    options = [*ARCHITECTURES[arch].zig_flags, *COMMON_FLAGS, "-c", "-E"]
    options += _folders_of_libraries(sources)
    c_files = [str(source) for source in sources if source.suffix == ".c"]
    expanded = _with_working_compiler(arch, lambda: [zig_cc([*options, file]) for file in c_files])
    # The numbers of lines count, for the symbols, but the folders of their files do not.
    key = content_key(*(re.sub(r'(?m)^(# \d+ ").*/', r"\1", text) for text in expanded))
    return compile_static(name, sources, arch, [f"-DHILBENCH_INCLUDES_{key}"], with_symbols=True)


def zig_cc(arguments: list[str]) -> str:
    """Runs the compiler and returns its standard output.

    Only the C library is kept between calls: zig would trust an object file that has been damaged.
    """
    return zig_tool("cc", arguments)


def zig_tool(name: str, arguments: list[str]) -> str:
    """Runs one of zig's tools, such as ar, and returns its standard output."""
    with compiler_cache.environment() as variables:
        return _zig([name, *arguments], variables).stdout


def _zig(arguments: list[str], variables: dict[str, str]) -> ProgramResult:
    command = [sys.executable, "-m", "ziglang", *arguments]
    result = run_program(command, _DEADLINE, name="the compiler", env=os.environ | variables)
    if result.exit_code:
        diagnostics = re.sub(r"(?m)^ld\.lld -.*\n", "", result.stderr)
        check_not_full(_without_quoted_source(diagnostics))
        raise UsageError(f"the compiler failed:\n{diagnostics.strip()}")
    return result


def _without_quoted_source(diagnostics: str) -> str:
    """The user's own code may well mention a full disk."""
    return "\n".join(
        line
        for line in diagnostics.splitlines()
        if re.search(r"\berror\b.*:", line) and line[0] != " "
    )
