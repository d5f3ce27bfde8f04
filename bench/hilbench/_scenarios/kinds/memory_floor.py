"""The smallest memory cap under which the subject still answers as it does with none."""

import math
from dataclasses import dataclass
from typing import ClassVar

from hilbench._judging.findings import Findings, Metric
from hilbench._judging.judge import NOTHING_COMPARED
from hilbench._record.details import CapTrial
from hilbench._scenarios.faults.cap import UNCHARGED_FILES, MemoryCap, uncharged_size
from hilbench._scenarios.kinds.base import ScenarioWithRequests
from hilbench._scenarios.trial import FaultTrial
from hilbench._subject.json_path import PatternOrPath
from hilbench._subject.reported_figures import take_figures
from hilbench._subject.run import SubjectRun
from hilbench._subject.testbed import Skipped, Testbed
from hilbench_base.fields import Size
from hilbench_base.units import format_quantity

_FIRST_CAP = 16 << 20
_CONFIRMATIONS = 2
_PAGE = 4096
_UNARMED = MemoryCap.of(0)
_SOURCE = "a memory cgroup, which counts page cache and kernel memory too"


class MemoryFloor(ScenarioWithRequests):
    """`kind: memory-floor`."""

    metrics: ClassVar[dict[str, Metric]] = {"smallest_cap": Metric("bytes", "smallest_cap", max)}

    answer: PatternOrPath | None = None
    resolution: Size = 64 << 10

    def run(self, testbed: Testbed, findings: Findings) -> None:
        requests = self.read_requests()
        trial = FaultTrial(testbed, findings, requests, self.answer, keeps_faulted_outputs=False)
        control = trial.control(_UNARMED)
        if failure := control.failure():
            control.fail(findings, failure, "with no cap")
            return
        control.require_trust()
        take_figures(control, findings)
        if not trial.count_results(control):
            findings.details.unproven.append(NOTHING_COMPARED)
        if not trial.repeat_control(_UNARMED, control, same_answers=True, same_outputs=True):
            return

        smallest = _CapSearch(trial, control).smallest_cap(self.resolution)
        findings.set("smallest_cap", [smallest], _SOURCE)
        if control.trace.eviction_failed:
            findings.note(
                "The subject's files could not be evicted from memory here, so the cap does not"
                " count them."
            )
            if smallest + uncharged_size(testbed) > self.limits.get("smallest_cap", math.inf):
                findings.details.unproven.append(UNCHARGED_FILES)


def _whole_pages(size: int) -> int:
    return size // _PAGE * _PAGE


@dataclass(frozen=True)
class _CapSearch:
    """Doubles the cap until the subject works, bisects, and then confirms the cap that it found."""

    trial: FaultTrial
    control: SubjectRun

    def smallest_cap(self, resolution: int) -> int:
        too_small, enough = 0, _FIRST_CAP
        while not self._works(enough):
            self._check_can_raise(enough)
            too_small, enough = enough, 2 * enough

        while enough - too_small > max(resolution, 2 * _PAGE):
            middle = _whole_pages((too_small + enough) // 2)
            if self._works(middle):
                enough = middle
            else:
                too_small = middle

        # Near the floor it is a matter of luck, so one success is not enough.
        step = _whole_pages(resolution)
        while not all(self._works(enough) for _ in range(_CONFIRMATIONS)):
            self._check_can_raise(enough)
            enough += step
            step *= 2
        return enough

    def _works(self, cap: int) -> bool:
        trial = self.trial
        trial.testbed.progress(f"trying a cap of {format_quantity(cap, 'bytes')}")
        capped = trial.faulted(MemoryCap.of(cap), self.control)
        if not capped.trace.armed:
            raise Skipped("the target did not let the subject be capped")
        survives = trial.classify(self.control, capped).outcome == "survives"
        works = survives and not any(capped.reasons_to_distrust())
        trial.findings.details.trials.append(CapTrial(cap=cap, works=works))
        return works

    def _check_can_raise(self, cap: int) -> None:
        if cap > (self.trial.testbed.target.ram or 0):
            raise Skipped(
                "the subject works with no cap, and under none that the target's memory allows"
            )


KINDS = {"memory-floor": MemoryFloor}
