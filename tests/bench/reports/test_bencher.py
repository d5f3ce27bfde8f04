"""Figures in Bencher Metric Format."""

import json

import pytest

from hilbench._record import SelfReport
from hilbench_base.errors import UsageError
from support import made_up
from support import made_up_simulation as simulation
from support.made_up import MIB, judged, record, scenario
from support.reading import drawn


def exported(*records):
    """By the end of each name."""
    benchmarks = json.loads(drawn(".json", *records))
    return {name.split("/", 3)[3]: measures for name, measures in benchmarks.items()}


def test_each_figure_has_the_measure_and_the_unit_that_bencher_expects():
    samples = {"latency": [0.25] * 100, "request_instructions": [7000] * 100}
    replies = judged(scenario("latency", "replies"), samples=samples)
    made = record(
        replies, made_up.memory(), made_up.accuracy([1, 0]), emulated=False, clock="board"
    )
    figures = exported(made)
    in_nanoseconds = dict.fromkeys(("value", "lower_value", "upper_value"), 250_000_000)
    assert figures["replies/latency_p50"] == {"latency": in_nanoseconds}
    assert figures["replies/throughput"] == {"throughput": {"value": 4}}
    assert figures["replies/request_instructions"] == {"instructions": {"value": 7000}}
    assert figures["footprint/peak_rss"] == {"bytes": {"value": 8 * MIB}}
    assert figures["answers/accuracy"]["ratio-higher-is-better"]["value"] == 0.5


def test_a_figure_that_is_not_a_boards_own_says_so():
    made = record(simulation.start(0.4), clock="instructions")
    made.scenarios[0].measurements["startup_max"].self_reported = SelfReport(statistic="worst")
    assert "cold-start/startup_p95 (emulated, instruction clock)" in exported(made)
    assert "cold-start/startup_max (self-reported, emulated, instruction clock)" in exported(made)
    undecided = exported(simulation.simulated(simulation.start(0.75)))
    assert undecided["cold-start/startup_p95 (simulated)"] == {
        "latency": {"value": 750e6, "lower_value": 600e6, "upper_value": 937.5e6}
    }


@pytest.mark.parametrize(
    "details",
    [
        {"failure": "it crashed in run 3"},
        {"interruption": {"verdict": "error", "reason": "the link broke"}},
        {"unproven": ["its replies were out of step"]},
    ],
)
def test_a_broken_limit_is_exported_and_a_broken_run_is_not(details):
    broken = judged(scenario("startup", "broken"), details, samples={"startup": [0.1, 0.1]})
    assert broken.measurements
    names = exported(record(broken, made_up.startup([9] * 20)))
    assert {name.split("/")[0] for name in names} == {"cold-start"}


def test_long_names_fit_benchers_limit_and_keep_their_marks_and_their_difference():
    names = ["开" * 400 + "a", "开" * 400 + "b", "a/b", "a%2Fb"]
    benchmarks = json.loads(drawn(".json", record(*(made_up.startup([1], name=n) for n in names))))
    assert len(benchmarks) == 3 * len(names)
    assert all(len(name.encode()) <= 1024 and name.endswith("(emulated)") for name in benchmarks)


def test_two_targets_are_exported_together_and_two_runs_on_one_are_refused():
    first, second = (record(made_up.memory(), target=name) for name in ("a", "b"))
    assert "hilbench/my-app/b/footprint/peak_rss" in json.loads(drawn(".json", first, second))
    with pytest.raises(UsageError, match="export each run by itself"):
        drawn(".json", first, first)
