"""Values marked in a text, as people type them."""

import re
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from hilbench_base.errors import UsageError
from hilbench_base.marks import Mark, format_marks, parse_marked_texts, parse_marks
from support.claw import quick

AWKWARD = 'a2 \\[]【】［］()（）{}":度'
NAMES = st.text("aZ9_-.温ी", min_size=1, max_size=4)
VALUES = st.text(AWKWARD, min_size=1, max_size=5).map(str.strip).filter(bool)


@pytest.mark.parametrize(
    ("text", "plain", "values"),
    [
        ("to [22](t) degrees", "to 22 degrees", [("t", "22")]),
        ("调到[22]（温度）度", "调到22度", [("温度", "22")]),
        ("【客厅】（房间）［22］(温度)", "客厅22", [("房间", "客厅"), ("温度", "22")]),
        ("to [ 22 ]( t ) now", "to 22 now", [("t", "22")]),
        ("调到[ 22 ](t)度", "调到22度", [("t", "22")]),
        ("turn[ on ](state)[all](which)", "turn on all", [("state", "on"), ("which", "all")]),
        ("[22](तापमान)", "22", [("तापमान", "22")]),
        ('[NYC]("city")', "NYC", [("city", "NYC")]),
        ("[NYC](city:New York)", "NYC", [("city", "NYC")]),
        ('[NYC]{"entity": "city", "value": "[N}Y"}!', "NYC!", [("city", "NYC")]),
        ('[A]{"role": "to", "entity": "city", "group": "1"}', "A", [("city.to", "A")]),
        (r"\[a\](b) C:\x\\[d\]](e)", r"[a](b) C:\x\d]", [("e", "d]")]),
        ("a (b) [c] [] 【d】 [e] (f g) :)", "a (b) [c] [] 【d】 [e] (f g) :)", []),
    ],
)
def test_marks_as_people_type_them(text, plain, values):
    found, marks = parse_marks(text)
    assert found == plain
    assert [(name, plain[start:end]) for start, end, name in marks] == values


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("[22(t)", "'[22(t)' has no closing bracket"),
        ("[22", "'[22' has no closing bracket"),
        ("22](t)", "'22]' has no opening bracket"),
        ("[22](t", "no closing parenthesis"),
        ("[22](t and [3](u)", "is not a name"),
        ("[22] (t)", "a space parts '[22]' from its name"),
        ('[22] {"entity": "t"}', "a space parts"),
        ("[a [b](c)](d)", "cannot be nested"),
        ("[ ](t)", "'t' has no value"),
        ("[22]()", "is not a name"),
        ("[22](a=b)", "'a=b', after '[22]', is not a name"),
        (f"[22]({'n' * 65})", "1 to 64 letters"),
        ("[here](https://example.com)", "a link"),
        ("[22]{entity: t}", "not JSON"),
        ('[22]{"value": "t"}', "not JSON like"),
        ('[22][{"entity": "a"}, {"entity": "b"}]', "a list of entities"),
    ],
)
def test_a_malformed_mark_is_refused(text, cause):
    with pytest.raises(ValueError, match=re.escape(cause)):
        parse_marks(text)


def test_brackets_without_a_name_are_refused_only_beside_marks():
    texts = [(2, "to [21]")]
    assert parse_marked_texts(Path("e.csv"), texts) == [("to [21]", [])]
    with pytest.raises(UsageError, match=r"e.csv:2: '\[21\]' has no name"):
        parse_marked_texts(Path("e.csv"), [*texts, (3, "to [22](t)")])


@quick
@given(st.lists(st.tuples(VALUES, NAMES, st.text(AWKWARD, max_size=4)), max_size=3), VALUES)
def test_what_is_formatted_is_parsed_back(parts, plain):
    marks = []
    for value, name, after in parts:
        marks.append(Mark(len(plain), len(plain) + len(value), name))
        plain += value + after
    assert parse_marks(format_marks(plain, marks), refuse_nameless=True) == (plain, marks)


@quick
@given(st.lists(st.sampled_from([*AWKWARD, "[ a ](b)", "](b)", '{"entity":"b"}'])).map("".join))
def test_any_text_is_refused_or_has_marks_in_order(text):
    try:
        plain, marks = parse_marks(text)
    except ValueError:
        return
    edges = [0, *(edge for mark in marks for edge in mark[:2]), len(plain)]
    assert edges == sorted(edges)
    assert all(plain[start:end].strip() == plain[start:end] != "" for start, end, _ in marks)
    assert parse_marks(format_marks(plain, marks)) == (plain, marks)
