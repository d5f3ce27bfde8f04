"""Consoles behind telnet and RFC 2217."""

import contextlib
import os
import pty
import termios
import tty

import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from hilbench._probe.link import BoardBusy
from hilbench._targets import find_target
from hilbench._transports.base import Attempt
from hilbench._transports.console import ConsoleLog
from hilbench._transports.labgrid import Labgrid
from hilbench._transports.serial import Serial
from hilbench._transports.streams import FileStream
from hilbench._transports.telnet import Command, Decoder, TelnetStream
from hilbench_base.errors import BenchError, UsageError
from support.stand_ins import ser2net

EVERY_BYTE = bytes(range(256)) + b"\xff\xff\xff\xf0\r\0\r\n\xff"
DO_COM_PORT = b"\xff\xfd\x2c"
awkward_bytes = st.lists(st.sampled_from(b"\xff\xf0\xfa\xfb\r\0a"), max_size=9).map(bytes)
commands = (
    st.builds(Command, st.integers(251, 254), st.binary(min_size=1, max_size=1))
    | st.builds(Command, st.just(250), awkward_bytes)
    | st.just(Command(241, b""))
)


def on_the_wire(item):
    if isinstance(item, bytes):
        return item.replace(b"\xff", b"\xff\xff")
    if item.verb == 250:
        return b"\xff\xfa" + on_the_wire(item.content) + b"\xff\xf0"
    return bytes([255, item.verb]) + item.content


@given(st.lists(awkward_bytes | commands, max_size=8), st.integers(1, 9))
def test_data_and_commands_are_told_apart_however_they_are_split(items, size):
    wire = b"".join(map(on_the_wire, items))
    decoder = Decoder()
    decoded = [decoder.feed(wire[at : at + size]) for at in range(0, len(wire), size)]
    assert b"".join(data for data, _ in decoded) == b"".join(
        item for item in items if isinstance(item, bytes)
    )
    assert [command for _, some in decoded for command in some] == [
        item for item in items if isinstance(item, Command)
    ]


class Server:
    """It says each of those in turn, and then nothing."""

    def __init__(self, *pieces):
        self.heard = b""
        self._pieces = list(pieces)

    def settimeout(self, _):
        pass

    def sendall(self, data):
        self.heard += data

    def recv(self, _):
        if not self._pieces:
            raise TimeoutError
        return self._pieces.pop(0)


def test_an_option_is_agreed_to_once_and_an_unknown_one_is_refused():
    server = Server(b"\xff\xfb\x01\xff\xfb\x01\xff\xfd\x00\xff\xfd\x18\xff\xfe\x18a")
    stream = TelnetStream(server, 60, controls_port=False)
    server.heard = b""
    assert stream.recv(9) == b"a"
    assert server.heard == b"\xff\xfd\x01\xff\xfc\x18"


@pytest.mark.parametrize(
    ("pieces", "message"),
    [
        ([], "does not speak RFC 2217"),
        ([DO_COM_PORT], "did not confirm the baud rate"),
        ([DO_COM_PORT, b"\xff\xfa\x2c\x65\0\0\x25\x80\xff\xf0"], "set 9600 baud in place of 57600"),
    ],
)
def test_a_rate_that_was_not_set_is_named(pieces, message):
    with pytest.raises(BenchError, match=message):
        TelnetStream(Server(*pieces), 60, controls_port=True).set_line(57600)


def test_a_command_with_no_end_is_refused():
    with pytest.raises(ConnectionError, match="does not speak telnet"):
        Decoder().feed(b"\xff\xfa" + bytes(2000))


