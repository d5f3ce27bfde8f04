"""Running one program to its end on a target."""

import functools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from hilbench._probe.client import Probe
from hilbench._probe.crash import signal_name
from hilbench._probe.readings import Effects
from hilbench._probe.script import Script, Tracing
from hilbench._probe.stamps import Work
from hilbench._probe.trace import Trace
from hilbench._record.backtrace import Thread
from hilbench._record.crash import Crash
from hilbench._record.target_info import TargetInfo
from hilbench._subject.deadlines import allow_overtime, judge_waits
from hilbench._subject.debugging.debugger import Debugger
from hilbench._subject.payload import Payload
from hilbench._subject.simulated_samples import rounded
from hilbench._subject.testbed import FOLDER, Skipped
from hilbench._subject.work import band_of, less_cpu, time_spent, work_in
from hilbench_base.errors import BenchError

_LARGEST_OUTPUT = 16 << 20
# In seconds: what the first process leaves behind has this long to fall quiet, and then to stop.
_QUIET, _GRACE_PERIOD = 0.1, 1
_HELD_PAST_TIMEOUT = "the bench's own stops held it past `timeout`; raise that"
_USES_PTRACE = "it uses ptrace itself; if it is a sanitizer build, set ASAN_OPTIONS=detect_leaks=0"


@dataclass(frozen=True)
class Execution:
    """How a program ran. It is the object that `hilbench exec --json` prints.

    Attributes:
        exit_code: Of its first process. None if that died of a signal or timed out.
        signal: The name of the one that killed its first process, if one did.
        crash: The first crash in any of its processes.
        elapsed: In seconds.
        elapsed_is_upper_bound: Tracing slowed it, and it could not be run again untraced.
        peak_rss: In bytes, over all its processes.
        truncated: Whether `stdout` or `stderr` was too long to keep whole.
        emulated: None if it is not known whether the target is.
        simulated: Whether the target is a simulated board, so that `elapsed` is a prediction.
        elapsed_band: The low and high ends of that prediction. None if there is none.
        time_spent: Where that time went, in seconds by part. None likewise.
        may_time_out: It ended, but that band reaches past `timeout`, which a board may miss.
        hang: Where each of its threads was when it timed out.
    """

    exit_code: int | None
    signal: str | None
    crash: Crash | None
    timed_out: bool
    stdout: str
    stderr: str
    elapsed: float
    elapsed_is_upper_bound: bool
    peak_rss: int
    truncated: bool
    emulated: bool | None
    simulated: bool = False
    elapsed_band: tuple[float, float] | None = None
    time_spent: dict[str, float] | None = None
    may_time_out: bool = False
    hang: tuple[Thread, ...] = ()


def work_of_execution(trace: Trace) -> Work:
    """What a simulated board did in `elapsed`, which leaves out the probe's stops."""
    assert trace.exit_time is not None
    return less_cpu(work_in(trace, (0, trace.exit_time)), trace.tracing.held_alone / 1e9)


class _Invocation(NamedTuple):
    """What a program is started with."""

    arguments: Sequence[str]
    env: Mapping[str, str]
    stdin: bytes
    timeout: float


