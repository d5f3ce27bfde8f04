"""Timed samples, each with how much of it was stolen: lost to other work, to an emulator's host, or to heat.

Stolen time is never taken off a figure. It only decides whom a broken limit is blamed on.
"""

from typing import NamedTuple

from hilbench._judging.findings import Findings, stolen_from
from hilbench._probe.readings import Conditions, Spent
from hilbench._probe.trace import Trace
from hilbench._subject.testbed import Testbed
from hilbench_base.processes import SchedulerTime, scheduler_time

_WORTH_NAMING = 0.05  # of the time taken
_LATEST_WAKING = 0.02  # seconds; the probe counts a longer delay as a stall
_SOURCES = {
    "instructions": "the instruction clock",
    "host": "the host's clock",
    "board": "the target's clock",
}


class Lap(NamedTuple):
    took: float
    spent: Spent


def _lost_to_the_host(lap: Lap, share: float, helped: float) -> float:
    """A busy host stretches work and delays each waking, but does not stretch a sleep.

    `helped` is the part of the lap in which something else may have been working for the subject.
    """
    if not lap.spent.turns:
        return lap.took * share
    work = (lap.spent.cpu + lap.spent.queued) / 1e9 + lap.took * helped
    return min(lap.took * share, work * share + lap.spent.turns * _LATEST_WAKING)


class Stopwatch:
    """Call `start` just before a run, and call `weigh` on the laps that came since the last call."""

    def __init__(self, testbed: Testbed, findings: Findings) -> None:
        self._findings = findings
        self._clock = testbed.target.clock
        self._emulator_pid = testbed.emulator_pid
        self._fastest_khz = 0
        self.start()

    def start(self) -> None:
        self._emulator = self._emulator_time()
        self._last: Conditions | None = None
        self._spent = Spent()

    def _emulator_time(self) -> SchedulerTime:
        return scheduler_time(self._emulator_pid) if self._emulator_pid else SchedulerTime(0, 0)

    def laps(self, trace: Trace) -> list[Lap]:
        """One for each reply that is in the trace."""
        laps = []
        for reply in trace.replies:
            laps.append(Lap(reply.answered - reply.asked, reply.spent.since(self._spent)))
            self._spent = reply.spent
        return laps

    def count_from(self, spent: Spent) -> None:
        self._spent = spent

    def add(self, series: str, laps: list[Lap], stolen: list[float]) -> None:
        self._findings.sources[series] = _SOURCES[self._clock]
        for lap, lost in zip(laps, stolen, strict=True):
            self._findings.add(series, round(lap.took, 9))
            self._findings.add(stolen_from(series), round(lost, 9))

    def weigh(self, laps: list[Lap], trace: Trace, *, reads_disk: bool = False) -> list[float]:
        """The seconds stolen from each."""
        total = sum(lap.took for lap in laps)
        if not total:
            return [0.0] * len(laps)
        if self._clock == "instructions":
            waits = [max(lap.took - lap.spent.cpu / 1e9, 0) * reads_disk for lap in laps]
            losses = {"the instruction clock raced while the guest waited for its disk": waits}
        else:
            readings = self._take_readings(trace)
            helped = max(readings[-1].others - readings[0].others, 0) / 1e9 / total
            losses = self._losses_on_the_target(laps, readings) | self._losses_on_the_host(
                laps, total, helped
            )
        for cause, lost in losses.items():
            is_notable = any(
                each > lap.took * _WORTH_NAMING for each, lap in zip(lost, laps, strict=True)
            )
            if is_notable and cause not in self._findings.details.disturbances:
                self._findings.details.disturbances.append(cause)
        return [min(sum(lost), lap.took) for lap, *lost in zip(laps, *losses.values(), strict=True)]

    def _losses_on_the_host(
        self, laps: list[Lap], total: float, helped: float
    ) -> dict[str, list[float]]:
        before, self._emulator = self._emulator, self._emulator_time()
        ran, waited = (max(now - then, 0) for now, then in zip(self._emulator, before, strict=True))
        share = min(waited / (ran + waited or 1), waited / 1e9 / total)
        return {
            "the emulator's host was busy": [_lost_to_the_host(lap, share, helped) for lap in laps]
        }

    def _take_readings(self, trace: Trace) -> list[Conditions]:
        readings = [*filter(None, [self._last]), *trace.conditions]
        self._last = readings[-1]
        trace.conditions.clear()
        return readings

    def _losses_on_the_target(
        self, laps: list[Lap], readings: list[Conditions]
    ) -> dict[str, list[float]]:
        first, last = readings[0], readings[-1]
        self._fastest_khz = max(self._fastest_khz, *(each.allowed_khz for each in readings))
        is_throttled = any(
            each.is_cooling or each.allowed_khz < self._fastest_khz for each in readings
        )
        if hottest := max(each.millidegrees for each in readings) / 1000:
            self._findings.details.hottest_celsius = max(
                self._findings.details.hottest_celsius or 0, hottest
            )

        # Several threads also queue behind each other, so they are excused no more than others' share of the cores.
        others, own = max(last.others - first.others, 0), sum(lap.spent.cpu for lap in laps)
        crowding = others / (others + own or 1) if last.is_parallel else 1
        steal = min((last.steal - first.steal) / (others + own + last.steal - first.steal or 1), 1)
        return {
            "other work held the target's cores": [
                min(lap.spent.queued / 1e9, lap.took * crowding) for lap in laps
            ],
            "the target stood still at times": [
                (lap.spent.stalled + lap.spent.cpu * steal) / 1e9 for lap in laps
            ],
            "the target's CPU was throttled": [lap.spent.cpu / 1e9 * is_throttled for lap in laps],
        }


def add_instructions(
    testbed: Testbed, findings: Findings, series: str, laps: list[Lap], trace: Trace
) -> None:
    if trace.has_coarse_counts:
        findings.samples.pop(series, None)
        findings.lack(
            series,
            "the subject has several threads or processes, and the guest has no cgroup2 to count them",
        )
    elif testbed.counts_instructions:
        findings.sources[series] = (
            "the subject's CPU time on the instruction clock, its system calls included"
        )
        findings.samples.setdefault(series, []).extend(lap.spent.cpu for lap in laps)
    else:
        findings.lack(
            series, f"{testbed.target.name} is not on the instruction clock, as qemu-a7-exact is"
        )
