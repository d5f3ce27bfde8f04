"""Running one program to its end on a target."""

import shutil
import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from hilbench._crash import Crash
from hilbench._deployment import Deployment
from hilbench._payload import Payload
from hilbench._probe.client import Probe
from hilbench._probe.crash import signal_name
from hilbench._probe.link import LinkError
from hilbench._probe.script import Script, Tracing
from hilbench._probe.trace import Trace
from hilbench._stage import FOLDER
from hilbench._target_info import TargetInfo
from hilbench._targets.base import Target
from hilbench_toolchain._errors import BenchError, UsageError

_LARGEST_OUTPUT = 16 << 20
_SPARE_FOLDER = "subject-timed"
_USES_PTRACE = "it uses ptrace itself; if it is a sanitizer build, set ASAN_OPTIONS=detect_leaks=0"


@dataclass(frozen=True)
class Execution:
    """The object that `hilbench exec --json` prints."""

    exit_code: int | None
    signal: str | None
    crash: Crash | None  # the first, in any of its processes
    timed_out: bool
    stdout: str
    stderr: str
    elapsed: float
    elapsed_is_upper_bound: bool  # tracing slowed it, and it could not be run again untraced
    peak_rss: int
    truncated: bool
    emulated: bool | None


@dataclass
class Program:
    """A deployed program.

    It runs traced, which shows its memory and its crashes. If that slowed it or changed its result, it also runs
    untraced, but only where nobody can tell afterwards that it ran twice.
    """

    probe: Probe
    target: TargetInfo
    payload: Payload
    is_as_deployed: bool = True  # nothing has changed its folder

    def run(
        self, arguments: Sequence[str], timeout: float, env: Mapping[str, str] | None = None, stdin: str | bytes = b""
    ) -> tuple[Execution, Trace]:
        def attempt(tracing: Tracing, folder: str = FOLDER) -> Trace:
            is_virtual = self.target.clock == "instructions"
            script = Script(folder, timeout, _LARGEST_OUTPUT, virtual=is_virtual, tracing=tracing)
            if tracing != Tracing.OFF:
                script.measure_memory()
                script.follow_effects()
            script.spawn([*self.payload.command, *arguments], {**self.payload.env, **(env or {})})
            if stdin:
                script.feed(stdin.encode() if isinstance(stdin, str) else stdin)
            script.await_exit()
            script.linger(0.1, min(timeout, 1))
            script.stop(0, 1)
            trace = self.probe.run(script)
            if trouble := trace.error or trace.unable:
                raise BenchError(f"{self.target.name}: {trouble}")
            return trace

        traced, untraced = attempt(Tracing.ON), None
        assert traced.effects
        is_changed = traced.slowed or traced.tracing.uses_ptrace
        if (is_changed or traced.was_held_up) and (folder := self._folder_to_repeat_in(traced)):
            untraced = attempt(Tracing.OFF, folder)
            self.probe.remove(_SPARE_FOLDER)
        if is_changed and not untraced:
            cause = "the bench's own stops held it past `timeout`; raise that" if traced.slowed else _USES_PTRACE
            raise BenchError(f"{self.payload.program} changes things, so it is run only once, traced, and {cause}")
        if untraced and traced.slowed and not untraced.late:
            if traced.effects.inside:
                self.payload.deploy(self.probe, FOLDER)
            traced = attempt(Tracing.PATIENT)
        self.is_as_deployed &= not any(traced.effects or ())
        return self._result(traced, untraced, timeout)

    def _folder_to_repeat_in(self, traced: Trace) -> str | None:
        assert traced.effects
        if traced.effects.outside or (traced.effects.inside and not self.is_as_deployed):
            return None
        if not traced.effects.inside:
            return FOLDER
        try:
            self.payload.deploy(self.probe, _SPARE_FOLDER)
        except LinkError:
            raise
        except BenchError:  # no room for a second copy
            self.probe.remove(_SPARE_FOLDER)
            return None
        return _SPARE_FOLDER

    def _result(self, traced: Trace, untraced: Trace | None, timeout: float) -> tuple[Execution, Trace]:
        if not traced.peak or traced.peak.rss <= 0:
            raise BenchError(f"{self.target.name}: the kernel reported no resident memory for the program")
        trace = traced
        if untraced and traced.tracing.uses_ptrace:
            trace = untraced
            trace.crashes += [seen for seen in traced.crashes if seen.crash.in_child]
        is_timed_untraced = bool(untraced and untraced.ended is not None and untraced.status == trace.status)
        if untraced and is_timed_untraced:
            elapsed = untraced.ended or 0
        else:
            elapsed = timeout if trace.ended is None else max(trace.ended - trace.tracing.held_alone / 1e9, 0)
        signal = None
        if trace.exit_signal or (trace.status is None and not trace.late):
            signal = signal_name(trace.exit_signal) if trace.exit_signal else "SIGKILL"
        return Execution(
            exit_code=trace.exit_code,
            signal=signal,
            crash=next(iter(trace.all_crashes), None),
            timed_out=trace.late,
            stdout=trace.stdout.content.decode(errors="replace"),
            stderr=trace.stderr.content.decode(errors="replace"),
            elapsed=elapsed,
            elapsed_is_upper_bound=traced.was_held_up and not is_timed_untraced,
            peak_rss=traced.peak.rss,
            truncated=not (trace.stdout.is_whole and trace.stderr.is_whole),
            emulated=self.target.emulated,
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
            result = Program(probe, info, deployment.payload).run(arguments, timeout, stdin=stdin)
    except UsageError:
        shutil.rmtree(logs)
        raise
    shutil.rmtree(logs)
    return result
