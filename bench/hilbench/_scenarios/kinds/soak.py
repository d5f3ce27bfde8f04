"""Requests for a long time, to find what changes slowly: resources, latency and answers."""

from collections.abc import Iterator
from statistics import median
from typing import ClassVar

from pydantic import Field

from hilbench._judging.findings import (
    Findings,
    Metric,
    Objection,
    high_end_of,
    low_end_of,
    stolen_from,
)
from hilbench._probe.script import Tracing
from hilbench._scenarios.kinds.base import ScenarioWithRequests
from hilbench._scenarios.kinds.memory import rise
from hilbench._scenarios.memory_doubt import HELD_ERROR, NO_HELD, withhold_undecided
from hilbench._scenarios.soak_log import SoakLog
from hilbench._scenarios.trends import (
    FEWEST_WINDOWS,
    HORIZON,
    SERVING,
    drift,
    drift_band,
    lasting_rise,
    late_rise,
    projected_growth,
    projected_growth_band,
    projected_growth_interval,
    rises_steadily,
)
from hilbench._subject.conversation import Conversation
from hilbench._subject.json_path import PatternOrPath
from hilbench._subject.observation import observe
from hilbench._subject.run import SubjectRun
from hilbench._subject.testbed import Skipped, Testbed
from hilbench_base.config import FilePath, NestedError
from hilbench_base.errors import BenchError
from hilbench_base.fields import Duration
from hilbench_base.units import format_quantity

_WINDOWS = 1000  # each series has this many samples at most, however long the soak
_LONGEST_SECONDS = 366 * 86400
_RESOURCE_SERIES = ("held", "descriptors", "tasks", "address_space", "disk")
_LATENCY_SERIES = ("latency", stolen_from("latency"), low_end_of("latency"), high_end_of("latency"))
# With no limit of their own, these must not rise steadily.
_MUST_NOT_LEAK = {
    "descriptor_growth": "open descriptors",
    "task_growth": "threads and processes, zombies included,",
    "address_space_growth": "address space",
}
# An allocator reserves more address space than it fills: up to this factor, and these bytes.
_ALLOCATOR_FACTOR = 2
_ALLOCATOR_SLACK = 64 << 10


