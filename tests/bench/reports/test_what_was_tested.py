"""Every format says what lies behind a figure: its samples, its clock, the fault, the hardware, the suite's words."""

import random

import pytest

from hilbench._record import Change, Comparison, Measurement
from hilbench._record.crash import Crash
from support import made_up
from support.made_up import MIB, judged, record, scenario
from support.reading import csv_row, drawn, junit_properties, page_rows, page_text, terminal


def latency(count, **limits):
    samples = [0.01 + step / 1e4 for step in range(count)]
    return judged(scenario("latency", "replies", limits), samples={"latency": samples})


def words_in_each_format(made):
    """Those that hold sentences. Markdown's escapes are taken out."""
    return {
        "page one": page_text(made, "summary"),
        "terminal": terminal(made),
        "markdown": drawn(".md", made).replace("\\", ""),
        "junit": drawn(".xml", made),
        "csv": drawn(".csv", made),
    }


def formats_lacking(words, made):
    return [name for name, text in words_in_each_format(made).items() if words not in text]


def test_each_figure_has_its_number_of_samples():
    made = record(made_up.startup([0.1] * 20), made_up.accuracy([1] * 72), made_up.memory())
    assert [row["Samples"] for row in page_rows(made)] == ["20 runs", "72 cases", "1 run"]
    assert formats_lacking("72 cases", made) == []
    assert (
        csv_row(made, "startup_p95")["samples"]
        == junit_properties(made)["startup_p95.samples"]
        == "20"
    )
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
    few, many = made_up.startup([0.1] * 3), made_up.startup([0.1] * 20)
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
    assert figures == [
        *(f"{figure} {mark}".strip() for figure in ("100 ms", "100", "0 %")),
        "8 MiB",
    ]
    basis = f"20 runs, {mark}".strip(", ")
    assert (
        csv_row(made, "startup_p95")["basis"]
        == junit_properties(made)["startup_p95.basis"]
        == basis
    )
    assert f"| {basis} |" in drawn(".md", made)
    assert (
        next(line for line in terminal(made).splitlines() if "startup_p95" in line)
        .strip()
        .endswith(basis)
    )
    assert ("target-is-physical unknown" in drawn(".txt", made)) == (target["emulated"] is None)


def test_on_a_terminal_of_80_columns_no_name_is_folded():
    made = record(made_up.startup([0.1] * 20), made_up.fault(name="weights-cut-while-running"))
    lines = [" ".join(line.split()) for line in terminal(made, 80).splitlines()]
    assert {
        "weights-cut-while-running",
        "startup_p95 100 ms ≤ 800 ms PASS 20 runs, emulated",
    } <= set(lines)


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
    ("settings", "words"),
    [
        ({"fault": "corrupted", "file": "weights.bin"}, "Bytes throughout weights.bin are changed"),
        ({"fault": "tmpfs-full", "folder": "/run/app"}, "/run/app is a tmpfs with no room"),
        ({"fault": "tmpfs-full", "folder": "."}, "own folder is a tmpfs with no room"),
        ({"fault": "memory-cap", "cap": 6 * MIB}, "Memory is capped at 6 MiB"),
        ({"fault": "brown-out"}, "brown-out"),
    ],
)
def test_the_fault_is_named_with_what_it_struck(settings, words):
    made = record(judged(scenario("fault", "hurt", **settings), outcome="stops"))
    assert formats_lacking(words, made) == []
    assert settings["fault"] in page_rows(made)[0]["Requirement"]


def test_a_survived_fault_shows_its_evidence():
    made = record(made_up.fault("survives"))
    assert (
        formats_lacking(
            "it read 512 KiB of the 512 KiB that were cut off; 5 results compared", made
        )
        == []
    )
    made.rules, made.scenarios[0].details.exposure = 1, None
    assert formats_lacking("holds no evidence that the subject met the fault", made) == []


