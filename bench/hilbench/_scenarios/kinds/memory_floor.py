"""The smallest memory cap under which the subject still answers as it does with none."""

import math
from typing import ClassVar

from hilbench._judging.findings import Findings, Metric
from hilbench._judging.judge import NOTHING_COMPARED
from hilbench._record.details import CapTrial
from hilbench._scenarios.faults.cap import UNCHARGED_FILES, MemoryCap, uncharged_size
from hilbench._scenarios.kinds.base import ScenarioWithRequests
from hilbench._scenarios.trial import FaultTrial
from hilbench._subject.testbed import Skipped, Testbed
from hilbench_base.fields import Pattern, Size
from hilbench_base.units import format_quantity

_FIRST_CAP = 16 << 20
_CONFIRMATIONS = 2
_PAGE = 4096


class MemoryFloor(ScenarioWithRequests):
    metrics: ClassVar[dict[str, Metric]] = {"smallest_cap": Metric("bytes", "smallest_cap", max)}

    answer: Pattern | None = None
    resolution: Size = 64 << 10

    def run(self, testbed: Testbed, findings: Findings) -> None:
        trial = FaultTrial(testbed, findings, self.read_requests(), self.answer)
        control = trial.control(MemoryCap.of(0))
        if failure := control.failure():
            control.fail(findings, failure, "with no cap")
            return
        control.require_trust()
        if not trial.count_results(control):
            findings.details.unproven.append(NOTHING_COMPARED)
        if not trial.confirm(MemoryCap.of(0), control, same_answers=True):
            return

        def works(cap: int) -> bool:
            testbed.progress(f"trying a cap of {format_quantity(cap, 'bytes')}")
            capped = trial.faulted(MemoryCap.of(cap), control)
            if not capped.trace.armed:
                raise Skipped("the target did not let the subject be capped")
            survives = trial.classify(control, capped).outcome == "survives" and not any(
                capped.doubts()
            )
            findings.details.trials.append(CapTrial(cap=cap, works=survives))
            return survives

        def holds(cap: int) -> bool:
            """Near the floor it is a matter of luck, so one success is not enough."""
            return all(works(cap) for _ in range(_CONFIRMATIONS))

        def raised(cap: int, step: int) -> int:
            if cap > (testbed.target.ram or 0):
                raise Skipped(
                    "the subject works with no cap, and under none that the target's memory allows"
                )
            return cap + step

        low, high = 0, _FIRST_CAP
        while not works(high):
            low, high = high, raised(high, high)
        while high - low > max(self.resolution, 2 * _PAGE):
            middle = (low + high) // 2 // _PAGE * _PAGE
            low, high = (low, middle) if works(middle) else (middle, high)
        step = self.resolution // _PAGE * _PAGE
        while not holds(high):
            high, step = raised(high, step), 2 * step
        findings.set(
            "smallest_cap", [high], "a memory cgroup, which counts page cache and kernel memory too"
        )
        if control.trace.cached:
            findings.note(
                "The subject's files could not be evicted from memory here, so the cap does not count them."
            )
            if high + uncharged_size(testbed) > self.limits.get("smallest_cap", math.inf):
                findings.details.unproven.append(UNCHARGED_FILES)


KINDS = {"memory-floor": MemoryFloor}
