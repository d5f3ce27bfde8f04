"""pico-claw's answers on standard input and on its command line."""

import re
import subprocess

import pytest
from hypothesis import given
from hypothesis import strategies as st

from hilbench_toolchain.intents.examples import Examples
from hilbench_toolchain.intents.phrase import phrase_key
from support.claw import DEADLINE, ROOT, quick, replies, run_claw, tiny_sections, write_model


def test_reply_has_the_best_intent_its_reply_and_two_runners_up(claw, tiny_model):
    [(code, best, reply, *others)] = replies(claw, tiny_model, ["bb bbbb"])
    assert (code, best, reply) == ("0000", "b", "Bee.")
    assert len({best, *others}) == 3


@pytest.mark.parametrize(
    ("line", "code"),
    [
        ("a " * 64, "0000"),
        ("a " * 64 + "\r", "0000"),
        ("a " * 64 + "a", "0A01"),
        ("😀" * 128 + "\r", "0B01"),
        ("😀" * 129, "0A01"),
        pytest.param("a" * 1_000_000, "0A01", id="a-megabyte"),
        (b"caf\xe9", "0A02"),
        ("开".encode()[:2], "0A02"),
        ("", "0A03"),
        (" \t\0", "0A03"),
    ],
)
def test_each_request_gets_its_code_and_the_next_is_served(claw, tiny_model, line, code):
    before, reply, after = replies(claw, tiny_model, ["aa aaaa", line, "aa aaaa"])
    assert reply[0] == code
    assert before == after


def test_last_line_needs_no_line_feed(claw, tiny_model):
    assert run_claw(claw, tiny_model, b"aaa aa").stdout.startswith(b"READY\n0000\ta\tAy.\t")


def test_examples_in_any_script_match_exactly(claw, tiny_model):
    light, good, look, other = replies(claw, tiny_model, [" 开灯！", "ดี", "ดู", "关灯"])
    assert light[:3] == ["0000", "灯", "好" * 256]
    assert (good[:2], look[:2]) == (["0000", "good"], ["0000", "look"])
    assert (other[0], other[2]) == ("0B01", "I do not know.")
    assert other[1]


def test_phrase_keys_agree_with_the_exporter(claw, tmp_path):
    ends = st.text("aAzZéÉ \t\u00a0\u3000.?!。？！灯", max_size=4)
    texts = ends.map(lambda text: f"{text}開關門窗燈{text[::-1]}")
    phrases = ("開關門窗燈", "a開關門窗燈a", "é 開關門窗燈 é", ".開關門窗燈")
    keys = {phrase_key(text): 0 for text in phrases}
    examples = Examples(["only"], [""], ["a"], [0], keys, [[]])
    model = write_model(tmp_path / "m.pcla", tiny_sections(examples))

    @quick
    @given(texts.filter(lambda text: sum(map(text.count, "aAzZéÉ")) <= 4))
    def check(text):
        [reply] = replies(claw, model, [text])
        assert reply[:2] == ["0000" if phrase_key(text) in keys else "0B01", "only"]

    check()


@quick
@given(st.lists(st.binary(max_size=600).map(lambda line: line.replace(b"\n", b"")), max_size=4))
def test_any_bytes_get_one_reply_a_line(sanitised_claw, tiny_model, lines):
    codes = {reply[0] for reply in replies(sanitised_claw, tiny_model, lines)}
    assert codes <= {"0000", "0A01", "0A02", "0A03", "0B01"}


@pytest.mark.parametrize(
    "arguments",
    [
        "--model x",
        "--ask a",
        "--weights",
        "--weights x --weights y",
        "--weights x --ask a --socket s",
        "--weights x --baud 9600",
        "--weights x --serial t --baud 9601",
    ],
)
def test_wrong_arguments_show_the_usage(claw, arguments):
    result = subprocess.run(
        [claw, *arguments.split()], capture_output=True, text=True, timeout=DEADLINE
    )
    assert result.returncode == 2
    assert "--weights FILE.pcla" in result.stderr


@pytest.mark.parametrize(
    ("text", "status"), [("开灯", 0), ("关灯", 0), ("--ask", 0), ("a" * 600, 1), (b"\xff", 1)]
)
def test_one_request_on_the_command_line(claw, tiny_model, text, status):
    result = subprocess.run(
        [claw, "--ask", text, "--weights", tiny_model], capture_output=True, timeout=DEADLINE
    )
    fields = result.stdout.decode().removesuffix("\n").split("\t")
    assert [fields] == replies(claw, tiny_model, [text])
    assert result.returncode == status


def test_closed_output_is_an_error_not_a_signal(claw, tiny_model):
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen([claw, "--weights", tiny_model], **pipes) as process:
        process.stdout.close()
        process.stdout = None
        _, errors = process.communicate(b"a\n", timeout=DEADLINE)
    assert (process.returncode, errors[:4]) == (1, b"0902")


def test_manual_lists_every_code():
    codes = re.findall(r"X\(\w+, 0x(\w{4})", (ROOT / "engine/core/error.h").read_text())
    manual = (ROOT / "docs/error-codes.md").read_text(encoding="utf-8")
    assert re.findall(r"^\| `([0-9A-F]{4})` ", manual, re.MULTILINE) == codes != []
