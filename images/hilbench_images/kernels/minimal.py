"""Linux 5.10 for ARMv7, cut down as vendors ship it, and built from Debian's source."""

import json
import logging
import os
import re
import shutil
import tempfile
from pathlib import Path

from hilbench_base.cache import cached, content_key
from hilbench_base.errors import BenchError
from hilbench_base.processes import die_with_parent, find_program, run_program, tool_output
from hilbench_base.progress import heartbeat
from hilbench_images import debian
from hilbench_images.kernels.layer import KernelLayer, module_name
from hilbench_images.recipe import RELEASES, Packages

_log = logging.getLogger("hilbench")
CONFIG = Path(__file__).with_name("minimal.config")
# The programs that build it, and the package of each.
TOOLS = {
    "arm-linux-gnueabihf-gcc": "gcc-arm-linux-gnueabihf",
    "gcc": "gcc libc6-dev",
    "make": "make",
    "flex": "flex",
    "bison": "bison",
    "bc": "bc",
    "xz": "xz-utils",
}
_SOURCE = Packages(arch="armhf", packages=["linux-source-5.10"])
# Most of the source is for other machines. Only its Kconfig files and Makefiles are read.
_UNUSED = (
    *("drivers/gpu", "drivers/media", "drivers/staging", "drivers/scsi", "drivers/usb"),
    *("drivers/net/ethernet", "drivers/net/wireless", "sound", "tools/perf", "tools/testing"),
)
# Nothing of the host goes into the kernel.
_SETTINGS = (
    "ARCH=arm",
    "CROSS_COMPILE=arm-linux-gnueabihf-",
    "KBUILD_BUILD_USER=hilbench",
    "KBUILD_BUILD_HOST=hilbench",
    "KBUILD_BUILD_TIMESTAMP=2020-12-13",
)
_TIMEOUT = 1700  # seconds, within the wait of another process for the cache's lock
_QUOTED_LINES = 12


def minimal_kernel() -> KernelLayer:
    return KernelLayer(cached("packages", content_key(CONFIG, *_SETTINGS), _build))


def check_tools() -> None:
    missing = [package for program, package in TOOLS.items() if not shutil.which(program)]
    if missing:
        fix = f"run: sudo apt-get install {' '.join(missing)}"
        raise BenchError(f"the tools that build the minimal kernel are missing; {fix}")


def _build(folder: Path) -> None:
    check_tools()
    _log.info("building the minimal kernel, which takes some minutes (first use only)")
    # The kernel's Makefiles refuse a path with a space in it, as the cache's may have.
    with tempfile.TemporaryDirectory(prefix="hilbench-kernel-") as scratch:
        source, packages = _fetch_source(Path(scratch))
        _make(source, f"KCONFIG_ALLCONFIG={shutil.copy(CONFIG, scratch)}", "allnoconfig")
        _check_configured(source / ".config")
        _make(source, f"-j{len(os.sched_getaffinity(0))}", "zImage")
        shutil.copy(source / "arch/arm/boot/zImage", folder / "kernel")
        built_in = (source / "modules.builtin").read_text().split()
    (folder / "packages.json").write_text(json.dumps(packages))
    (folder / "modules.json").write_text(json.dumps({module_name(each): [] for each in built_in}))


def _fetch_source(scratch: Path) -> tuple[Path, list[dict[str, str]]]:
    (name,) = _SOURCE.packages
    with_dependencies = debian.unpack(RELEASES["minimal"], _SOURCE, scratch / "root")
    archive = scratch / f"root/usr/src/{name}.tar.xz"
    unused = [f"--exclude={name}/{folder}/*.[ch]" for folder in _UNUSED]
    tool_output("tar", "tar", [*unused, "-xf", str(archive), "-C", str(scratch)], _TIMEOUT)
    return scratch / name, [each for each in with_dependencies if each["name"] == name]


def _make(source: Path, *arguments: str) -> None:
    result = run_program(
        [find_program("make", "make"), "--silent", *_SETTINGS, *arguments],
        _TIMEOUT,
        name="the kernel's build",
        while_waiting=heartbeat("still building the minimal kernel"),
        start_new_session=True,
        preexec_fn=die_with_parent(),
        cwd=source,
        # Variables such as CFLAGS, KBUILD_OUTPUT or MAKEFLAGS would change the build.
        env={"PATH": os.environ.get("PATH", os.defpath), "LC_ALL": "C"},
    )
    if result.exit_code:
        last_lines = result.stderr.splitlines()[-_QUOTED_LINES:]
        raise BenchError("\n".join(["the minimal kernel did not build:", *last_lines]))


def _check_configured(config: Path) -> None:
    """Kconfig drops an option in silence if one that it depends on is off."""
    given = dict(re.findall(r"^(CONFIG_\w+)=(.*)", config.read_text(), re.MULTILINE))
    for option, value in re.findall(r"^(CONFIG_\w+)=(.*)", CONFIG.read_text(), re.MULTILINE):
        if given.get(option, "n") != value:
            raise BenchError(f"the minimal kernel cannot be built with {option}={value}")
