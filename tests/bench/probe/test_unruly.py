"""Subjects that would take down a careless bench. They run only in a guest."""

import pytest

from support.bench import KIB, MIB

MEMORY = {
    "kind": "memory",
    "requests": "requests.txt",
    "limits": {"peak_rss": "10 MiB"},
    "timeout": "3 s",
}


@pytest.mark.needs("qemu")
def test_each_fails_within_its_deadline_and_the_next_scenario_runs(bench):
    unruly = {
        "floods": "say=READY flood",
        "forks": "say=READY fork-bomb",
        "ignores-signals": "deaf=15 deaf=2 deaf=1 daemon say=READY hang",
        "stops-itself": "say=READY raise=19",
        "eats-the-memory": f"say=READY serve hold={200 * MIB}",
    }
    scenarios = [MEMORY | {"name": name, "args": args} for name, args in unruly.items()]
    result = bench.run(
        *scenarios, MEMORY | {"args": "say=READY serve echo", "timeout": "30 s"}, target="qemu-a7"
    )
    *unruly_verdicts, last_verdict = [entry["verdict"] for entry in result.record["scenarios"]]
    assert (unruly_verdicts, last_verdict) == (["fail"] * len(unruly), "pass"), result.output
    assert (result.folder / result["floods"]["logs"] / "stdout.log").stat().st_size < 64 * KIB


@pytest.mark.needs("qemu")
def test_a_fork_bomb_fails_in_an_untraced_run_too(bench):
    latency = {"kind": "latency", "requests": "requests.txt", "timeout": "3 s"}
    result = bench.run(latency, args="say=READY serve fork-bomb", target="qemu-a7")
    assert result.code == 1, result.output


@pytest.mark.needs("qemu")
def test_a_subject_that_kills_its_supervisor_is_never_a_pass(bench):
    result = bench.run(MEMORY, args="say=READY kill-parent serve echo", target="qemu-a7")
    assert (result.code, result.scenario["verdict"]) == (3, "error")