@pytest.mark.parametrize(
    ("facts", "cpu"),
    [
        (
            {"provenance": {"qemu_options": ["-m", "512", "-cpu", "cortex-a7"]}},
            "cortex-a7, armv7, 2 cores",
        ),
        ({"arch": "x86_64", "model": "Xeon E5"}, "Xeon E5, x86_64, 2 cores"),
        ({"model": "Orange Pi Zero"}, "armv7, 2 cores"),
    ],
)
def test_the_cpu_and_the_ram_are_named(facts, cpu):
    made = record(made_up.memory())
    made.target = made.target.model_copy(update={"cores": 2, "ram": 496 * MIB, **facts})
    assert f"CPU {cpu} RAM 496 MiB" in page_text(made, "summary")
    assert formats_lacking(cpu, made) == []
    assert formats_lacking("496 MiB", made) == ["junit", "csv"]
    assert csv_row(made, "")["ram"] == junit_properties(made)["ram"] == str(496 * MIB)
    assert all(
        words in page_text([made, record(made_up.memory())], "summary")
        for words in (cpu, "496 MiB")
    )


@pytest.mark.parametrize(
    ("warmup", "lacking"), [(2.5, []), (0.7, ["page one", "terminal", "markdown"])]
)
def test_a_warm_up_is_shown_if_it_would_break_a_limit(warmup, lacking):
    samples = {"startup": [0.1] * 20, "warmup": [warmup]}
    made = record(judged(scenario("startup", "start", {"startup_p95": 0.8}), samples=samples))
    words = "a warm-up run took 2.5 s (emulated), which would break the limit of 800 ms"
    assert formats_lacking(words if warmup > 1 else "warm-up", made) == [*lacking, "junit", "csv"]
    assert csv_row(made, "startup_p95")["warmup"] == ("2.5" if warmup > 1 else "")
    assert ("start.startup_p95.warmup unknown 2.5 s" in drawn(".txt", made)) == (warmup > 1)


def leaking_soak():
    result = made_up.soak(random.Random(0), points=40)
    result.samples["descriptors"] = list(range(4, 44))
    result.measurements["descriptor_growth"] = Measurement(
        value=39, unit="count", verdict="fail", sample_count=40
    )
    result.verdict, result.reason = "fail", "its descriptors rose steadily"
    return result


def test_a_steady_rise_is_a_failed_requirement_with_a_chart():
    made = record(leaking_soak())
    (row,) = (row for row in page_rows(made) if row["Verdict"] == "FAIL")
    assert row["Requirement"] == "Growth in open descriptors descriptor_growth"
    assert (row["Limit"], row["Figure"]) == ("no steady rise", "39")
    assert formats_lacking("no steady rise", made) == ["junit", "csv"]
    assert csv_row(made, "descriptor_growth")["verdict"] == "fail"
    page = drawn(".html", made)
    assert ("Chart: Open descriptors" in page, "Chart: Tasks" in page) == (True, False)


def test_beside_a_steady_rise_another_target_shows_its_figure():
    level = made_up.soak(random.Random(0), points=8)
    level.samples, level.verdict = {}, "pass"
    level.measurements["descriptor_growth"] = Measurement(value=0, unit="count")
    rising = leaking_soak().model_copy(update={"samples": {}})
    matrix = page_text([record(level), record(rising)], "side-by-side")
    assert "Growth in open descriptors: no steady rise 0 NO LIMIT 39 FAIL" in matrix


def test_every_crash_is_shown_with_its_thread_and_handler():
    first = Crash("SIGBUS", in_thread=True, handler_exit_code=0)
    others = [Crash("SIGSEGV", address=place, in_child=True) for place in range(14)]
    result = judged(
        scenario("memory", "dies"),
        {"failure": "it crashed", "crash": first, "more_crashes": others},
    )
    evidence = page_text(record(result), "evidence")
    assert "Signal SIGBUS In a thread Handler caught the signal, and exited with 0" in evidence
    assert "SIGSEGV at address 0xb in a child process 2 more" in evidence


def test_the_method_is_that_of_the_rules_that_judged_the_record():
    scenarios = made_up.startup([0.1]), made_up.memory(), made_up.fault()
    new, old = record(*scenarios), record(*scenarios, rules=1, target="earlier")
    for words in (
        "not traced",
        "Each cold start has a fresh copy",
        "memfd, SysV",
        "needs evidence that it met",
    ):
        assert (words in page_text(new, "method"), words in page_text(old, "method")) == (
            True,
            False,
        )
    assert "For earlier: Timed runs were traced" in page_text([new, old], "method")
    assert "judged by rules 1" in page_text(old, "provenance")
    assert "judged by rules 2" in page_text(new, "provenance")
