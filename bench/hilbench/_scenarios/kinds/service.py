"""A service's life: what it costs while it waits, what it writes, and how it ends."""

import signal
from collections.abc import Iterator
from pathlib import Path, PurePosixPath
from typing import ClassVar

from pydantic import Field

from hilbench._judging.findings import Band, Findings, Metric, Objection, low_end_of, stolen_from
from hilbench._probe.kernel_features import absence_of
from hilbench._probe.life import IdleSpell, Life
from hilbench._probe.script import Tracing
from hilbench._probe.trace import Trace
from hilbench._record.simulation import Simulation
from hilbench._scenarios.idle import idle_share, uncounted_share, was_always_runnable, work_in
from hilbench._scenarios.kinds.base import ScenarioWithRequests
from hilbench._scenarios.simulated_idle import simulated_share
from hilbench._subject.conversation import Conversation, check_requests
from hilbench._subject.deadlines import with_overtime
from hilbench._subject.logs import record_hang
from hilbench._subject.observation import fail_timed_run, observe
from hilbench._subject.payload import Payload
from hilbench._subject.reported_figures import take_figures
from hilbench._subject.run import SubjectRun
from hilbench._subject.simulated_samples import SimulatedSamples
from hilbench._subject.stolen_time import TimedSample
from hilbench._subject.stopwatch import Stopwatch
from hilbench._subject.testbed import Testbed
from hilbench_base.config import NestedError
from hilbench_base.fields import Duration, Timeout
from hilbench_base.text import quote
from hilbench_base.units import format_quantity

_SHORTEST_IDLE = 0.2  # seconds; in less, a clock tick is too large a share
_SHORT_PATIENCE = 0.1  # seconds, for a subject that is known to need SIGKILL
_SHARE_DIGITS = 6
_FILES_NAMED = 3
_DISK_WAIT = "the instruction clock raced while the guest waited for its disk"
_IDLE_SOURCE = "the CPU time of the whole process tree"
_SIMULATED_IDLE_SOURCE = "the whole process tree's part of the simulated board's work"
_WRITES_SOURCE = "system calls and mapped pages, in whole pages at each write-back"


class Service(ScenarioWithRequests):
    """Starts the subject, leaves it idle before and after its requests, and sends SIGTERM."""

    metrics: ClassVar[dict[str, Metric]] = {
        "idle_cpu": Metric("ratio", "idle_cpu", max, nature="load"),
        "written_bytes": Metric("bytes", "written", max),
        "shutdown_time": Metric("s", "shutdown", max),
    }

    idle: Timeout = 2
    settle: Duration = 1
    repeat: int = Field(default=1, ge=1, le=1_000_000)
    runs: int = Field(default=1, ge=1, le=1000)

    def check_settings(self) -> None:
        super().check_settings()
        if self.has_process_per_request:
            problem = "a service stays up, and this subject has a process for each request"
            raise NestedError(("kind",), f"{problem}; choose another kind")
        if not self.subject_waits:
            problem = "a service needs a sign that it is up"
            raise NestedError(("kind",), f"{problem}; add `ready`, `socket` or `requests`")
        if self.idle < _SHORTEST_IDLE:
            raise NestedError(("idle",), f"must be at least {format_quantity(_SHORTEST_IDLE, 's')}")

    def check_inputs(self, payload: Payload) -> list[Path]:
        check_requests(self, self.read_requests(), self.requests, self.repeat)
        return super().check_inputs(payload)

    def run(self, testbed: Testbed, findings: Findings) -> None:
        lives = _Lives(self, testbed, findings)
        for number in range(1, self.runs + 1):
            timed = lives.attempt(Tracing.OFF)
            if number > 1:
                timed.require_restart()
            when = f"in run {number} of {self.runs}" if self.runs > 1 else ""
            if fail_timed_run(timed, lives.attempt, findings, when):
                return
            if _fail_if_it_ended(timed, findings, when):
                return
            timed.require_trust()
            take_figures(timed, findings)
            lives.record_times(timed.trace)

        traced = observe(lives.attempt, findings, lives.attempt(Tracing.PATIENT))
        traced.require_restart()
        when = "in the traced run that follows the timed ones"
        if failure := traced.failure():
            traced.fail(findings, failure, when)
        elif not _fail_if_it_ended(traced, findings, when):
            traced.require_trust()
            lives.add_unwaited_children(traced.trace)
            _record_writes(traced.trace.life, findings)

    def objections(self, findings: Findings) -> Iterator[Objection]:
        samples = findings.samples
        if "shutdown_time" in self.limits and any(samples.get("needed_sigkill", ())):
            yield from self._objections_to_kill(findings)
        limit = self.limits.get("written_bytes")
        if limit is not None and samples.get("written_at_most"):
            least, most = max(samples["written"]), max(samples["written_at_most"])
            if least <= limit < most:
                reason = f"{_describe_doubt(most)}; give the target a `workdir` on a disk"
                yield Objection("skipped", reason, "written_bytes")

    def _objections_to_kill(self, findings: Findings) -> Iterator[Objection]:
        """A real board may have met the limit in the time that a simulated one was given."""
        lows = findings.samples.get(low_end_of("shutdown"))
        if not lows or max(lows) > self.limits["shutdown_time"]:
            reason = _describe_kill(max(findings.samples["shutdown"]), findings)
            yield Objection("fail", reason, "shutdown_time")


