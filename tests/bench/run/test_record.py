import json
import os
import signal
from pathlib import Path

import pytest

from support.bench import descendant_named, descendants, eventually, is_alive

GOOD = {"kind": "memory", "args": "say=READY serve", "limits": {"peak_rss": "10 MiB"}}
BAD = GOOD | {"limits": {"peak_rss": "1 KiB"}}
STUCK = GOOD | {"args": "deaf=15 deaf=1 daemon hang", "timeout": "10 min"}
SKIPPED = {"kind": "fault", "fault": "tmpfs-full", "args": "say=READY serve"}
BROKEN = GOOD | {"setup": "exit 1"}


def test_the_record_holds_the_documented_fields(bench):
    record = bench.run(GOOD, env={"TOKEN": "hunter2"}, setup="true hunter2").record
    assert (record["format"], record["verdict"], record["target"]["name"]) == (1, "pass", "local")
    assert record["target"]["emulated"] is None
    peak = record["scenarios"][0]["measurements"]["peak_rss"]
    assert (peak["unit"], peak["limit"], type(peak["value"])) == ("bytes", 10485760, int)
    assert [file["name"] for file in record["subject"]["files"]] == ["specimen", "model.bin"]
    assert "hunter2" not in json.dumps(record)


@pytest.mark.parametrize(
    ("scenarios", "verdict", "code"),
    [
        ([SKIPPED, BROKEN, BAD, GOOD], "fail", 1),
        ([SKIPPED, BROKEN, GOOD], "error", 3),
        ([SKIPPED, GOOD], "incomplete", 4),
        ([GOOD | {"limits": {}}], "incomplete", 4),
    ],
)
def test_the_run_takes_its_worst_verdict_and_still_runs_the_rest(bench, scenarios, verdict, code):
    result = bench.run(*scenarios)
    assert (result.record["verdict"], result.code) == (verdict, code)
    assert result.record["scenarios"][-1]["verdict"] == "pass"


def test_a_selection_names_what_it_left_out(bench):
    result = bench.run(
        GOOD | {"name": "small"}, BAD | {"name": "tiny"}, options=["-k", "memory and not TINY"]
    )
    assert (result.code, result.record["left_out"]) == (0, ["tiny"])
    assert "Left out of this run: tiny" in result.output
    assert bench.run(GOOD, options=["-k", "nothing"]).code == 2


def test_an_earlier_run_is_moved_aside_whole(bench):
    first = bench.run(BAD).record
    assert bench.run(GOOD).record["verdict"] == "pass"
    (earlier,) = bench.folder.glob("out/earlier/*")
    assert json.loads((earlier / "record.json").read_text()) == first
    assert (earlier / first["scenarios"][0]["logs"] / "stdout.log").exists()


@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGINT, signal.SIGTERM])
@pytest.mark.slow
def test_a_killed_run_is_incomplete_and_leaves_nothing_behind(bench, number):
    assert bench.run(GOOD).code == 0
    with bench.start(GOOD, STUCK, GOOD) as process:
        try:
            eventually(lambda: list(descendants(process.pid).values()).count("specimen") == 2)
            workdir = Path(f"/proc/{descendant_named(process.pid, 'specimen')}/cwd").readlink()
            started = descendants(process.pid)
            assert "another run is writing" in bench.run(GOOD).output
        finally:
            process.send_signal(number)
        assert process.wait(60) == (-9 if number == signal.SIGKILL else 4)
    record = bench.latest.record
    assert record["verdict"] == "incomplete"
    assert [scenario["verdict"] for scenario in record["scenarios"]] == [
        "pass",
        "skipped",
        "skipped",
    ]
    eventually(lambda: not any(map(is_alive, started)) and not workdir.parent.exists(), 60)


def test_a_run_killed_while_building_does_not_leave_the_last_pass_in_view(bench):
    assert bench.run(GOOD).code == 0
    with bench.start(GOOD, build="kill -9 $PPID") as process:
        assert process.wait(120) == -signal.SIGKILL
    assert bench.latest.record["verdict"] == "incomplete"


@pytest.mark.slow
def test_a_dead_probe_is_an_error_and_the_next_probe_clears_its_folder(bench):
    with bench.start(STUCK, GOOD) as process:
        subject = eventually(lambda: descendant_named(process.pid, "specimen"))
        workdir = Path(f"/proc/{subject}/cwd").readlink()
        os.kill(descendant_named(process.pid, "hilbench-probe"), signal.SIGKILL)
        assert process.wait(120) == 3
    assert [scenario["verdict"] for scenario in bench.latest.record["scenarios"]] == [
        "error",
        "pass",
    ]
    assert not is_alive(subject)
    assert not workdir.parent.exists()


def test_a_subject_s_words_reach_the_terminal_as_text(bench):
    result = bench.run(GOOD | {"name": "[bold]x", "args": ["say=\x1b[2J[/red]", "exit=1"]})
    assert "\x1b" not in result.output
    assert "[bold]x" in result.output
    assert r"\x1b[2J[/red]" in result.output


def test_setup_and_teardown_run_on_the_target_around_the_subject(bench):
    log = bench.folder / "order"
    scenario = GOOD | {"args": "load=made env=WHO say=READY segv", "env": {"WHO": "me"}}
    result = bench.run(
        scenario, setup=f"echo $WHO >made; echo up >>{log}", teardown=f"echo down >>{log}"
    )
    assert "SIGSEGV" in result.scenario["reason"]
    assert log.read_text() == "up\ndown\n"
    assert "me\nREADY" in (result.folder / result.scenario["logs"] / "stdout.log").read_text()
