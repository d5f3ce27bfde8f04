"""How long each request takes, asked one at a time."""

from collections.abc import Sequence
from itertools import cycle, islice
from pathlib import Path
from statistics import fmean
from typing import ClassVar

from pydantic import Field

from hilbench._judging.findings import Findings, Metric
from hilbench._judging.statistics import percentile, percentile_interval
from hilbench._probe.script import Tracing
from hilbench._scenarios.kinds.base import ScenarioWithRequests
from hilbench._subject.conversation import Conversation, check_requests
from hilbench._subject.observation import fail_timed_run, look_for_crashes
from hilbench._subject.overhead import state_request_overhead, state_startup_overhead
from hilbench._subject.payload import Payload
from hilbench._subject.run import SubjectRun
from hilbench._subject.stopwatch import Stopwatch, add_instructions
from hilbench._subject.testbed import Testbed
from hilbench_base.config import FilePath

_FEWEST_BY_DEFAULT = 100  # with fewer, the 99th percentile is just the slowest


def _at(percent: int) -> Metric:
    return Metric(
        "s",
        "latency",
        percentile(percent),
        interval=percentile_interval(percent),
        percentile=percent,
        is_timed=True,
        warmup="warmup",
    )


def _each_second(latencies: Sequence[float]) -> float:
    return len(latencies) / sum(latencies)


class Latency(ScenarioWithRequests):
    metrics: ClassVar[dict[str, Metric]] = {
        "latency_p50": _at(50),
        "latency_p95": _at(95),
        "latency_p99": _at(99),
        "latency_max": Metric("s", "latency", max, is_timed=True, warmup="warmup"),
        "throughput": Metric(
            "count", "latency", _each_second, "higher", nature="rate", is_timed=True
        ),
        "request_instructions": Metric(
            "count",
            "request_instructions",
            lambda counts: round(fmean(counts)),
            nature="instructions",
            is_paired=True,
        ),
        "request_instructions_max": Metric(
            "count", "request_instructions", max, nature="instructions", is_paired=True
        ),
    }

    requests: FilePath
    repeat: int | None = Field(default=None, ge=1, le=1_000_000)
    warmup: int = Field(default=3, ge=0, le=100_000)

    def _rounds(self, requests: list[str]) -> int:
        return self.repeat or -(-_FEWEST_BY_DEFAULT // len(requests))

    def check_inputs(self, payload: Payload) -> list[Path]:
        requests = self.read_requests()
        check_requests(
            self, requests, self.requests, self._rounds(requests) + self.warmup // len(requests)
        )
        return [self.requests]

    def run(self, testbed: Testbed, findings: Findings) -> None:
        requests = self.read_requests()
        asked = [*islice(cycle(requests), self.warmup), *requests * self._rounds(requests)]
        stopwatch = Stopwatch(testbed, findings)

        def attempt(tracing: Tracing) -> SubjectRun:
            testbed.deploy()
            talk = Conversation(testbed, asked, tracing)
            if tracing == Tracing.OFF:
                talk.script.measure_time()
                stopwatch.start()
            talk.start()
            talk.ask()
            return talk.finish("latency" if tracing == Tracing.OFF else "traced")

        timed = attempt(Tracing.OFF)
        if fail_timed_run(timed, attempt, findings):
            return
        timed.require_trust()
        trace = timed.trace
        if self.announces_itself:
            stopwatch.count_from(trace.spent_at_ready)
        laps = stopwatch.laps(trace)
        stolen = stopwatch.weigh(laps, trace)
        findings.samples["warmup"] = [round(lap.took, 9) for lap in laps[: self.warmup]]
        stopwatch.add("latency", laps[self.warmup :], stolen[self.warmup :])
        add_instructions(testbed, findings, "request_instructions", laps[self.warmup :], trace)
        look_for_crashes(attempt, findings)
        (state_startup_overhead if timed.is_one_shot else state_request_overhead)(testbed, findings)


KINDS = {"latency": Latency}
