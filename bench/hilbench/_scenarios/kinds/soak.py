"""Requests for a long time, to find what changes slowly: memory and other resources, latency and answers."""

from collections.abc import Iterator
from typing import ClassVar

from pydantic import Field

from hilbench._judging.findings import Findings, Metric, Objection
from hilbench._probe.script import Tracing
from hilbench._scenarios.kinds.base import ScenarioWithRequests
from hilbench._scenarios.kinds.memory import rise
from hilbench._scenarios.soak_log import SoakLog
from hilbench._scenarios.trends import (
    FEWEST_WINDOWS,
    HORIZON,
    drift,
    lasting_rise,
    late_rise,
    projected_growth,
    projected_growth_interval,
    rises_steadily,
)
from hilbench._subject.conversation import Conversation
from hilbench._subject.observation import observe
from hilbench._subject.run import SubjectRun
from hilbench._subject.testbed import Skipped, Testbed
from hilbench_base.config import FilePath, NestedError
from hilbench_base.errors import BenchError
from hilbench_base.fields import Duration, Pattern
from hilbench_base.units import format_quantity

_WINDOWS = 1000
_LATENCY_SERIES = ("latency", "latency_stolen")
# With no limit of their own, these must not rise steadily.
_MUST_NOT_LEAK = {
    "descriptor_growth": "open descriptors",
    "task_growth": "threads and processes, zombies included,",
    "address_space_growth": "address space",
}
_ALLOCATOR_SLACK = 64 << 10


