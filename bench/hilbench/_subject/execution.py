"""Running one program to its end on a target."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from hilbench._probe.client import Probe
from hilbench._probe.crash import signal_name
from hilbench._probe.readings import Effects
from hilbench._probe.script import Script, Tracing
from hilbench._probe.trace import Trace
from hilbench._record.crash import Crash
from hilbench._record.target_info import TargetInfo
from hilbench._subject.payload import Payload
from hilbench._subject.testbed import FOLDER
from hilbench_base.errors import BenchError

_LARGEST_OUTPUT = 16 << 20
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

    It runs traced, which shows its memory and its crashes. If that slowed it or changed its result, it runs again
    untraced for its output and its time, but only where nobody can tell afterwards that it ran twice.
    """

    probe: Probe
    target: TargetInfo
    payload: Payload
    is_as_deployed: bool = True  # nothing has changed its folder

    def run(
        self,
        arguments: Sequence[str],
        timeout: float,
        env: Mapping[str, str] | None = None,
        stdin: str | bytes = b"",
    ) -> tuple[Execution, Trace]:
        def attempt(tracing: Tracing) -> Trace:
            is_virtual = self.target.clock == "instructions"
            script = Script(FOLDER, timeout, _LARGEST_OUTPUT, virtual=is_virtual, tracing=tracing)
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

        def repeat(tracing: Tracing) -> Trace:
            if effects.inside:
                self.payload.deploy(self.probe, FOLDER)
            return attempt(tracing)

        shown = traced = attempt(Tracing.ON)
        effects = traced.effects or Effects(inside=True, outside=True)
        is_void = traced.slowed or traced.tracing.uses_ptrace
        may_repeat = not effects.outside and (self.is_as_deployed or not effects.inside)
        if is_void and not may_repeat:
            cause = (
                "the bench's own stops held it past `timeout`; raise that"
                if traced.slowed
                else _USES_PTRACE
            )
            raise BenchError(
                f"{self.payload.program} changes things, so it is run only once, traced, and {cause}"
            )
        if may_repeat and (is_void or traced.was_held_up):
            untraced = repeat(Tracing.OFF)
            if traced.slowed and not untraced.late:
                traced = repeat(Tracing.PATIENT)
            if is_void or (untraced.status, untraced.late) == (traced.status, traced.late):
                shown = untraced
                shown.crashes = traced.crashes or untraced.crashes
        self.is_as_deployed &= not any(traced.effects or ())
        return self._result(shown, traced, timeout), shown

    def _result(self, trace: Trace, traced: Trace, timeout: float) -> Execution:
        if not traced.peak or traced.peak.rss <= 0:
            raise BenchError(
                f"{self.target.name}: the kernel reported no resident memory for the program"
            )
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
            elapsed=timeout
            if trace.ended is None
            else max(trace.ended - trace.tracing.held_alone / 1e9, 0),
            elapsed_is_upper_bound=trace.was_held_up,
            peak_rss=traced.peak.rss,
            truncated=not (trace.stdout.is_whole and trace.stderr.is_whole),
            emulated=self.target.emulated,
        )
