import contextlib
import subprocess
from functools import cache
from pathlib import Path

import pytest

from hilbench_toolchain.compiler import compile_static
from support.cores import crash, crashing_in_guest

HERE = Path(__file__).parent
BUILDS = {
    "arm": ("armv7", []),
    "thumb": ("armv7", ["-DTHUMB"]),
    "aarch64": ("aarch64", []),
    "signed": ("aarch64", ["-Xclang", "-msign-return-address=all"]),
    "riscv64": ("riscv64", []),
    "x86_64": ("x86_64", []),
}


@pytest.fixture(scope="session")
def crashed(tmp_path_factory):
    """Gives a stripped static build of crash.c, and the core of one of its crashes."""

    @cache
    def guest(program):
        logs = tmp_path_factory.mktemp("logs")
        return guests.enter_context(crashing_in_guest("qemu-riscv64", program, logs))

    @cache
    def program_and_core(build, how):
        arch, flags = BUILDS[build]
        sources = [HERE / "crash.c", HERE / "library.c"]
        program = compile_static("crash", sources, arch, flags, with_symbols=True)
        if arch == "riscv64":  # for which qemu-user 7.2 writes no core
            return program, guest(program)(how, tmp_path_factory.mktemp("core"))
        cpu = "max" if build == "signed" else None
        return program, crash(program, how, tmp_path_factory.mktemp("core"), cpu=cpu)

    with contextlib.ExitStack() as guests:
        yield program_and_core


@pytest.fixture(scope="session")
def built_by_gcc(tmp_path_factory):
    """Gives an unstripped PIE of crash.c for the host, beside its libcall.so, and a core."""

    @cache
    def program_and_core(flags="-O2 -g", how="library"):
        folder = tmp_path_factory.mktemp("gcc")
        for arguments in (
            ["-shared", "-fPIC", "library.c", "-o", folder / "libcall.so"],
            ["crash.c", f"-L{folder}", "-lcall", f"-Wl,-rpath,{folder}", "-o", folder / "crash"],
        ):
            subprocess.run(["gcc", *flags.split(), *arguments], cwd=HERE, check=True, timeout=60)
        return folder / "crash", crash(folder / "crash", how, folder / "core")

    return program_and_core
