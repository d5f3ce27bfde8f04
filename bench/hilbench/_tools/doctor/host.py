"""What this machine lacks."""

import importlib.util
import shutil
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path

from hilbench._reports.pdf import check_font, load_weasyprint
from hilbench._targets.simulated.plugin import plugin_api
from hilbench._tools.doctor.check import Check, Status
from hilbench_base.architectures import EMULATIONS
from hilbench_base.cache import cache_root
from hilbench_base.errors import BenchError, HilbenchError
from hilbench_base.extras import EXTRAS, install_command
from hilbench_base.processes import find_program

_LEAST_FREE_SPACE = 2 << 30
_KEYRING = Path("/usr/share/keyrings/debian-archive-keyring.gpg")
# The programs that build a guest's image, and the package of each.
_IMAGE_TOOLS = {"mmdebstrap": "mmdebstrap", "mke2fs": "e2fsprogs", "gpg": "gpg"}


def check_host(*, needs_qemu: bool) -> Iterator[Check]:
    yield _check(f"the cache in {cache_root()}", _check_cache, "PROBLEM")
    yield _check(
        "tools for the QEMU targets", _check_guest_tools, "PROBLEM" if needs_qemu else "note"
    )
    yield _check("a QEMU that can simulate boards", plugin_api, "note")
    yield _check("OpenSSH, for ssh config and signatures", _check_openssh, "note")
    for name, extra in EXTRAS.items():
        if not all(map(importlib.util.find_spec, extra.modules)):
            yield Check("note", f"{extra.purpose} needs an extra; run: {install_command(name)}")
        elif name == "pdf":
            yield _check("PDF reports", load_weasyprint, "note")
            yield _check("Chinese text in them", check_font, "note")
        else:
            yield Check("ok", f"the extra for {extra.purpose}")


def _check(what: str, attempt: Callable[[], object], status_on_error: Status) -> Check:
    try:
        attempt()
    except HilbenchError as error:
        return Check(status_on_error, f"{what}: {error}")
    return Check("ok", what)


def _check_cache() -> None:
    try:
        cache_root().mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=cache_root()).close()
    except OSError as error:
        fix = "set HILBENCH_CACHE to a folder that you can write to"
        raise BenchError(f"{error.strerror}; {fix}") from None
    free = shutil.disk_usage(cache_root()).free
    if free < _LEAST_FREE_SPACE:
        fix = "run `hilbench cache clean`, or set HILBENCH_CACHE"
        raise BenchError(f"only {free >> 20:,} MiB are free; {fix}")


def _check_guest_tools() -> None:
    packages = {qemu.program: qemu.package for qemu in EMULATIONS.values()} | _IMAGE_TOOLS
    missing = [] if _KEYRING.exists() else ["debian-archive-keyring"]
    for program, package in packages.items():
        try:
            find_program(program, package)
        except HilbenchError:
            if package not in missing:
                missing.append(package)
    if missing:
        raise BenchError(f"some are missing; run: sudo apt-get install {' '.join(missing)}")


def _check_openssh() -> None:
    find_program("ssh", "openssh-client")
