"""The values in replies, scored by an accuracy scenario."""

import json
import random
import shutil

import jsonschema
import pytest
from hypothesis import given
from hypothesis import strategies as st

from hilbench._judging.statistics import pooled_share_interval
from hilbench._scenarios.cases import CaseChooser
from hilbench._scenarios.values import extract_values
from hilbench_base.errors import UsageError
from support.bench import in_process
from support.claw import quick

# The first alternative takes five fields and captures nothing, so a reply's own `=` is no value.
AFTER_FIVE_FIELDS = r"^(?:[^\t]*\t){4}[^\t]*|\t([^\t=]+)=([^\t]*)"
ALL = ("value_f1", "value_precision", "value_recall", "command_accuracy")
SCRIPT = """#!/bin/sh
echo READY
while IFS= read -r request; do
    printf '%s\\n' "$request" >> {folder}/received
    IFS= read -r reply <&3 || exit 0
    printf '%s\\n' "$reply"
done 3< {folder}/replies
"""


def reply(intent, *values, code="0000"):
    return "\t".join([code, intent, "so x=1", "second", "third", *values])


def scored(bench, cases, limits, **settings):
    """Each case is a row of the data set, and then the subject's reply, or None if it exits."""
    rows = (json.dumps({"input": text, "expected": label}) for text, label, _ in cases)
    (bench.folder / "cases.jsonl").write_text("\n".join(rows))
    replies = [f"{case[2]}\n" for case in cases if case[2] is not None]
    (bench.folder / "replies").write_text("".join(replies))
    (bench.folder / "say.sh").write_text(SCRIPT.format(folder=bench.folder))
    scenario = {
        "kind": "accuracy",
        "dataset": "cases.jsonl",
        "answer": r"^\w+\t([^\t]*)",
        "values": AFTER_FIVE_FIELDS,
        "limits": limits,
    } | settings
    scenario = {key: value for key, value in scenario.items() if value is not None}
    return bench.run(scenario, binary=str(bench.folder / "say.sh"), error_reply="^0C")


def test_an_awkward_subject_that_is_right_passes(bench):
    cases = [
        ("[b](x) [a](x) [a](x)", "heat", reply("heat", "x=a", "y=", "x= b ", "x=a")),
        ("调到【二十】（温度）", "heat", reply("heat", "温度=二十", code="0B02")),
        (r"say [a=\[1\]](words)", "say", reply("say", "words=a=[1]")),
        ("stop", "stop", reply("stop")),
        ("sing", "oos", reply("say", code="0B01")),
    ]
    rejection = {"out_of_scope": "oos", "out_of_scope_reply": "^0B01"}
    result = scored(bench, cases, dict.fromkeys(ALL, "100 %"), **rejection)
    assert (result.code, [result.value(name) for name in ALL]) == (0, [1] * 4), result.output
    assert result.scenario["measurements"]["value_f1"]["interval"][0] < 0.5
    assert (bench.folder / "received").read_text() == "b a a\n调到二十\nsay a=[1]\nstop\nsing\n"


def test_each_kind_of_wrong_value_counts_and_is_shown_as_text(bench, cli):
    cases = [
        ("to [22](t) in [hall](room)", "heat", reply("heat", "room=hall", "t=22")),
        ("to [23](t)", "heat", reply("light", "t=23")),
        ("to [24](t)", "heat", reply("heat", "t=24", "t=24")),
        ("in [Hall](room)", "heat", reply("heat", "room=hall")),
        ("to [25](t)", "heat", reply("heat", "<i>=<b>25")),
        ("to [26](t)", "heat", reply("heat", "t=26", code="0C07")),
        ("stop", "stop", reply("stop", code="0C07")),
    ]
    result = scored(bench, cases, {"value_recall": "60 %", "accuracy": "50 %"}, ignore_case=True)
    assert result.code == 1
    assert [result.value(name) for name in ALL] == [8 / 14, 4 / 7, 4 / 7, 1 / 7]
    assert "such as 'to 24', which got 't=24; t=24' and expects 't=24'" in result.scenario["reason"]
    assert result.scenario["details"]["values"] == [
        {"name": "t", "expected": 5, "given": 4, "right": 3},
        {"name": "room", "expected": 2, "given": 2, "right": 1},
        {"name": "<i>", "expected": 0, "given": 1, "right": 0},
    ]
    logged = next(result.folder.rglob("answers.jsonl")).read_text().splitlines()
    assert [json.loads(row)["given_values"] for row in logged[-3:]] == [["<i>=<b>25"], [], []]
    page = (result.folder / "report.html").read_text()
    assert "Values by name" in page
    assert page.count("(no answer)") == 2
    assert "&lt;i&gt;=&lt;b&gt;25" in page
    assert "<i>=" not in page
    jsonschema.validate(result.record, json.loads(cli("schema", "record")[1]))


def test_a_subject_that_gives_no_value_fails_on_precision(bench):
    result = scored(bench, [("to [22](t)", "heat", reply("heat"))], {"value_precision": "1 %"})
    assert (result.code, result.value("value_precision")) == (1, 0)
    assert "`values` found nothing" in result.scenario["reason"]


@pytest.mark.parametrize(
    ("other_reply", "limits", "verdict"),
    [
        (reply("stop", code="0C07"), {"value_precision": "90 %"}, "skipped"),
        ("0A01\t\tan error that `error_reply` misses", {"value_precision": "90 %"}, "skipped"),
        ("garbage", {"value_f1": "90 %"}, "skipped"),
        ("garbage", {"value_precision": "50 %"}, "pass"),
        (None, {"value_precision": "50 %"}, "fail"),
    ],
)
def test_unanswered_cases_cannot_earn_a_pass(bench, other_reply, limits, verdict):
    cases = [("to [22](t)", "heat", reply("heat", "t=22")), ("stop", "stop", other_reply)]
    result = scored(bench, cases, limits)
    (name,) = limits
    assert (result.value(name), result.scenario["verdict"]) == (1, verdict)
    assert (result.scenario["measurements"][name]["verdict"] == "pass") == (verdict == "pass")
    assert in_process("verify", result.folder)[0] == 0