@dataclass
class Program:
    """A deployed program.

    It runs traced, which shows its memory and its crashes. If that slowed it or changed its result,
    it runs again untraced for its output and its time, but only where nobody can tell afterwards
    that it ran twice.
    """

    probe: Probe
    target: TargetInfo
    payload: Payload
    is_as_deployed: bool = True  # nothing has changed its folder
    timeout_doubts: list[str] = field(default_factory=list)  # as in a Testbed
    core: Path | None = None  # where to keep a core file, if the payload's options ask for one

    @functools.cached_property
    def debugger(self) -> Debugger:
        return Debugger(self.probe, self.target, self.payload, self.core)

    def run(
        self,
        arguments: Sequence[str],
        timeout: float,
        env: Mapping[str, str] | None = None,
        stdin: str | bytes = b"",
    ) -> tuple[Execution, Trace]:
        """The result, and the trace of the run whose output it gives."""
        stdin = stdin.encode() if isinstance(stdin, str) else stdin
        invocation = _Invocation(arguments, env or {}, stdin, timeout)
        reported = traced = self._run_once(invocation, Tracing.ON)
        effects = traced.effects or Effects(inside=True, outside=True)
        is_void = traced.slowed_by_tracing or traced.tracing.uses_ptrace
        may_repeat = not effects.outside and (self.is_as_deployed or not effects.inside)
        if is_void and not may_repeat:
            cause = _HELD_PAST_TIMEOUT if traced.slowed_by_tracing else _USES_PTRACE
            raise BenchError(
                f"{self.payload.program} changes things, so it is run only once, traced,"
                f" and {cause}"
            )
        if may_repeat and (is_void or traced.was_held_up):
            untraced = self._run_once(invocation, Tracing.OFF, redeploy=effects.inside)
            if traced.slowed_by_tracing and not untraced.timed_out:
                traced = self._run_once(invocation, Tracing.PATIENT, redeploy=effects.inside)
            ended_alike = (untraced.status, untraced.timed_out) == (traced.status, traced.timed_out)
            if is_void or ended_alike:
                reported = untraced
                reported.crashes = traced.crashes or untraced.crashes
        if traced.effects and any(traced.effects):
            self.is_as_deployed = False
        return self._result(reported, traced, timeout), reported

    def _run_once(
        self, invocation: _Invocation, tracing: Tracing, *, redeploy: bool = False
    ) -> Trace:
        if redeploy:
            self.payload.deploy(self.probe, FOLDER)
        is_virtual = self.target.counts_instructions
        script = Script(
            FOLDER, invocation.timeout, _LARGEST_OUTPUT, virtual=is_virtual, tracing=tracing
        )
        allow_overtime(script, self.target)
        self.debugger.prepare(self.payload.enter(script))
        if tracing != Tracing.OFF:
            script.measure_memory()
            script.follow_effects()
        argv = [*self.payload.command, *invocation.arguments]
        script.spawn(argv, {**self.payload.env, **invocation.env})
        if invocation.stdin:
            script.feed(invocation.stdin)
        script.await_exit()
        script.linger(_QUIET, min(invocation.timeout, _GRACE_PERIOD))
        script.stop(0, _GRACE_PERIOD)
        trace = self.probe.run(script)
        if trace.error:
            raise BenchError(f"{self.target.name}: {trace.error}")
        judge_waits(trace, self.target, self.timeout_doubts)
        if trace.skip_reason:
            raise Skipped(trace.skip_reason)
        if trace.lateness:  # a board would have ended it at its timeout
            trace.exit_time = trace.status = None
        self.debugger.examine(trace)
        return trace

    def _result(self, reported: Trace, traced: Trace, timeout: float) -> Execution:
        if not traced.peak or traced.peak.rss <= 0:
            problem = "the kernel reported no resident memory for the program"
            raise BenchError(f"{self.target.name}: {problem}")
        elapsed = timeout
        if reported.exit_time is not None:
            elapsed = max(reported.exit_time - reported.tracing.held_alone / 1e9, 0)
        band = parts = None
        if self.target.simulation and reported.exit_time is not None:
            work = work_of_execution(reported)
            band = rounded(band_of(work, self.target.simulation))
            parts = time_spent(work, elapsed).model_dump()
        crashes = reported.all_crashes
        return Execution(
            exit_code=reported.exit_code,
            signal=_fatal_signal(reported),
            crash=crashes[0] if crashes else None,
            timed_out=reported.timed_out,
            stdout=reported.stdout.content.decode(errors="replace"),
            stderr=reported.stderr.content.decode(errors="replace"),
            elapsed=elapsed,
            elapsed_is_upper_bound=reported.was_held_up,
            peak_rss=traced.peak.rss,
            truncated=not (reported.stdout.is_whole and reported.stderr.is_whole),
            emulated=self.target.emulated,
            simulated=self.target.clock == "simulated",
            elapsed_band=band,
            time_spent=parts,
            may_time_out=band is not None and band.high > timeout,
            hang=tuple(reported.snapshots.unwind_hang()),
        )


def _fatal_signal(trace: Trace) -> str | None:
    if trace.exit_signal:
        return signal_name(trace.exit_signal)
    if trace.status is None and not trace.timed_out:
        return "SIGKILL"  # the probe had to end it, as for too many threads
    return None
