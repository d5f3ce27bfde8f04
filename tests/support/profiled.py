"""The subject whose time is spent in known functions, built with its symbols."""

from pathlib import Path

from hilbench_base.architectures import ARCHITECTURES
from hilbench_base.cache import cached, content_key
from hilbench_toolchain.compiler import COMMON_FLAGS, zig_cc

SOURCE = Path(__file__).parents[1] / "specimens/profiled.c"


def profiled(arch, **defines):
    flags = [*ARCHITECTURES[arch].zig_flags, *COMMON_FLAGS, "-static"]
    flags += [f"-D{name}={value}" for name, value in defines.items()]

    def build(folder):
        zig_cc([*flags, str(SOURCE), "-o", str(folder / "profiled")])

    return cached("programs", content_key("profiled", SOURCE, *flags), build) / "profiled"
