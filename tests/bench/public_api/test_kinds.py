"""Kinds from other packages, written with `hilbench.kinds` alone."""

import os
from typing import ClassVar

import pytest

from hilbench._scenarios.kinds import kinds
from hilbench.kinds import Kind, Metric
from support.bench import run_suite

KIND = """
from hilbench.kinds import Kind, Metric

class ReplyLength(Kind):
    metrics = {"longest_reply": Metric("count", "lengths", max)}
    question: str = "hello"

    def measure(self, subject):
        for reply in subject.ask([self.question]):
            subject.add("lengths", len(reply.text))
"""


def test_another_package_adds_a_kind(bench):
    (bench.folder / "my_kinds.py").write_text(KIND)
    (info := bench.folder / "my_kinds-1.dist-info").mkdir()
    (info / "METADATA").write_text("Metadata-Version: 2.1\nName: my-kinds\nVersion: 1\n")
    (info / "entry_points.txt").write_text(
        "[hilbench.kinds]\nreply-length = my_kinds:ReplyLength\nbad = no:X\n"
    )
    scenario = {"kind": "reply-length", "limits": {"longest_reply": "5"}}
    scenarios = scenario, scenario | {"question": "too long"}, scenario | {"args": "say=READY segv"}
    suite = bench.write(*scenarios, args="say=READY serve echo")
    result = run_suite(
        suite, "local", bench.folder / "out", env=os.environ | {"PYTHONPATH": str(bench.folder)}
    )
    assert [scenario["verdict"] for scenario in result.record["scenarios"]] == [
        "pass",
        "fail",
        "fail",
    ]
    assert result["s2"]["reason"] == "longest_reply is 8, over the limit of 5"


@pytest.fixture
def run_kind(bench, monkeypatch):
    """Runs a kind that has the given `measure`, and a limit of 3 on its one measurement."""

    def run(measure, **subject):
        class Mine(Kind):
            """A kind as a user would write it."""

            metrics: ClassVar = {"size": Metric("count", "sizes", max)}

            def measure(self, subject):
                measure(subject)

        monkeypatch.setitem(kinds(), "mine", Mine)
        return bench.run({"kind": "mine", "limits": {"size": "3"}}, **subject)

    return run


def test_run_takes_its_own_arguments_and_input_in_place_of_the_suite_s(run_kind):
    executions = []

    def measure(subject):
        executions.append(subject.run("serve", "echo", "end", "exit=5", stdin="abcd\n"))
        subject.add("sizes", len(executions[0].stdout))

    result = run_kind(measure, args="say=READY segv")
    assert [(each.stdout, each.exit_code, each.crash) for each in executions] == [
        ("abcd\n", 5, None)
    ]
    assert (result.code, result.scenario["reason"]) == (1, "size is 5, over the limit of 3")
    assert "abcd" in (result.folder / result.scenario["logs"] / "stdout.log").read_text()


def test_a_crash_in_run_is_recorded_and_left_for_the_kind_to_judge(run_kind):
    def measure(subject):
        assert subject.run("segv").signal == "SIGSEGV"
        subject.add("sizes", 1)

    scenario = run_kind(measure).scenario
    assert (scenario["verdict"], scenario["details"]["crash"]["signal"]) == ("pass", "SIGSEGV")


@pytest.mark.parametrize(
    ("method", "code", "verdict"), [("skip", 4, "skipped"), ("fail", 1, "fail")]
)
def test_skip_and_fail_end_the_scenario_and_nothing_in_it_passes(run_kind, method, code, verdict):
    def measure(subject):
        subject.add("sizes", 1)
        getattr(subject, method)("no camera")
        subject.add("sizes", 2)

    result = run_kind(measure)
    scenario = result.scenario
    assert (result.code, scenario["verdict"], scenario["reason"]) == (code, verdict, "no camera")
    assert scenario["samples"] == {"sizes": [1]}
    assert scenario["measurements"]["size"]["verdict"] is None
