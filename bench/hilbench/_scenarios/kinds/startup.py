"""How long the subject takes from exec to ready, and to its first reply."""

import functools
from collections.abc import Mapping
from itertools import islice
from pathlib import Path
from statistics import median, median_high
from typing import Annotated, ClassVar, Literal

from pydantic import Field

from hilbench._judging.findings import Findings, Metric
from hilbench._judging.statistics import percentile, percentile_interval
from hilbench._probe.script import Script, Tracing
from hilbench._probe.trace import Trace
from hilbench._scenarios.kinds.base import ScenarioWithRequests
from hilbench._subject.conversation import Conversation
from hilbench._subject.instruction_counts import record_instructions
from hilbench._subject.observation import fail_timed_run, look_for_crashes
from hilbench._subject.overhead import state_startup_overhead
from hilbench._subject.profiling import ProfileSwitch, add_profile
from hilbench._subject.profiling.workloads import StartWorkload, Workload
from hilbench._subject.reported_figures import take_figures
from hilbench._subject.run import SubjectRun
from hilbench._subject.simulated_samples import SimulatedSamples
from hilbench._subject.stolen_time import TimedSample
from hilbench._subject.stopwatch import Stopwatch, round_to_nanosecond
from hilbench._subject.testbed import Testbed
from hilbench_base.config import any_case


def _median_metric(series: str, warmup: str, *, needs_requests: bool = False) -> Metric:
    return Metric(
        "s",
        series,
        median,
        interval=percentile_interval(50),
        is_median=True,
        needs_requests=needs_requests,
        is_timed=True,
        warmup=warmup,
    )


def _p95_metric(series: str, warmup: str, *, needs_requests: bool = False) -> Metric:
    return Metric(
        "s",
        series,
        percentile(95),
        interval=percentile_interval(95),
        percentile=95,
        needs_requests=needs_requests,
        is_timed=True,
        warmup=warmup,
    )


class Startup(ScenarioWithRequests):
    """Starts the subject many times, with a cold or a warm page cache, and times each start."""

    metrics: ClassVar[dict[str, Metric]] = {
        "startup_median": _median_metric("startup", "warmup"),
        "startup_p95": _p95_metric("startup", "warmup"),
        "startup_max": Metric("s", "startup", max, is_timed=True, warmup="warmup"),
        "startup_instructions": Metric(
            "count",
            "startup_instructions",
            median_high,
            interval=percentile_interval(50),
            nature="instructions",
        ),
        "first_reply_median": _median_metric(
            "first_reply", "first_reply_warmup", needs_requests=True
        ),
        "first_reply_p95": _p95_metric("first_reply", "first_reply_warmup", needs_requests=True),
    }

    cache: Annotated[Literal["cold", "warm"], any_case] = "cold"
    runs: int = Field(default=20, ge=1, le=100_000)
    # A warm-up fills the page cache for a warm start, and an emulator's code cache for either.
    warmup: int = Field(default=1, ge=1, le=1000)
    profile: ProfileSwitch = False

    def sample_files(self) -> Mapping[str, Path]:
        """Only the first request is sent."""
        return dict(islice(super().sample_files().items(), 1))

    def run(self, testbed: Testbed, findings: Findings) -> None:
        starts = _Starts(testbed, findings, self.read_requests()[:1], is_cold=self.cache == "cold")
        attempt_on_fresh_copy = functools.partial(starts.attempt, fresh=True)
        for index in range(self.warmup + self.runs):
            is_warmup = index < self.warmup
            number = index - self.warmup + 1
            label = "the warm-up run" if is_warmup else f"run {number} of {self.runs}"
            timed = starts.attempt(Tracing.OFF, label)
            # The first start had a fresh copy, so it takes another to repeat its failure.
            repeat = attempt_on_fresh_copy if index == 0 else starts.attempt
            if fail_timed_run(timed, repeat, findings, f"in {label}"):
                return
            timed.require_trust()
            if is_warmup:
                starts.record_warmup(timed.trace)
            else:
                starts.record(timed.trace)
                take_figures(timed, findings)
            testbed.progress(label)
        look_for_crashes(starts.attempt, findings)
        if self.cache == "warm" and not findings.details.failure:
            look_for_crashes(attempt_on_fresh_copy, findings)
        state_startup_overhead(testbed, findings)
        if self.profile:
            add_profile(testbed, findings, starts.workload)


class _Starts:
    """The starts of one scenario.

    Cold ones each have a fresh copy of the subject, and warm ones share one.
    """

    def __init__(
        self, testbed: Testbed, findings: Findings, requests: list[str], *, is_cold: bool
    ) -> None:
        self._testbed = testbed
        self._findings = findings
        self._requests = requests
        self._is_cold = is_cold
        self._stopwatch = Stopwatch(testbed, findings)
        self._simulated = SimulatedSamples(testbed.target, findings)
        self._first_run: SubjectRun | None = None
        self._to_ready: list[TimedSample] = []

    def attempt(
        self, tracing: Tracing, label: str = "traced", *, fresh: bool = False
    ) -> SubjectRun:
        """Starts the subject once. Only an untraced start is timed."""
        is_timed = tracing == Tracing.OFF
        first_run = self._first_run
        conversation = Conversation(self._testbed, self._requests, tracing)
        self._deploy(conversation.script, fresh=fresh or first_run is None)
        if is_timed:
            conversation.script.measure_time()
        # Asking at once times the first reply best, but a banner after the ready line must first
        # be let by.
        may_have_banner = first_run is None or first_run.trace.banner_lines > 0
        conversation.start(settle=may_have_banner or not is_timed, is_timed_from_exec=is_timed)
        conversation.ask()
        self._stopwatch.start()
        run = conversation.finish(label, like=first_run if is_timed else None)
        if first_run is None:
            self._first_run = run
        return run

    def _deploy(self, script: Script, *, fresh: bool = False) -> None:
        if self._is_cold:
            made_by_setup = self._testbed.deploy(list_files=True)
            script.evict(["."])
            script.evict(made_by_setup, required=False)
        elif fresh:
            self._testbed.deploy()

    def workload(self) -> Workload:
        """The starts that were recorded, for a profile."""
        assert self._first_run
        return StartWorkload(self._testbed, self._first_run, self._to_ready, self._deploy)

    def record_warmup(self, trace: Trace) -> None:
        samples = _times_from_exec(trace)
        for series, sample in zip(("warmup", "first_reply_warmup"), samples, strict=False):
            self._findings.add(series, round_to_nanosecond(sample.elapsed))

    def record(self, trace: Trace) -> None:
        samples = _times_from_exec(trace)
        self._to_ready.append(samples[0])
        stolen = self._stopwatch.measure_stolen_time(samples, trace, reads_disk=self._is_cold)
        for series, sample, lost in zip(("startup", "first_reply"), samples, stolen, strict=False):
            self._stopwatch.record(series, [sample], [lost])
            self._simulated.record(series, trace, [(0, sample.elapsed)])
        record_instructions(
            self._testbed, self._findings, "startup_instructions", samples[:1], trace
        )


def _times_from_exec(trace: Trace) -> list[TimedSample]:
    """The time to ready and then, if a request was asked, the time to its reply."""
    if trace.ready_time is not None:
        to_ready = TimedSample(trace.ready_time, trace.spent_at_ready)
    else:
        # A program that runs to its end in silence has only that end to show.
        assert trace.exit_time is not None
        to_ready = TimedSample(trace.exit_time, trace.spent_at_end)
    to_replies = [TimedSample(reply.answered, reply.spent) for reply in trace.replies]
    return [to_ready, *to_replies]


KINDS = {"startup": Startup}
