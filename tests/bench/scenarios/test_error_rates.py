"""Word and character error rates."""

import json
import random
import shutil

import pytest

from hilbench._judging.findings import Findings
from hilbench._judging.statistics import pooled_rate_interval
from hilbench._scenarios.error_rates import Normalisation, add_errors
from support.bench import in_process


@pytest.mark.parametrize(
    ("label", "answer", "words", "characters"),
    [
        ("the cat sat", "the cat sat", (0, 3), (0, 11)),
        ("the cat sat", "cat sit down", (3, 3), (9, 11)),
        ("go", "no no no", (3, 1), (7, 2)),
        ("打开灯", "打开", (1, 1), (1, 3)),
        ("", "um", (1, 0), (2, 0)),
    ],
)
def test_the_fewest_edits_are_counted(label, answer, words, characters):
    findings = Findings()
    add_errors(label, answer, findings)
    assert [value for (value,) in findings.samples.values()] == [*words, *characters]


def test_only_white_space_and_unicode_form_are_ignored_by_default():
    text = " Cafe\u0301,\r\n\xa0ＮＯ²!\f-1.5 (2) b-52 a+b 3."
    assert Normalisation().apply(text) == "Café, ＮＯ²! -1.5 (2) b-52 a+b 3."
    assert Normalisation(True, True).apply(text) == "café ｎｏ² -1.5 2 b52 a+b 3"


def test_long_faultless_cases_prove_no_more_than_short_ones():
    for length in (1, 1000):
        assert pooled_rate_interval([0] * 20, [length] * 20) == pytest.approx((0, 3.689 / 20), 1e-3)
    assert pooled_rate_interval([3], [10]) is None


@pytest.mark.parametrize("count", [5, 40])
@pytest.mark.parametrize(("lost", "wrong"), [(0, 0.1), (0.05, 0.01), (0.5, 0), (0.9, 0.5)])
def test_the_interval_covers_the_true_rate_when_errors_come_in_clusters(count, lost, wrong):
    """A share of the cases is lost whole, and in the rest a share of the words is wrong."""
    uniform = random.Random(1).random
    covered = 0
    for _ in range(200):
        lengths = [1 + int(20 * uniform() ** 2) for _ in range(count)]
        errors = [
            length if uniform() < lost else sum(uniform() < wrong for _ in range(length))
            for length in lengths
        ]
        low, high = pooled_rate_interval(errors, lengths)
        covered += low <= lost + (1 - lost) * wrong <= high
    assert covered >= 190


def transcribed(bench, pairs, **settings):
    """The subject prints each sample, so that is the answer to its label."""
    (bench.folder / "clips").mkdir(exist_ok=True)
    for number, (label, answer) in enumerate(pairs):
        (bench.folder / f"clips/{number}.txt").write_text(label)
        (bench.folder / f"clips/{number}.wav").write_text(answer)
    (bench.folder / "say.sh").write_text('#!/bin/sh\nexec cat "$1"\n')
    scenario = {"kind": "accuracy", "dataset": "clips", "limits": {"word_error_rate": "20 %"}}
    return bench.run(scenario | settings, binary=str(bench.folder / "say.sh"), args="{input}")


def test_edits_are_pooled_and_an_error_reply_deletes_every_word(bench):
    pairs = [("a b c\nd e f\n", "a b c d\n\ne f\f"), ("ERR x", "ERR x"), ("Yes no.", "yes no")]
    result = transcribed(bench, pairs, error_reply="^ERR")
    assert (result.code, result.value("word_error_rate")) == (1, 4 / 10)
    assert result.value("character_error_rate") == 7 / 23
    assert "1 of the 3 replies reported an error" in result.scenario["reason"]
    assert "all deletions" in (result.folder / "report.html").read_text()

    result = transcribed(bench, pairs, ignore_case=True, ignore_punctuation=True)
    assert (result.code, result.value("word_error_rate"), result.value("accuracy")) == (0, 0, 1)


def test_labels_with_no_words_are_refused(bench):
    result = transcribed(bench, [("", "um"), ("\n", "")])
    assert result.code == 2
    assert "has a word" in result.output


@pytest.mark.slow
def test_a_rate_may_pass_one_and_is_verified_and_compared(bench):
    old = shutil.move(transcribed(bench, [("go on", "go on")] * 12).folder, bench.folder / "old")
    result = transcribed(bench, [("go on", "go on and on and on")] * 12)
    assert result.value("word_error_rate") == 2
    assert in_process("verify", result.folder)[0] == 0
    code, output = in_process("compare", old, result.folder)
    assert code == 1
    assert "word_error_rate" in output

    record = result.record
    record["scenarios"][0]["samples"]["words"][0] = 99
    (result.folder / "record.json").write_text(json.dumps(record))
    assert "word_error_rate is recorded as 2" in in_process("verify", result.folder)[1]
