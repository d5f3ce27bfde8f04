"""How much memory the subject's whole process tree holds, where it lies, and what changes once it is ready."""

import re
from collections.abc import Sequence
from pathlib import Path
from statistics import median_high
from typing import ClassVar

from pydantic import Field

from hilbench._judging.findings import Findings, Metric
from hilbench._probe.readings import Activity
from hilbench._probe.script import Tracing
from hilbench._probe.trace import Trace
from hilbench._scenarios.kinds.base import ScenarioWithRequests
from hilbench._subject.conversation import Conversation, check_requests
from hilbench._subject.observation import observe
from hilbench._subject.payload import Payload
from hilbench._subject.run import SubjectRun
from hilbench._subject.testbed import Testbed
from hilbench_base.config import NestedError
from hilbench_base.errors import BenchError, UsageError
from hilbench_base.fields import Pattern

_MOST_SAMPLES = 32
_MOST_MAPPINGS = 200
_FROM_READY = {"populated", "unpopulated", *Activity._fields}
_WHILE_IT_WAITS = {"steady_rss", "growth", *_FROM_READY}
NO_BREAKDOWN = (
    "this kernel has no smaps, and does not say how much of a process's memory is its own"
)


def rise(samples: Sequence[float]) -> float | None:
    return samples[-1] - samples[0] if len(samples) > 1 else None


class Memory(ScenarioWithRequests):
    metrics: ClassVar[dict[str, Metric]] = {
        "peak_rss": Metric("bytes", "peak_rss", max),
        "steady_rss": Metric("bytes", "rss", median_high),
        **{name: Metric("bytes", name, max) for name in ("pss", "anonymous", "file_backed")},
        "growth": Metric("bytes", "held", rise, needs_requests=True),
        **{name: Metric("count", name, rise) for name in Activity._fields},
        "populated": Metric(
            "ratio",
            "pool_resident",
            lambda there, whole: sum(there) / sum(whole),
            "higher",
            also=("pool_sizes",),
        ),
        "unpopulated": Metric(
            "bytes",
            "pool_resident",
            lambda there, whole: sum(whole) - sum(there),
            also=("pool_sizes",),
        ),
        "files_size": Metric("bytes", "file_sizes", sum),
    }

    repeat: int = Field(default=1, ge=1, le=1_000_000)
    pool: Pattern | None = None

    @property
    def _halts_at_ready(self) -> bool:
        return bool(self.limits.keys() & _FROM_READY)

    def check_settings(self) -> None:
        super().check_settings()
        for name in sorted(self.limits.keys() & _WHILE_IT_WAITS) if not self.subject_waits else ():
            fix = (
                "a process for each request never does"
                if self.has_process_per_request
                else "add `ready` or `requests`"
            )
            raise NestedError(("limits", name), f"is measured while the subject waits; {fix}")

    def check_inputs(self, payload: Payload) -> list[Path]:
        requests = self.read_requests()
        if "growth" in self.limits and len(requests) * self.repeat < 2:
            raise UsageError(
                f"{self.requests}: growth needs at least two requests; add some, or set `repeat`"
            )
        check_requests(self, requests, self.requests, self.repeat)
        return super().check_inputs(payload)

    def run(self, testbed: Testbed, findings: Findings) -> None:
        run = observe(lambda tracing: self._converse(testbed, tracing), findings)
        trace = run.trace
        if failure := run.failure():
            run.fail(findings, failure)
        findings.details.unproven += run.doubts()
        if testbed.payload.data:
            findings.set(
                "file_sizes",
                (testbed.payload.files[name].size for name in testbed.payload.data),
                "the files",
            )
        if trace.peak or not failure:  # a run that was repeated untraced has none
            _add_peak(trace, findings)
        if self.subject_waits and not failure:
            _add_samples(trace, findings)
            _add_activity(trace, findings)
            self._add_pools(trace, findings)

    def _converse(self, testbed: Testbed, tracing: Tracing) -> SubjectRun:
        requests = self.read_requests() * self.repeat
        testbed.deploy()
        talk = Conversation(testbed, requests, tracing)
        if tracing != Tracing.OFF:
            talk.script.measure_memory(in_detail=True, halt_at_ready=self._halts_at_ready)
        talk.start()
        if not self.subject_waits or tracing == Tracing.OFF:
            talk.ask()
            return talk.finish("untraced" if tracing == Tracing.OFF else "memory")
        talk.script.count_activity()  # the first reading, unless it was halted for one at its ready line
        stride = len(requests) // _MOST_SAMPLES + 1
        for index, request in enumerate(requests):
            talk.ask([request])
            if index % stride == 0 and index < len(requests) - 1:
                talk.script.sample()
        talk.script.sample()
        talk.script.count_activity()
        return talk.finish("memory")

    def _add_pools(self, trace: Trace, findings: Findings) -> None:
        pools = [
            pool
            for pool in trace.pools
            if not self.pool or re.search(self.pool, pool.name or "[anonymous]")
        ]
        if not self.announces_itself:
            findings.lack("pool_resident", "pools are read when the subject is ready; add `ready`")
        elif not pools:
            named = " whose name matches `pool`" * bool(self.pool)
            findings.lack(
                "pool_resident", f"the subject has no writable mapping of 64 KiB or more{named}"
            )
        else:
            source = f"{trace.pools_source}, {'at ready' if self._halts_at_ready else 'once it had settled after ready'}"
            findings.set("pool_resident", (pool.resident for pool in pools), source)
            findings.set("pool_sizes", (pool.size for pool in pools), source)


def _add_peak(trace: Trace, findings: Findings) -> None:
    peak = trace.peak
    if peak is None or peak.rss <= 0:
        raise BenchError("the kernel reported no resident memory for the subject")
    findings.set("peak_rss", [peak.rss], f"{peak.source}, read before every release of memory")
    if peak.pss is None or peak.anonymous is None:
        for series in ("pss", "anonymous", "file_backed"):
            findings.lack(series, "this kernel does not break the peak down")
        return
    parts = {"pss": peak.pss, "anonymous": peak.anonymous, "file_backed": peak.rss - peak.anonymous}
    for series, size in parts.items():
        findings.set(series, [size], f"{peak.source}, at the peak")
    findings.details.mappings = sorted(trace.mappings, key=lambda mapping: -mapping.rss)[
        :_MOST_MAPPINGS
    ]
    findings.details.timeline = [
        (round(max(time, 0), 6), rss, own) for time, rss, own in trace.timeline
    ]


def _add_samples(trace: Trace, findings: Findings) -> None:
    # A subject that exits on giving its last reply leaves nothing to read, and zero must not pass for no growth.
    alive = [sample for sample in trace.samples if sample.rss > 0]
    if alive:
        findings.set("rss", (sample.rss for sample in alive), alive[-1].source)
    held = [sample.held for sample in alive if sample.held is not None]
    if len(held) < len(alive):
        findings.lack("held", NO_BREAKDOWN)
    elif len(held) == len(trace.samples) > 1:
        findings.set("held", held, alive[-1].source)


def _add_activity(trace: Trace, findings: Findings) -> None:
    sources = "/proc/PID/stat", "/proc/PID/stat", "a stop at each brk, mmap, mremap and shmat"
    for series, first, last, source in zip(
        Activity._fields, trace.activity[0], trace.activity[-1], sources, strict=True
    ):
        if first is None or last is None:
            findings.lack(series, "this kernel does not count page faults")
        else:
            findings.set(series, [first, last], source)


KINDS = {"memory": Memory}
