"""What the host or a target lacks, and the fix for each."""

import contextlib
import importlib.util
import shutil
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Literal, NamedTuple

from hilbench._probe.script import Script
from hilbench._reports.pdf import check_font, load_weasyprint
from hilbench._reports.phrases import describe_target
from hilbench._subject.overhead import empty_program
from hilbench._subject.payload import Payload
from hilbench._subject.testbed import FOLDER
from hilbench._targets.base import Target
from hilbench_base.cache import cache_root
from hilbench_base.errors import BenchError, HilbenchError
from hilbench_base.extras import EXTRAS, install_command
from hilbench_base.processes import find_program

_LEAST_ROOM = 2 << 30
_KEYRING = Path("/usr/share/keyrings/debian-archive-keyring.gpg")
_CAPABILITIES = {
    "mounts": ("tmpfs-full", "log in as root, set `sudo: true`, or allow user namespaces"),
    "cgroups": (
        "memory-cap and memory-floor",
        "log in as root, on a kernel with the memory cgroup enabled",
    ),
    "read-error": ("the fault of that name", "add it to the board's `allow` in the lab file"),
    "strict-alignment": (
        "the fault of that name",
        "on ARMv7, add it to the board's `allow` in the lab file",
    ),
}

State = Literal["ok", "note", "PROBLEM"]


class Check(NamedTuple):
    state: State
    text: str


def _try(what: str, check: Callable[[], object], gravity: State) -> Check:
    try:
        check()
    except HilbenchError as error:
        return Check(gravity, f"{what}: {error}")
    return Check("ok", what)


def _check_cache() -> None:
    try:
        cache_root().mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=cache_root()).close()
    except OSError as error:
        raise BenchError(
            f"{error.strerror}; set HILBENCH_CACHE to a folder that you can write to"
        ) from None
    if (free := shutil.disk_usage(cache_root()).free) < _LEAST_ROOM:
        raise BenchError(
            f"only {free >> 20:,} MiB are free; run `hilbench cache clean`, or set HILBENCH_CACHE"
        )


def _check_guest_tools() -> None:
    programs = {
        "qemu-system-arm": "qemu-system-arm",
        "mmdebstrap": "mmdebstrap",
        "mke2fs": "e2fsprogs",
        "gpg": "gpg",
    }
    missing = ["debian-archive-keyring"] * (not _KEYRING.exists())
    for program, package in programs.items():
        try:
            find_program(program, package)
        except HilbenchError:
            missing.append(package)
    if missing:
        raise BenchError(f"some are missing; run: sudo apt-get install {' '.join(missing)}")


def check_host(*, needs_qemu: bool) -> Iterator[Check]:
    yield _try(f"the cache in {cache_root()}", _check_cache, "PROBLEM")
    yield _try(
        "tools for the QEMU targets", _check_guest_tools, "PROBLEM" if needs_qemu else "note"
    )
    yield _try(
        "OpenSSH, for ssh config and signatures",
        lambda: find_program("ssh", "openssh-client"),
        "note",
    )
    for name, extra in EXTRAS.items():
        if not all(map(importlib.util.find_spec, extra.modules)):
            yield Check("note", f"{extra.purpose} needs an extra; run: {install_command(name)}")
        elif name == "pdf":
            yield _try("PDF reports", load_weasyprint, "note")
            yield _try("Chinese text in them", check_font, "note")
        else:
            yield Check("ok", f"the extra for {extra.purpose}")


def check_target(target: Target) -> Iterator[Check]:
    try:
        with (
            contextlib.closing(target),
            tempfile.TemporaryDirectory(prefix="hilbench-logs-") as logs,
        ):
            yield from _examine(target, Path(logs))
    except HilbenchError as error:
        yield Check("PROBLEM", str(error))


def _examine(target: Target, logs: Path) -> Iterator[Check]:
    target.open()
    payload = Payload(empty_program(target.arch()))
    with target.session(logs) as probe:
        info = target.describe(probe)
        yield Check(
            "ok", f"{describe_target(info)}: {info.model}, {info.arch}, Linux {info.kernel}"
        )
        payload.deploy(probe, FOLDER)
        script = Script(FOLDER, 60, virtual=info.clock == "instructions")
        script.evict(list(payload.files), required=False)
        script.measure_memory()
        script.spawn(payload.command, {})
        script.await_exit()
        trace = probe.run(script)
    if trace.error or not trace.peak or not trace.peak.rss:
        raise BenchError(
            trace.error
            or "its kernel reports no resident memory; build it with CONFIG_PROC_PAGE_MONITOR"
        )
    yield Check("ok", f"a program runs there, and its memory is read from {trace.peak.source}")
    if trace.cached:
        yield Check(
            "note",
            "cold starts are skipped, since its work folder is in memory; set `workdir` to a disk",
        )
    for capability, (needed_by, fix) in _CAPABILITIES.items():
        if capability not in info.capabilities:
            yield Check("note", f"it lacks '{capability}', so {needed_by} will be skipped; {fix}")
    if info.governor not in ("", "performance"):
        yield Check(
            "note", f"its governor is {info.governor}, so times will vary; set it to performance"
        )
    if info.emulated is None and not target.physical:
        yield Check(
            "note",
            "reports will not call it physical; if it is, set `physical: true` in the lab file",
        )
