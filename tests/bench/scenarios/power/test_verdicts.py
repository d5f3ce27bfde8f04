"""A power-cut scenario's settings, its verdict from a record, and what the reports say of it."""

from types import SimpleNamespace

import pytest

from hilbench._results.rejudging import disagreements
from hilbench._scenarios.power.answers import AnswerCheck, Durability
from hilbench._subject.settings import LaunchSettings
from hilbench._subject.testbed import Skipped
from support import keeper, made_up
from support.reading import drawn, formats_lacking


def result_of(
    *results, planned=None, answered=1, is_real=False, found=(), outcome="survives", **settings
):
    cuts = [
        {"name": f"metadata/{number}", "conditions": "", "answered": answered, "result": result}
        for number, result in enumerate(results, 1)
    ]
    power_cuts = {"is_real": is_real, "filesystem": "vfat", "points": 9, "cuts": cuts}
    details = {
        "power_cuts": power_cuts | {"planned": planned or len(cuts), "found": list(found)},
        "exposure": {"met": True, "how": "", "compared": results.count("survived")},
    }
    scenario = made_up.scenario("power-cut", "cut", **settings)
    return made_up.judged(scenario, details, outcome=outcome)


@pytest.mark.parametrize(
    ("results", "settings", "verdict"),
    [
        (["survived", "survived"], {}, "pass"),
        (["survived", "failed"], {}, "fail"),
        (["survived", "unmountable"], {}, "error"),
        (["damaged"], {}, "error"),
        (["damaged", "failed"], {"outcome": "corrupts"}, "fail"),
        (["survived"], {"planned": 2}, "error"),
        ([], {}, "error"),
        (["survived"], {"answered": 0}, "pass"),
        (["survived"], {"answered": 0, "is_real": True}, "skipped"),
        (["survived"], {"replay": "metadata/1.1"}, "skipped"),
    ],
)
def test_it_passes_only_if_every_planned_cut_was_survived(results, settings, verdict):
    assert result_of(*results, **settings).verdict == verdict


def test_verify_notices_a_pass_that_its_cuts_do_not_bear_out():
    record = made_up.record(result_of("survived", "survived"))
    assert list(disagreements(record)) == []
    record.scenarios[0].details.power_cuts.cuts[1].result = "unmountable"
    assert "the samples give error" in next(disagreements(record))


def test_every_report_says_that_the_cuts_were_emulated_and_how_many():
    record = made_up.record(result_of("survived", "survived"))
    phrase = "it survived 2 of 2 emulated cuts, chosen from 9 points"
    assert formats_lacking(phrase, record) == []


def test_the_names_of_the_files_that_were_found_stay_text():
    found = [{"name": "<b>state", "size": 0}, {"name": "gone", "size": None}]
    record = made_up.record(result_of("failed", found=found, outcome="stops"))
    assert "&lt;b&gt;state" in drawn(".html", record)
    assert "found gone: missing" in drawn(".xml", record)


@pytest.mark.parametrize(
    ("settings", "phrase"),
    [
        ({"requests": None}, "requests: is required"),
        ({"after": "absent.txt"}, "absent.txt"),
        ({"after": "."}, "is a folder"),
        ({"cuts": 0}, "cuts: "),
        ({"filesystem": "ntfs"}, "ubifs"),
        ({"replay": "7"}, "such as every-call/0.7"),
        ({"folder": "../up"}, "may not hold `..`"),
        ({"expected": []}, "expected: is empty"),
        ({"space": "1 GiB"}, "at most 512 MiB"),
    ],
)
def test_bad_settings_are_refused(bench, settings, phrase):
    keeper.write_requests(bench.folder)
    given = keeper.scenario("", **settings)
    result = bench.run({key: value for key, value in given.items() if value is not None})
    assert result.code == 2
    assert phrase in result.output


def test_a_target_whose_power_cannot_be_cut_says_which_can(bench):
    keeper.write_requests(bench.folder)
    result = bench.run(keeper.scenario(""))
    assert result.scenario["verdict"] == "skipped"
    assert "`allow: power-cut`" in result.scenario["reason"]


def restart(*replies):
    trace = SimpleNamespace(replies=[SimpleNamespace(text=reply) for reply in replies])
    return SimpleNamespace(settings=LaunchSettings(), requests=["a", "b"], trace=trace)


def test_a_reply_that_had_an_answer_in_the_control_must_have_an_expected_one():
    check = AnswerCheck(r"n=(\d+)", ["1", "2"], restart("hello", "n=2"))
    assert check.mistake(restart("anything", "n=1")) is None
    assert "'3', where '1' or '2' is expected" in check.mistake(restart("hello", "n=3"))
    assert "finds nothing" in check.mistake(restart("n=1", ""))
    with pytest.raises(Skipped, match="finds nothing"):
        AnswerCheck("x", [], restart("a", "b"))


def test_durable_allows_the_request_under_way_all_of_its_effect_or_none():
    check = AnswerCheck(None, [], restart("3", "3"))
    durability = Durability(check, lambda count: restart(*[str(count or 0)] * 2))
    durability.require_evidence(restart("3", "3"), 3)
    allowed = durability.allowed(1, has_next=True)
    assert [check.difference(restart(n, n), allowed) is None for n in "0123"] == [0, 1, 1, 0]
    assert "some from after it" in check.difference(restart("1", "2"), allowed)
    with pytest.raises(Skipped, match="vary even with no cut"):
        durability.require_evidence(restart("4", "4"), 3)
    with pytest.raises(Skipped, match="cannot show what was kept"):
        Durability(check, lambda _: restart("3", "3")).require_evidence(restart("3", "3"), 3)
