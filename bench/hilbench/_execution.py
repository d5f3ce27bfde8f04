"""Running one program to its end on a target."""

import shutil
import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from hilbench._deployment import Deployment
from hilbench._payload import Payload
from hilbench._probe.client import Probe
from hilbench._probe.crash import signal_name
from hilbench._probe.script import Script
from hilbench._probe.trace import Trace
from hilbench._stage import FOLDER
from hilbench._target_info import TargetInfo
from hilbench._targets.base import Target
from hilbench_toolchain._errors import BenchError, UsageError

_LARGEST_OUTPUT = 16 << 20


@dataclass(frozen=True)
class Execution:
    """The object that `hilbench exec --json` prints."""

    exit_code: int | None
    signal: str | None
    timed_out: bool
    stdout: str
    stderr: str
    elapsed: float
    peak_rss: int
    truncated: bool
    emulated: bool | None


def run_deployed(
    probe: Probe,
    target: TargetInfo,
    payload: Payload,
    arguments: Sequence[str],
    timeout: float,
    env: Mapping[str, str] | None = None,
    stdin: str | bytes = b"",
) -> tuple[Execution, Trace]:
    script = Script(FOLDER, timeout, _LARGEST_OUTPUT, virtual=target.clock == "instructions")
    script.measure_memory()
    script.spawn([*payload.command, *arguments], {**payload.env, **(env or {})})
    if stdin:
        script.feed(stdin.encode() if isinstance(stdin, str) else stdin)
    script.await_exit()
    script.linger(0.1, min(timeout, 1))
    trace = probe.run(script)
    if trace.error or not trace.peak or trace.peak.rss <= 0:
        raise BenchError(f"{target.name}: {trace.error or 'the kernel reported no resident memory for the program'}")
    timed_out = "late" in trace.marks
    ended_by_probe = trace.status is None and not timed_out
    return Execution(
        exit_code=trace.exit_code,
        signal=signal_name(trace.exit_signal) if trace.exit_signal else "SIGKILL" if ended_by_probe else None,
        timed_out=timed_out,
        stdout=trace.stdout.content.decode(errors="replace"),
        stderr=trace.stderr.content.decode(errors="replace"),
        elapsed=timeout if trace.ended is None else trace.ended,
        peak_rss=trace.peak.rss,
        truncated=not (trace.stdout.is_whole and trace.stderr.is_whole),
        emulated=target.emulated,
    ), trace


def execute(
    target: Target,
    path: Path,
    arguments: Sequence[str],
    timeout: float,
    *,
    files: Sequence[Path] = (),
    libraries: Sequence[Path] = (),
    stdin: bytes = b"",
) -> tuple[Execution, Trace]:
    """In a session of its own, outside any suite."""
    deployment = Deployment(target, path, files, libraries)
    logs = Path(tempfile.mkdtemp(prefix="hilbench-logs-"))  # kept after a bench error, whose message points to it
    try:
        with target.session(logs) as probe:
            info = target.describe(probe)
            deployment.check_on(info, probe)
            deployment.payload.deploy(probe, FOLDER)
            result = run_deployed(probe, info, deployment.payload, arguments, timeout, stdin=stdin)
    except UsageError:
        shutil.rmtree(logs)
        raise
    shutil.rmtree(logs)
    return result
