"""Replies of several lines, prompts, binary replies, and replies in a file."""

import json

import pytest

from support.servers import python_script, scripted_server

ANSWERS = {"kind": "accuracy", "dataset": "cases.jsonl", "limits": {"accuracy": "100 %"}}
TIMED = {"kind": "latency", "requests": "requests.txt", "repeat": 1, "warmup": 0}


def shell(bench, text):
    path = bench.folder / "subject.sh"
    path.write_text(f"#!/bin/sh\n{text}\n")
    return str(path)


def answers(bench, cases, **subject):
    rows = [json.dumps({"input": request, "expected": label}) for request, label in cases.items()]
    (bench.folder / "cases.jsonl").write_text("\n".join(rows))
    return bench.run(ANSWERS, **subject)


@pytest.mark.parametrize(
    ("script", "settings"),
    [
        ("while printf '> '; read x; do echo $x; echo $x; done", {"ready": "^> $"}),
        ("while printf '> ' >&2; read x; do echo $x; echo $x; done", {"ready": "^> $"}),
        ("echo READY; while printf '> '; read x; do echo $x; echo $x; done", {}),
        ("while printf '> '; read x; do echo $x; echo $x; done", {"ready": None}),
        (
            "printf READY; echo; while read x; do echo $x; echo log; printf $x; printf '<end>';"
            " echo; done",
            {"reply_end": "<end>", "ignore": "^log"},
        ),
    ],
)
def test_a_reply_goes_on_to_its_end_mark(bench, script, settings):
    cases = {"a": "a\na", "b": "b\nb", "c": "c\nc"}
    result = answers(bench, cases, binary=shell(bench, script), **{"reply_end": "^> $"} | settings)
    assert result.code == 0, result.output


@pytest.mark.slow
def test_a_token_stream_is_timed_to_its_first_byte_and_to_its_end(bench):
    tokens = "echo log; sleep 0.1; printf one; sleep 0.2; echo ' two'"
    script = shell(bench, f"while printf '> '; read x; do {tokens}; done")
    (bench.folder / "requests.txt").write_text("a\nb\nc\n")
    settings = {"binary": script, "ready": "^> ", "reply_end": "^> ", "ignore": "^log"}
    result = bench.run(TIMED | {"limits": {"longest_gap": "50 ms"}}, **settings)
    assert result.code != 0
    assert result.value("first_byte_p50") >= 0.1, "neither the log line nor the prompt counts"
    assert result.value("first_byte_p50") < result.value("latency_p50")
    assert result.value("latency_p50") >= 0.3


@pytest.mark.slow
@pytest.mark.parametrize("via", ["stdin", "process"])
def test_a_line_that_is_streamed_has_its_first_byte_timed_unasked(bench, via):
    script = shell(bench, "while read x; do printf one; sleep 0.3; echo ' two'; done")
    (bench.folder / "requests.txt").write_text("a\n")
    result = bench.run(TIMED | {"repeat": 3}, binary=script, ready=None, via=via)
    assert result.value("first_byte_p50") < result.value("latency_p50")


@pytest.mark.slow
def test_an_end_mark_that_never_comes_is_named(bench):
    script = shell(bench, "echo READY; while read x; do echo $x; printf '$ '; done")
    result = answers(bench, {"a": "a"}, binary=script, reply_end="^> ", timeout="2 s")
    assert result.code == 1
    assert "ended in '$ ', and no line matched `reply_end`, '^> '" in result.scenario["reason"]


@pytest.mark.parametrize("prompt", ["", "> "])
def test_an_echo_is_dropped_if_the_suite_says_so(bench, prompt):
    script = shell(bench, f"echo READY; while read x; do echo $x; echo $x; printf '{prompt}'; done")
    result = answers(
        bench, {"a": "a", "b": "b"}, binary=script, echo=True, reply_end=prompt or None
    )
    assert result.code == 0, result.output


def test_an_echo_is_never_the_first_byte(bench):
    script = shell(bench, "while printf '> '; read x; do echo $x; sleep 0.1; echo yes; done")
    (bench.folder / "requests.txt").write_text("a\n")
    result = bench.run(TIMED, binary=script, ready="^> ", reply_end="^> ")
    assert result.value("first_byte_p50") >= 0.1


def test_bytes_past_a_reply_s_size_are_not_lost(bench):
    script = shell(bench, "echo READY; read x; printf abcde; cat")
    result = answers(bench, {"a": "abc"}, binary=script, reply_size=3)
    assert (result.code, "printed 'de'" in result.scenario["reason"]) == (4, True)


def test_an_end_mark_that_comes_too_early_does_not_pass(bench):
    script = shell(bench, "echo READY; while read x; do printf 'END\\nmore\\n'; done")
    result = bench.run(TIMED | {"limits": {"latency_max": "20 s"}}, binary=script, reply_end="^END")
    assert result.code == 4
    assert "printed 'more'" in result.scenario["reason"]