@pytest.mark.parametrize(
    ("serial", "message"),
    [
        ("rfc2217://a", "must be rfc2217://HOST:PORT"),
        ("'rfc2217://a:1?ign_set_control'", "with nothing more"),
        ("telnet://me:s3cret@a", "password_env and baud are keys of their own"),
        ("http://a:1", "must begin with rfc2217://, telnet:// or socket://"),
        ("telnet://a:70000", "port: "),
        ("{device: 'telnet://a', baud: 9600}", "baud: cannot be set over telnet"),
        ("{device: 'telnet://a', port: 1}", "port: cannot go with a URL"),
        ("{host: 'telnet://a', port: 1}", "host: cannot be a URL"),
        ("{device: tty, protocol: telnet}", "protocol: is only for a host and a port"),
    ],
)
def test_a_bad_console_is_refused_with_its_line(lab, serial, message):
    lab.path.write_text(f"targets:\n  board:\n    serial: {serial}\n")
    with pytest.raises(UsageError, match=r"lab\.yaml:3: ") as refusal:
        find_target("board", lab.path)
    assert message in str(refusal.value)
    assert "s3cret" not in str(refusal.value)


@contextlib.contextmanager
def served_line(protocol):
    """ser2net's port for a line at 115200 baud, and the board's end of that line."""
    board, device = pty.openpty()
    tty.setraw(device)
    try:
        with ser2net(os.ttyname(device), protocol) as port:
            yield port, board
    finally:
        os.close(board)
        os.close(device)


def assert_carries_every_byte(console, board, speed):
    with console.open() as host:
        for sender, receiver in ((host, FileStream(board)), (FileStream(board), host)):
            sender.settimeout(60)
            receiver.settimeout(60)
            sender.sendall(EVERY_BYTE)
            received = b""
            while len(received) < len(EVERY_BYTE):
                received += receiver.recv(4096)
            assert received == EVERY_BYTE
        assert termios.tcgetattr(board)[4:6] == [speed, speed]


@pytest.mark.parametrize(
    ("protocol", "scheme", "baud", "speed"),
    [
        ("raw", "socket", {}, termios.B115200),
        ("telnet", "TELNET", {}, termios.B115200),
        ("rfc2217", "telnet", {}, termios.B115200),
        ("rfc2217", "rfc2217", {}, termios.B115200),
        ("rfc2217", "rfc2217", {"baud": 1500000}, termios.B1500000),
    ],
)
@pytest.mark.needs("server")
def test_ser2net_carries_every_byte_at_the_right_rate(protocol, scheme, baud, speed):
    with served_line(protocol) as (port, board):
        settings = Serial.model_validate({"device": f"{scheme}://127.0.0.1:{port}"} | baud)
        assert_carries_every_byte(settings.console(), board, speed)


@pytest.mark.parametrize(
    ("protocol", "drivers", "speed"),
    [("telnet", {}, termios.B115200), ("rfc2217", {"SerialDriver": {}}, termios.B57600)],
)
@pytest.mark.filterwarnings("ignore::DeprecationWarning:serial")
@pytest.mark.needs("server")
def test_so_it_does_for_labgrid(tmp_path, protocol, drivers, speed):
    with served_line(protocol) as (port, board):
        resource = {"host": "127.0.0.1", "port": port, "protocol": protocol, "speed": 57600}
        target = {"resources": {"NetworkSerialPort": resource}, "drivers": drivers}
        (tmp_path / "env.yaml").write_text(yaml.safe_dump({"targets": {"main": target}}))
        with Labgrid(env=tmp_path / "env.yaml").wiring() as wiring:
            assert_carries_every_byte(wiring.transport.console, board, speed)


@pytest.mark.needs("server")
def test_a_port_that_is_taken_or_cannot_set_a_rate_is_named():
    attempt = Attempt(60, ConsoleLog(), "a test", may_displace=lambda _: False, was_reached=False)
    with served_line("rfc2217") as (port, _):
        settings = Serial(host="127.0.0.1", port=port, protocol="rfc2217", baud=9600)
        with (
            settings.console().open(),
            settings.wiring() as wiring,
            pytest.raises(BoardBusy),
            wiring.transport.shell(attempt),
        ):
            pass
    with served_line("telnet") as (port, _):
        settings = Serial(host="127.0.0.1", port=port, protocol="rfc2217", baud=9600)
        with (
            pytest.raises(BenchError, match=r"accepter telnet\(rfc2217\)"),
            settings.console().open(),
        ):
            pass
