"""How long each request takes, asked one at a time or by several clients at once."""

import functools
import math
from collections.abc import Sequence
from itertools import cycle, islice
from pathlib import Path
from statistics import fmean, median
from typing import ClassVar

from pydantic import Field

from hilbench._judging.findings import Findings, Metric
from hilbench._judging.statistics import percentile, percentile_interval
from hilbench._probe.readings import RecordedReply
from hilbench._probe.script import Tracing
from hilbench._probe.trace import Trace
from hilbench._scenarios.kinds.base import ScenarioWithRequests
from hilbench._subject.conversation import Conversation, check_requests
from hilbench._subject.instruction_counts import record_instructions
from hilbench._subject.observation import fail_timed_run, look_for_crashes
from hilbench._subject.overhead import state_request_overhead, state_startup_overhead
from hilbench._subject.overlap import overlapping_times
from hilbench._subject.payload import Payload
from hilbench._subject.profiling import ProfileSwitch, add_profile
from hilbench._subject.profiling.workloads import RequestWorkload
from hilbench._subject.reported_figures import take_figures
from hilbench._subject.run import SubjectRun
from hilbench._subject.simulated_samples import SimulatedSamples
from hilbench._subject.stopwatch import Stopwatch, round_to_nanosecond
from hilbench._subject.testbed import Testbed
from hilbench_base.config import FilePath, NestedError

_FEWEST_DEFAULT_SAMPLES = 100  # with fewer, the 99th percentile is just the slowest
_DEFAULT_SAMPLES_PER_CLIENT = 50  # so that few come at the end, when fewer are in flight
_MOST_CLIENTS = 256
_SHORTEST_STREAM = 0.05  # seconds
_SMALLEST_STREAMED_SHARE = 0.1


