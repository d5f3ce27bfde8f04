"""What a target lacks."""

import contextlib
import tempfile
from collections.abc import Iterator
from pathlib import Path

from hilbench._probe.client import Probe
from hilbench._probe.script import Script
from hilbench._probe.trace import Trace
from hilbench._record.target_info import TargetInfo
from hilbench._reports.phrases import describe_target
from hilbench._subject.overhead import empty_program
from hilbench._subject.payload import Payload
from hilbench._subject.testbed import FOLDER
from hilbench._targets.base import Target
from hilbench._tools.doctor.check import Check
from hilbench_base.errors import BenchError, HilbenchError

_TIMEOUT = 60  # seconds
# For each capability: what is skipped without it, and how to get it.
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
        trace = _run_cold(payload, probe, info)
    if trace.error:
        raise BenchError(trace.error)
    if not trace.peak or not trace.peak.rss:
        fix = "build it with CONFIG_PROC_PAGE_MONITOR"
        raise BenchError(f"its kernel reports no resident memory; {fix}")
    yield Check("ok", f"a program runs there, and its memory is read from {trace.peak.source}")
    for note in _notes(target, info, trace):
        yield Check("note", note)


def _run_cold(payload: Payload, probe: Probe, info: TargetInfo) -> Trace:
    payload.deploy(probe, FOLDER)
    script = Script(FOLDER, _TIMEOUT, virtual=info.counts_instructions)
    script.evict(list(payload.files), required=False)
    script.measure_memory()
    script.spawn(payload.command, {})
    script.await_exit()
    return probe.run(script)


def _notes(target: Target, info: TargetInfo, trace: Trace) -> Iterator[str]:
    if trace.eviction_failed:
        yield "cold starts are skipped, since its work folder is in memory; set `workdir` to a disk"
    for capability, (needed_by, fix) in _CAPABILITIES.items():
        if capability not in info.capabilities:
            yield f"it lacks '{capability}', so {needed_by} will be skipped; {fix}"
    if info.governor not in ("", "performance"):
        yield f"its governor is {info.governor}, so times will vary; set it to performance"
    if info.emulated is None and not target.physical:
        yield "reports will not call it physical; if it is, set `physical: true` in the lab file"