class _Lives:
    """The runs of one scenario, each on a fresh copy of the subject."""

    def __init__(self, scenario: Service, testbed: Testbed, findings: Findings) -> None:
        self._scenario = scenario
        self._testbed = testbed
        self._findings = findings
        self._requests = scenario.read_requests() * scenario.repeat
        self._stopwatch = Stopwatch(testbed, findings)
        self._simulated = SimulatedSamples(testbed.target, findings)
        self._timed_spells: list[IdleSpell] = []
        # It must outlast the limit, or a subject that was killed might yet have met that.
        longest = max(scenario.timeout, scenario.limits.get("shutdown_time", 0))
        self._patience = with_overtime(longest, testbed.target)

    def attempt(self, tracing: Tracing) -> SubjectRun:
        """An untraced life is timed, and a traced one has its writes counted."""
        scenario, is_timed = self._scenario, tracing == Tracing.OFF
        self._testbed.deploy()
        conversation = Conversation(self._testbed, self._requests, tracing)
        script = conversation.script
        if is_timed:
            script.measure_time()
        else:
            script.add("count-writes")
        conversation.start()
        idle = ("idle", round(scenario.settle * 1e9), round(scenario.idle * 1e9))
        script.add(*idle)
        if self._requests:
            conversation.ask()
            script.add(*idle)
        needs_kill = not is_timed and any(self._findings.samples.get("needed_sigkill", ()))
        script.add("shut-down", round((_SHORT_PATIENCE if needs_kill else self._patience) * 1e9))
        if not is_timed:
            script.add("report-writes")
        self._stopwatch.start()
        return conversation.finish("service" if is_timed else "traced", watch=self._show_progress)

    def _show_progress(self, trace: Trace) -> None:
        spells = len(trace.life.idle_spells)
        if spells == (2 if self._requests else 1):
            self._testbed.progress("waiting for it to end")
        elif 0 < trace.reply_count < len(self._requests):
            self._testbed.progress(f"{trace.reply_count} of {len(self._requests)} requests")
        else:
            self._testbed.progress(f"idle for {format_quantity(self._scenario.idle, 's')}")

    def record_times(self, trace: Trace) -> None:
        findings, spells, shutdown = self._findings, trace.life.idle_spells, trace.life.shutdown
        assert shutdown is not None
        ending = TimedSample(shutdown.elapsed, shutdown.spent)
        *slowed, stolen = self._stopwatch.measure_stolen_time(
            [*map(work_in, spells), ending], trace
        )

        if self._testbed.counts_instructions and shutdown.spent.stalled:
            stolen = min(shutdown.spent.stalled / 1e9, shutdown.elapsed)
            if _DISK_WAIT not in findings.details.disturbances:
                findings.details.disturbances.append(_DISK_WAIT)
        self._stopwatch.record("shutdown", [ending], [stolen])
        assert trace.stop_span
        self._simulated.record("shutdown", trace, [trace.stop_span])
        findings.add("needed_sigkill", int(shutdown.needed_kill))
        if trace.stopped_by == signal.SIGKILL:
            kill = _describe_kill(shutdown.elapsed, findings)
            findings.note(f"shutdown_time is a lower bound: {kill}.")
            if "shutdown_time" in self._scenario.limits:
                record_hang(trace, findings)

        if board := self._testbed.target.simulation:
            self._record_simulated_idling(trace, board)
        else:
            self._record_idling(spells, slowed)
        if any(spell.spinners for spell in spells):
            findings.note("A thread never slept while the subject was idle: it spins.")

    def _record_idling(self, spells: list[IdleSpell], slowed: list[float]) -> None:
        findings = self._findings
        self._timed_spells += spells
        findings.sources["idle_cpu"] = _IDLE_SOURCE
        for spell, seconds in zip(spells, slowed, strict=True):
            share = idle_share(spell, seconds)
            findings.add("idle_cpu", round(share.wanted, _SHARE_DIGITS))
            findings.add(stolen_from("idle_cpu"), round(share.stolen, _SHARE_DIGITS))

    def _record_simulated_idling(self, trace: Trace, board: Simulation) -> None:
        findings = self._findings
        if trace.has_coarse_counts:
            findings.lack("idle_cpu", absence_of("cgroup2"))
            return
        findings.sources["idle_cpu"] = _SIMULATED_IDLE_SOURCE
        for spell in trace.life.idle_spells:
            share, band = simulated_share(spell, trace, board)
            findings.add("idle_cpu", round(share, _SHARE_DIGITS))
            findings.add_band("idle_cpu", Band(*(round(end, _SHARE_DIGITS) for end in band)))

    def add_unwaited_children(self, traced: Trace) -> None:
        """The kernel forgets a child that nobody waits for, so only a tracer sees what it used."""
        share = max(map(uncounted_share, traced.life.idle_spells))
        if not share or self._testbed.target.simulation:  # whose guest's cgroup has counted them
            return
        samples = self._findings.samples["idle_cpu"]
        for index, spell in enumerate(self._timed_spells):
            least = 1 if was_always_runnable(spell) else 0  # tracing slows a loop that forks
            samples[index] = round(max(samples[index] + share, least), _SHARE_DIGITS)
        self._findings.note(
            "idle_cpu includes children that nothing waited for, as the traced run saw them."
        )


