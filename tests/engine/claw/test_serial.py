"""AT commands on a pty, under AddressSanitizer."""

import contextlib
import fcntl
import os
import select
import subprocess
import termios
import time

import pytest
from hypothesis import given
from hypothesis import strategies as st

from hilbench_toolchain.intents.examples import Examples
from support.claw import DEADLINE, Client, Running, quick, replies, tiny_sections, write_model

IUTF8 = 0o40000
LIGHT = f'+ASK: 0000,"灯","{"好" * 256}",'


class Line(contextlib.AbstractContextManager):
    """The far end of a line that starts out cooked, echoing and stripping the top bit."""

    def __init__(self):
        master, self.slave = os.openpty()
        self.stream = os.fdopen(master, "r+b", buffering=0)
        self.path = os.ttyname(self.slave)
        settings = termios.tcgetattr(self.slave)
        settings[0] |= termios.ISTRIP
        termios.tcsetattr(self.slave, termios.TCSANOW, settings)

    def __exit__(self, *_):
        self.stream.close()
        os.close(self.slave)

    def until(self, *endings):
        received = b""
        while not received.endswith(endings):
            assert select.select([self.stream], [], [], DEADLINE)[0], received
            received += self.stream.read(1)
        return received

    def command(self, sent):
        self.stream.write(sent if isinstance(sent, bytes) else sent.encode())
        return self.until(b"OK\r\n", b"ERROR\r\n").decode().split("\r\n")[:-1]

    def await_read(self):
        deadline = time.monotonic() + DEADLINE
        while any(fcntl.ioctl(self.slave, termios.FIONREAD, bytes(4))):
            assert time.monotonic() < deadline


@pytest.fixture(scope="module")
def line(sanitised_claw, tiny_model):
    with (
        Line() as line,
        Running(sanitised_claw, "--weights", tiny_model, "--serial", line.path, "--baud", "9600"),
    ):
        yield line


def test_line_is_raw_utf8_at_the_given_speed(line):
    inputs, _, control, local, speed, *_ = termios.tcgetattr(line.slave)
    assert (inputs, control & termios.CSIZE, speed) == (IUTF8, termios.CS8, termios.B9600)
    assert not local & (termios.ECHO | termios.ICANON | termios.ISIG)


@pytest.mark.parametrize(
    "sent",
    [
        "AT+ASK=bb bbbb\r",
        'at+ask="bb bbbb"\n',
        "\r\nAT+ASK=bb bbbb\r\n",
        "AT+ASK=bb 灯\x7fbbbc\bb\r",
        b"\0\xff AT+ASK=bb bbbb\r",
        'OK\r\n+ASK: 0000,"b"\r\nERROR\r\nAT+ASK=bb bbbb\r',
    ],
)
def test_ways_of_asking(line, claw, tiny_model, sent):
    [(code, *fields)] = replies(claw, tiny_model, ["bb bbbb"])
    quoted = ",".join(f'"{field}"' for field in fields)
    assert line.command(sent) == [f"+ASK: {code},{quoted}", "OK"]


def test_characters_split_across_reads_and_chinese_replies_are_intact(line):
    for byte in "AT+ASK=开灯".encode():
        line.stream.write(bytes([byte]))
        time.sleep(0.002)
        line.await_read()
    assert line.command("\r")[0].startswith(LIGHT)


@pytest.mark.parametrize(
    ("request_", "code", "result"),
    [
        (f'"{"😀" * 128}"'.encode(), "0B01", "OK"),
        ("😀".encode() * 129, "0A01", "ERROR"),
        pytest.param(b"a" * 20_000, "0A01", "ERROR", id="long"),
        ("开".encode()[:2], "0A02", "ERROR"),
        (b"", "0A03", "ERROR"),
    ],
)
def test_each_request_gets_its_code_and_the_next_is_served(line, request_, code, result):
    reply, ending = line.command(b"AT+ASK=" + request_ + b"\r")
    assert (reply[:10], ending) == (f"+ASK: {code}", result)
    assert line.command("AT+ASK=开灯\r")[0].startswith(LIGHT)


def test_other_commands(line):
    exchanges = [
        ("AT", ["OK"]),
        ("AT+ASK=?", ["OK"]),
        ("ATD123", ["ERROR"]),
        ("开灯", ["ERROR"]),
        ("ATE1", ["OK"]),
        ("ATx\b", ["ATx\b \b", "OK"]),
        ("ATE0", ["ATE0", "OK"]),
        ("AT", ["OK"]),
    ]
    assert [(command, line.command(f"{command}\r")) for command, _ in exchanges] == exchanges


@quick
@given(
    st.lists(
        st.sampled_from([b"AT+ASK=", b'"', b"\r", b"\b", b"ATE1", b"a" * 260]) | st.binary(),
        max_size=8,
    )
)
def test_any_bytes_leave_the_line_in_service(line, pieces):
    line.stream.write(b"".join(pieces) + "\rATE0\rAT+ASK=开灯\r".encode())
    line.until(LIGHT.encode())
    assert line.until(b"OK\r\n").count(b"\r\n") == 2


def test_values_follow_the_other_fields(sanitised_claw, values_model):
    with Line() as line, Running(sanitised_claw, "--weights", values_model, "--serial", line.path):
        reply, status = line.command("AT+ASK=把客厅调到二十二度\r")
        assert reply.startswith('+ASK: 0000,"set","Setting 客厅 to 二十二. {x y}",')
        assert (reply.split(",")[5:], status) == (['"room=客厅"', '"level=二十二"'], "OK")
        reply, status = line.command("AT+ASK=set the heat\r")
        assert (reply.split(",")[:3], status) == (["+ASK: 0B02", '"set"', '"Missing: level"'], "OK")


def test_quotes_in_a_reply_are_escaped(sanitised_claw, tmp_path):
    examples = Examples(['"' * 64], ['\\"' * 128], ["a"], [0], {}, [[]])
    model = write_model(tmp_path / "m.pcla", tiny_sections(examples))
    with (
        Line() as line,
        Running(sanitised_claw, "--weights", model, "--serial", line.path) as daemon,
    ):
        assert line.command("AT+ASK=a\r") == [
            '+ASK: 0000,"' + r"\22" * 64 + '","' + r"\5C\22" * 128 + '"',
            "OK",
        ]
        line.stream.close()
        assert daemon.process.wait(DEADLINE) == 0


def test_a_line_that_is_stalled_or_gone_does_not_hold_up_the_socket(claw, tiny_model, tmp_path):
    count = 200  # their replies are more than a pty holds
    with (
        Line() as line,
        Running(claw, "--weights", tiny_model, "--serial", line.path, "--socket", tmp_path / "s"),
        Client(tmp_path / "s") as client,
    ):
        line.stream.write("AT+ASK=开灯\r".encode() * count)
        assert {client.ask(b"aaa aa")[0] for _ in range(count)} == {"0000"}
        assert all(line.command("")[0].startswith(LIGHT) for _ in range(count // 2))
        line.stream.close()
        assert {client.ask(b"aaa aa")[0] for _ in range(3)} == {"0000"}


def test_what_is_not_a_terminal_is_refused(claw, tiny_model, tmp_path):
    (tmp_path / "file").touch()
    for name in ("file", "missing"):
        command = [claw, "--weights", tiny_model, "--serial", tmp_path / name]
        result = subprocess.run(command, capture_output=True, timeout=DEADLINE)
        assert (result.returncode, result.stdout, result.stderr[:4]) == (1, b"", b"0905")