def test_values_need_no_labels_but_commands_do(bench):
    cases = [("to [22](t)", "", reply("heat", "t=22"))]
    result = scored(bench, cases, {"value_f1": "100 %"})
    assert (result.code, set(result.scenario["measurements"])) == (0, set(ALL[:3]))
    assert "'expected' is missing" in scored(bench, cases, {"command_accuracy": "1 %"}).output


def test_without_the_key_brackets_are_sent_as_they_are(bench):
    cases = [("[22](t) [", "heat", reply("heat"))]
    result = scored(bench, cases, {"accuracy": "100 %"}, values=None)
    assert (result.code, list(result.scenario["measurements"])) == (0, ["accuracy"])
    assert (bench.folder / "received").read_text() == "[22](t) [\n"


@pytest.mark.parametrize(
    ("text", "settings", "message"),
    [
        ("[22](t)", {"values": None}, "needs `values`"),
        ("[22](t)", {"values": r"\w+=(\w+)"}, "needs two groups"),
        ("[22](t)", {"values": r"(\w+)(=)(\w+)"}, "needs two groups"),
        ("[22](t)", {"values": r"(?P<value>\w+) (\w+)"}, "needs two groups"),
        ("[22](t)", {"dataset": "."}, "needs a table"),
        ("[22](t)", {"sample": 1, "seed": 0}, "none of the chosen cases expects a value"),
        ("22", {}, "none of the chosen cases expects a value"),
        ("[22(t)", {}, "cases.jsonl:1: '[22(t)' has no closing bracket"),
    ],
)
def test_what_could_prove_nothing_is_refused(bench, text, settings, message):
    cases = [(text, "heat", ""), *[("stop", "stop", "")] * 20]
    result = scored(bench, cases, {"value_f1": "1 %"}, **settings)
    assert result.code == 2
    assert message in result.output


@pytest.mark.slow
def test_values_are_verified_and_compared(bench):
    def run(*values):
        cases = [(f"[{n}](t)", "heat", reply("heat", f"t={n}", *values)) for n in range(12)]
        return scored(bench, cases, {"value_recall": "100 %"})

    old = shutil.move(run().folder, bench.folder / "old")
    result = run("room=hall")
    code, output = in_process("compare", old, result.folder)
    assert code == 1
    assert output.count("sign test: 12 of 12 pairs moved that way") == 2
    assert "12 cases worse" in output
    assert "room=hall; t=0" in output
    assert in_process("compare", result.folder, old)[0] == 0

    record = result.record
    record["scenarios"][0]["samples"]["values_missed"][0] = 1
    (result.folder / "record.json").write_text(json.dumps(record))
    assert "value_recall is recorded as 1" in in_process("verify", result.folder)[1]


@pytest.fixture(scope="module")
def expected_of(tmp_path_factory):
    path = tmp_path_factory.mktemp("values") / "cases.jsonl"

    def expected_of(cell, text="go"):
        path.write_text(f'{{"input": "{text}", "values": {cell}}}')
        (case,) = CaseChooser(None, 0, False, False, False, with_values=True).choose(path).cases
        return list(map(str, case.values))

    return expected_of


@pytest.mark.parametrize(
    "cell",
    [
        '{"t": 1.50, "room": ["big hall", "a, b"], "absent": null}',
        r'"{\"t\": 1.50, \"room\": \"big hall\", \"room\": \"a, b\"}"',
        '"t=1.50; room=big hall;room=a, b;"',
        r'"t = 1.50, room=big hall\troom=a, b absent="',
    ],
)
def test_a_column_gives_the_expected_values(expected_of, cell):
    assert expected_of(cell) == ["t=1.50", "room=big hall", "room=a, b"]


@pytest.mark.parametrize(
    ("cell", "message"),
    [
        ('"22"', "not name=value"),
        ('"{t: 22}"', "not a JSON object"),
        ('["t=22"]', "not a JSON object"),
        ('{"t": {"value": 22}}', "each value of 't' must be one text"),
        ('"t=23"', "the input marks 't=22', but 'values' has 't=23'"),
    ],
)
def test_a_bad_column_is_refused_with_its_line(expected_of, cell, message):
    with pytest.raises(UsageError, match=f"cases.jsonl:1: .*{message}"):
        expected_of(cell, "[22](t)")


@quick
@given(st.dictionaries(st.text("a温_", min_size=1), st.text(' ,;"\\{1').map("a{}b".format)))
def test_both_forms_of_the_column_round_trip(expected_of, values):
    pairs = [f"{name}={text}" for name, text in values.items()]
    assert expected_of(json.dumps(values)) == expected_of(json.dumps("; ".join(pairs))) == pairs


def test_named_groups_may_come_in_any_order_among_others():
    pattern = r"^(got|saw) (?P<value>.*) as (?P<name>\w+)$"
    assert extract_values(pattern, "got 22 as t\nsaw a as b") == [("t", "22"), ("b", "a")]


def test_the_interval_covers_the_true_share_when_whole_cases_go_wrong():
    uniform = random.Random(1).random
    covered = 0
    for _ in range(200):
        totals = [int(5 * uniform()) for _ in range(30)]
        low, high = pooled_share_interval([total * (uniform() < 0.15) for total in totals], totals)
        covered += 0 <= low <= 0.85 <= high <= 1
    assert covered >= 190
