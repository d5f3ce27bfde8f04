"""How long the subject takes from exec to ready, and to its first reply."""

from statistics import median, median_high
from typing import Annotated, ClassVar, Literal

from pydantic import Field

from hilbench._conversation import Conversation
from hilbench._findings import Findings, Metric
from hilbench._kinds.base import ScenarioWithRequests
from hilbench._overhead import state_startup_overhead
from hilbench._probe.trace import Trace
from hilbench._stage import Stage
from hilbench._statistics import percentile, percentile_interval
from hilbench._stopwatch import Lap, Stopwatch, add_instructions
from hilbench_toolchain._config import any_case

_MEDIAN, _P95 = percentile_interval(50), percentile_interval(95)


def _to_ready(trace: Trace) -> Lap:
    """A program that runs to its end in silence has only that end to show."""
    if trace.ready is None:
        assert trace.ended is not None
        return Lap(trace.ended, trace.spent_at_end)
    return Lap(trace.ready, trace.spent_at_ready)


class Startup(ScenarioWithRequests):
    metrics: ClassVar[dict[str, Metric]] = {
        "startup_median": Metric("s", "startup", median, interval=_MEDIAN, is_timed=True, warmup="warmup"),
        "startup_p95": Metric(
            "s", "startup", percentile(95), interval=_P95, percentile=95, is_timed=True, warmup="warmup"
        ),
        "startup_max": Metric("s", "startup", max, is_timed=True, warmup="warmup"),
        "startup_instructions": Metric("count", "startup_instructions", median_high, interval=_MEDIAN),
        "first_reply_median": Metric(
            "s",
            "first_reply",
            median,
            interval=_MEDIAN,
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

    def run(self, stage: Stage, findings: Findings) -> None:
        requests, is_cold = self.read_requests()[:1], self.cache == "cold"
        stage.deploy()
        for number in range(1 - self.warmup, self.runs + 1):
            label = f"run {number} of {self.runs}" if number > 0 else "the warm-up run"
            talk, stopwatch = Conversation(stage, requests), Stopwatch(stage, findings)
            if is_cold:
                talk.script.evict(list(stage.payload.files))
            talk.script.measure_time()
            talk.start(settle=False)
            talk.ask()
            trace = talk.finish(label, brisk=number > 0)
            if failure := talk.failure():
                findings.fail(f"in {label}, the subject {failure}", trace)
                return
            if number <= 0:
                findings.add("warmup", _to_ready(trace).took)
                continue
            laps = [_to_ready(trace), *(Lap(reply.answered, reply.spent) for reply in trace.replies)]
            stolen = stopwatch.weigh(laps, trace, reads_disk=is_cold)
            for series, lap, lost in zip(("startup", "first_reply"), laps, stolen, strict=False):
                stopwatch.add(series, [lap], [lost])
            add_instructions(stage, findings, "startup_instructions", laps[:1])
            stage.progress(label)
        state_startup_overhead(stage, findings)


KINDS = {"startup": Startup}