def _percentile_metric(percent: int, series: str = "latency") -> Metric:
    return Metric(
        "s",
        series,
        percentile(percent),
        interval=percentile_interval(percent),
        percentile=percent,
        is_timed=True,
        warmup="warmup" if series == "latency" else f"{series}_warmup",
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
        "first_byte_p50": _percentile_metric(50, "first_byte"),
        "first_byte_p95": _percentile_metric(95, "first_byte"),
        "first_body_byte_p50": _percentile_metric(50, "first_body_byte"),
        "first_body_byte_p95": _percentile_metric(95, "first_body_byte"),
        "longest_gap": Metric("s", "longest_gap", max, warmup="longest_gap_warmup"),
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
    clients: int = Field(default=1, ge=1, le=_MOST_CLIENTS)
    profile: ProfileSwitch = False

    def metric_table(self) -> dict[str, Metric]:
        """With several clients the latencies overlap, so their sum is not the time that passed."""
        metrics = super().metric_table()
        if self.clients > 1:
            metrics["throughput"] = Metric(
                "count", "reply_interval", _requests_per_second, "higher", nature="rate"
            )
        return metrics

    def check_settings(self) -> None:
        super().check_settings()
        if self.clients > 1 and not self.route.has_connections:
            problem = f"each needs a connection to a `socket`, and this is `via: {self.route_name}`"
            raise NestedError(("clients",), problem)

    @property
    def _warmup_count(self) -> int:
        """By default, each client's first request is among them."""
        if "warmup" in self.model_fields_set:
            return self.warmup
        return max(self.warmup, self.clients)

    def _rounds(self, requests: list[str]) -> int:
        """How many times the list of requests is asked."""
        if self.repeat:
            return self.repeat
        samples = max(_FEWEST_DEFAULT_SAMPLES, _DEFAULT_SAMPLES_PER_CLIENT * self.clients)
        return math.ceil(samples / len(requests))

    def check_inputs(self, payload: Payload) -> list[Path]:
        requests = self.read_requests()
        if len(requests) * self._rounds(requests) < 2 * (self.clients - 1):
            problem = f"gives too few requests to keep {self.clients} clients busy; raise it"
            raise NestedError(("repeat",), problem)
        warmup_rounds = self._warmup_count // len(requests)
        check_requests(self, requests, self.requests, self._rounds(requests) + warmup_rounds)
        return super().check_inputs(payload)

    def run(self, testbed: Testbed, findings: Findings) -> None:
        requests = self.read_requests()
        warmup_requests = list(islice(cycle(requests), self._warmup_count))
        all_requests = warmup_requests + requests * self._rounds(requests)
        stopwatch = Stopwatch(testbed, findings)

        def attempt(tracing: Tracing) -> SubjectRun:
            testbed.deploy()
            conversation = Conversation(testbed, all_requests, tracing)
            if tracing == Tracing.OFF:
                conversation.script.measure_time()
                stopwatch.start()
            conversation.start()
            if self.clients > 1:
                conversation.ask_together(requests, self.clients, self._warmup_count)
            else:
                conversation.ask()
            return conversation.finish("latency" if tracing == Tracing.OFF else "traced")

        timed = attempt(Tracing.OFF)
        if fail_timed_run(timed, attempt, findings):
            return
        timed.require_trust()
        take_figures(timed, findings)
        trace = timed.trace
        if self.announces_itself:
            stopwatch.count_from(trace.spent_at_ready)
        simulated = SimulatedSamples(testbed.target, findings)
        if self.clients > 1:
            stolen = self._record_together(trace, stopwatch, simulated, findings)
        else:
            samples = stopwatch.time_replies(trace)
            stolen = stopwatch.measure_stolen_time(samples, trace)
            measured = samples[self._warmup_count :]
            record_instructions(testbed, findings, "request_instructions", measured, trace)
        self._record_times(trace, stolen, stopwatch, findings)
        _record_bands(trace, trace.replies[self._warmup_count :], simulated, findings)

        look_for_crashes(attempt, findings)
        if timed.is_one_shot:
            state_startup_overhead(testbed, findings)
        else:
            state_request_overhead(testbed, findings)
        if self.profile:
            workload = functools.partial(
                RequestWorkload, testbed, timed, requests, self._warmup_count, self.clients
            )
            add_profile(testbed, findings, workload)

    def _record_together(
        self, trace: Trace, stopwatch: Stopwatch, simulated: SimulatedSamples, findings: Findings
    ) -> list[float]:
        """Records what throughput needs, and returns the time stolen from each request."""
        times = overlapping_times(trace, stopwatch)
        skipped = self._warmup_count
        stopwatch.record_seconds(
            "reply_interval", times.intervals[skipped:], times.stolen_from_intervals[skipped:]
        )
        simulated.record("reply_interval", trace, times.spans[skipped:])
        findings.details.time_spent.pop("reply_interval", None)  # the latency's shows the same work
        findings.lack("request_instructions", "the work for several clients cannot be told apart")
        return times.stolen_from_requests

    def _record_times(
        self, trace: Trace, stolen: Sequence[float], stopwatch: Stopwatch, findings: Findings
    ) -> None:
        replies, skipped = trace.replies, self._warmup_count
        series = {
            "latency": [reply.answered - reply.asked for reply in replies],
            "first_byte": [reply.first_byte for reply in replies],
            "first_body_byte": [reply.first_body_byte for reply in replies],
            "longest_gap": [reply.longest_gap for reply in replies],
        }
        is_streamed = _is_streamed(replies)
        for name, seconds in series.items():
            if not self._is_worth_recording(name, is_streamed=is_streamed):
                continue
            warmup = "warmup" if name == "latency" else f"{name}_warmup"
            findings.samples[warmup] = [round_to_nanosecond(time) for time in seconds[:skipped]]
            stopwatch.record_seconds(name, seconds[skipped:], stolen[skipped:])

    def _is_worth_recording(self, name: str, *, is_streamed: bool) -> bool:
        """With no limit on them, figures that would only repeat the latency are left out.

        A chance pause must not decide that, or a comparison would find a figure lacking.
        """
        if name == "latency" or any(limit.startswith(name) for limit in self.limits):
            return True
        is_http = self.route_name == "http"
        if name == "first_body_byte":
            return is_http and is_streamed
        return is_streamed or bool(self.reply_end) or (is_http and name == "first_byte")


def _record_bands(
    trace: Trace, replies: Sequence[RecordedReply], simulated: SimulatedSamples, findings: Findings
) -> None:
    """Of those series that were worth recording."""
    spans = {
        "latency": ((reply.asked, reply.answered) for reply in replies),
        "first_byte": ((reply.asked, reply.asked + reply.first_byte) for reply in replies),
        "first_body_byte": (
            (reply.asked, reply.asked + reply.first_body_byte) for reply in replies
        ),
    }
    for series in spans:
        if series in findings.samples:
            simulated.record(series, trace, spans[series])
    if "longest_gap" in findings.samples:
        after_first_byte = ((reply.asked + reply.first_byte, reply.answered) for reply in replies)
        simulated.record_parts("longest_gap", trace, after_first_byte)


def _is_streamed(replies: Sequence[RecordedReply]) -> bool:
    """Whether the typical reply goes on for a good while after its first byte."""
    latency = median(reply.answered - reply.asked for reply in replies)
    rest = median(reply.answered - reply.asked - reply.first_byte for reply in replies)
    return rest >= max(_SHORTEST_STREAM, _SMALLEST_STREAMED_SHARE * latency)


KINDS = {"latency": Latency}
