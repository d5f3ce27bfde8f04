import json
from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st

from hilbench._judging.statistics import proportion_interval
from hilbench._scenarios.cases import stratified_sample

WORDS = ["on", "off", "打开灯", "0012", "a\tb"]


def accuracy(bench, expected=WORDS, **settings):
    cases = (
        {"input": word, "expected": label} for word, label in zip(WORDS, expected, strict=True)
    )
    (bench.folder / "cases.jsonl").write_text("".join(json.dumps(case) + "\n" for case in cases))
    return {"kind": "accuracy", "dataset": "cases.jsonl", "limits": {"accuracy": "90 %"}} | settings


@pytest.mark.parametrize("target", ["local", "qemu-a7"])
def test_one_wrong_answer_in_five_fails(bench, target):
    result = bench.run(accuracy(bench), args="say=READY serve 2:part=not- echo", target=target)
    assert (result.code, result.value("accuracy")) == (1, 0.8)
    assert result.scenario["details"]["confusions"] == [
        {"expected": "off", "answer": "not-off", "count": 1}
    ]
    assert "accuracy is 80 %, under the limit of 90 %" in result.output


@pytest.mark.parametrize(
    ("args", "settings"),
    [
        ("say=READY say=banner serve echo", {}),
        ("say=READY serve warn=thinking echo", {}),
        ("say=READY serve say=#before echo say=#after", {"ignore": "^#"}),
        ("say=READY serve say=noise part=R: echo", {"ignore": "^(?!R:)", "answer": "^R:(.*)"}),
        ("serve echo", {"ready": None}),
        ("sleep=200 say=banner serve echo", {"ready": None}),
        ("say=READY serve echo end say=bye exit=1", {"exit_codes": [0, 1]}),
    ],
)
def test_a_right_subject_passes_whatever_else_it_prints(bench, args, settings):
    scenario = accuracy(bench, **{key: settings.pop(key) for key in ["answer"] if key in settings})
    result = bench.run(scenario, args=args, **settings)
    assert (result.code, result.value("accuracy")) == (0, 1), result.output


def test_missing_replies_are_wrong_and_fail_even_a_low_limit(bench):
    result = bench.run(
        accuracy(bench, limits={"accuracy": "10 %"}), args="say=READY serve 5:exit=0 echo"
    )
    assert (result.code, result.value("accuracy")) == (1, 0.8)


def test_an_error_reply_is_never_a_right_answer(bench):
    assert (
        bench.run(accuracy(bench), args="say=READY serve echo", error_reply="^off").value(
            "accuracy"
        )
        == 0.8
    )


def test_a_spreadsheet_export_reads_as_the_clean_file(bench):
    (bench.folder / "我的 cases.csv").write_bytes(
        "\ufeffCases\r\n\r\nInput;EXPECTED\r\non;on\r\n;\r\n灯;灯\r\n".encode()
    )
    result = bench.run(accuracy(bench, dataset="我的 cases.csv"), args="say=READY serve echo")
    assert result.scenario["samples"]["correct"] == [1, 1]


@given(
    st.lists(st.sampled_from("abcde"), min_size=1, max_size=200), st.integers(1, 250), st.integers()
)
def test_a_sample_is_seeded_and_keeps_each_label_s_share(labels, size, seed):
    chosen = stratified_sample(labels, size, seed)
    assert chosen == stratified_sample(labels, size, seed) == sorted(set(chosen))
    assert len(chosen) == min(size, len(labels))
    taken = Counter(labels[index] for index in chosen)
    assert all(
        abs(taken[label] - count * len(chosen) / len(labels)) <= 1
        for label, count in Counter(labels).items()
    )


def test_the_interval_agrees_with_scipy():
    from scipy.stats import binomtest

    for right, total in [(0, 5), (67, 72), (4500, 4500)]:
        assert proportion_interval([1] * right + [0] * (total - right)) == pytest.approx(
            tuple(binomtest(right, total).proportion_ci(method="wilson")), abs=1e-6
        )


def scored(bench, rows, **settings):
    """The specimen echoes, so each input is its reply."""
    (bench.folder / "scored.csv").write_text(
        "input;expected\n" + "".join(f"{text};{label}\n" for text, label in rows)
    )
    result = bench.run(
        {"kind": "accuracy", "dataset": "scored.csv", "args": "say=READY serve echo"} | settings
    )
    return {name: taken["value"] for name, taken in result.scenario["measurements"].items()}


def test_top_k_and_out_of_scope_are_scored_apart(bench):
    rows = [
        ("a b c", "a"),
        ("b a c", "a"),
        ("c b a", "a"),
        ("?", "a"),
        ("?", "other"),
        ("a b c", "other"),
    ]
    settings = {"candidates": r"\w+", "k": 2, "out_of_scope": "other", "out_of_scope_reply": r"^\?"}
    assert scored(bench, rows, **settings) == {
        "accuracy": 0.25,
        "top_k": 0.5,
        "out_of_scope_recall": 0.5,
    }


def test_a_tolerance_takes_near_numbers_and_nothing_malformed(bench):
    rows = [
        ("[1.1, 2]", "1 2"),
        ("1.11 2", "1 2"),
        ("1", "1 2"),
        ("nan 2", "1 2"),
        ("one 2", "1 2"),
    ]
    assert scored(bench, rows, tolerance="0.1") == {"accuracy": 0.2}


@pytest.mark.needs("qemu")
def test_agreement_with_a_file_and_with_another_target(bench):
    rows = [("a", "x"), ("b", "x")]
    (bench.folder / "reference.csv").write_text("input,answer\na,a\nb,c\n")
    assert scored(bench, rows, reference="reference.csv")["agreement"] == 0.5
    script = bench.folder / "where.sh"
    script.write_text(
        '#!/bin/sh\necho READY\nwhile read -r x; do [ "$x" = a ] && echo a || uname -m; done\n'
    )
    scenario = {"kind": "accuracy", "dataset": "scored.csv", "reference_target": "qemu-a7"}
    result = bench.run(scenario | {"limits": {"agreement": "100 %"}}, binary=str(script))
    assert (result.code, result.value("agreement")) == (1, 0.5)
