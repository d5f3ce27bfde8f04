"""How long each request takes, asked one at a time."""

import math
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
from hilbench._subject.instruction_counts import record_instructions
from hilbench._subject.observation import fail_timed_run, look_for_crashes
from hilbench._subject.overhead import state_request_overhead, state_startup_overhead
from hilbench._subject.payload import Payload
from hilbench._subject.run import SubjectRun
from hilbench._subject.stopwatch import Stopwatch, round_to_nanosecond
from hilbench._subject.testbed import Testbed
from hilbench_base.config import FilePath

_FEWEST_DEFAULT_SAMPLES = 100  # with fewer, the 99th percentile is just the slowest


def _percentile_metric(percent: int) -> Metric:
    return Metric(
        "s",
        "latency",
        percentile(percent),
        interval=percentile_interval(percent),
        percentile=percent,
        is_timed=True,
        warmup="warmup",
    )


def _requests_per_second(latencies: Sequence[float]) -> float:
    return len(latencies) / sum(latencies)


def _mean_count(counts: Sequence[float]) -> int:
    return round(fmean(counts))


class Latency(ScenarioWithRequests):
    """Asks the requests in rounds, after a warm-up, and times each reply."""

    metrics: ClassVar[dict[str, Metric]] = {
        "latency_p50": _percentile_metric(50),
        "latency_p95": _percentile_metric(95),
        "latency_p99": _percentile_metric(99),
        "latency_max": Metric("s", "latency", max, is_timed=True, warmup="warmup"),
        "throughput": Metric(
            "count", "latency", _requests_per_second, "higher", nature="rate", is_timed=True
        ),
        "request_instructions": Metric(
            "count",
            "request_instructions",
            _mean_count,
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
        """How many times the list of requests is asked."""
        if self.repeat:
            return self.repeat
        return math.ceil(_FEWEST_DEFAULT_SAMPLES / len(requests))

    def check_inputs(self, payload: Payload) -> list[Path]:
        requests = self.read_requests()
        warmup_rounds = self.warmup // len(requests)
        check_requests(self, requests, self.requests, self._rounds(requests) + warmup_rounds)
        return [self.requests]

    def run(self, testbed: Testbed, findings: Findings) -> None:
        requests = self.read_requests()
        warmup_requests = list(islice(cycle(requests), self.warmup))
        all_requests = warmup_requests + requests * self._rounds(requests)
        stopwatch = Stopwatch(testbed, findings)

        def attempt(tracing: Tracing) -> SubjectRun:
            testbed.deploy()
            conversation = Conversation(testbed, all_requests, tracing)
            if tracing == Tracing.OFF:
                conversation.script.measure_time()
                stopwatch.start()
            conversation.start()
            conversation.ask()
            return conversation.finish("latency" if tracing == Tracing.OFF else "traced")

        timed = attempt(Tracing.OFF)
        if fail_timed_run(timed, attempt, findings):
            return
        timed.require_trust()
        trace = timed.trace
        if self.announces_itself:
            stopwatch.count_from(trace.spent_at_ready)
        samples = stopwatch.time_replies(trace)
        stolen = stopwatch.measure_stolen_time(samples, trace)
        warmup, measured = samples[: self.warmup], samples[self.warmup :]
        findings.samples["warmup"] = [round_to_nanosecond(sample.elapsed) for sample in warmup]
        stopwatch.record("latency", measured, stolen[self.warmup :])
        record_instructions(testbed, findings, "request_instructions", measured, trace)

        look_for_crashes(attempt, findings)
        if timed.is_one_shot:
            state_startup_overhead(testbed, findings)
        else:
            state_request_overhead(testbed, findings)


KINDS = {"latency": Latency}
