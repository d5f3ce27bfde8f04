"""The examples that a user gives to `clawtool export intents`."""

import contextlib
import json

import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from hilbench_base.errors import UsageError
from hilbench_base.marks import Mark
from hilbench_base.tables import read_table
from hilbench_toolchain.intents.examples import read_examples
from hilbench_toolchain.intents.phrase import phrase_key
from support.claw import DEVICE, quick


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    folder = tmp_path_factory.mktemp("examples")

    def read(name, content):
        (folder / name).write_text(content, encoding="utf-8")
        return read_examples(folder / name)

    return read


def test_three_formats_and_any_row_order_give_the_same_examples(read):
    from_csv = read(
        "e.csv", "text,intent,reply\nlights on,on,\n007,no,\nmore light,on,Done.\n007,no,"
    )
    assert (from_csv[0].intents, from_csv[0].replies) == (["no", "on"], ["", "Done."])
    in_yaml = (
        "- {intent: on, reply: Done., text: [more light, lights on]}\n- {text: 007, intent: no}"
    )
    assert from_csv == read("e.yaml", in_yaml)
    rows = [("007", "no", None), ("more\nlight", "on", "Done."), ("lights on", "on", "Done.")]
    lines = [
        json.dumps({"text": text, "intent": intent, "reply": reply}) for text, intent, reply in rows
    ]
    assert from_csv == read("e.jsonl", "\n".join(lines))


@quick
@given(st.lists(st.text("ab:#-'\"{&*!开1", min_size=1), min_size=1, max_size=5))
def test_yaml_round_trip(read, texts):
    examples, _ = read("e.yml", yaml.safe_dump([{"intent": "x", "text": texts}]))
    assert examples.texts == sorted(set(texts))


YAML_PIECES = st.sampled_from(["- ", "text: ", "intent: ", "? ", "&a ", "*a ", "a", *"[]{},\n \a"])


@quick
@given(st.lists(YAML_PIECES).map("".join))
def test_any_yaml_gives_examples_or_a_usage_error(read, content):
    with contextlib.suppress(UsageError):
        assert read("e.yaml", content)[0].texts


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        (
            "e.csv",
            "text,intent,reply\na,x,One\nb,x,Two",
            "e.csv:3: 'x' has another reply on line 2",
        ),
        ("e.csv", f"text,intent,reply\na,x,{'好' * 257}", "e.csv:2: 'reply' has 257 characters"),
        ("e.csv", "text,intent\na,x\x1by", "e.csv:2: 'intent' holds the control character"),
        pytest.param(
            "e.csv", "text,intent\n" + "a,x\n" * 50_001, "the limit is 50,000", id="examples"
        ),
        pytest.param(
            "e.csv",
            "text,intent\n" + "".join(f"a,{n}\n" for n in range(1001)),
            "is 1,000",
            id="intents",
        ),
        ("e.csv", "text,intent\na,x\nto [22(t),x", "e.csv:3: .* has no closing bracket"),
        ("e.csv", f"text,intent\n{'[a](b)' * 17},x", "e.csv:2: 17 marks"),
        pytest.param(
            "e.csv",
            "text,intent\n" + "".join(f"[{n}](n{n}),x\n" for n in range(129)),
            "e.csv:130: 'n128' is past the limit of 128",
            id="names",
        ),
        (
            "e.csv",
            "text,intent,reply\n[a](room),x,\nb,x,In {rom|here}",
            "e.csv:3: the reply uses '{rom.here}'.*did you mean 'room'",
        ),
        (
            "e.csv",
            "text,intent,reply\n[a](room),x,\nb,y,In {room}",
            "e.csv:3: .* no example of 'y' marks",
        ),
        ("e.csv", "Title\nquery,label,category\na,b,c", "e.csv:2: each of 'label', 'category'"),
        ("e.yaml", "- {phrase: a, query: b, intent: c}", "e.yaml:1: each of 'phrase', 'query'"),
        (
            "e.jsonl",
            '{"text": "a", "category": "b"}\n{"text": "a", "category": "b", "intent": "c"}',
            "e.jsonl:1: 'intent' is missing, and the row has 'text', 'category'",
        ),
        ("e.yaml", "- intent: x\n  text: ['[a](b)']\n  reply: '{c}'", "e.yaml:3: the reply uses"),
        ("e.yaml", "light_on: [a, b]", "e.yaml:1: not a list of examples"),
        ("e.yaml", "- {intent: x, text: a}\n- {intent: y, txt: b}", "e.yaml:2: 'text' is missing"),
        ("e.yaml", "- intent: x\n  text: [a", "e.yaml:2: not valid YAML"),
    ],
)
def test_bad_examples_name_the_cause(read, name, content, message):
    with pytest.raises(UsageError, match=message):
        read(name, content)


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("e.csv", "Label;Sentence;Response\non;lights on;Done."),
        ("e.tsv", "utterance\tcategory\tintent\treply\nlights on\thome\ton\tDone."),
        ("e.csv", "文本,意图,回复\nlights on,on,Done."),
        ("e.jsonl", '{"text": "lights on", "category": "on", "reply": "Done."}'),
        ("e.yaml", "- {label: on, utterances: [lights on], reply: Done.}"),
    ],
)
def test_columns_may_have_other_names(read, name, content):
    assert read(name, content) == read("e.csv", "text,intent,reply\nlights on,on,Done.")


