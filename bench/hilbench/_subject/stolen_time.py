"""How much of a timed sample was not the subject's doing: one function for each cause.

This is arithmetic alone; `stopwatch` takes the readings. Each `lost_to_` function gives seconds,
and where it must guess, it guesses high. Stolen time is never taken off a figure: it only decides
whether a broken limit is a failure or an error, so too much of it can never make a limit pass.

The formulas use these, for one sample:

    elapsed   its duration on the target's clock
    cpu       the time for which the subject's threads ran
    queued    the time for which they were runnable, and waited for a core
    stalled   the time by which the probe itself woke late
    wakeups   the number of times that the subject was given a core

Some causes are known only over a batch: the samples between two readings of the conditions.
"""

from collections.abc import Sequence
from typing import NamedTuple

from hilbench._probe.readings import Conditions, SchedulerTimes
from hilbench_base.processes import HostTimes

NANOSECONDS_PER_SECOND = 1e9
_LONGEST_WAKEUP_DELAY = 0.02  # seconds; the probe counts a longer delay as a stall


class TimedSample(NamedTuple):
    """One timed start or request."""

    elapsed: float  # seconds
    spent: SchedulerTimes  # the scheduler's counts over that time, in nanoseconds


class CpuUse(NamedTuple):
    """Where the target's CPU time went during a batch, in nanoseconds summed over its cores."""

    subject: int
    others: int  # every other process
    steal: int  # taken by a hypervisor, as in /proc/stat
    is_parallel: bool  # whether the subject has had several threads at once


def cpu_use(batch: Sequence[TimedSample], first: Conditions, last: Conditions) -> CpuUse:
    """From the readings at the two ends of the batch."""
    return CpuUse(
        subject=sum(sample.spent.cpu for sample in batch),
        others=max(last.others - first.others, 0),
        steal=last.steal - first.steal,
        is_parallel=last.is_parallel,
    )


def with_estimated_waits(batch: Sequence[TimedSample], use: CpuUse) -> list[TimedSample]:
    """For a kernel with no schedstats, where `queued` is only the CPU time of other work.

        spare = elapsed - cpu, or with several threads, elapsed
        min(spare, max(queued, spare * sum(queued) / sum(spare)))

    The subject can have waited only while it was off the CPU, and only while something else ran.
    A sleep at such a time looks the same. Other work is counted in ticks, which pass a short sample
    by, so each sample also gets its share of the whole batch's.
    """

    def spare_time(sample: TimedSample) -> int:
        elapsed = round(sample.elapsed * NANOSECONDS_PER_SECOND)
        return elapsed if use.is_parallel else max(elapsed - sample.spent.cpu, 0)

    spares = list(map(spare_time, batch))
    busy_share = _share(sum(sample.spent.queued for sample in batch), sum(spares))
    estimated = []
    for sample, spare in zip(batch, spares, strict=True):
        queued = min(spare, max(sample.spent.queued, round(spare * busy_share)))
        estimated.append(TimedSample(sample.elapsed, sample.spent._replace(queued=queued)))
    return estimated


def lost_to_contention(sample: TimedSample, use: CpuUse) -> float:
    """The wait for a core that other work on the target held.

        one thread:       min(queued, elapsed)
        several threads:  min(queued, elapsed * others / (others + subject))

    A single thread can wait only for other work. Several also queue behind each other, which is
    the subject's doing, so they are excused no more than other work's share of the CPU time.
    """
    queued = sample.spent.queued / NANOSECONDS_PER_SECOND
    if not use.is_parallel:
        return min(queued, sample.elapsed)
    others_share = _share(use.others, use.others + use.subject)
    return min(queued, sample.elapsed * others_share)


def lost_to_stalls(sample: TimedSample, use: CpuUse) -> float:
    """The time for which the whole target stood still, as a paused virtual machine does.

        stalled + cpu * steal / (steal + others + subject)

    The probe sees a long stall directly. A hypervisor's short ones are known only as the batch's
    steal time, which is spread over the samples in proportion to their CPU time.
    """
    steal_share = min(_share(use.steal, use.steal + use.others + use.subject), 1)
    return (sample.spent.stalled + sample.spent.cpu * steal_share) / NANOSECONDS_PER_SECOND


def was_throttled(readings: Sequence[Conditions], highest_allowed_khz: int) -> bool:
    """Whether, at any reading, the CPU was being cooled or its allowed frequency had dropped.

    The drop is from the highest that was allowed in the scenario, and not from the hardware's top
    frequency: a board that is capped throughout is running at its normal speed.
    """
    return any(
        reading.is_cooling or reading.allowed_khz < highest_allowed_khz for reading in readings
    )


def lost_to_throttling(sample: TimedSample, is_throttled: bool) -> float:
    """The time that a throttled CPU may have added.

        cpu, if it was throttled during the batch

    How much it was slowed between readings is not known, so all of the work is suspect. A sleep
    takes no longer on a slow CPU.
    """
    if not is_throttled:
        return 0.0
    return sample.spent.cpu / NANOSECONDS_PER_SECOND


def host_wait_share(before: HostTimes, after: HostTimes, batch_seconds: float) -> float:
    """The fraction of a batch that an emulator lost by waiting for one of its host's cores.

        min(waiting / (running + waiting), waiting / batch_seconds)

    The first term is the share of its runnable time that it waited. The second keeps the loss
    within the time that it did wait, which matters where the guest was mostly idle.
    """
    running = max(after.running - before.running, 0)
    waiting = max(after.waiting - before.waiting, 0)
    share_of_batch = waiting / NANOSECONDS_PER_SECOND / batch_seconds
    return min(_share(waiting, running + waiting), share_of_batch)


def lost_to_busy_host(sample: TimedSample, wait_share: float, others_load: float) -> float:
    """The time for which an emulated target was held up by its host.

        work = cpu + queued + elapsed * others_load
        min(elapsed * wait_share, work * wait_share + wakeups * 20 ms)

    A busy host stretches work and delays each wakeup, but does not stretch a sleep. Other
    processes may have been working for the subject while it slept, so their time counts as work:
    `others_load` is their CPU seconds for each second of the batch.

    Where the kernel does not count wakeups, a sleep too gets the benefit of the doubt.
    """
    if_all_were_work = sample.elapsed * wait_share
    wakeups = sample.spent.wakeups
    if not wakeups:
        return if_all_were_work
    runnable = (sample.spent.cpu + sample.spent.queued) / NANOSECONDS_PER_SECOND
    work = runnable + sample.elapsed * others_load
    return min(if_all_were_work, work * wait_share + wakeups * _LONGEST_WAKEUP_DELAY)


def lost_to_disk_wait(sample: TimedSample) -> float:
    """On the instruction clock, the time that a cold start may have spent waiting for the disk.

        max(elapsed - cpu, 0)

    That clock races ahead while the guest is idle, so the length of such a wait depends on the
    host. It cannot be told from a sleep, so all the time off the CPU counts.
    """
    return max(sample.elapsed - sample.spent.cpu / NANOSECONDS_PER_SECOND, 0.0)


def _share(part: int, whole: int) -> float:
    return part / whole if whole else 0.0