@pytest.mark.parametrize(
    "body",
    ["echo no; echo ERROR", "echo 'ERROR: no' >&2; sleep 0.05; echo $x; echo OK"],
    ids=["mark", "stderr"],
)
def test_an_error_in_the_mark_or_in_place_of_the_reply_is_seen(bench, body):
    script = shell(bench, f"echo READY; while read x; do {body}; done")
    settings = {"binary": script, "reply_end": "^(OK|ERROR)$", "error_reply": "^ERROR"}
    result = bench.run(TIMED | {"limits": {"latency_max": "20 s"}}, **settings)
    assert (result.code, "with the error" in result.scenario["reason"]) == (1, True)


def test_an_endless_reply_of_lines_is_stopped_at_the_limit(bench):
    script = shell(bench, f"echo READY; read x; exec yes {'y' * 200}")
    result = answers(bench, {"a": "a"}, binary=script, reply_end="^> ")
    assert "longer than the limit of 1 MiB" in result.scenario["reason"]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("protocol", "settings", "cases"),
    [
        ("once", {"framing": "close"}, {"a": "you said\na", "b": "you said\nb"}),
        ("line", {"connection": "per-request"}, {"a": "a", "b": "b"}),
        (
            "reverse",
            {"framing": "close", "request_encoding": "hex", "reply_encoding": "hex"},
            {"00 0A FF": "ff0a00", "0x0d, 0x0a": "0a0d"},
        ),
        ("sum32", {"framing": "length32be", "request_encoding": "file"}, {"model.bin": "65536"}),
        (
            "pairs",
            {"reply_size": 2, "request_encoding": "escaped", "line_end": "none"},
            {r"\x41b": "bA", "cd": "dc"},
        ),
    ],
)
def test_other_protocols_on_a_socket(bench, protocol, settings, cases):
    server = scripted_server(bench.folder, protocol, options="one-at-a-time")
    result = answers(bench, cases, **server, **settings)
    assert result.code == 0, result.output


@pytest.mark.slow
def test_a_second_line_on_a_request_s_own_connection_is_not_lost(bench):
    server = scripted_server(bench.folder, "once")
    result = answers(bench, {"a": "you said"}, **server, connection="per-request")
    assert (result.code, "printed 'a'" in result.scenario["reason"]) == (4, True)


@pytest.mark.slow
def test_a_server_that_closes_is_pointed_to_a_connection_for_each_request(bench):
    server = scripted_server(bench.folder, "once") | {"timeout": "3 s"}
    result = answers(bench, {"a": "a", "b": "b"}, **server, ignore="^you")
    assert "so it may need `connection: per-request`" in result.scenario["reason"]


@pytest.mark.slow
def test_clients_may_share_a_server_of_lines(bench):
    scenario = TIMED | {"clients": 3, "repeat": 4, "limits": {"latency_max": "50 s"}}
    result = bench.run(scenario, **scripted_server(bench.folder, "lines", on="app.sock"))
    assert (result.code, len(result.scenario["samples"]["latency"])) == (0, 20), result.output


def test_clients_need_a_socket(bench):
    result = bench.run(TIMED | {"clients": 2})
    assert (result.code, "each needs a connection" in result.output) == (2, True)


def test_a_process_s_binary_output_is_kept_as_it_is(bench):
    script = python_script(bench.folder, "import os; os.write(1, os.read(0, 99))")
    settings = {"via": "process", "request_encoding": "hex", "reply_encoding": "hex"}
    result = answers(bench, {"0d0a000a": "0d0a000a"}, binary=script, **settings)
    assert result.code == 0, result.output


@pytest.mark.parametrize("suffix", ["", ".txt"])
def test_the_output_file_is_the_reply(bench, suffix):
    script = shell(bench, f'echo working; echo "$1" >"$2{suffix}"')
    result = answers(bench, {"a": "a", "b": "b"}, binary=script, args="{input} {output}")
    assert result.code == 0, result.output


def test_a_child_that_is_left_to_write_the_output_file_is_waited_for(bench):
    script = shell(bench, ': >"$2"; (sleep 0.1; echo "$1" >"$2") &')
    result = answers(bench, {"a": "a"}, binary=script, args="{input} {output}")
    assert result.code == 0, result.output


@pytest.mark.parametrize("stream", ["1", "2"])
def test_an_error_that_is_printed_beside_the_output_file_is_seen(bench, stream):
    script = shell(bench, f'echo "Error: no voice" >&{stream}; echo a >"$2"')
    result = bench.run(TIMED, binary=script, args="{input} {output}", error_reply="^Error")
    assert "with the error 'Error: no voice'" in result.scenario["reason"]


@pytest.mark.parametrize(
    ("script", "cause"),
    [
        (
            '[ -e once ] || echo a >"$2"; touch once',
            "request 2 of 2 ('b') wrote no file at {output}",
        ),
        ('echo a >secret; ln -s secret "$2"', "left a link at {output}"),
        ('mkfifo "$2"', "no readable file"),
        ('echo a >"$2.txt"; echo a >"$2.pdf"', "wrote several files"),
        ('head -c 2000000 /dev/zero >"$2"', "longer than the limit of 1 MiB"),
    ],
)
def test_a_missing_or_odd_output_file_fails_with_its_cause(bench, script, cause):
    cases = {"a": "a", "b": "a"}
    result = answers(bench, cases, binary=shell(bench, script), args="{input} {output}")
    assert result.code == 1
    assert cause in result.scenario["reason"]
