"""Subjects for the tests of a service's life: tests/specimens/service.c, and shell scripts."""

from hilbench_toolchain.compiler import compile_static
from support.bench import HOST_ARCH, ROOT


def service_for(target):
    arch = {"local": HOST_ARCH, "qemu-a53": "aarch64"}.get(target, "armv7")
    return str(compile_static("service", [ROOT / "tests/specimens/service.c"], arch))


def script(bench, text):
    """Writes a shell script in the bench's folder, and returns its path."""
    path = bench.folder / "subject.sh"
    path.write_text(f"#!/bin/sh\n{text}\n")
    path.chmod(0o755)
    return str(path)
