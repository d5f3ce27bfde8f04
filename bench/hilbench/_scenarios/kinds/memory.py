"""How much memory the subject's whole process tree holds, and what changes once it is ready."""

import re
from collections.abc import Sequence
from pathlib import Path
from statistics import median_high
from typing import ClassVar

from pydantic import Field

from hilbench._judging.findings import Findings, Metric
from hilbench._probe.kernel_features import absence_of
from hilbench._probe.script import Tracing
from hilbench._probe.trace import Trace
from hilbench._scenarios.kept_mappings import keep_mappings
from hilbench._scenarios.kinds.base import ScenarioWithRequests
from hilbench._scenarios.memory_doubt import NO_HELD, withhold_undecided
from hilbench._subject.conversation import Conversation, check_requests
from hilbench._subject.observation import observe
from hilbench._subject.payload import Payload
from hilbench._subject.reported_figures import take_figures
from hilbench._subject.run import SubjectRun
from hilbench._subject.testbed import Testbed
from hilbench_base.config import NestedError
from hilbench_base.errors import BenchError, UsageError
from hilbench_base.fields import Pattern

_MOST_SAMPLES = 32
# What is counted from ready to the last reply, and where each count comes from.
_ACTIVITY_SOURCES = {
    "minor_faults": "/proc/PID/stat",
    "major_faults": "/proc/PID/stat",
    "allocation_calls": "a stop at each brk, mmap, mremap and shmat",
}
_READ_AT_READY = {"populated", "unpopulated", *_ACTIVITY_SOURCES}
_READ_WHILE_IT_WAITS = {"steady_rss", "growth", *_READ_AT_READY}


def rise(samples: Sequence[float]) -> float | None:
    """From the first sample to the last."""
    return samples[-1] - samples[0] if len(samples) > 1 else None


def _resident_share(resident: Sequence[float], sizes: Sequence[float]) -> float:
    return sum(resident) / sum(sizes)


def _not_resident(resident: Sequence[float], sizes: Sequence[float]) -> float:
    return sum(sizes) - sum(resident)


class Memory(ScenarioWithRequests):
    """`kind: memory`. A pool is a writable mapping of 64 KiB or more."""

    metrics: ClassVar[dict[str, Metric]] = {
        "peak_rss": Metric("bytes", "peak_rss", max),
        "steady_rss": Metric("bytes", "rss", median_high),
        "pss": Metric("bytes", "pss", max),
        "anonymous": Metric("bytes", "anonymous", max),
        "file_backed": Metric("bytes", "file_backed", max),
        "growth": Metric("bytes", "held", rise, needs_requests=True),
        "minor_faults": Metric("count", "minor_faults", rise),
        "major_faults": Metric("count", "major_faults", rise),
        "allocation_calls": Metric("count", "allocation_calls", rise),
        "populated": Metric(
            "ratio", "pool_resident", _resident_share, "higher", also=("pool_sizes",)
        ),
        "unpopulated": Metric("bytes", "pool_resident", _not_resident, also=("pool_sizes",)),
        "files_size": Metric("bytes", "file_sizes", sum),
    }

    repeat: int = Field(default=1, ge=1, le=1_000_000)
    pool: Pattern | None = None

    @property
    def _halts_at_ready(self) -> bool:
        return any(name in _READ_AT_READY for name in self.limits)

    def check_settings(self) -> None:
        super().check_settings()
        limited = sorted(self.limits.keys() & _READ_WHILE_IT_WAITS)
        if limited and not self.subject_waits:
            fix = "add `ready` or `requests`"
            if self.has_process_per_request:
                fix = "a process for each request never does"
            raise NestedError(("limits", limited[0]), f"is measured while the subject waits; {fix}")

    def check_inputs(self, payload: Payload) -> list[Path]:
        requests = self.read_requests()
        if "growth" in self.limits and len(requests) * self.repeat < 2:
            problem = "growth needs at least two requests"
            raise UsageError(f"{self.requests}: {problem}; add some, or set `repeat`")
        check_requests(self, requests, self.requests, self.repeat)
        return super().check_inputs(payload)

    def run(self, testbed: Testbed, findings: Findings) -> None:
        run = observe(lambda tracing: self._run_once(testbed, tracing), findings)
        trace, payload = run.trace, testbed.payload
        failure = run.failure()
        if failure:
            run.fail(findings, failure)
        findings.details.unproven += run.reasons_to_distrust()
        take_figures(run, findings)
        if payload.data:
            sizes = [payload.files[name].size for name in payload.data]
            findings.set("file_sizes", sizes, "the files")
        if trace.peak or not failure:  # a failed run that was repeated untraced has no peak
            _add_peak(trace, findings)
        if self.subject_waits and not failure:
            _add_samples(trace, findings)
            _add_activity(trace, findings)
            self._add_pools(trace, findings)
        withhold_undecided(findings, trace.memory_doubt, self.metrics, self.limits)

    def _run_once(self, testbed: Testbed, tracing: Tracing) -> SubjectRun:
        requests = self.read_requests() * self.repeat
        is_traced = tracing != Tracing.OFF
        testbed.deploy()
        conversation = Conversation(testbed, requests, tracing)
        if is_traced:
            conversation.script.measure_memory(in_detail=True, halt_at_ready=self._halts_at_ready)
        conversation.start()
        if is_traced and self.subject_waits:
            _ask_and_sample(conversation, requests)
        else:
            conversation.ask()
        return conversation.finish("memory" if is_traced else "untraced")

    def _add_pools(self, trace: Trace, findings: Findings) -> None:
        if not self.announces_itself:
            findings.lack("pool_resident", "pools are read when the subject is ready; add `ready`")
            return
        if trace.peak and trace.peak.source == "status":
            findings.lack("pool_resident", absence_of("smaps"))
            return
        pools = trace.pools
        why_none = "the subject has no writable mapping of 64 KiB or more"
        if self.pool:
            pools = [pool for pool in pools if re.search(self.pool, pool.name or "[anonymous]")]
            why_none += " whose name matches `pool`"
        if not pools:
            findings.lack("pool_resident", why_none)
            return
        moment = "at ready" if self._halts_at_ready else "once it had settled after ready"
        source = f"{trace.pools_source}, {moment}"
        findings.set("pool_resident", (pool.resident for pool in pools), source)
        findings.set("pool_sizes", (pool.size for pool in pools), source)


