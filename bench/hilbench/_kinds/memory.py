"""How much memory the subject's whole process tree holds, where it lies, and what changes once it is ready."""

import re
from collections.abc import Sequence
from pathlib import Path
from statistics import median_high
from typing import ClassVar

from pydantic import Field

from hilbench._conversation import Conversation, check_requests
from hilbench._details import MappingUse
from hilbench._findings import Findings, Metric
from hilbench._kinds.base import ScenarioWithRequests
from hilbench._payload import Payload
from hilbench._probe.trace import Activity, Trace
from hilbench._stage import Stage
from hilbench._suite.fields import Pattern
from hilbench_toolchain._config import NestedError
from hilbench_toolchain._errors import BenchError, UsageError

_MOST_SAMPLES = 32
_MOST_MAPPINGS = 200
_WHILE_IT_WAITS = {"steady_rss", "growth", "populated", "unpopulated", *Activity._fields}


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
            "ratio", "pool_resident", lambda there, whole: sum(there) / sum(whole), "higher", also=("pool_sizes",)
        ),
        "unpopulated": Metric(
            "bytes", "pool_resident", lambda there, whole: sum(whole) - sum(there), also=("pool_sizes",)
        ),
        "files_size": Metric("bytes", "file_sizes", sum),
    }

    repeat: int = Field(default=1, ge=1, le=1_000_000)
    pool: Pattern | None = None

    @property
    def _waits(self) -> bool:
        return self.route != "process" and bool(self.requests or self.announces_itself)

    def check_settings(self) -> None:
        super().check_settings()
        for name in sorted(self.limits.keys() & _WHILE_IT_WAITS) if not self._waits else ():
            fix = "a process for each request never does" if self.route == "process" else "add `ready` or `requests`"
            raise NestedError(("limits", name), f"is measured while the subject waits; {fix}")

    def check_inputs(self, payload: Payload) -> list[Path]:
        requests = self.read_requests()
        if "growth" in self.limits and len(requests) * self.repeat < 2:
            raise UsageError(f"{self.requests}: growth needs at least two requests; add some, or set `repeat`")
        check_requests(self, requests, self.requests, self.repeat)
        return super().check_inputs(payload)

    def run(self, stage: Stage, findings: Findings) -> None:
        talk = self._converse(stage)
        trace = talk.finish("memory")
        if failure := talk.failure():
            findings.fail(f"the subject {failure}", trace)
        if stage.payload.data:
            findings.set("file_sizes", (stage.payload.files[name].size for name in stage.payload.data), "the files")
        _add_peak(trace, findings)
        if self._waits and not failure:
            _add_samples(trace, findings)
            _add_activity(trace, findings)
            self._add_pools(trace, findings)

    def _converse(self, stage: Stage) -> Conversation:
        requests = self.read_requests() * self.repeat
        stage.deploy()
        talk = Conversation(stage, requests)
        talk.script.measure_memory(in_detail=True)
        talk.start()
        if not self._waits:
            talk.ask()
            return talk
        talk.script.count_activity()  # for a subject that says nothing until it is asked
        stride = len(requests) // _MOST_SAMPLES + 1
        for index, request in enumerate(requests):
            talk.ask([request])
            if index % stride == 0 and index < len(requests) - 1:
                talk.script.sample()
        talk.script.sample()
        talk.script.count_activity()
        return talk

    def _add_pools(self, trace: Trace, findings: Findings) -> None:
        pools = [pool for pool in trace.pools if not self.pool or re.search(self.pool, pool.name or "[anonymous]")]
        if not self.announces_itself:
            findings.lack("pool_resident", "pools are read when the subject is ready; add `ready`")
        elif not pools:
            named = " whose name matches `pool`" * bool(self.pool)
            findings.lack("pool_resident", f"the subject has no writable mapping of 64 KiB or more{named}")
        else:
            source = f"{trace.pools_source}, at ready"
            findings.set("pool_resident", (pool.resident for pool in pools), source)
            findings.set("pool_sizes", (pool.size for pool in pools), source)


def _add_peak(trace: Trace, findings: Findings) -> None:
    peak = trace.peak
    if peak is None or peak.rss <= 0:
        raise BenchError("the kernel reported no resident memory for the subject")
    when = "before every release of memory" if trace.peak_is_exact else "every 100 ms, so a spike may be missed"
    findings.set("peak_rss", [peak.rss], f"{peak.source}, read {when}")
    parts = {"pss": peak.pss, "anonymous": peak.anonymous, "file_backed": peak.rss - peak.anonymous}
    for series, size in parts.items():
        if peak.source == "status":
            findings.lack(series, "this kernel does not break the peak down")
        else:
            findings.set(series, [size], f"{peak.source}, at the peak")
    largest = sorted(trace.mappings, key=lambda mapping: -mapping.rss)[:_MOST_MAPPINGS]
    findings.details.mappings = [MappingUse(**mapping._asdict()) for mapping in largest]
    findings.details.timeline = [(round(max(time, 0), 6), rss, own) for time, rss, own in trace.timeline]


def _add_samples(trace: Trace, findings: Findings) -> None:
    # A subject that exits on giving its last reply leaves nothing to read, and zero must not pass for no growth.
    alive = [sample for sample in trace.samples if sample.rss > 0]
    if alive:
        findings.set("rss", (sample.rss for sample in alive), alive[-1].source)
    if len(alive) == len(trace.samples) > 1:
        findings.set("held", (sample.held for sample in alive), alive[-1].source)


def _add_activity(trace: Trace, findings: Findings) -> None:
    first, last = trace.activity[0], trace.activity[-1]
    findings.set("minor_faults", [first.minor_faults, last.minor_faults], "/proc/PID/stat")
    findings.set("major_faults", [first.major_faults, last.major_faults], "/proc/PID/stat")
    if trace.peak_is_exact:
        calls = [first.allocation_calls, last.allocation_calls]
        findings.set("allocation_calls", calls, "a seccomp stop at each brk, mmap, mremap and shmat")
    else:
        findings.lack("allocation_calls", "this kernel has no seccomp filters")


KINDS = {"memory": Memory}
