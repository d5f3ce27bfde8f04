"""Latency, instruction counts, and whom a slow figure is blamed on."""

from itertools import count
from unittest import mock

import pytest

from hilbench._judging.findings import Findings
from hilbench._probe.readings import Conditions, SchedulerTimes
from hilbench._probe.trace import Trace
from hilbench._subject.stolen_time import TimedSample
from hilbench._subject.stopwatch import Stopwatch
from hilbench._suite.suite import load_suite
from hilbench_base.processes import HostTimes

LATENCY = {"kind": "latency", "requests": "requests.txt"}


def test_percentiles_come_from_the_raw_samples_and_leave_out_the_warm_up(bench):
    result = bench.run(
        LATENCY | {"limits": {"throughput": "1000/s"}},
        args="say=READY serve 1:sleep=300 sleep=5 echo",
    )
    samples = result.scenario["samples"]
    assert (result.code, len(samples["latency"]), len(samples["warmup"])) == (1, 100, 3)
    assert samples["warmup"][0] > 0.3
    assert min(samples["latency"]) >= 0.005
    assert [result.value(f"latency_p{rank}") for rank in (50, 95, 99)] == [
        sorted(samples["latency"])[rank - 1] for rank in (50, 95, 99)
    ]
    assert result.value("throughput") == pytest.approx(100 / sum(samples["latency"]))
    assert result.scenario["details"]["overhead"]["seconds"] > 0


@pytest.mark.needs("qemu")
def test_instruction_counts_repeat_and_leave_out_sleep(bench):
    def counting(name, steps):
        return LATENCY | {"name": name, "repeat": 2, "args": f"say=READY serve {steps} echo"}

    steps_by_name = {
        "first": "spin=1000000",
        "again": "spin=1000000",
        "more": "spin=1010000",
        "idle": "spin=1000000 sleep=50",
    }
    scenarios = [counting(name, steps) for name, steps in steps_by_name.items()]
    result = bench.run(*scenarios, target="qemu-a7-exact")
    first, again, more, idle = (
        result[name]["measurements"]["request_instructions"]["value"] for name in steps_by_name
    )
    assert 3e6 < first < 10e6
    assert abs(again - first) <= 20_000
    assert 1.005 < more / first < 1.015
    assert idle < 1.02 * first


def test_a_limit_on_instructions_is_skipped_where_they_are_not_counted(bench):
    result = bench.run(
        LATENCY | {"limits": {"request_instructions": "1 G"}}, args="say=READY serve echo"
    )
    assert (result.code, "qemu-a7-exact" in result.scenario["reason"]) == (4, True)


def test_time_lost_to_other_work_is_an_error_only_if_it_could_account_for_the_breach(bench):
    (scenario,) = load_suite(bench.write(LATENCY | {"limits": {"latency_p50": "1 s"}})).scenarios

    def verdict(elapsed, stolen):
        findings = Findings({"latency": [elapsed] * 9, "latency_stolen": [stolen] * 9})
        return scenario.result(findings).verdict

    assert [verdict(2, 1.5), verdict(2, 0.5), verdict(0.9, 0.5)] == ["error", "fail", "pass"]


@pytest.fixture
def busy_host(monkeypatch):
    """An emulator that waits 999 s for a core for each second that it runs."""
    readings = (HostTimes(second * 10**9, second * 999 * 10**9) for second in count())
    monkeypatch.setattr("hilbench._subject.stopwatch.host_times", lambda pid: next(readings))


@pytest.mark.needs("qemu")
def test_a_busy_host_accounts_for_slow_work_and_late_waking_but_not_for_sleep(bench, busy_host):
    once = LATENCY | {"repeat": 1, "warmup": 0, "limits": {"latency_max": "50 ms"}}
    steps = {"works": "1:spin=100000000", "naps": "1:sleep=3 " * 30, "sleeps": "1:sleep=1000"}
    scenarios = (
        once | {"name": name, "args": f"say=READY serve {step} echo"}
        for name, step in steps.items()
    )
    result = bench.run(*scenarios, target="qemu-a7")
    assert [result[name]["verdict"] for name in steps] == ["error", "error", "fail"]
    assert "the emulator's host was busy" in result["works"]["reason"]


@pytest.mark.parametrize(
    ("wakeups", "others", "stolen"),
    [(1, 0, 0.02), (1, 500_000_000, 0.52), (60, 0, 1), (0, 0, 1)],
    ids=["asleep", "others at work", "woken often", "wakeups not counted"],
)
def test_a_busy_host_accounts_for_a_wait_that_may_be_for_other_work(
    busy_host, wakeups, others, stolen
):
    stopwatch = Stopwatch(mock.Mock(**{"target.clock": "host"}), Findings())
    trace = Trace(conditions=[Conditions(used, 0, 0, 0, 0, 0, 0) for used in (0, others)])
    batch = [TimedSample(1, SchedulerTimes(wakeups=wakeups))]
    assert stopwatch.measure_stolen_time(batch, trace) == [pytest.approx(stolen, abs=0.002)]


# Eight busy loops take a guest's two cores. The kernel starts them, as its core dump handler, so
# they are not in the probe's tree.
CROWD = (
    "echo 'for i in 1 2 3 4 5 6 7 8; do while :; do :; done & done' >/tmp/crowd"
    "; chmod +x /tmp/crowd"
    "; sed -i '1i#!/bin/sh' /tmp/crowd"
    "; echo '|/tmp/crowd' >/proc/sys/kernel/core_pattern"
    "; sh -c 'kill -SEGV $$' || true"
)


@pytest.mark.parametrize(
    ("target", "cause"),
    [("qemu-a7", "other work held the target's cores"), ("qemu-a7-minimal", "CONFIG_SCHEDSTATS")],
)
def test_a_crowded_target_is_named_and_the_subject_is_not_blamed(bench, target, cause):
    work = LATENCY | {"repeat": 2, "args": "say=READY serve spin=3000000 echo"}
    crowded = bench.run(work | {"setup": CROWD}, target=target).scenario
    assert any(cause in each for each in crowded["details"]["disturbances"])
    assert sum(crowded["samples"]["latency_stolen"]) > sum(crowded["samples"]["latency"]) / 2


@pytest.mark.needs("qemu")
def test_a_crowd_does_not_flatter_an_idle_subject_on_a_kernel_without_schedstats(bench):
    """It wants nine tenths of a core, and gets a quarter at most."""
    service = {"kind": "service", "settle": "0 s", "idle": "1 s", "setup": CROWD}
    result = bench.run(
        service, args="say=READY meanwhile work-and-nap=20 hang", target="qemu-a7-minimal"
    )
    assert result.value("idle_cpu") > 0.3
