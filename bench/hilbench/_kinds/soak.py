"""Requests for a long time, to find what changes slowly: memory, latency and answers."""

import time
from statistics import fmean, median
from typing import ClassVar

from pydantic import Field

from hilbench._answers import comparable
from hilbench._conversation import Conversation
from hilbench._findings import Findings, Metric, stolen_from
from hilbench._kinds.base import ScenarioWithRequests
from hilbench._kinds.memory import rise
from hilbench._probe.trace import Trace
from hilbench._stage import Stage
from hilbench._stopwatch import Stopwatch
from hilbench._suite.fields import Duration, Pattern
from hilbench._text import quote
from hilbench._trends import FEWEST_WINDOWS, drift, projected_growth, projected_growth_interval
from hilbench_toolchain._config import FilePath, NestedError
from hilbench_toolchain._units import format_quantity

_WINDOWS = 1000
_MOST_ROUNDS = 1000  # kept for one window's median
_CHECKPOINT_EVERY = 10


class Soak(ScenarioWithRequests):
    metrics: ClassVar[dict[str, Metric]] = {
        "growth_72h": Metric(
            "bytes", "held", projected_growth, interval=projected_growth_interval, also=("elapsed",), is_projected=True
        ),
        "growth": Metric("bytes", "held", rise),
        "latency_drift": Metric("ratio", "latency", drift),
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
        if self.route == "process":
            raise NestedError(("kind",), "a soak watches one lasting process, and this has one for each request")
        if self.count * self.interval > 366 * 86400:
            raise NestedError(("interval",), "with this `count`, the soak would last more than a year")

    def run(self, stage: Stage, findings: Findings) -> None:
        stage.deploy()
        talk = Conversation(stage, self.read_requests())
        log = _Log(self, stage, findings, talk)
        talk.script.measure_time()
        talk.start()
        talk.soak(self.count, self.duration, self.interval, _WINDOWS)
        trace = talk.finish("soak", watch=log.take)
        if failure := talk.breakdown() or log.refusal:
            findings.fail(f"the subject {failure}", trace)
        findings.lack("held", f"a trend needs {FEWEST_WINDOWS} requests or more")
        findings.lack("latency", f"drift needs {FEWEST_WINDOWS} rounds of the requests or more")
        if trace.answered <= len(talk.requests):
            findings.samples.pop("changed", None)
            findings.lack("changed", "no request was asked twice")


class _Log:
    """Empties the trace as it grows, into one sample of each series for each window."""

    def __init__(self, soak: Soak, stage: Stage, findings: Findings, talk: Conversation) -> None:
        self._soak, self._stage, self._findings, self._talk = soak, stage, findings, talk
        self._stopwatch = Stopwatch(stage, findings)
        self._first_answers: list[str] = []
        self._round: list[tuple[float, float]] = []  # the time taken, and how much of it was stolen
        self._rounds: list[tuple[float, float]] = []  # the means of whole rounds, since requests differ
        self._changed = self._done = 0
        self._began: float | None = None
        self._saved = time.monotonic()
        self.refusal: str | None = None
        findings.details.virtual = stage.counts_instructions
        findings.sources |= {"latency": "the median round of each window", "changed": "each request's first answer"}

    def take(self, trace: Trace) -> None:
        laps = self._stopwatch.laps(trace)
        for reply, lap, stolen in zip(trace.replies, laps, self._stopwatch.weigh(laps, trace), strict=True):
            self._began = reply.asked if self._began is None else self._began
            self._close_windows(trace, reply.asked)
            self._hear(reply.text, lap.took, stolen)
        self._close_windows(trace, float("inf"))
        trace.replies.clear()
        if time.monotonic() - self._saved > _CHECKPOINT_EVERY:
            self._findings.checkpoint()
            self._saved = time.monotonic()
        elapsed = format_quantity(self._findings.details.duration or 0, "s", 3)
        self._stage.progress(f"{self._done:,} requests in {elapsed}")

    def _hear(self, reply: str, took: float, stolen: float) -> None:
        requests = self._talk.requests
        index, answer = self._done % len(requests), comparable(self._soak.answer, reply)
        self._done += 1
        self.refusal = self.refusal or self._talk.refusal(requests[index], reply)
        if self._done <= len(requests):
            self._first_answers.append(answer)
        elif answer != self._first_answers[index]:
            if not self._changed and not any(self._findings.samples.get("changed", ())):
                was, now = quote(self._first_answers[index]), quote(answer)
                self._findings.note(f"At request {self._done:,}, the answer {was} first changed, to {now}.")
            self._changed += 1
        self._round.append((took, stolen))
        if len(self._round) == len(requests):
            if len(self._rounds) < _MOST_ROUNDS:
                self._rounds.append((fmean(took for took, _ in self._round), fmean(lost for _, lost in self._round)))
            self._round.clear()

    def _close_windows(self, trace: Trace, until: float) -> None:
        findings = self._findings
        while trace.samples and trace.samples[0].time <= until:
            sample = trace.samples.pop(0)
            elapsed = round(sample.time - (self._began or 0), 6)
            findings.details.duration, findings.details.requests = elapsed, self._done
            findings.add("changed", self._changed)
            self._changed = 0
            if sample.rss > 0:  # a subject that has just ended holds nothing, which is no sign of health
                findings.add("elapsed", elapsed)
                findings.add("held", sample.held)
                findings.sources["held"] = sample.source
            if self._rounds:
                took = median(took for took, _ in self._rounds)
                findings.add("latency", round(took, 9))
                findings.add(stolen_from("latency"), round(took - median(a - b for a, b in self._rounds), 9))
                self._rounds.clear()


KINDS = {"soak": Soak}
