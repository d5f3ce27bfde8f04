"""Every format says what lies behind a figure: its samples, its clock and its warm-up."""

import pytest

from hilbench._record import Change, Comparison
from support import made_up
from support.made_up import judged, record, scenario
from support.reading import (
    csv_row,
    drawn,
    formats_lacking,
    junit_properties,
    page_rows,
    page_text,
    terminal,
)


def latency(count, **limits):
    samples = [0.01 + step / 1e4 for step in range(count)]
    return judged(scenario("latency", "replies", limits), samples={"latency": samples})


def test_each_figure_has_its_number_of_samples():
    made = record(made_up.startup([0.1] * 20), made_up.accuracy([1] * 72), made_up.memory())
    assert [row["Samples"] for row in page_rows(made)] == ["20 runs", "72 cases", "1 run"]
    assert formats_lacking("72 cases", made) == []
    assert csv_row(made, "startup_p95")["samples"] == "20"
    assert junit_properties(made)["startup_p95.samples"] == "20"
    assert "answers.accuracy.samples unknown 72 count\n" in drawn(".txt", made)


@pytest.mark.parametrize(
    ("name", "count", "title"),
    [
        ("latency_p95", 19, "Latency, slowest of 19 requests"),
        ("latency_p95", 20, "Latency, 95th percentile"),
        ("latency_p99", 99, "Latency, slowest of 99 requests"),
        ("latency_p99", 100, "Latency, 99th percentile"),
        ("latency_p50", 1, "Latency, one request"),
        ("latency_p50", 2, "Latency, fastest of 2 requests"),
        ("latency_p50", 3, "Latency, median"),
    ],
)
def test_a_percentile_of_too_few_samples_is_called_what_it_is(name, count, title):
    (row,) = page_rows(record(latency(count, **{name: 1})))
    assert row["Requirement"].startswith(f"{title} {name}")
    assert ("too few" in row["Requirement"]) == ("request" in title)


def test_every_format_says_so_and_calls_a_median_of_one_sample_one_run():
    assert formats_lacking("slowest of 3 runs", record(made_up.startup([0.1, 0.2, 0.3]))) == []
    once = judged(scenario("startup", "once", {"startup_median": 1}), samples={"startup": [0.1]})
    assert page_rows(record(once))[0]["Requirement"].startswith("Start-up, one run")


def test_side_by_side_each_figure_has_its_own_samples_and_clock():
    few = made_up.startup([0.1] * 3)
    many = made_up.startup([0.1] * 20)
    matrix = page_text([record(few), record(many, target="board", emulated=False)], "side-by-side")
    assert matrix.endswith("100 ms PASS slowest of 3 runs, emulated 100 ms PASS 20 runs")


@pytest.mark.parametrize(
    ("target", "mark"),
    [
        ({"emulated": True}, "emulated"),
        ({"emulated": True, "clock": "instructions"}, "emulated, instruction clock"),
        ({"emulated": None}, "may be emulated"),
        ({"emulated": False, "clock": "board"}, ""),
    ],
)
def test_each_time_is_marked_in_its_own_row_unless_it_is_a_boards(target, mark):
    drift = judged(
        scenario("soak", "long", {"latency_drift": 0.1}), samples={"latency": [0.02] * 20}
    )
    made = record(
        made_up.startup([0.1] * 20), latency(1, throughput=1), drift, made_up.memory(), **target
    )
    figures = [row["Figure"] for row in page_rows(made) if row["Limit"]]
    times = [f"{figure} {mark}".strip() for figure in ("100 ms", "100", "0 %")]
    assert figures == [*times, "8 MiB"]
    basis = f"20 runs, {mark}".strip(", ")
    assert csv_row(made, "startup_p95")["basis"] == basis
    assert junit_properties(made)["startup_p95.basis"] == basis
    assert f"| {basis} |" in drawn(".md", made)
    line = next(line for line in terminal(made).splitlines() if "startup_p95" in line)
    assert line.strip().endswith(basis)
    assert ("target-is-physical unknown" in drawn(".txt", made)) == (target["emulated"] is None)


def test_an_emulated_time_is_marked_against_a_baseline_too():
    change = Change(
        scenario="cold-start",
        measurement="startup_p95",
        unit="s",
        old=0.05,
        new=0.1,
        verdict="regression",
    )
    made = record(
        made_up.startup([0.1] * 20), baseline=Comparison(started="2026-02-01", changes=[change])
    )
    assert "95th percentile emulated" in page_text(made, "baseline-1")
    assert "| regression | emulated |" in drawn(".md", made)


@pytest.mark.parametrize(
    ("warmup", "lacking"), [(2.5, []), (0.7, ["page one", "terminal", "markdown"])]
)
def test_a_warm_up_is_shown_if_it_would_break_a_limit(warmup, lacking):
    samples = {"startup": [0.1] * 20, "warmup": [warmup]}
    made = record(judged(scenario("startup", "start", {"startup_p95": 0.8}), samples=samples))
    phrase = "a warm-up run took 2.5 s (emulated), which would break the limit of 800 ms"
    assert formats_lacking(phrase if warmup > 1 else "warm-up", made) == [*lacking, "junit", "csv"]
    assert csv_row(made, "startup_p95")["warmup"] == ("2.5" if warmup > 1 else "")
    assert ("start.startup_p95.warmup unknown 2.5 s" in drawn(".txt", made)) == (warmup > 1)