class Soak(ScenarioWithRequests):
    """Asks one lasting process the requests, round and round, and looks for trends.

    It is traced, since a crash at hour 50 cannot be had again on request.
    """

    metrics: ClassVar[dict[str, Metric]] = {
        "growth_72h": Metric(
            "bytes",
            "held",
            projected_growth,
            interval=projected_growth_interval,
            band=projected_growth_band,
            also=("elapsed",),
            is_projected=True,
        ),
        "growth": Metric("bytes", "held", rise),
        "descriptor_growth": Metric("count", "descriptors", lasting_rise),
        "task_growth": Metric("count", "tasks", lasting_rise),
        "address_space_growth": Metric("bytes", "address_space", lasting_rise),
        "disk_growth": Metric("bytes", "disk", lasting_rise),
        "latency_drift": Metric("ratio", "latency", drift, nature="drift", band=drift_band),
        "changed_answers": Metric("count", "changed", sum),
    }
    # A soak measures only how its latency drifts, so one that is slower from start to end would
    # look the same. Its samples are rough, and a finer question than whether the latency has
    # doubled is one for a latency scenario.
    comparison_metrics: ClassVar[dict[str, Metric]] = {
        "latency_median": Metric("s", "latency", median, least_threshold=1.0),
    }

    requests: FilePath
    duration: Duration = 0
    count: int = Field(default=0, ge=0, le=10**12)
    interval: Duration = 0
    answer: PatternOrPath | None = None

    def check_settings(self) -> None:
        super().check_settings()
        if bool(self.duration) == bool(self.count):
            raise NestedError(("duration",), "give either `duration` or `count`")
        if self.has_process_per_request:
            raise NestedError(
                ("kind",), "a soak watches one lasting process, and this has one for each request"
            )
        if self.count * self.interval > _LONGEST_SECONDS:
            raise NestedError(
                ("interval",), "with this `count`, the soak would last more than a year"
            )

    def run(self, testbed: Testbed, findings: Findings) -> None:
        run, log = self._soak(testbed, findings, Tracing.ON)
        if run.trace.slowed_by_tracing:
            raise BenchError(
                "the probe's own stops may have held the subject past its deadline; raise `timeout`"
            )
        run = self._rule_out_tracing(run, testbed, findings)
        failure = _failure(run, log)
        if failure:
            run.fail(findings, failure)
        else:
            run.require_trust()
        _explain_lacking_series(run, log, findings)
        withhold_undecided(findings, run.trace.memory_doubt, self.metrics, self.limits)
        if not failure and log.was_slowed_by_tracing(run.trace):
            log = self._time_untraced(testbed, findings) or log
        log.figures.add_to(findings)

    def _soak(
        self, testbed: Testbed, findings: Findings, tracing: Tracing
    ) -> tuple[SubjectRun, SoakLog]:
        testbed.deploy()
        conversation = Conversation(testbed, self.read_requests(), tracing)
        log = SoakLog(testbed, findings, conversation.requests, self.answer)
        conversation.script.follow_files()
        conversation.script.measure_time()
        conversation.start()
        conversation.soak(self.count, self.duration, self.interval, _WINDOWS)
        label = "soak" if tracing == Tracing.ON else "untraced"
        return conversation.finish(label, watch=log.consume), log

    def _rule_out_tracing(
        self, run: SubjectRun, testbed: Testbed, findings: Findings
    ) -> SubjectRun:
        """The run to judge. Raises Skipped if the subject breaks down only because it is traced.

        A soak is too long to repeat, so one round of the requests stands in for it.
        """
        trace = run.trace
        may_be_from_tracing = trace.tracing.uses_ptrace or not trace.reply_count
        if not (run.breakdown() and may_be_from_tracing):
            return run
        one_round = observe(lambda tracing: self._one_round(testbed, tracing), findings)
        if not trace.tracing.escaped:
            return run
        if one_round.breakdown():
            return one_round
        if trace.soak_completed:
            # What escaped was a leak check at exit, and the subject passes that.
            trace.tracing = trace.tracing._replace(escaped=False)
            return run
        raise Skipped(f"the subject {run.breakdown()}; test a build that allows a debugger")

    def _one_round(self, testbed: Testbed, tracing: Tracing) -> SubjectRun:
        testbed.deploy()
        conversation = Conversation(testbed, self.read_requests(), tracing)
        conversation.start()
        conversation.ask()
        return conversation.finish("one round")

    def _time_untraced(self, testbed: Testbed, findings: Findings) -> SoakLog | None:
        """Drops the traced latencies, and takes them again untraced if a limit needs them.

        The same stops in every request would hide a slowdown. Returns the second soak's log, if
        there is one.
        """
        for series in _LATENCY_SERIES:
            findings.samples.pop(series, None)
        findings.details.time_spent.pop("latency", None)
        limited = [self.metric_table()[name] for name in self.limits]
        has_own_time = any(metric.self_reported and metric.nature for metric in limited)
        if "latency_drift" not in self.limits and not has_own_time:
            findings.note(
                "Tracing slowed the requests, so latency is left out."
                " A limit on its drift would time them."
            )
            return None
        findings.note(
            "Tracing slowed the requests, so their latency comes from a second soak, untraced."
        )
        untraced = Findings()
        run, log = self._soak(testbed, untraced, Tracing.OFF)
        for series in _LATENCY_SERIES:
            if series in untraced.samples:
                findings.samples[series] = untraced.samples[series]
        findings.details.time_spent |= untraced.details.time_spent
        findings.details.disturbances = untraced.details.disturbances
        if failure := _failure(run, log):
            run.fail(findings, failure, "in the second soak")
        else:
            run.require_trust()
        return log

    def objections(self, findings: Findings) -> Iterator[Objection]:
        yield from self._late_memory_growth(findings)
        for name, resource in _MUST_NOT_LEAK.items():
            if name not in self.limits:
                yield from self._resource_leak(name, resource, findings)

    def _resource_leak(self, name: str, resource: str, findings: Findings) -> Iterator[Objection]:
        """A steady rise fails the soak, and one that began near its end leaves it undecided."""
        metric = self.metrics[name]
        if metric.samples == "address_space" and _address_space_follows_memory(findings):
            return
        series = findings.samples.get(metric.samples, [])
        amount = format_quantity(lasting_rise(series) or 0, metric.unit)
        late = late_rise(series)
        may_be_a_heap = metric.samples == "address_space" and "held" not in findings.samples
        if rises_steadily(series) and may_be_a_heap:
            reason = (
                f"its {resource} rose steadily, by {amount}, and there is no figure for its memory"
                f" to say whether that is a heap; limit `{name}`"
            )
            yield Objection("skipped", reason, name)
        elif rises_steadily(series):
            reason = f"its {resource} rose steadily, by {amount}; to allow that, limit `{name}`"
            yield Objection("fail", reason, name)
        elif late and late.is_ongoing:
            reason = (
                f"its {resource} began to rise near the end, by {amount};"
                f" a longer run would tell, or limit `{name}`"
            )
            yield Objection("skipped", reason, name)

    def _late_memory_growth(self, findings: Findings) -> Iterator[Objection]:
        """A line through the whole soak is flat for a leak that starts in its last hours."""
        limit = self.limits.get("growth_72h")
        held = findings.samples.get("held", [])
        late = late_rise(held)
        if limit is None or late is None:
            return
        elapsed = findings.samples["elapsed"]
        seconds_rising = elapsed[-1] - elapsed[late.since]
        projected = late.amount
        if late.is_ongoing:
            projected = late.amount * HORIZON / seconds_rising * _fastest_pace(findings)
        slope_breaks_limit = (projected_growth(held, elapsed) or 0) > limit
        if projected > limit and not slope_breaks_limit:
            reason = (
                f"memory rose by {format_quantity(late.amount, 'bytes')}"
                f" in the last {format_quantity(seconds_rising, 's', 3)},"
                " which may be a leak; a longer run would tell"
            )
            yield Objection("skipped", reason, "growth_72h")


