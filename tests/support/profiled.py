"""The subject whose time is spent in known functions, built with its symbols."""

import shutil
from pathlib import Path

from hilbench_base.cache import cached, content_key
from hilbench_toolchain.compiler import compile_static, symbols_path

SOURCE = Path(__file__).parents[1] / "specimens/profiled.c"


def profiled(arch, **defines):
    """The toolchain's unstripped copy, since any other such build compiles a second C library."""
    flags = [f"-D{name}={value}" for name, value in defines.items()]
    copy = symbols_path(compile_static("profiled", [SOURCE], arch, flags, with_symbols=True))
    key = content_key("profiled", copy)
    return (
        cached("programs", key, lambda folder: shutil.copy(copy, folder / "profiled")) / "profiled"
    )