def _ask_and_sample(conversation: Conversation, requests: Sequence[str]) -> None:
    """Memory is sampled after the first reply, after the last, and evenly between them."""
    script = conversation.script
    script.count_activity()  # the first reading, unless it was halted for one at its ready line
    stride = len(requests) // _MOST_SAMPLES + 1
    for index, request in enumerate(requests):
        conversation.ask([request])
        if index % stride == 0 and index < len(requests) - 1:
            script.sample()
    script.sample()
    script.count_activity()


def _add_peak(trace: Trace, findings: Findings) -> None:
    peak = trace.peak
    if peak is None or peak.rss <= 0:
        raise BenchError("the kernel reported no resident memory for the subject")
    findings.set("peak_rss", [peak.rss], f"{peak.source}, read before every release of memory")
    if peak.pss is None or peak.anonymous is None:
        for series in ("pss", "anonymous", "file_backed"):
            findings.lack(series, absence_of("smaps"))
        return
    source = f"{peak.source}, at the peak"
    findings.set("pss", [peak.pss], source)
    findings.set("anonymous", [peak.anonymous], source)
    findings.set("file_backed", [peak.rss - peak.anonymous], source)
    findings.details.mappings = keep_mappings(trace.mappings)
    findings.details.timeline = [
        (round(max(time, 0), 6), rss, anonymous) for time, rss, anonymous in trace.timeline
    ]


def _add_samples(trace: Trace, findings: Findings) -> None:
    # A subject that exits at its last reply leaves nothing to read, which is no sign of no growth.
    alive = [sample for sample in trace.samples if sample.rss > 0]
    if alive:
        findings.set("rss", (sample.rss for sample in alive), alive[-1].source)
    held = [sample.held for sample in alive if sample.held is not None]
    if len(held) < len(alive):
        findings.lack("held", NO_HELD)
    elif len(held) == len(trace.samples) and len(held) > 1:
        findings.set("held", held, alive[-1].source)


def _add_activity(trace: Trace, findings: Findings) -> None:
    for series, source in _ACTIVITY_SOURCES.items():
        counts = [getattr(trace.activity[0], series), getattr(trace.activity[-1], series)]
        if None in counts:
            findings.lack(series, "this kernel does not count page faults")
        else:
            findings.set(series, counts, source)


KINDS = {"memory": Memory}