def _failure(run: SubjectRun, log: SoakLog) -> str | None:
    return run.breakdown() or log.refusal or run.unasked_error() or run.missing_output()


def _explain_lacking_series(run: SubjectRun, log: SoakLog, findings: Findings) -> None:
    """Gives the reason for each figure that may have no value. It is shown only if that is so."""
    if findings.sources.get("held") == "status" and "held" not in findings.samples:
        findings.lack("held", NO_HELD)
    for series in _RESOURCE_SERIES:
        findings.details.lacking.setdefault(
            series, f"a trend needs {FEWEST_WINDOWS} requests or more"
        )
    findings.lack("latency", f"drift needs {FEWEST_WINDOWS} rounds of the requests or more")
    if not log.has_answers:
        findings.samples.pop("changed", None)
        findings.lack("changed", "every answer is empty")
    elif run.trace.reply_count <= len(run.requests):
        findings.samples.pop("changed", None)
        findings.lack("changed", "no request was asked twice")


def _fastest_pace(findings: Findings) -> float:
    """How many times faster than a simulated board a real one may serve the requests."""
    if SERVING not in findings.samples:
        return 1
    return findings.samples[SERVING][0] / findings.samples[low_end_of(SERVING)][0]


def _address_space_follows_memory(findings: Findings) -> bool:
    """A heap that grows takes address space too, and is for the limits on memory to judge."""
    address_space_rise = lasting_rise(findings.samples.get("address_space", [])) or 0
    memory_rise = lasting_rise(findings.samples.get("held", [])) or 0
    memory_rise += sum(findings.samples.get(HELD_ERROR, []))
    return address_space_rise <= _ALLOCATOR_FACTOR * max(memory_rise, 0) + _ALLOCATOR_SLACK


KINDS = {"soak": Soak}
