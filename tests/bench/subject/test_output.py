"""Every line on the reply stream is accounted for."""

import pytest

from hilbench._scenarios.answers import differs_only_in_format

LATENCY = {
    "kind": "latency",
    "requests": "requests.txt",
    "repeat": 1,
    "limits": {"latency_max": "20 s"},
}
ONCE = LATENCY | {"requests": "one.txt", "warmup": 0}
ANSWERS = {"kind": "accuracy", "dataset": "cases.csv", "limits": {"accuracy": "100 %"}}
EVERY_KIND = [
    LATENCY,
    ANSWERS,
    {
        "kind": "startup",
        "cache": "warm",
        "runs": 1,
        "requests": "one.txt",
        "limits": {"first_reply_p95": "20 s"},
    },
    {"kind": "memory", "requests": "requests.txt", "limits": {"peak_rss": "10 MiB"}},
    {"kind": "soak", "requests": "requests.txt", "count": 12, "limits": {"changed_answers": "0"}},
    {"kind": "fault", "fault": "corrupted", "file": "model.bin", "requests": "requests.txt"},
]


@pytest.fixture(autouse=True)
def _inputs(bench):
    (bench.folder / "one.txt").write_text("one\n")
    (bench.folder / "cases.csv").write_text("input,expected\none,one\ntwo,two\n")


@pytest.mark.parametrize(
    ("steps", "settings", "verdict", "phrase"),
    [
        ("echo say=log", {}, "skipped", "set `ignore`"),
        ("echo say=log", {"ignore": "^log"}, "pass", ""),
        ("echo say=ERROR", {"error_reply": "^ERROR"}, "fail", "'ERROR'"),
        ("echo end say=goodbye", {}, "pass", ""),
        ("echo end say=ERROR", {"error_reply": "^ERROR"}, "fail", "'ERROR'"),
    ],
)
def test_a_line_beside_the_replies_in_every_kind(bench, steps, settings, verdict, phrase):
    result = bench.run(
        *EVERY_KIND, args=f"load=model.bin say=READY say=banner serve {steps}", **settings
    )
    results = [
        (entry["kind"], entry["verdict"], phrase in entry["reason"])
        for entry in result.record["scenarios"]
    ]
    assert results == [(scenario["kind"], verdict, True) for scenario in EVERY_KIND], result.output


@pytest.mark.parametrize(
    ("scenario", "args", "line"),
    [
        (ONCE, "say=READY serve say=working sleep=1500 echo", "'one' after the reply 'working'"),
        (LATENCY, "tick=beat say=READY serve", "'beat'"),
    ],
)
def test_a_line_that_is_not_the_answer_is_not_timed_as_one(bench, scenario, args, line):
    result = bench.run(scenario, args=args)
    assert (result.code, line in result.scenario["reason"]) == (4, True), result.output


@pytest.mark.needs("qemu")
def test_a_banner_that_follows_a_pause_is_still_a_banner(bench):
    result = bench.run(
        ANSWERS, args="say=READY sleep=400 say=banner serve echo", target="qemu-a7-exact"
    )
    assert result.code == 0, result.output


def test_a_run_that_gives_no_reply_may_have_complained_on_stderr(bench):
    short = {
        "kind": "fault",
        "fault": "truncated-before-start",
        "file": "model.bin",
        "requests": "one.txt",
    }
    result = bench.run(
        ONCE | {"args": "warn=ERROR:{input}"},
        {"kind": "memory", "limits": {"peak_rss": "10 MiB"}, "args": "warn=ERROR"},
        ONCE | {"args": "warn=ERROR say={input}"},
        short | {"args": "if-short=model.bin warn=ERROR if-short=model.bin exit=0 say={input}"},
        ready=None,
        error_reply="^ERROR",
    )
    assert [entry["verdict"] for entry in result.record["scenarios"]] == [
        "fail",
        "fail",
        "pass",
        "pass",
    ], result.output
    assert result["s4"]["outcome"] == "stops"


def test_an_error_on_a_later_line_of_a_process_s_reply_fails(bench):
    scenarios = (ONCE | {"error_reply": pattern} for pattern in ("^ERROR", "^(?!one)"))
    result = bench.run(*scenarios, args="say={input} say=ERROR", ready=None)
    assert [entry["verdict"] for entry in result.record["scenarios"]] == ["fail", "pass"], (
        result.output
    )


def test_a_warning_under_a_fault_is_not_taken_for_a_wrong_answer(bench):
    scenario = {
        "kind": "fault",
        "fault": "truncated-after-ready",
        "file": "model.bin",
        "requests": "requests.txt",
    }
    result = bench.run(
        scenario, args="load=model.bin say=READY serve 2:if-short=model.bin 2:say=warning echo"
    )
    assert (result.code, "set `ignore`" in result.scenario["reason"]) == (4, True), result.output


def test_labels_that_a_spreadsheet_respelt_are_pointed_out(bench):
    rows = ["input;expected", "1;1.0", "true;TRUE", "1.5;1,5", "\u00e9;e\u0301", "cat;dog", "ok;ok"]
    (bench.folder / "cases.csv").write_text("\n".join(rows))
    result = bench.run(ANSWERS, args="say=READY serve echo")
    assert result.code == 1
    assert (
        "4 of the 5 wrong answers differ from their labels only as a spreadsheet"
        in result.scenario["reason"]
    )
    assert not any(
        differs_only_in_format(*pair)
        for pair in [("1", "2"), ("cat", "Cat"), ("true", "1"), ("nan", "NaN")]
    )