def test_other_names_are_ignored_beside_text_and_intent(read):
    wide = "query,label\ntext,intent,category,label,sentence,response\na,b,c,d,e,f"
    assert read("e.csv", wide) == read("e.csv", "text,intent\na,b")


def test_invisible_differences_do_not_count(read):
    typed, _ = read("e.csv", "text,intent\nun café,x")
    pasted, _ = read("e.csv", "text,intent\nun\u00a0cafe\u0301,x")
    assert typed == pasted
    assert set(typed.phrases) == {phrase_key("un café"), phrase_key("un cafe\u0301")}


def test_doubtful_examples_warn(read):
    examples, warnings = read("e.csv", "text,intent\nGo!,start\ngo,run\nbegin,Start")
    assert list(examples.phrases) == [phrase_key("begin")]
    assert "e.csv:4: 'Start' and 'start'" in warnings[0]
    assert "e.csv:3: line 2 gives the same text" in warnings[1]


def test_a_name_in_full_width_letters_warns(read):
    assert "two intents" in read("e.csv", "text,intent\na,on\nb,ｏｎ")[1][0]


def test_marks_and_limits_apply_to_the_normalised_plain_text(read):
    long = "x" * 999
    content = f"text,intent\ncafe\u0301  \u00a0at [ 22 ](t),x\n{long}[y](name),x"
    examples, _ = read("e.csv", content)
    assert examples.texts == ["café at 22", long + "y"]
    assert examples.marks == [[Mark(8, 10, "t")], [Mark(999, 1000, "name")]]
    assert phrase_key("café at 22") in examples.phrases


def test_one_of_several_markings_is_kept_whatever_the_order(read):
    rows = ["a b,x", "a [b](T),x", "[a](t) b,x"]
    examples, warnings = read("e.csv", "\n".join(["text,intent", *rows]))
    assert examples == read("e.csv", "\n".join(["text,intent", *reversed(rows)]))[0]
    assert examples.marks == [[Mark(0, 1, "t")]]
    assert "e.csv:4: 't' and 'T' are two values" in warnings[0]
    assert "e.csv:2: line 4 marks the same text differently" in warnings[1]
    assert len(warnings) == 3


def test_placeholders_are_tidied_only_in_a_file_with_marks(read):
    reply = '{ t } {t | any one} {t｜} {"t": 1} {} {a b}'
    marked, warnings = read("e.yaml", f"- {{intent: x, text: '[1](t)', reply: '{reply}'}}")
    assert (marked.replies, warnings) == (['{t} {t|any one} {t|} {"t": 1} {} {a b}'], [])
    bare, warnings = read("e.yaml", f"- {{intent: x, text: '1', reply: '{reply}'}}")
    assert bare.replies == [reply]
    assert "e.yaml:1: no example marks a value, so the reply will say '{ t }'" in warnings[0]


def test_device_cases_are_apart_from_the_examples():
    examples, warnings = read_examples(DEVICE / "examples.csv")
    cases = read_table(DEVICE / "cases.jsonl", ["input", "expected"])
    assert not warnings
    assert all(examples.replies)
    assert {case.cells["expected"] for case in cases} == set(examples.intents)
    assert not {phrase_key(case.cells["input"]) for case in cases} & set(examples.phrases)
