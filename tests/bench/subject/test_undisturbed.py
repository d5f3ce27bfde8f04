"""Measuring does not change the result, and the subject starts and ends as it would in service."""

import contextlib
import json
import os
import signal
import subprocess

import pytest

from support.bench import descendants, eventually, in_process, is_alive, specimen_for

STARTUP = {"kind": "startup", "cache": "warm", "runs": 2, "limits": {"startup_max": "20 s"}}
LATENCY = {
    "kind": "latency",
    "requests": "requests.txt",
    "repeat": 1,
    "limits": {"latency_max": "20 s"},
}
MEMORY = {"kind": "memory", "requests": "requests.txt", "limits": {"peak_rss": "100 MiB"}}


def execute(target, *args):
    code, output = in_process(
        "exec", "--target", target, "--json", "--", specimen_for(target), *args
    )
    assert code == 0, output
    return json.loads(output.splitlines()[-1])


@pytest.mark.needs("qemu")
def test_timed_runs_are_not_traced(bench):
    args = "if-traced sleep=3000 say=READY serve 1:if-traced 1:sleep=3000 echo"
    limits = {"startup_max": "2 s"}, {"latency_max": "2 s"}
    result = bench.run(
        STARTUP | {"limits": limits[0]},
        LATENCY | {"warmup": 0, "limits": limits[1]},
        args=args,
        target="qemu-a7-exact",
    )
    assert result.code == 0, result.output


@pytest.mark.needs("qemu")
def test_threads_forks_and_signals_are_timed_at_their_untraced_cost_and_all_counted(bench):
    """On the instruction clock, so nothing rests on the host's speed. The specimen times itself."""
    result = bench.run(
        LATENCY | {"warmup": 0}, args="say=READY serve churn=30", target="qemu-a7-exact"
    )
    log = (result.folder / result.scenario["logs"] / "stdout.log").read_text().split()
    own = [int(word) for word in log if word.isdigit()]
    timed = sum(result.scenario["samples"]["latency"]) * 1e9
    traced = sum(own[5:])
    assert (timed, timed < traced / 2) == (pytest.approx(sum(own[:5]), rel=0.1), True)
    assert sum(result.scenario["samples"]["request_instructions"]) == pytest.approx(timed, rel=0.15)

    execution = execute("qemu-a7-exact", "file=output", "churn=150")
    assert (execution["elapsed"] * 1e9, execution["elapsed_is_upper_bound"]) == (
        pytest.approx(timed, rel=0.3),
        False,
    )
    assert int(execution["stdout"]) < traced / 2


def test_a_program_that_changes_things_is_run_once(tmp_path):
    execution = execute("local", f"file={tmp_path}/log", "write=4096", "churn=100")
    assert ((tmp_path / "log").stat().st_size, execution["elapsed_is_upper_bound"]) == (4096, True)


@pytest.mark.parametrize("target", ["local", "qemu-a7"])
def test_an_ignored_signal_interrupts_no_wait(bench, target):
    result = bench.run(LATENCY, MEMORY, args="say=READY serve epoll echo", target=target)
    assert result.code == 0, result.output


@pytest.mark.needs("apt")
def test_a_sanitizer_build_passes_and_its_leak_fails(bench):
    (bench.folder / "app.c").write_text(
        "#include <stdio.h>\n#include <stdlib.h>\n"
        "int main(int n, char **a) { for (int i = 0; i < 9 * (n - 1); i++) malloc(9);"
        ' puts("READY"); }'
    )
    subprocess.run(
        ["gcc", "-w", "-fsanitize=address", "app.c", "-o", "app"], cwd=bench.folder, check=True
    )
    memory = {"kind": "memory", "limits": {"peak_rss": "1 GiB"}}
    result = bench.run(
        STARTUP, memory, STARTUP | {"args": "leak"}, memory | {"args": "leak"}, binary="app"
    )
    assert [entry["verdict"] for entry in result.record["scenarios"]] == [
        "pass",
        "pass",
        "fail",
        "fail",
    ], result.output


def test_a_subject_that_refuses_a_tracer_is_not_blamed_and_a_flaky_one_is(bench):
    first_time_only = {
        "setup": f"[ ! -e {bench.folder}/seen ] || touch fine; touch {bench.folder}/seen",
        "args": "unless=fine exit=1 say=READY serve echo",
    }
    result = bench.run(
        LATENCY | {"args": "if-traced exit=1 say=READY serve echo"},
        MEMORY | {"args": "trace-me say=READY serve echo"},
        MEMORY | first_time_only,
    )
    assert [entry["verdict"] for entry in result.record["scenarios"]] == [
        "skipped",
        "skipped",
        "fail",
    ], result.output
    assert "only when it is traced" in result["s1"]["reason"]