class Soak(ScenarioWithRequests):
    """It is traced, since a crash at hour 50 cannot be had again on request."""

    metrics: ClassVar[dict[str, Metric]] = {
        "growth_72h": Metric(
            "bytes",
            "held",
            projected_growth,
            interval=projected_growth_interval,
            also=("elapsed",),
            is_projected=True,
        ),
        "growth": Metric("bytes", "held", rise),
        "descriptor_growth": Metric("count", "descriptors", lasting_rise),
        "task_growth": Metric("count", "tasks", lasting_rise),
        "address_space_growth": Metric("bytes", "address_space", lasting_rise),
        "disk_growth": Metric("bytes", "disk", lasting_rise),
        "latency_drift": Metric("ratio", "latency", drift, nature="drift"),
        "changed_answers": Metric("count", "changed", sum),
    }

    requests: FilePath
    duration: Duration = 0
    count: int = Field(default=0, ge=0, le=10**12)
    interval: Duration = 0
    answer: Pattern | None = None

    def check_settings(self) -> None:
        super().check_settings()
        if bool(self.duration) == bool(self.count):
            raise NestedError(("duration",), "give either `duration` or `count`")
        if self.has_process_per_request:
            raise NestedError(
                ("kind",), "a soak watches one lasting process, and this has one for each request"
            )
        if self.count * self.interval > 366 * 86400:
            raise NestedError(
                ("interval",), "with this `count`, the soak would last more than a year"
            )

    def run(self, testbed: Testbed, findings: Findings) -> None:
        run, log = self._soak(testbed, findings, Tracing.ON)
        if run.trace.slowed:
            raise BenchError(
                "the probe's own stops may have held the subject past its deadline; raise `timeout`"
            )
        if run.breakdown() and (run.trace.tracing.uses_ptrace or not run.trace.answered):
            one_round = observe(lambda tracing: self._one_round(testbed, tracing), findings)
            if run.trace.tracing.escaped and one_round.breakdown():
                run = one_round
            elif (
                run.trace.tracing.escaped and run.trace.soaked
            ):  # a leak check at exit, which it passes
                run.trace.tracing = run.trace.tracing._replace(escaped=False)
            elif run.trace.tracing.escaped:
                raise Skipped(f"the subject {run.breakdown()}; test a build that allows a debugger")
        if failure := run.breakdown() or log.refusal or run.unasked_error():
            run.fail(findings, failure)
        else:
            run.require_trust()
        for series in ("held", "descriptors", "tasks", "address_space", "disk"):
            findings.details.lacking.setdefault(
                series, f"a trend needs {FEWEST_WINDOWS} requests or more"
            )
        findings.lack("latency", f"drift needs {FEWEST_WINDOWS} rounds of the requests or more")
        if run.trace.answered <= len(run.requests) or not log.has_answers:
            findings.samples.pop("changed", None)
            findings.lack(
                "changed",
                "no request was asked twice" if log.has_answers else "every answer is empty",
            )
        if not failure and log.was_held_up(run.trace):
            self._time_untraced(testbed, findings)

    def _soak(
        self, testbed: Testbed, findings: Findings, tracing: Tracing
    ) -> tuple[SubjectRun, SoakLog]:
        testbed.deploy()
        talk = Conversation(testbed, self.read_requests(), tracing)
        log = SoakLog(testbed, findings, talk.requests, self.answer)
        talk.script.follow_files()
        talk.script.measure_time()
        talk.start()
        talk.soak(self.count, self.duration, self.interval, _WINDOWS)
        return talk.finish("soak" if tracing == Tracing.ON else "untraced", watch=log.take), log

    def _one_round(self, testbed: Testbed, tracing: Tracing) -> SubjectRun:
        testbed.deploy()
        talk = Conversation(testbed, self.read_requests(), tracing)
        talk.start()
        talk.ask()
        return talk.finish("one round")

    def _time_untraced(self, testbed: Testbed, findings: Findings) -> None:
        """The same stops in every request would hide a slowdown."""
        for series in _LATENCY_SERIES:
            findings.samples.pop(series, None)
        if "latency_drift" not in self.limits:
            findings.note(
                "Tracing slowed the requests, so latency is left out. A limit on its drift would time them."
            )
            return
        findings.note(
            "Tracing slowed the requests, so their latency comes from a second soak, untraced."
        )
        timed = Findings()
        run, log = self._soak(testbed, timed, Tracing.OFF)
        findings.samples |= {series: timed.samples.get(series, []) for series in _LATENCY_SERIES}
        findings.details.disturbances = timed.details.disturbances
        if failure := run.breakdown() or log.refusal or run.unasked_error():
            run.fail(findings, failure, "in the second soak")
        else:
            run.require_trust()

    def objections(self, findings: Findings) -> Iterator[Objection]:
        yield from self._late_growth(findings)
        for name, what in _MUST_NOT_LEAK.items():
            metric = self.metrics[name]
            series = findings.samples.get(metric.samples, [])
            if name in self.limits or (
                metric.samples == "address_space" and _follows_memory(findings)
            ):
                continue
            amount, late = (
                format_quantity(lasting_rise(series) or 0, metric.unit),
                late_rise(series),
            )
            if rises_steadily(series):
                yield Objection(
                    "fail",
                    f"its {what} rose steadily, by {amount}; to allow that, limit `{name}`",
                    name,
                )
            elif late and late.goes_on:
                reason = f"its {what} began to rise near the end, by {amount}; a longer run would tell, or limit `{name}`"
                yield Objection("skipped", reason, name)

    def _late_growth(self, findings: Findings) -> Iterator[Objection]:
        """A line through the whole soak is flat for a leak that starts in its last hours."""
        limit, held = self.limits.get("growth_72h"), findings.samples.get("held", [])
        if limit is None or not (late := late_rise(held)):
            return
        elapsed = findings.samples["elapsed"]
        lasted = elapsed[-1] - elapsed[late.since]
        projected = late.amount * HORIZON / lasted if late.goes_on else late.amount
        is_seen_already = (projected_growth(held, elapsed) or 0) > limit
        if projected > limit and not is_seen_already:
            rose = f"{format_quantity(late.amount, 'bytes')} in the last {format_quantity(lasted, 's', 3)}"
            yield Objection(
                "skipped",
                f"memory rose by {rose}, which may be a leak; a longer run would tell",
                "growth_72h",
            )


def _follows_memory(findings: Findings) -> bool:
    """A heap that grows takes address space too, and is for the limits on memory to judge."""
    space, held = (
        lasting_rise(findings.samples.get(series, [])) or 0 for series in ("address_space", "held")
    )
    return space <= 2 * max(held, 0) + _ALLOCATOR_SLACK


KINDS = {"soak": Soak}
