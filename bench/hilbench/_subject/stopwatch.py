"""Takes timed samples from a trace, and records each with the time that was stolen from it.

This keeps the readings that must be carried from one batch of samples to the next. The formulas
are in `stolen_time`.
"""

from collections.abc import Sequence

from hilbench._judging.findings import Findings, stolen_from
from hilbench._probe.kernel_features import KERNEL_FEATURES
from hilbench._probe.readings import Conditions, SchedulerTimes
from hilbench._probe.trace import Trace
from hilbench._subject.stolen_time import (
    NANOSECONDS_PER_SECOND,
    TimedSample,
    cpu_use,
    host_wait_share,
    lost_to_busy_host,
    lost_to_contention,
    lost_to_disk_wait,
    lost_to_stalls,
    lost_to_throttling,
    was_throttled,
    with_estimated_waits,
)
from hilbench._subject.testbed import Testbed
from hilbench_base.processes import HostTimes, host_times

_NOTABLE_SHARE = 0.05  # a cause is named if it took more than this much of any one sample
_NANOSECOND_DIGITS = 9
_CLOCK_NAMES = {
    "instructions": "the instruction clock",
    "simulated": "the simulated board's clock",
    "host": "the host's clock",
    "board": "the target's clock",
}

# For each cause, in the words that the user is shown, the seconds that it took from each sample.
_Losses = dict[str, list[float]]


def round_to_nanosecond(seconds: float) -> float:
    """The clock has no more digits than these, and a record should not claim any."""
    return round(seconds, _NANOSECOND_DIGITS)


class Stopwatch:
    """Times the runs of one scenario.

    Call `start` just before each run. Then call `measure_stolen_time` on each batch: the samples
    that came since the last call.
    """

    def __init__(self, testbed: Testbed, findings: Findings) -> None:
        self._findings = findings
        self._clock = testbed.target.clock
        self._emulator_pid = testbed.emulator_pid
        self._highest_allowed_khz = 0
        self.start()

    def start(self) -> None:
        """Forgets the readings of the run before."""
        self._last_emulator_time = self._read_emulator_time()
        self._last_conditions: Conditions | None = None
        self._last_spent = SchedulerTimes()

    def count_from(self, spent: SchedulerTimes) -> None:
        """Leaves what the subject had spent by then, as on starting up, out of the next sample."""
        self._last_spent = spent

    def sample(self, elapsed: float, spent: SchedulerTimes) -> TimedSample:
        """The next sample, given the subject's totals at its end."""
        sample = TimedSample(elapsed, spent.since(self._last_spent))
        self._last_spent = spent
        return sample

    def time_replies(self, trace: Trace) -> list[TimedSample]:
        """One sample for each reply that is in the trace."""
        return [self.sample(reply.answered - reply.asked, reply.spent) for reply in trace.replies]

    def measure_stolen_time(
        self, batch: Sequence[TimedSample], trace: Trace, *, reads_disk: bool = False
    ) -> list[float]:
        """The seconds stolen from each sample: the sum over the causes, up to its whole time.

        It takes the conditions out of the trace, and puts the notable causes and the highest
        temperature in the findings.
        """
        if not any(sample.elapsed for sample in batch):
            return [0.0 for _ in batch]
        losses: _Losses = {}
        if self._clock in ("host", "board"):
            losses = self._losses_in_real_time(batch, trace)
        elif reads_disk and self._clock == "instructions":
            cause = "the instruction clock raced while the guest waited for its disk"
            losses = {cause: [lost_to_disk_wait(sample) for sample in batch]}
        self._note_causes(batch, losses)

        stolen = []
        for index, sample in enumerate(batch):
            total = sum((lost[index] for lost in losses.values()), start=0.0)
            stolen.append(min(total, sample.elapsed))
        return stolen

    def record(self, series: str, samples: Sequence[TimedSample], stolen: Sequence[float]) -> None:
        """Adds the samples to a series of the findings, and their stolen time beside them."""
        self.record_seconds(series, [sample.elapsed for sample in samples], stolen)

    def record_seconds(
        self, series: str, durations: Sequence[float], stolen: Sequence[float]
    ) -> None:
        """The same for plain durations. Each may be only a part of what lost that time."""
        self._findings.sources[series] = _CLOCK_NAMES[self._clock]
        for seconds, lost in zip(durations, stolen, strict=True):
            self._findings.add(series, round_to_nanosecond(seconds))
            self._findings.add(stolen_from(series), round_to_nanosecond(min(lost, seconds)))

    def _losses_in_real_time(self, batch: Sequence[TimedSample], trace: Trace) -> _Losses:
        readings = self._take_conditions(trace)
        self._note_extremes(readings)
        emulator_before = self._last_emulator_time
        self._last_emulator_time = self._read_emulator_time()

        batch_seconds = sum(sample.elapsed for sample in batch)
        use = cpu_use(batch, readings[0], readings[-1])
        contention = "other work held the target's cores"
        if "schedstats" in trace.kernel_lacks:
            batch = with_estimated_waits(batch, use)
            option = KERNEL_FEATURES["schedstats"].needs
            contention = f"other work ran on the target (only {option} would show who waited)"
        is_throttled = was_throttled(readings, self._highest_allowed_khz)
        wait_share = host_wait_share(emulator_before, self._last_emulator_time, batch_seconds)
        others_load = use.others / NANOSECONDS_PER_SECOND / batch_seconds
        return {
            contention: [lost_to_contention(sample, use) for sample in batch],
            "the target stood still at times": [lost_to_stalls(sample, use) for sample in batch],
            "the target's CPU was throttled": [
                lost_to_throttling(sample, is_throttled) for sample in batch
            ],
            "the emulator's host was busy": [
                lost_to_busy_host(sample, wait_share, others_load) for sample in batch
            ],
        }

    def _read_emulator_time(self) -> HostTimes:
        if not self._emulator_pid:
            return HostTimes(running=0, waiting=0)
        return host_times(self._emulator_pid)

    def _take_conditions(self, trace: Trace) -> list[Conditions]:
        """The readings that span the batch: the last of the batch before, and the new ones."""
        readings = list(trace.conditions)
        trace.conditions.clear()
        if self._last_conditions is not None:
            readings.insert(0, self._last_conditions)
        self._last_conditions = readings[-1]
        return readings

    def _note_extremes(self, readings: Sequence[Conditions]) -> None:
        """Keeps the highest allowed frequency and the highest temperature of the scenario."""
        allowed_khz = max(reading.allowed_khz for reading in readings)
        self._highest_allowed_khz = max(self._highest_allowed_khz, allowed_khz)
        celsius = max(reading.millidegrees for reading in readings) / 1000
        if celsius:  # a target with no sensor reads 0
            details = self._findings.details
            details.hottest_celsius = max(details.hottest_celsius or 0, celsius)

    def _note_causes(self, batch: Sequence[TimedSample], losses: _Losses) -> None:
        disturbances = self._findings.details.disturbances
        for cause, lost in losses.items():
            is_notable = any(
                seconds > sample.elapsed * _NOTABLE_SHARE
                for seconds, sample in zip(lost, batch, strict=True)
            )
            if is_notable and cause not in disturbances:
                disturbances.append(cause)
