"""What was held to nothing, or taken from a subject that broke down, is a pass in no format."""

import csv
import io
import re
from xml.etree import ElementTree

import pytest

from hilbench._record import Comparison, Measurement, ScenarioResult
from hilbench._record.details import Details
from support import made_up
from support.made_up import MIB, judged, record, scenario
from support.reading import (
    csv_row,
    csv_rows,
    drawn,
    junit_properties,
    page_rows,
    page_text,
    terminal,
)


def formats_with_a_pass(result):
    made = record(result)
    cases = ElementTree.fromstring(drawn(".xml", made)).findall(".//testcase")
    shows_one = {
        "page": "PASS" in drawn(".html", made),
        "side by side": "PASS" in drawn(".html", made, made),
        "terminal": "PASS" in terminal(made) + terminal(made, 80),
        "markdown": "PASS" in drawn(".md", made),
        "junit case": any(
            {child.tag for child in case}.isdisjoint({"failure", "error", "skipped"})
            for case in cases
        ),
        "junit property": "pass" in junit_properties(made).values(),
        "csv": any("pass" in row for row in csv.reader(io.StringIO(drawn(".csv", made)))),
        "lava": " pass" in drawn(".txt", made),
    }
    return [name for name, is_shown in shows_one.items() if is_shown]


def within_its_limit():
    return Measurement(value=MIB, unit="bytes", limit=2 * MIB, verdict="pass")


def past_its_limit():
    return Measurement(value=MIB, unit="bytes", limit=1, verdict="fail")


def as_rules_1_left_it(
    kind="memory", verdict="fail", reason="the subject crashed", failure=None, **measurements
):
    return ScenarioResult(
        name="s",
        kind=kind,
        verdict=verdict,
        reason=reason,
        measurements={"peak_rss": within_its_limit(), **measurements},
        details=Details(failure=failure, runs=int(kind == "python")),
    )


UNEARNED = {
    "a crash within the limit": as_rules_1_left_it(failure="the subject crashed"),
    "a crash and a broken limit": as_rules_1_left_it(
        failure="the subject crashed", pss=past_its_limit()
    ),
    "a failed assertion": as_rules_1_left_it("python", reason="assert 1 == 0"),
    "a failed assertion and a broken limit": as_rules_1_left_it(
        "python", reason="assert 0", pss=past_its_limit()
    ),
    "an error": as_rules_1_left_it(verdict="error"),
    "a skip": as_rules_1_left_it(verdict="skipped"),
    "a crash after an allowed outcome": judged(
        scenario("fault", "s", fault="corrupted"),
        {"failure": "it crashed as it ended"},
        outcome="stops",
    ),
    "no limit and no expectation": judged(scenario("startup", "s"), samples={"startup": [0.1] * 3}),
    "a Python test that ran nothing": ScenarioResult(name="s", kind="python", verdict="pass"),
}


@pytest.mark.parametrize("case", UNEARNED)
def test_it_is_a_pass_in_no_format(case):
    assert formats_with_a_pass(UNEARNED[case]) == []


@pytest.mark.parametrize("kind", ["memory", "python"])
def test_a_limit_that_was_met_is_still_a_pass_beside_one_that_was_broken(kind):
    result = as_rules_1_left_it(
        kind, reason="pss is 1 MiB, over the limit of 1 B", pss=past_its_limit()
    )
    assert formats_with_a_pass(result) == [
        "page",
        "side by side",
        "terminal",
        "markdown",
        "junit property",
        "csv",
        "lava",
    ]
    assert [row["Verdict"] for row in page_rows(record(result))] == ["PASS", "FAIL"]


def test_a_figure_with_no_limit_is_no_pass_in_a_scenario_that_passed():
    made = record(made_up.memory())
    lava_results = re.findall(r"footprint(?:\.\w+)? (\w+)", drawn(".txt", made))
    assert lava_results == ["pass", "pass", "unknown"]
    assert csv_row(made, "peak_rss")["verdict"] == "pass"
    assert csv_row(made, "steady_rss")["verdict"] == ""
    properties = junit_properties(made)
    assert properties["peak_rss.verdict"] == "pass"
    assert properties["steady_rss.verdict"] == "unlimited"


def test_a_scenario_that_requires_nothing_is_not_counted_as_met():
    measured = UNEARNED["no limit and no expectation"]
    made = record(made_up.memory(), measured)
    assert "1 of 1 requirements met · 1 scenario with no limit" in page_text(made, "summary")
    assert [row["Verdict"] for row in page_rows(made)] == ["PASS", "NO LIMIT"]
    compared = page_text(record(measured, baseline=Comparison(started="2026-02-01")), "summary")
    assert "did not regress" in compared
    assert "met every requirement" not in compared


def test_side_by_side_a_subject_that_broke_down_did_not_run_to_its_end():
    healthy = as_rules_1_left_it(verdict="pass", reason="")
    matrix = page_text(
        [record(UNEARNED["a crash and a broken limit"]), record(healthy)], "side-by-side"
    )
    assert "Runs to its end FAIL PASS" in matrix
    crashed = made_up.fault("crashes", name="s")
    assert "PASS" not in page_text(
        [record(UNEARNED["a crash after an allowed outcome"]), record(crashed)], "side-by-side"
    )


def test_an_incomplete_run_is_green_in_no_format():
    record = made_up.record(made_up.memory(), made_up.skipped())
    assert ElementTree.fromstring(drawn(".xml", record)).get("errors") == "1"
    assert "**INCOMPLETE**" in drawn(".md", record).splitlines()[0]
    assert drawn(".txt", record).splitlines()[0] == "run-on-emulated-stand-in unknown"
    assert {row["run_verdict"] for row in csv_rows(record)} == {"incomplete"}


def test_a_figure_from_a_scenario_in_error_is_no_pass():
    record = made_up.record(
        made_up.memory().model_copy(update={"verdict": "error", "reason": "the link dropped"})
    )
    assert " pass" not in drawn(".txt", record)
    assert "PASS" not in drawn(".md", record)
    assert {row["verdict"] for row in csv_rows(record)} == {"error"}
