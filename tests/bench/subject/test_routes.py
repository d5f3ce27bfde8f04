"""Subjects that are not line servers on standard input."""

import socket
import subprocess

import pytest

from hilbench._subject.conversation import check_requests
from hilbench._subject.settings import LaunchSettings
from hilbench_base.config import NestedError
from hilbench_base.errors import UsageError
from support.stand_ins import free_port

ANSWERS = {"kind": "accuracy", "dataset": "cases.csv", "limits": {"accuracy": "100 %"}}


@pytest.fixture(autouse=True)
def _cases(bench):
    (bench.folder / "cases.csv").write_text("input,expected\none,one\n你好 $(x),你好 $(x)\n-n,-n\n")


def routes():
    port = free_port()
    return {
        "unix": {"args": "sleep=50 listen=app.sock serve {}echo", "socket": "app.sock"},
        "tcp": {"args": f"listen={port} serve {{}}echo", "socket": str(port)},
        "serial": {"args": "say=READY line={{serial}} serve {}echo", "ready": "^READY"},
        "file": {"args": "say=loading sleep=50 create=up serve {}echo", "ready_file": "up"},
        "arguments": {"args": "{}say={{input}}"},
        "environment": {"args": "{}env=ASKED", "env": {"ASKED": "{input}"}},
        "piped": {"args": "serve {}echo", "via": "process"},
        "pty": {"args": "buffer say=READY serve {}echo", "ready": "^READY", "pty": True},
        "wrapped": {
            "args": "serve {}echo",
            "request_format": "AT={input}",
            "line_end": "crlf",
            "answer": "^AT=(.*)",
        },
    }


@pytest.mark.parametrize(("fault", "verdict"), [("", "pass"), ("part=x ", "fail")])
def test_each_route_carries_text_intact_and_can_fail(bench, fault, verdict):
    scenarios = [
        ANSWERS | route | {"name": name, "args": route["args"].format(fault)}
        for name, route in routes().items()
    ]
    result = bench.run(*scenarios, ready=None)
    verdicts = {entry["name"]: entry["verdict"] for entry in result.record["scenarios"]}
    assert verdicts == dict.fromkeys(routes(), verdict), result.output


@pytest.mark.parametrize(
    ("settings", "name"),
    [
        ({}, "stdin"),
        ({"socket": "80"}, "socket"),
        ({"socket": "80", "via": "STDIN"}, "stdin"),
        ({"socket": "80", "args": "{serial}"}, "serial"),
        ({"socket": "80", "args": "{serial}", "env": {"ASKED": "{input}"}}, "process"),
    ],
)
def test_the_settings_imply_a_route(settings, name):
    assert LaunchSettings(**settings).route_name == name


@pytest.mark.parametrize(
    ("settings", "problem"),
    [
        ({"via": "socket"}, "needs `socket`"),
        ({"via": "serial"}, "needs {serial} in `args`"),
        ({"via": "stdin", "args": "{input}"}, "{input} needs `via: process`"),
        ({"args": "{input} {serial}"}, "{serial} needs `via: serial`, and this is `via: process`"),
    ],
)
def test_settings_that_do_not_suit_the_route_are_refused(settings, problem):
    with pytest.raises(NestedError, match=problem):
        LaunchSettings(**settings).check_route()


@pytest.mark.parametrize(
    ("settings", "limit"), [({"args": "{input}"}, 100_000), ({"framing": "length16"}, 65_535)]
)
def test_a_request_past_the_route_s_limit_is_refused(settings, limit):
    check_requests(LaunchSettings(**settings), ["x" * limit], "requests.txt")
    with pytest.raises(UsageError, match=f"past the limit of {limit:,}"):
        check_requests(LaunchSettings(**settings), ["x" * (limit + 1)], "requests.txt")


def test_a_reply_framed_by_its_length_may_come_a_byte_at_a_time(bench):
    long_text = "x" * 266  # its length has a newline for its low byte, and a high byte too
    (bench.folder / "cases.csv").write_text(f"input,expected\n{long_text},{long_text}\none,one\n")
    echo = bench.folder / "echo.sh"
    echo.write_text("#!/bin/sh\necho READY\nexec dd bs=1 2>/dev/null\n")
    result = bench.run(ANSWERS, binary=str(echo), framing="length16")
    assert result.code == 0, result.output


def test_a_port_is_free_again_for_the_next_run(bench):
    """The specimen does not ask to reuse its address."""
    port = free_port()
    scenario = {
        "kind": "latency",
        "requests": "requests.txt",
        "repeat": 1,
        "limits": {"latency_max": "20 s"},
    }
    result = bench.run(scenario, args=f"listen={port} serve echo", socket=str(port), ready=None)
    assert result.code == 0, result.output


def test_a_program_that_buffers_its_output_is_pointed_to_a_pty(bench):
    result = bench.run(ANSWERS, args="buffer say=READY serve echo", timeout="1 s")
    assert result.code == 1
    assert "set `pty: true`" in result.scenario["reason"]


def test_a_process_that_fails_gives_no_answer(bench):
    result = bench.run(ANSWERS, args=["say={input}", "exit=3"], ready=None)
    assert result.code == 1
    assert "exited with 3 without answering request 1" in result.scenario["reason"]


def test_another_program_s_socket_is_not_taken_for_the_subject_s(bench):
    with socket.create_server(("127.0.0.1", 0)) as server:
        result = bench.run(ANSWERS, args="hang", ready=None, socket=str(server.getsockname()[1]))
    assert result.code == 3
    assert "before the subject starts" in result.scenario["reason"]


@pytest.mark.needs("apt")
def test_a_dynamic_program_takes_its_libraries_and_a_missing_one_is_named(bench):
    (bench.folder / "lib").mkdir()
    (bench.folder / "word.c").write_text('const char *word(void) { return "READY"; }')
    (bench.folder / "app.c").write_text(
        "int puts(const char *); const char *word(void); int main() { puts(word()); }"
    )
    build = "gcc -shared -fPIC word.c -o lib/libword.so && gcc app.c -Llib -lword -o app"
    subprocess.run(build, shell=True, cwd=bench.folder, check=True)
    scenario = {"kind": "memory", "limits": {"peak_rss": "10 MiB"}}
    result = bench.run(scenario, binary="app")
    assert (result.code, "libword.so" in result.output, "add to `libraries`" in result.output) == (
        2,
        True,
        True,
    )
    assert bench.run(scenario, binary="app", libraries="lib").code == 0
