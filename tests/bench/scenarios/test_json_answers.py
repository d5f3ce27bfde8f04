"""`answer` and `candidates` as paths into JSON."""

import json
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydantic import TypeAdapter, ValidationError

from hilbench._scenarios.answers import (
    comparable,
    extract_answer,
    extract_candidates,
)
from hilbench._subject.json_path import PatternOrPath, is_json_path

typed = TypeAdapter(PatternOrPath).validate_python

NAMES = st.text("abé灯 .-[]*$", max_size=3)
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.text(max_size=4),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(NAMES, inner, max_size=3),
    max_leaves=5,
)


@pytest.mark.parametrize(
    ("answer", "reply", "expected"),
    [
        ("$.result.label", '{"result": {"label": " cat"}, "label": "dog"}', "cat"),
        ({"json": "result.top-1"}, '{"result": {"top-1": "\\u706f"}}', "灯"),
        ({"json": "choices.0.text"}, '{"choices": [{"text": "a"}]}', "a"),
        ({"json": "$"}, '{"b": null, "a": [1.50, true]}', '{"a": [1.50, true], "b": null}'),
        ("$[-1]", "[1, 0.50]", "0.50"),
        ("$.top[*].p", '{"top": [{"p": 1}, {"p": 2}]}', "[1, 2]"),
        ("$.a", '[12:00] ready\n[ 1.5] up\n{\r\n  "a": 0\r\n}> ', "0"),
        ("$.t", '{"t": "Hel"}\n{"t": "lo"}\n{"t": " you"}\n{"t": null}\n{}\n[DONE]', "Hello you"),
        ("$.t", 'data: {"t": "\\ud83d"}\n\ndata: {"t": "\\ude00"}\n\ndata: [DONE]', "😀"),
        ("$.t", '{"t": "\\ud83d"}', r"\x3d\xd8"),
        ("$.id", '{"id": 1}\n{"id": 23}', "1 23"),
        ("$.a", '{"a": null}', None),
        ("$.a", '{"b": {"a": 1}}', None),
        ("$.a", '{"a": "x"}\n{"a": "y', None),
        ("$.a", '[\n{"a": "x"},\n', None),
        ("$.a", "a: 1", None),
        pytest.param("$.a", "[" * 100_000, None, id="deep"),
    ],
)
def test_a_path_picks_its_value(answer, reply, expected):
    assert extract_answer(typed(answer), reply) == expected
    assert comparable(typed(answer), reply) == (reply if expected is None else expected)


@given(st.lists(NAMES | st.integers(0, 2), min_size=1, max_size=4), VALUES, VALUES, st.booleans())
@pytest.mark.slow
def test_a_value_is_found_wherever_it_is_put(steps, value, other, is_indented):
    document = {"it": value}
    for step in reversed(steps):
        document = {step: document} if isinstance(step, str) else [other] * step + [document]
    path = "$" + "".join(f"[{step!r}]" for step in steps)
    reply = json.dumps(document, indent=1 if is_indented else None)
    assert json.loads(extract_answer(typed(path), reply)) == {"it": value}


@given(st.text('{}[]":,a1\\\n d', max_size=30))
def test_no_reply_breaks_the_reader(reply):
    (extract_answer("$.a[*]", reply) or "").encode()
    extract_candidates("$[0]", reply)


@given(st.text("$.[]*?+|a0^\\sn{}", max_size=5), st.text("a0*.\n", max_size=5))
def test_no_pattern_that_can_match_is_taken_for_a_path(rest, reply):
    for pattern in (f"$.{rest}", f"$[{rest}]"):
        if is_json_path(pattern):
            try:
                path = typed(pattern)
                assert not re.search(path, reply, re.MULTILINE)
            except (ValidationError, re.error):
                continue


@pytest.mark.parametrize("pattern", ["$.*", r"$[\s\S](.*)", "$.|ok", r"\$.(\d+)", "$"])
def test_a_pattern_that_begins_like_a_path_keeps_its_meaning(pattern):
    assert not is_json_path(typed(pattern))


@pytest.mark.parametrize("answer", ["$..label", "$.a[", "$[?(@.a)]", {"jsn": "a"}, {"json": "a b"}])
def test_a_mistaken_path_is_refused(answer):
    with pytest.raises(ValidationError, match="JSON path"):
        typed(answer)


def echoed(bench, replies, **settings):
    """The specimen echoes, so each input is its reply. Every label is `cat`."""
    rows = (json.dumps({"input": json.dumps(reply), "expected": "cat"}) for reply in replies)
    (bench.folder / "cases.jsonl").write_text("\n".join(rows))
    scenario = {"kind": "accuracy", "dataset": "cases.jsonl", "limits": {"accuracy": "90 %"}}
    return bench.run(scenario | settings, args="say=READY serve echo")


def test_candidates_may_be_a_list(bench):
    tops = [["cat", "dog", "cow"], ["dog", "cat", "cow"], ["cow", "dog", "cat"], []]
    replies = [{"top": [{"label": label} for label in top]} for top in tops]
    for answer in ({}, {"answer": {"json": "top[0].label"}}):
        result = echoed(bench, replies, candidates="$.top[*].label", k=2, **answer)
        assert (result.value("accuracy"), result.value("top_k")) == (0.25, 0.5)


def test_a_path_that_finds_nothing_is_named_as_the_cause(bench):
    result = echoed(bench, [{"label": "cat"}] * 2, answer="$.lable")
    assert result.code == 1
    assert "`answer` found nothing in 2 of the 2 replies, such as" in result.scenario["reason"]
