"""A verdict or a figure that the samples do not give is found, even under a fresh manifest."""

import json
from dataclasses import replace

import pytest

from hilbench._judging.findings import Findings, Metric
from hilbench._judging.judge import judge, python_criteria
from hilbench._record.details import Details
from hilbench._results.baseline import Baseline
from hilbench._results.folder import ResultFolder
from support import made_up
from support.forgery import forge


def test_no_report_says_pass_above_a_failure(cli, real_run, tmp_path):
    path = real_run / "record.json"
    path.write_text(path.read_text().replace('"verdict": "fail"', '"verdict": "pass"', 1))
    code, output = cli("report", real_run, "--out", tmp_path / "new.html")
    assert (code, "its scenarios give fail" in output) == (2, True)


def pass_in_name_only(_, scenarios):
    scenarios["tiny"].update(verdict="pass", reason="")
    scenarios["tiny"]["measurements"]["peak_rss"]["verdict"] = "pass"


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (
            lambda record, _: record.update(verdict="pass"),
            "recorded as pass, but its scenarios give fail",
        ),
        (pass_in_name_only, "tiny: the verdict is recorded as pass"),
        (
            lambda _, scenarios: scenarios["cut"].update(verdict="pass", reason=""),
            "cut: the verdict is recorded as pass",
        ),
        (
            lambda _, scenarios: scenarios["dies"].update(verdict="pass", reason=""),
            "dies: the verdict is recorded as pass",
        ),
        (lambda _, scenarios: scenarios["cut"].update(expect=["crashes"]), "cut: cannot be judged"),
        (
            lambda _, scenarios: scenarios["small"].update(verdict="fail"),
            "small: the verdict is recorded as fail",
        ),
        (
            lambda _, scenarios: scenarios["small"]["measurements"]["peak_rss"].update(value=1),
            "peak_rss is recorded as 1,",
        ),
        (
            lambda _, scenarios: scenarios["small"]["measurements"]["peak_rss"].update(limit=1),
            "small: peak_rss is recorded",
        ),
        (lambda _, scenarios: scenarios["start"]["samples"]["startup"].append(30), "start: "),
        (
            lambda _, scenarios: scenarios["start"]["samples"].clear(),
            "start: startup_p95 is recorded",
        ),
        (
            lambda _, scenarios: scenarios["answers"]["measurements"]["accuracy"].update(
                interval=[0.6, 0.7]
            ),
            "interval",
        ),
    ],
)
def test_a_verdict_that_the_samples_do_not_give_is_found_under_a_fresh_manifest(
    cli, real_run, change, message
):
    forge(real_run, change)
    code, output = cli("verify", real_run)
    assert code == 1
    assert message in output


VERDICTS = ("pass", "fail", "error", "skipped")


def one_of_each_verdict():
    """Named for their verdicts, from a kind and from a Python test."""
    size = python_criteria("python-pass", {"size": Metric("count", "size", max)}, {"size": 2})
    sized = Findings({"size": [1]})
    return [
        made_up.memory(name="pass"),
        made_up.memory(11 * made_up.MIB, name="fail"),
        made_up.planned(made_up.scenario("memory", "error"), "error", "the link was lost"),
        made_up.skipped("skipped"),
        judge(size, sized),
        judge(
            replace(size, name="python-fail"),
            replace(sized, details=Details(failure="assert 1 == 2")),
        ),
        judge(replace(size, name="python-error"), sized.interrupt("error", "cannot tidy")),
        judge(python_criteria("python-skipped", {}, {}), Findings()),
    ]


def forge_verdict(folder, name, verdict):
    forge(folder, lambda _, scenarios: scenarios[name].update(verdict=verdict, reason="x"))


def test_every_verdict_forged_into_every_other_is_found(cli, tmp_path):
    folder = made_up.saved(made_up.record(*one_of_each_verdict()), tmp_path / "out")
    code, output = cli("verify", folder)
    assert (code, "judged again by rules 2" in output) == (0, True), output
    honest = (folder / "record.json").read_text()
    for result in json.loads(honest)["scenarios"]:
        name = result["name"]
        assert name.endswith(result["verdict"])
        for verdict in set(VERDICTS) - {result["verdict"]}:
            (folder / "record.json").write_text(honest)
            forge_verdict(folder, name, verdict)
            code, output = cli("verify", folder)
            assert code == 1, output
            assert f" {name}: the verdict is recorded as {verdict}" in output


@pytest.mark.parametrize(
    ("name", "nature", "message"),
    [
        ("throughput", None, "throughput's nature is recorded as none, but its metric's is rate"),
        ("latency_max", "drift", "latency_max's nature is recorded as drift"),
    ],
)
def test_a_forged_nature_is_found(cli, tmp_path, name, nature, message):
    result = made_up.judged(made_up.scenario("latency", "s"), samples={"latency": [0.1, 0.2]})
    folder = made_up.saved(made_up.record(result), tmp_path / "out")
    assert cli("verify", folder)[0] == 0
    forge(folder, lambda _, scenarios: scenarios["s"]["measurements"][name].update(nature=nature))
    code, output = cli("verify", folder)
    assert (code, message in output) == (1, True), output


def drop_the_broken_limit(_, scenarios):
    scenarios["fail"].update(verdict="pass", reason="")
    del scenarios["fail"]["measurements"]["peak_rss"]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (
            lambda record, _: record.update(verdict="error"),
            "recorded as error, but its scenarios give fail",
        ),
        (
            lambda record, _: record.update(verdict="incomplete"),
            "recorded as incomplete, but its scenarios give fail",
        ),
        (lambda record, _: record.update(rules=1), "it claims rules 1"),
        (drop_the_broken_limit, "fail: peak_rss has samples, but is not recorded"),
        (lambda record, _: record.update(baseline=None), "it holds no comparison"),
        (lambda record, _: record["baseline"]["gaps"].clear(), "does not come out as recorded"),
        (
            lambda record, _: record["baseline"]["changes"][0].update(verdict="improvement"),
            "does not come out",
        ),
    ],
)
def test_a_forged_run_or_comparison_is_found(cli, tmp_path, change, message):
    earlier = made_up.record(made_up.memory(name="pass"), made_up.memory(name="dropped"))
    record = made_up.record(*one_of_each_verdict())
    folder = ResultFolder(tmp_path / "out")
    Baseline(tmp_path, earlier, None).apply(record, folder.evidence())
    folder.close(record)
    assert cli("verify", folder.path)[0] == 0
    forge(folder.path, change)
    code, output = cli("verify", folder.path)
    assert (code, message in output) == (1, True), output
