"""Each cause of stolen time, from made-up readings, and whom a broken limit is then blamed on."""

from unittest import mock

import pytest

from hilbench._judging.findings import Findings
from hilbench._probe.readings import Conditions, SchedulerTimes
from hilbench._probe.trace import Trace
from hilbench._subject.stolen_time import (
    CpuUse,
    TimedSample,
    host_wait_share,
    lost_to_contention,
    lost_to_disk_wait,
    lost_to_stalls,
    with_estimated_waits,
)
from hilbench._subject.stopwatch import Stopwatch
from hilbench_base.processes import HostTimes
from support import made_up

SECOND = 10**9
NORMAL = Conditions(
    others=0,
    steal=0,
    is_parallel=False,
    millidegrees=45_000,
    is_cooling=False,
    allowed_khz=1_200_000,
    top_khz=1_200_000,
)
COOLING = NORMAL._replace(is_cooling=True, millidegrees=85_500)
SLOWED = NORMAL._replace(allowed_khz=600_000)
WORK = TimedSample(2, SchedulerTimes(cpu=2 * SECOND))
SLEEP = TimedSample(2, SchedulerTimes())


def judge_starts(*readings_of_each_start, sample=WORK, limit=1, lacks=()):
    """The result of starts that take 2 s each, on a board that gives these readings."""
    findings = Findings()
    board = mock.Mock(emulator_pid=None, **{"target.clock": "board"})
    stopwatch = Stopwatch(board, findings)
    for readings in readings_of_each_start:
        stopwatch.start()
        trace = Trace(conditions=list(readings), kernel_lacks=set(lacks))
        stolen = stopwatch.measure_stolen_time([sample], trace)
        stopwatch.record("startup", [sample], stolen)
    return made_up.scenario("startup", "start", {"startup_median": limit}).result(findings)


@pytest.mark.parametrize(
    "starts",
    [
        [[NORMAL, COOLING, NORMAL]],
        [[NORMAL, SLOWED]],
        [[NORMAL, NORMAL], [SLOWED, SLOWED], [SLOWED, SLOWED]],
    ],
    ids=["cooling", "the frequency drops in a run", "the frequency drops between runs"],
)
def test_a_limit_broken_on_a_throttled_cpu_is_an_error_that_names_the_cause(starts):
    result = judge_starts(*starts)
    assert result.verdict == "error"
    assert result.reason == (
        "startup_median is 2 s, over the limit of 1 s, but the target's CPU was throttled,"
        " which may account for it; run it again undisturbed"
    )


@pytest.mark.parametrize(
    "reading",
    [NORMAL, SLOWED, NORMAL._replace(millidegrees=95_000)],
    ids=["full speed", "capped throughout", "hot but not cooled"],
)
def test_a_limit_broken_on_an_unthrottled_cpu_fails(reading):
    result = judge_starts([reading, reading])
    assert (result.verdict, result.details.disturbances) == ("fail", [])


def test_throttling_does_not_account_for_a_sleep():
    assert judge_starts([COOLING, COOLING], sample=SLEEP).verdict == "fail"


def test_a_limit_met_on_a_throttled_cpu_passes_with_its_figure_whole():
    result = judge_starts([COOLING, COOLING], limit=3)
    assert (result.verdict, result.measurements["startup_median"].value) == ("pass", 2)


def test_the_hottest_temperature_of_the_scenario_is_recorded():
    result = judge_starts([NORMAL, COOLING, NORMAL], [NORMAL, NORMAL])
    assert result.details.hottest_celsius == 85.5


def test_a_target_with_no_sensor_has_no_temperature():
    assert judge_starts([NORMAL._replace(millidegrees=0)]).details.hottest_celsius is None


@pytest.mark.parametrize(("is_parallel", "lost"), [(False, 1.5), (True, 0.5)])
def test_several_threads_are_excused_only_other_work_s_share_of_the_cores(is_parallel, lost):
    use = CpuUse(subject=3 * SECOND, others=SECOND, steal=0, is_parallel=is_parallel)
    assert lost_to_contention(TimedSample(2, SchedulerTimes(queued=1.5 * SECOND)), use) == lost


@pytest.mark.parametrize(
    ("cpu", "other_work", "verdict"),
    [(0.5, 3, "error"), (0.5, 0.5, "fail"), (1.5, 3, "fail"), (0, 0, "fail")],
    ids=["kept waiting", "too little other work", "slow beside other work", "asleep"],
)
def test_without_schedstats_other_work_excuses_time_off_the_cpu(cpu, other_work, verdict):
    sample = TimedSample(2, SchedulerTimes(cpu=cpu * SECOND, queued=other_work * SECOND))
    result = judge_starts([NORMAL, NORMAL], sample=sample, lacks=["schedstats"])
    assert result.verdict == verdict
    assert ("CONFIG_SCHEDSTATS" in result.reason) == (verdict == "error")


def test_samples_shorter_than_a_tick_share_the_other_work_that_was_counted():
    use = CpuUse(subject=0, others=0, steal=0, is_parallel=False)
    batch = [TimedSample(0.005, SchedulerTimes(10**6, ticks * 10**7)) for ticks in (0, 1)]
    assert [each.spent.queued for each in with_estimated_waits(batch, use)] == [4 * 10**6] * 2


def test_a_stall_counts_whole_and_steal_time_by_its_share():
    use = CpuUse(subject=2 * SECOND, others=SECOND, steal=SECOND, is_parallel=False)
    sample = TimedSample(5, SchedulerTimes(cpu=2 * SECOND, stalled=SECOND))
    assert lost_to_stalls(sample, use) == 1 + 2 / 4


@pytest.mark.parametrize(("batch_seconds", "share"), [(2, 1 / 4), (10, 1 / 10)])
def test_an_emulator_loses_no_more_than_the_time_that_it_waited(batch_seconds, share):
    after = HostTimes(running=3 * SECOND, waiting=SECOND)
    assert host_wait_share(HostTimes(0, 0), after, batch_seconds) == share


def test_all_time_off_the_cpu_may_be_a_wait_for_the_disk():
    assert lost_to_disk_wait(TimedSample(3, SchedulerTimes(cpu=SECOND))) == 2
