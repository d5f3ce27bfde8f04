"""Empties a soak's trace as it grows, into one sample of each series for each window."""

import time
from collections.abc import Sequence
from statistics import fmean, median

from hilbench._judging.findings import Findings, stolen_from
from hilbench._probe.readings import RecordedReply, Resources, Usage
from hilbench._probe.trace import Trace
from hilbench._scenarios.answers import comparable
from hilbench._subject.run import SubjectRun
from hilbench._subject.stopwatch import Stopwatch
from hilbench._subject.testbed import Testbed
from hilbench_base.text import quote
from hilbench_base.units import format_quantity

_MOST_ROUNDS = 1000  # kept for one window's median
_CHECKPOINT_EVERY = 10
_SMALL_SHARE = 0.01
_SOURCES = {
    "latency": "the median round of each window",
    "changed": "each request's first answer",
    "descriptors": "/proc/PID/fd",
    "tasks": "/proc/PID/task",
    "address_space": "/proc/PID/status",
    "disk": "the files that it opened for writing",
}


class SoakLog:
    """Give `take` to the run as its watcher."""

    def __init__(
        self, testbed: Testbed, findings: Findings, requests: Sequence[str], answer: str | None
    ) -> None:
        self._testbed, self._findings, self._requests, self._answer = (
            testbed,
            findings,
            requests,
            answer,
        )
        self._run = SubjectRun(testbed.settings, requests, Trace())
        self._stopwatch = Stopwatch(testbed, findings)
        self._first_answers: list[str] = []
        self._round: list[tuple[float, float]] = []  # the time taken, and how much of it was stolen
        self._rounds: list[
            tuple[float, float]
        ] = []  # the means of whole rounds, since requests differ
        self._changed = self._done = 0
        self._time_in_requests = 0.0
        self._unknown: set[str] = set()  # series that the kernel has once failed to give
        self._began: float | None = None
        self._saved = time.monotonic()
        self.refusal: str | None = None
        findings.details.virtual = testbed.counts_instructions
        findings.sources |= _SOURCES

    @property
    def has_answers(self) -> bool:
        return any(answer.strip() for answer in self._first_answers)

    def was_held_up(self, trace: Trace) -> bool:
        """Whether the subject was stopped in most requests, and for a share of their time that could hide a drift."""
        cost = trace.tracing
        return (
            cost.stops > self._done / 2 and cost.held / 1e9 > _SMALL_SHARE * self._time_in_requests
        )

    def take(self, trace: Trace) -> None:
        laps = self._stopwatch.laps(trace)
        for reply, lap, stolen in zip(
            trace.replies, laps, self._stopwatch.weigh(laps, trace), strict=True
        ):
            self._began = reply.asked if self._began is None else self._began
            self._close_windows(trace, reply.asked)
            self._hear(reply, lap.took, stolen)
        self._close_windows(trace, float("inf"))
        trace.replies.clear()
        if time.monotonic() - self._saved > _CHECKPOINT_EVERY:
            self._findings.checkpoint()
            self._saved = time.monotonic()
        elapsed = format_quantity(self._findings.details.duration or 0, "s", 3)
        self._testbed.progress(f"{self._done:,} requests in {elapsed}")

    def _hear(self, reply: RecordedReply, took: float, stolen: float) -> None:
        requests = self._requests
        index, answer = self._done % len(requests), comparable(self._answer, reply.text)
        self._done += 1
        self._time_in_requests += took
        self.refusal = self.refusal or self._run.refusal(requests[index], reply)
        if self._done <= len(requests):
            self._first_answers.append(answer)
        elif answer != self._first_answers[index]:
            if not self._changed and not any(self._findings.samples.get("changed", ())):
                was, now = quote(self._first_answers[index]), quote(answer)
                self._findings.note(
                    f"At request {self._done:,}, the answer {was} first changed, to {now}."
                )
            self._changed += 1
        self._round.append((took, stolen))
        if len(self._round) == len(requests):
            if len(self._rounds) < _MOST_ROUNDS:
                self._rounds.append(
                    (fmean(took for took, _ in self._round), fmean(lost for _, lost in self._round))
                )
            self._round.clear()

    def _close_windows(self, trace: Trace, until: float) -> None:
        findings = self._findings
        while trace.resources and trace.samples[0].time <= until:
            usage, resources = trace.samples.pop(0), trace.resources.pop(0)
            elapsed = round(usage.time - (self._began or 0), 6)
            findings.details.duration, findings.details.requests = elapsed, self._done
            findings.add("changed", self._changed)
            self._changed = 0
            if (
                usage.rss > 0
            ):  # a subject that has just ended holds nothing, which is no sign of health
                findings.add("elapsed", elapsed)
                self._add_holdings(usage, resources)
            if self._rounds:
                took = median(took for took, _ in self._rounds)
                findings.add("latency", round(took, 9))
                findings.add(
                    stolen_from("latency"), round(took - median(a - b for a, b in self._rounds), 9)
                )
                self._rounds.clear()

    def _add_holdings(self, usage: Usage, resources: Resources) -> None:
        findings = self._findings
        findings.sources["held"] = usage.source
        for series, value in ({"held": usage.held} | resources._asdict()).items():
            if value is None:
                self._unknown.add(series)
                findings.samples.pop(series, None)
                findings.lack(series, "this kernel does not give the figure, or not to this user")
            elif series not in self._unknown:
                findings.add(series, value)