def _fail_if_it_ended(run: SubjectRun, findings: Findings, when: str) -> bool:
    """With every request answered and a good exit code, nothing else objects to that."""
    if run.trace.life.shutdown:
        return False
    run.fail(findings, "ended by itself, before it was sent SIGTERM; a service stays up", when)
    return True


def _describe_kill(seconds: float, findings: Findings) -> str:
    waited = format_quantity(seconds, "s")
    if findings.details.is_simulated:
        waited += " (simulated)"
    return f"the subject was still running {waited} after SIGTERM, and needed SIGKILL"


def _describe_doubt(most: float) -> str:
    return (
        f"written_bytes may be as much as {format_quantity(most, 'bytes')}, since this target does"
        " not show which mapped pages were stored with the bytes that they already had"
    )


def _record_writes(life: Life, findings: Findings) -> None:
    if life.why_writes_are_unknown:
        findings.lack("written", life.why_writes_are_unknown)
        return
    total = life.written.total()
    findings.set("written", [total], _WRITES_SOURCE)
    if total:
        most = ", ".join(
            f"{format_quantity(size, 'bytes')} to {quote(PurePosixPath(path).name)}"
            for path, size in life.written.most_common(_FILES_NAMED)
            if size
        )
        findings.note(f"Its largest writes: {most}.")
    if life.maybe_written:
        findings.samples["written_at_most"] = [total + life.maybe_written]
        findings.note(f"{_describe_doubt(total + life.maybe_written)}.")


KINDS = {"service": Service}
