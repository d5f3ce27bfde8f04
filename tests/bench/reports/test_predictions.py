"""A prediction is set only against a physical board that did the same work."""

import csv
import io

import pytest
from rich.console import Console

from hilbench._reports.predictions import pairings
from hilbench._reports.terminal import print_overview
from support import made_up
from support.made_up import judged, scenario
from support.made_up_simulation import physical, simulated, start
from support.reading import drawn, page_text


def timed(seconds):
    return start(seconds, limit=10, runs=3)


def overview(*records):
    output = io.StringIO()
    print_overview({record.target.name: record for record in records}, Console(file=output))
    return " ".join(output.getvalue().split())


@pytest.mark.parametrize(
    ("on_board", "error", "finding"),
    [
        (0.5, "−20.0 %", "in the band"),
        (0.4, "+0.0 %", "in the band"),
        (0.8, "−50.0 %", "outside the band"),
        (0.25, "+60.0 %", "outside the band"),
    ],
)
def test_the_error_is_a_share_of_the_boards_figure(on_board, error, finding):
    (pairing,) = pairings([physical(timed(on_board)), simulated(timed(0.4))])
    assert {prediction.cells[-2:] for prediction in pairing.predictions} == {(error, finding)}


def test_every_format_of_several_runs_has_it():
    runs = [simulated(timed(0.4)), physical(timed(0.8))]
    cells = ["startup_p95", "400 ms", "320 to 500 ms", "800 ms", "−50.0 %", "outside the band"]
    assert " ".join(cells) in overview(*runs)
    assert overview(*runs).endswith("PASS gateway (simulated) PASS bench-1")
    assert " | ".join(cells) in drawn(".md", *runs)
    assert " ".join(cells) in page_text(runs, "predictions").replace("band 320", "320")
    rows = csv.DictReader(io.StringIO(drawn(".csv", *runs)))
    (row,) = (row for row in rows if row["measurement"] == "startup_p95.error")
    assert [row[key] for key in ("value", "board", "in_band")] == ["-0.5", "bench-1", "false"]
    assert '"against.bench-1.cold-start.startup_p95.error" value="-0.5"' in drawn(".xml", *runs)
    lava = "gateway.cold-start.startup_p95.against-bench-1.error unknown -0.5 ratio\n"
    assert lava in drawn(".txt", *runs)


def test_several_of_each_make_every_pair_and_an_emulator_makes_none():
    runs = [
        simulated(timed(0.4)),
        simulated(timed(0.2), target="faster"),
        made_up.record(timed(0.1), target="qemu"),
        physical(timed(0.4)),
        physical(timed(0.8)),
    ]
    errors = {pairing.title: pairing.predictions[0].error for pairing in pairings(runs)}
    assert errors == {
        "gateway (simulated) against bench-1, run 1 of 2": 0,
        "gateway (simulated) against bench-1, run 2 of 2": -0.5,
        "faster (simulated) against bench-1, run 1 of 2": -0.5,
        "faster (simulated) against bench-1, run 2 of 2": pytest.approx(-0.75),
    }
    assert pairings(runs[:3]) == []
    assert "no prediction is checked" in page_text(runs[:3], "summary")


@pytest.mark.parametrize(
    ("path", "value", "why"),
    [
        ("target.emulated", None, "bench-1 is not known to be physical"),
        ("subject.files", [made_up.file("my-app")], "files differ: model.bin"),
        ("subject.files", [], "records none of the subject's files"),
        ("result.name", "other", "it was not run on the board"),
        ("result.kind", "latency", "on the board it was latency"),
        ("result.settings", {"cache": "warm"}, "differ in cache"),
        ("result.launch.arguments", "other", "differ in arguments"),
        ("result.launch", None, "too old to say"),
        ("result.verdict", "error", "no sound figures on the board"),
        ("result.details.failure", "it crashed", "no sound figures on the board"),
        ("result.measurements", {}, "the board's run lacks startup_median"),
    ],
)
def test_a_board_that_may_have_done_other_work_checks_nothing_and_says_why(path, value, why):
    board = physical(timed(0.4))
    first, *between, last = path.split(".")
    owner = board.scenarios[0] if first == "result" else getattr(board, first)
    for name in between:
        owner = getattr(owner, name)
    setattr(owner, last, value)
    runs = [simulated(timed(0.4)), board]
    assert pairings(runs)[0].predictions == []
    assert why in overview(*runs)
    assert why in drawn(".md", *runs)


def test_a_file_of_the_same_name_must_have_the_same_content():
    board = physical(timed(0.4))
    board.subject.files[0].sha256 = "0" * 64
    assert "files differ: my-app" in page_text([simulated(timed(0.4)), board], "predictions")


def test_an_undecided_figure_is_checked_though_the_board_failed_in_fewer_runs():
    board = physical(start(0.85, runs=3))
    board.scenarios[0].settings["runs"] = 3
    board.target.cores = 4
    (pairing,) = pairings([simulated(start(0.7)), board])
    assert "in the band for 3 of 3 predictions. The median error is 17.6 %" in pairing.summary
    assert pairing.remarks == ["the board has 4 cores, and the simulation has one"]


def test_a_percentage_errs_by_points_even_from_zero():
    def idling(share):
        return judged(scenario("service", "idle"), samples={"idle_cpu": [share]})

    runs = [simulated(idling(0.02)), physical(idling(0))]
    assert "+2.0 pt outside the band" in page_text(runs, "predictions")
