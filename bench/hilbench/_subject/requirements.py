"""What a program's headers prove that it needs of a target. Each check raises UsageError."""

import re
from pathlib import PurePosixPath

from hilbench._probe.client import Probe
from hilbench._record.target_info import TargetInfo
from hilbench._subject.binary import Binary
from hilbench._subject.cpu_features import features_of_cpu
from hilbench_base.errors import UsageError
from hilbench_base.units import format_quantity

_LARGEST_PAGE = 64 << 10  # bytes
# The usual loaders of each architecture, and the C library that each belongs to.
_LOADERS = {
    "armv7": {
        "/lib/ld-linux-armhf.so.3": "hard-float glibc",
        "/lib/ld-linux.so.3": "soft-float glibc",
        "/lib/ld-musl-armhf.so.1": "hard-float musl",
        "/lib/ld-musl-arm.so.1": "soft-float musl",
        "/lib/ld-uClibc.so.0": "uClibc",
        "/system/bin/linker": "Android's Bionic",
    },
    "aarch64": {
        "/lib/ld-linux-aarch64.so.1": "glibc",
        "/lib/ld-musl-aarch64.so.1": "musl",
        "/lib/ld64-uClibc.so.0": "uClibc",
        "/system/bin/linker64": "Android's Bionic",
    },
    "riscv64": {
        "/lib/ld-linux-riscv64-lp64d.so.1": "glibc",
        "/lib/ld-linux-riscv64-lp64.so.1": "soft-float glibc",
        "/lib/ld-musl-riscv64.so.1": "musl",
        "/lib/ld-musl-riscv64-sf.so.1": "soft-float musl",
    },
    "x86_64": {"/lib64/ld-linux-x86-64.so.2": "glibc", "/lib/ld-musl-x86_64.so.1": "musl"},
}


def check_float_unit(binary: Binary, target: TargetInfo) -> None:
    if binary.needs_vfp and "vfp" not in features_of_cpu(target):
        raise UsageError(
            f"{binary.path}: needs VFP, which {target.name} lacks; build it soft-float"
        )


def check_kernel_version(binary: Binary, target: TargetInfo) -> None:
    """For a program that brings its C library, since the note is about that library."""
    release = re.match(r"(\d{1,3})\.(\d{1,3})(?:\.(\d{1,5}))?", target.kernel)
    if not release or not binary.oldest_kernel:
        return
    if tuple(int(part or 0) for part in release.groups()) < binary.oldest_kernel:
        oldest = ".".join(map(str, binary.oldest_kernel))
        raise UsageError(
            f"{binary.path}: its C library needs Linux {oldest} or later, and {target.name} has"
            f" {target.kernel}; build it with a toolchain for that kernel"
        )


def check_page_size(binary: Binary, target: TargetInfo, probe: Probe) -> None:
    """A 64-bit ARM kernel may have large pages, as the Raspberry Pi 5's does."""
    if target.kernel_arch != "aarch64" or binary.fits_pages_of(_LARGEST_PAGE):
        return
    given = re.search(r"^KernelPageSize: *(\d+) kB", probe.read("/proc/self/smaps") or "", re.M)
    size = int(given[1]) << 10 if given else 0
    if size and not binary.fits_pages_of(size):
        raise UsageError(
            f"{binary.path}: cannot be mapped in the pages of {format_quantity(size, 'bytes')} that"
            f" {target.name} has; link it with -Wl,-z,max-page-size={size}"
        )


def check_loader(binary: Binary, target: TargetInfo, probe: Probe) -> None:
    """For a program that is to use the target's own loader, or a script."""
    if not binary.loader or probe.is_executable(binary.loader):
        return
    if not binary.is_dynamic:
        raise UsageError(
            f"{binary.path}: needs the interpreter {binary.loader!r}, which {target.name} lacks;"
            " use one that it has"
        )
    loaders = _LOADERS.get(str(binary.arch), {})
    by_name = {PurePosixPath(path).name: library for path, library in loaders.items()}
    needed = by_name.get(PurePosixPath(binary.loader).name)
    present = [library for path, library in loaders.items() if probe.is_executable(path)]
    has = " and ".join(present) or f"no usual C library for {binary.arch}"
    built_for = f"it is built for {needed}, and " if needed else ""
    raise UsageError(
        f"{binary.path}: needs the loader {binary.loader!r}, which {target.name} lacks"
        f" ({built_for}the target has {has}); link it statically, or say where that is with"
        " `libraries`"
    )