@pytest.mark.needs("qemu")
def test_the_bench_s_own_stops_do_not_count_against_a_deadline(bench):
    """Alone, each takes a fraction of its second. The instruction clock makes that certain."""
    steps = ["writes=100000", "warnings=10000", "maps=5000"]
    scenarios = [MEMORY | {"args": f"{step} say=READY serve echo"} for step in steps]
    result = bench.run(*scenarios, timeout="0.4 s", target="qemu-a7-exact")
    assert result.code == 0, result.output
    logs = [
        (result.folder / entry["logs"] / "stdout.log").read_text()
        for entry in result.record["scenarios"]
    ]
    # Only the last is stopped, and so tried again.
    assert ["untraced" in log for log in logs] == [False, False, True]


@pytest.mark.slow
def test_a_subject_that_hangs_among_stops_still_fails(bench):
    result = bench.run(MEMORY, args="say=READY serve maps=2000000000 echo", timeout="0.5 s")
    assert (result.code, "did not answer request 1" in result.scenario["reason"]) == (1, True), (
        result.output
    )


@pytest.mark.needs("qemu")
def test_each_cold_start_has_a_fresh_copy_and_a_warm_up_that_breaks_a_limit_is_shown(bench):
    slow = STARTUP | {"limits": {"startup_max": "1 s"}}
    args = "unless=cache sleep=2000 create=cache say=READY"
    result = bench.run(slow | {"cache": "cold"}, slow, args=args, target="qemu-a7-exact")
    assert min(result["s1"]["samples"]["startup"]) > 2
    assert (result["s2"]["verdict"], result["s2"]["measurements"]["startup_max"]["warmup"] > 2) == (
        "pass",
        True,
    )


@pytest.mark.parametrize("path", ["unpacked", "/data/unpacked"])
@pytest.mark.needs("qemu")
def test_what_the_set_up_made_is_cold_too(bench, path):
    sectors = "awk '{print $3}' /sys/block/vda/stat"
    script = bench.folder / "reader.sh"
    script.write_text(
        f"#!/bin/sh\nwas=$({sectors})\ncat {path} >/dev/null\n"
        f"[ $(($({sectors}) - was)) -ge 2048 ] && echo READY\n"
    )
    setup = f"head -c 1048576 /dev/zero >{path}.new; mv {path}.new {path}"
    result = bench.run(
        STARTUP | {"cache": "cold"}, STARTUP, binary=str(script), setup=setup, target="qemu-a7"
    )
    assert [entry["verdict"] for entry in result.record["scenarios"]] == ["pass", "fail"], (
        result.output
    )


def test_a_daemon_is_told_to_stop_and_no_timeout_is_waited_out(bench):
    """Each would take ten minutes if one were."""
    daemon = {"args": "pid-file=app.pid tick listen=app.sock serve echo", "socket": "app.sock"}
    result = bench.run(
        LATENCY | daemon,
        MEMORY | daemon,
        STARTUP | {"args": "pid-file=app.pid create=up hang", "ready_file": "up"},
        ready=None,
        timeout="10 min",
    )
    assert result.code == 0, result.output
    assert max(entry["duration"] for entry in result.record["scenarios"]) < 300


@pytest.mark.parametrize("step", ["input=/dev/stdin", "input"])
def test_a_subject_that_reads_another_descriptor_for_its_input_is_listening(bench, step):
    result = bench.run(LATENCY, args=f"{step} serve echo", ready=None, timeout="10 min")
    assert (result.code, result.scenario["duration"] < 300) == (0, True)


def test_a_limit_that_an_empty_program_breaks_is_an_error(bench):
    limits = [
        STARTUP | {"limits": {"startup_max": "1 us"}},
        LATENCY | {"limits": {"throughput": "1 G"}},
    ]
    result = bench.run(*limits, args="say=READY serve echo")
    assert result.code == 3
    assert all("own empty program" in entry["reason"] for entry in result.record["scenarios"])


@pytest.mark.parametrize("victim", ["hilbench", "hilbench-probe"])
@pytest.mark.slow
def test_an_untraced_daemon_does_not_outlive_a_killed_bench_or_probe(bench, victim):
    def subject(root):
        names = descendants(root)
        return names if list(names.values()).count("specimen") == 2 else None

    with bench.start(STARTUP, args="deaf=15 deaf=1 daemon hang", timeout="10 min") as process:
        try:
            tree = eventually(lambda: subject(process.pid))
            victims = [pid for pid, name in tree.items() if name == victim]
            for pid in victims or [process.pid]:
                # The supervisor has that name too, and goes with it.
                with contextlib.suppress(ProcessLookupError):
                    os.kill(pid, signal.SIGKILL)
            eventually(
                lambda: not any(is_alive(pid) for pid, name in tree.items() if name == "specimen"),
                60,
            )
        finally:
            process.kill()
