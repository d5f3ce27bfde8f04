"""Values in requests and in replies, on a tiny model with a Unigram vocabulary."""

import subprocess

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from hilbench_base.marks import Mark
from hilbench_toolchain.intents import reference
from hilbench_toolchain.intents.examples import Examples
from hilbench_toolchain.intents.model import Model
from support.claw import (
    DEADLINE,
    PIECES,
    Client,
    Running,
    quick,
    replies,
    tiny_sections,
    write_model,
)

WORDS = [
    "set",
    "the",
    "Hall",
    "to",
    "add",
    "say",
    "把",
    "客厅",
    "调到",
    "二十",
    "度",
    "22",
    "５",
    "℃",
]
MARKS = [*" \t.,，-:=\0\u0301\u200b\u3000▁ж😀", " ", " "]
REQUESTS = st.lists(st.sampled_from(WORDS + MARKS), max_size=40).map(
    lambda parts: "".join(["s", *parts])[:128]
)


@pytest.fixture(scope="module")
def ask(sanitised_claw, values_model):
    with Running(sanitised_claw, "--weights", values_model) as engine:
        yield lambda request: engine.ask(request).split("\t")


@pytest.mark.parametrize(
    ("request_", "reply", "values"),
    [
        ("set the hall to 22", "hall to 22", ["room=hall", "level=22"]),
        ("SET THE HALL TO 22!", "HALL to 22", ["room=HALL", "level=22"]),
        ("set the back\troom to 7", "back room to 7", ["room=back room", "level=7"]),
        ("set the hall to -3.5", "hall to -3.5", ["room=hall", "level=-3.5"]),
        ("set to 1,500", "everything to 1,500", ["level=1,500"]),
        ("把卧室调到２２度", "卧室 to ２２", ["room=卧室", "level=２２"]),
        (
            "set the hall and the shed to 5",
            "hall, shed to 5",
            ["room=hall", "room=shed", "level=5"],
        ),
    ],
)
def test_values_are_given_as_typed_and_fill_the_reply(ask, request_, reply, values):
    fields = ask(request_)
    assert fields[:3] == ["0000", "set", f"Setting {reply}. {{x y}}"]
    assert fields[5:] == values


def test_a_value_that_the_reply_needs_is_named_when_it_is_missing(ask):
    fields = ask("set the heat")
    assert (fields[:3], len(fields)) == (["0B02", "set", "Missing: level"], 5)


def test_no_values_come_with_an_intent_that_takes_none_or_out_of_scope(ask):
    assert [(fields[0], len(fields)) for fields in map(ask, ["开灯", "set to 19 " + "ж" * 30])] == [
        ("0000", 5),
        ("0B01", 5),
    ]


def test_only_the_first_sixteen_values_are_given(ask):
    numbers = [str(number % 6 + 1) for number in range(30)]
    assert ask(" ".join(["add", *numbers]))[5:] == [f"n={number}" for number in numbers[:16]]


def test_a_long_reply_is_cut_between_characters(claw, tmp_path):
    text = "a" + "灯" * 59
    examples = Examples(["say"], ["{v}" * 80], [f"b {text}"], [0], {}, [[Mark(2, 62, "v")]])
    model = write_model(tmp_path / "m.pcla", tiny_sections(examples, PIECES))
    [fields] = replies(claw, model, [f"b {text}"])
    assert fields[2] == (text * 80).encode()[:2048].decode(errors="ignore")
    assert len(fields[2].encode()) < 2048


def test_values_keep_their_place_in_a_model_of_one_intent(claw, tmp_path):
    examples = Examples(["only"], ["{v}!"], ["a bb"], [0], {}, [[Mark(2, 4, "v")]])
    model = write_model(tmp_path / "m.pcla", tiny_sections(examples))
    assert replies(claw, model, ["a bb"]) == [["0000", "only", "bb!", "", "", "v=bb"]]


def test_braces_are_plain_text_in_a_model_without_values(claw, tmp_path):
    examples = Examples(["only"], ["{v} {v|w}"], ["a bb"], [0], {}, [[]])
    model = write_model(tmp_path / "m.pcla", tiny_sections(examples))
    assert replies(claw, model, ["a bb"]) == [["0000", "only", "{v} {v|w}"]]


def test_the_socket_and_the_command_line_give_the_same_fields(ask, claw, values_model, tmp_path):
    with (
        Running(claw, "--weights", values_model, "--socket", tmp_path / "s"),
        Client(tmp_path / "s") as client,
    ):
        for request in ("set the hall to 22", "set the heat", "add" + " 1" * 20):
            command = [claw, "--weights", values_model, "--ask", request]
            once = subprocess.run(command, capture_output=True, check=True, timeout=DEADLINE)
            assert once.stdout.decode().removesuffix("\n").split("\t") == ask(request)
            assert client.ask(request.encode()) == ask(request)
        assert client.ask(b"set the back\nroom to 7")[5] == "room=back room"


def test_the_engine_answers_as_the_numpy_reference_does(ask, values_model):
    model = Model(values_model)

    @quick
    @given(REQUESTS)
    @example("℃" * 128)
    @example("set" + "二" * 125)
    @example("add " + "1 " * 62)
    @example("say " + "😀a" * 62)
    def check(request):
        assert ask(request) == reference.answer(model, request)

    check()


def test_every_processor_finds_the_same_values(processor, values_model):
    model = Model(values_model)
    requests = ["set the hall to -3.5", "把客厅调到二十度", "set the heat", "add" + " 1 二 x" * 20]
    with Running(*processor, values_model) as driver:
        for request in requests:
            fields = driver.ask(f"answer 0 {request.encode().hex()}").split("\t")
            assert fields == reference.answer(model, request)


@quick
@given(st.lists(st.binary(max_size=300) | st.text(max_size=130).map(str.encode), max_size=4))
def test_any_bytes_get_one_reply_a_line(sanitised_claw, values_model, lines):
    lines = [line.replace(b"\n", b"") for line in lines]
    codes = {reply[0] for reply in replies(sanitised_claw, values_model, lines)}
    assert codes <= {"0000", "0A01", "0A02", "0A03", "0B01", "0B02"}
