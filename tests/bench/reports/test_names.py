"""Runs of one board are never shown as several boards, nor two boards as one."""

import csv
import re
from xml.etree import ElementTree

import pytest

from hilbench._record import ReportInfo
from hilbench._record.target_info import TargetInfo
from hilbench._reports import formats
from hilbench._reports.names import run_names
from support import made_up
from support.bench import in_process
from support.made_up import MIB


def run(day, outcome="stops", serial="", **target):
    record = made_up.record(
        made_up.fault(outcome),
        target="gw",
        started=f"2026-03-{day:02}T09:30:00+00:00",
        label=f"v{day}",
        report=ReportInfo(serial_number=serial),
    )
    record.target = record.target.model_copy(update=target)
    return record


def report(folder, suffix, *records):
    paths = [folder / f"{number}.json" for number in range(len(records))]
    for path, record in zip(paths, records, strict=True):
        path.write_text(record.model_dump_json())
    out = folder / f"report{suffix}"
    code, printed = in_process("report", *paths, "--out", out)
    assert code == 0, printed
    return " ".join(out.read_text().split()) if suffix == ".html" else out.read_text("utf-8-sig")


def test_runs_of_one_board_are_numbered_by_time_whatever_its_kernel():
    runs = [run(3, ram=500 * MIB), run(1, kernel="6.12", ram=490 * MIB), run(2, cpu="Cortex-A7")]
    assert run_names(runs) == ["gw, run 3 of 3", "gw, run 1 of 3", "gw, run 2 of 3"]


@pytest.mark.parametrize(
    ("first", "second", "names"),
    [
        ({"serial": "A1"}, {"serial": "A2"}, ["gw [A1]", "gw [A2]"]),
        ({"model": "Pi 3"}, {"model": "Pi 4"}, ["gw [Pi 3]", "gw [Pi 4]"]),
        ({"ram": 256 * MIB}, {"ram": 512 * MIB}, ["gw [256 MiB]", "gw [512 MiB]"]),
        ({"emulated": True}, {"emulated": False}, ["gw [emulated]", "gw [physical]"]),
    ],
)
def test_two_boards_of_one_name_stay_apart(first, second, names):
    assert run_names([run(1, **first), run(2, **second)]) == names


def test_a_run_that_never_reached_its_board_joins_the_nearest_and_joins_no_two():
    unreached = run(8)
    unreached.target = TargetInfo(name="gw", clock="host")
    names = run_names([unreached, run(1, model="A"), run(9, model="B")])
    assert names == ["gw [B], run 1 of 2", "gw [A]", "gw [B], run 2 of 2"]


@pytest.mark.parametrize(
    ("failed", "sentence"),
    [(1, "The latest run passed, but an earlier one did not"), (3, "The latest run did not pass")],
)
@pytest.mark.slow
def test_the_page_counts_runs_and_hides_no_failure(tmp_path, failed, sentence):
    runs = [run(day, "crashes" if day == failed else "stops") for day in (3, 1, 2)]
    page = report(tmp_path, ".html", *runs, runs[0])  # the last is a copy
    for phrase in ("my-app on gw, 3 runs: FAIL", "2 of 3 runs passed", "3 runs on 1 target"):
        assert phrase in page
    assert sentence in page
    assert "hilbench history" in page
    assert "targets passed" not in page


def test_the_other_formats_say_which_run_of_the_board_each_is(tmp_path):
    runs = run(2, "crashes"), run(1)
    lava = report(tmp_path, ".txt", *runs)
    assert "gw-run-1-of-2.model-cut-short pass\n" in lava
    assert "gw-run-2-of-2.model-cut-short fail\n" in lava
    suites = ElementTree.fromstring(report(tmp_path, ".xml", *runs))
    assert [(suite.get("name"), suite.get("failures")) for suite in suites] == [
        ("my-app.gw, run 1 of 2", "0"),
        ("my-app.gw, run 2 of 2", "1"),
    ]
    assert "**FAIL**: my-app on gw, run 2 of 2" in report(tmp_path, ".md", *runs)
    rows = csv.DictReader(report(tmp_path, ".csv", *runs, run(3, model="Other")).splitlines())
    assert [row["target"] for row in rows] == ["gw [Made-up]", "gw [Made-up]", "gw [Other]"]


def test_the_help_lists_every_format():
    _, printed = in_process("report", "--help")
    assert set(re.findall(r"(?<= )\.[a-z]+", printed)) == set(formats())
