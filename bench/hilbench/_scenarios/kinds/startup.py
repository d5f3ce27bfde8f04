"""How long the subject takes from exec to ready, and to its first reply."""

import functools
from statistics import median, median_high
from typing import Annotated, ClassVar, Literal

from pydantic import Field

from hilbench._judging.findings import Findings, Metric
from hilbench._judging.statistics import percentile, percentile_interval
from hilbench._probe.script import Tracing
from hilbench._probe.trace import Trace
from hilbench._scenarios.kinds.base import ScenarioWithRequests
from hilbench._subject.conversation import Conversation
from hilbench._subject.observation import fail_timed_run, look_for_crashes
from hilbench._subject.overhead import state_startup_overhead
from hilbench._subject.run import SubjectRun
from hilbench._subject.stopwatch import Lap, Stopwatch, add_instructions
from hilbench._subject.testbed import Testbed
from hilbench_base.config import any_case

_MEDIAN, _P95 = percentile_interval(50), percentile_interval(95)


def _to_ready(trace: Trace) -> Lap:
    """A program that runs to its end in silence has only that end to show."""
    if trace.ready is None:
        assert trace.ended is not None
        return Lap(trace.ended, trace.spent_at_end)
    return Lap(trace.ready, trace.spent_at_ready)


class Startup(ScenarioWithRequests):
    metrics: ClassVar[dict[str, Metric]] = {
        "startup_median": Metric(
            "s", "startup", median, interval=_MEDIAN, is_median=True, is_timed=True, warmup="warmup"
        ),
        "startup_p95": Metric(
            "s",
            "startup",
            percentile(95),
            interval=_P95,
            percentile=95,
            is_timed=True,
            warmup="warmup",
        ),
        "startup_max": Metric("s", "startup", max, is_timed=True, warmup="warmup"),
        "startup_instructions": Metric(
            "count", "startup_instructions", median_high, interval=_MEDIAN, nature="instructions"
        ),
        "first_reply_median": Metric(
            "s",
            "first_reply",
            median,
            interval=_MEDIAN,
            is_median=True,
            needs_requests=True,
            is_timed=True,
            warmup="first_reply_warmup",
        ),
        "first_reply_p95": Metric(
            "s",
            "first_reply",
            percentile(95),
            interval=_P95,
            needs_requests=True,
            percentile=95,
            is_timed=True,
            warmup="first_reply_warmup",
        ),
    }

    cache: Annotated[Literal["cold", "warm"], any_case] = "cold"
    runs: int = Field(default=20, ge=1, le=100_000)
    # A warm-up fills the page cache for a warm start, and an emulator's code cache for either.
    warmup: int = Field(default=1, ge=1, le=1000)

    def run(self, testbed: Testbed, findings: Findings) -> None:
        runs = _Runs(testbed, findings, self.read_requests()[:1], is_cold=self.cache == "cold")
        on_a_fresh_copy = functools.partial(runs.attempt, fresh=True)
        for number in range(1 - self.warmup, self.runs + 1):
            label = f"run {number} of {self.runs}" if number > 0 else "the warm-up run"
            timed = runs.attempt(Tracing.OFF, label)
            again = on_a_fresh_copy if number == 1 - self.warmup else runs.attempt
            if fail_timed_run(timed, again, findings, f"in {label}"):
                return
            timed.require_trust()
            runs.record(timed.trace, is_warmup=number <= 0)
            testbed.progress(label)
        look_for_crashes(runs.attempt, findings)
        if self.cache == "warm" and not findings.details.failure:
            look_for_crashes(on_a_fresh_copy, findings)
        state_startup_overhead(testbed, findings)


class _Runs:
    """The starts of one scenario. Cold ones each have a fresh copy of the subject, and warm ones share one."""

    def __init__(
        self, testbed: Testbed, findings: Findings, requests: list[str], *, is_cold: bool
    ) -> None:
        self._testbed, self._findings, self._requests, self._is_cold = (
            testbed,
            findings,
            requests,
            is_cold,
        )
        self._stopwatch = Stopwatch(testbed, findings)
        self._first: SubjectRun | None = None

    def attempt(
        self, tracing: Tracing, label: str = "traced", *, fresh: bool = False
    ) -> SubjectRun:
        is_timed, first = tracing == Tracing.OFF, self._first
        talk = Conversation(self._testbed, self._requests, tracing)
        if self._is_cold:
            made_by_setup = self._testbed.deploy(list_files=True)
            talk.script.evict(["."])
            talk.script.evict(made_by_setup, required=False)
        elif fresh or not first:
            self._testbed.deploy()
        if is_timed:
            talk.script.measure_time()
        # Asking at once times the first reply best, but a banner after the ready line must first be let by.
        talk.start(
            settle=not first or not is_timed or first.trace.banner_lines > 0,
            is_timed_from_exec=is_timed,
        )
        talk.ask()
        self._stopwatch.start()
        run = talk.finish(label, like=first if is_timed else None)
        self._first = first or run
        return run

    def record(self, trace: Trace, *, is_warmup: bool) -> None:
        laps = [_to_ready(trace), *(Lap(reply.answered, reply.spent) for reply in trace.replies)]
        if is_warmup:
            for series, lap in zip(("warmup", "first_reply_warmup"), laps, strict=False):
                self._findings.add(series, round(lap.took, 9))
            return
        stolen = self._stopwatch.weigh(laps, trace, reads_disk=self._is_cold)
        for series, lap, lost in zip(("startup", "first_reply"), laps, stolen, strict=False):
            self._stopwatch.add(series, [lap], [lost])
        add_instructions(self._testbed, self._findings, "startup_instructions", laps[:1], trace)


KINDS = {"startup": Startup}
