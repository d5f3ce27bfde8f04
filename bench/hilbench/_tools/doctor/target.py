"""What a target lacks."""

import contextlib
import tempfile
from collections.abc import Iterator
from pathlib import Path

from hilbench._probe.client import Probe
from hilbench._probe.kernel_features import KERNEL_FEATURES, absence_of
from hilbench._probe.script import Script
from hilbench._probe.trace import Trace
from hilbench._record.target_info import TargetInfo
from hilbench._reports.conditions import describe_arch
from hilbench._reports.phrases import describe_target
from hilbench._subject.compat import why_no_armv7
from hilbench._subject.overhead import empty_program
from hilbench._subject.payload import Payload
from hilbench._subject.testbed import FOLDER
from hilbench._targets.base import Target
from hilbench._tools.doctor.check import Check
from hilbench_base.errors import BenchError, HilbenchError

_TIMEOUT = 60  # seconds
# For each fault that a board must opt in to: how.
_OPT_INS = {
    "read-error": "add it to the board's `allow` in the lab file",
    "strict-alignment": "on ARMv7, add it to the board's `allow` in the lab file",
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
        machine = f"{info.model}, {describe_arch(info)}, Linux {info.kernel}"
        yield Check("ok", f"{describe_target(info)}: {machine}")
        if target.arch() == "aarch64":
            yield _check_armv7(probe, info)
        trace = _run_cold(payload, probe, info)
    if trace.error:
        raise BenchError(trace.error)
    if not trace.peak or not trace.peak.rss:
        raise BenchError(f"its kernel reports no resident memory; {absence_of('smaps')}")
    yield Check("ok", f"a program runs there, and its memory is read from {trace.peak.source}")
    gaps = list(_kernel_gaps(info, trace))
    if not gaps:
        yield Check("ok", "its kernel has every feature that the bench uses")
    for note in (*gaps, *_notes(target, info, trace)):
        yield Check("note", note)


def _check_armv7(probe: Probe, info: TargetInfo) -> Check:
    if why := why_no_armv7(probe, info):
        return Check("note", f"it cannot run ARMv7 programs, since {why}")
    return Check("ok", "it runs ARMv7 programs too")


def _run_cold(payload: Payload, probe: Probe, info: TargetInfo) -> Trace:
    payload.deploy(probe, FOLDER)
    script = Script(FOLDER, _TIMEOUT, virtual=info.counts_instructions)
    script.add("survey-kernel")
    script.evict(list(payload.files), required=False)
    script.measure_memory()
    script.spawn(payload.command, {})
    script.await_exit()
    return probe.run(script)


def _kernel_gaps(info: TargetInfo, trace: Trace) -> Iterator[str]:
    """What the kernel lacks, and what each gap costs."""
    for name, feature in KERNEL_FEATURES.items():
        matters = name != "cgroup2" or info.counts_instructions
        if name in trace.kernel_lacks and matters:
            yield f"{feature.absence}, so {feature.cost}"


def _notes(target: Target, info: TargetInfo, trace: Trace) -> Iterator[str]:
    if trace.eviction_failed and "fadvise" not in trace.kernel_lacks:
        yield "cold starts are skipped, since its work folder is in memory; set `workdir` to a disk"
    if "cgroups" not in info.capabilities and "memory-cgroup" not in trace.kernel_lacks:
        cost = KERNEL_FEATURES["memory-cgroup"].cost
        yield f"it lacks 'cgroups', so {cost}; log in as root, or set `sudo: true`"
    for fault, fix in _OPT_INS.items():
        if fault not in info.capabilities:
            yield f"it lacks '{fault}', so the fault of that name will be skipped; {fix}"
    if info.governor not in ("", "performance"):
        yield f"its governor is {info.governor}, so times will vary; set it to performance"
    if info.emulated is None and not target.physical:
        yield "reports will not call it physical; if it is, set `physical: true` in the lab file"
