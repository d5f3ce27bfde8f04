"""Telnet (RFC 854) as console servers speak it, and their control of the line (RFC 2217)."""

import contextlib
import time
from typing import NamedTuple

from hilbench._probe.link import LinkError, Stream
from hilbench_base.errors import BenchError

_IAC = b"\xff"  # begins a command; twice, it is the byte itself
_SE, _SB, _WILL, _WONT, _DO, _DONT = 240, 250, 251, 252, 253, 254
_BINARY, _ECHO, _SUPPRESS_GO_AHEAD, _COM_PORT = 0, 1, 3, 44
_REFUSAL_OF = {_WILL: _WONT, _DO: _DONT}

_SET_BAUD_RATE = 1
_SET_8N1 = (bytes([2, 8]), bytes([3, 1]), bytes([4, 1]))  # data size, parity and stop size
_SERVER_OFFSET = 100  # added to a command's number in the server's answer
_BAUD_SIZE = 4  # bytes

_LONGEST_COMMAND = 1024  # bytes
_READ_SIZE = 1 << 16
_SHORTEST_TIMEOUT = 0.001  # seconds; 0 would make a socket non-blocking


class Command(NamedTuple):
    """A verb, and its option or the content of its subnegotiation."""

    verb: int
    content: bytes


def _escape(data: bytes) -> bytes:
    return data.replace(_IAC, _IAC + _IAC)


class Decoder:
    """Parts data from commands, wherever the stream is cut into pieces."""

    def __init__(self) -> None:
        self._unfinished = b""  # the start of a command
        self._subnegotiation: bytes | None = None

    def feed(self, piece: bytes) -> tuple[bytes, list[Command]]:
        received, self._unfinished = self._unfinished + piece, b""
        data = bytearray()
        commands = []
        at = 0
        while (start := received.find(_IAC, at)) >= 0:
            self._add(data, received[at:start])
            verb = received[start + 1 : start + 2]
            at = start + (3 if verb and _WILL <= verb[0] <= _DONT else 2)
            if at > len(received):
                self._unfinished = received[start:]
            elif verb == _IAC:
                self._add(data, _IAC)
            elif verb[0] == _SB:
                self._subnegotiation = b""
            elif verb[0] == _SE and self._subnegotiation is not None:
                commands.append(Command(_SB, self._subnegotiation))
                self._subnegotiation = None
            else:
                commands.append(Command(verb[0], received[start + 2 : at]))
        self._add(data, received[at:])
        return bytes(data), commands

    def _add(self, data: bytearray, content: bytes) -> None:
        if self._subnegotiation is None:
            data += content
            return
        self._subnegotiation += content
        if len(self._subnegotiation) > _LONGEST_COMMAND:
            raise ConnectionError("the server does not speak telnet")


class TelnetStream:
    """A Stream that carries every byte as it is. It asks for binary mode in both directions."""

    def __init__(self, connection: Stream, timeout: float, *, controls_port: bool) -> None:
        self._connection = connection
        self._timeout = self._answer_timeout = timeout
        self._decoder = Decoder()
        self._data = b""
        self._is_closed = False
        self._server_agrees: dict[int, bool] = {}  # to each option that we offered
        self._server_baud: int | None = None
        ours = {_BINARY, _SUPPRESS_GO_AHEAD} | ({_COM_PORT} if controls_port else set())
        self._acceptable = {_WILL: ours, _DO: ours | {_ECHO}}
        # What we have said. Saying it again in answer would start an endless exchange.
        self._said: set[tuple[int, int]] = set()
        for option in sorted(ours):
            self._agree(_WILL, option)
        for option in (_BINARY, _SUPPRESS_GO_AHEAD):
            self._agree(_DO, option)

    def settimeout(self, seconds: float) -> None:
        self._timeout = seconds

    def sendall(self, data: bytes) -> None:
        self._connection.settimeout(self._timeout)
        self._connection.sendall(_escape(data))

    def recv(self, size: int) -> bytes:
        deadline = time.monotonic() + max(self._timeout, _SHORTEST_TIMEOUT)
        while not self._data and not self._is_closed:
            self._receive(deadline)
        data, self._data = self._data[:size], self._data[size:]
        return data

    def set_line(self, baud: int) -> None:
        """Sets that rate and 8N1, and checks the rate that the server reports.

        If the server hangs up instead, its last words are left to be read.
        """
        deadline = time.monotonic() + self._answer_timeout
        with contextlib.suppress(TimeoutError):
            while _COM_PORT not in self._server_agrees and not self._is_closed:
                self._receive(deadline)
        if self._is_closed:
            return
        if not self._server_agrees.get(_COM_PORT):
            raise BenchError(
                "the console server does not speak RFC 2217, so the baud rate cannot be set; "
                "in ser2net, use the accepter telnet(rfc2217),tcp"
            )
        for setting in (bytes([_SET_BAUD_RATE]) + baud.to_bytes(_BAUD_SIZE), *_SET_8N1):
            self._send_command(bytes([_SB, _COM_PORT]) + _escape(setting) + _IAC + bytes([_SE]))
        try:
            while self._server_baud is None and not self._is_closed:
                self._receive(deadline)
        except TimeoutError:
            raise LinkError("the console server did not confirm the baud rate") from None
        if self._server_baud not in (None, baud):
            raise BenchError(
                f"the console server set {self._server_baud} baud in place of {baud}; "
                "choose a rate that its port has"
            )

    def _receive(self, deadline: float) -> None:
        remaining = deadline - time.monotonic()
        if remaining < -_SHORTEST_TIMEOUT - self._answer_timeout:  # it sends nothing but commands
            raise TimeoutError("timed out")
        self._connection.settimeout(max(remaining, _SHORTEST_TIMEOUT))
        try:
            piece = self._connection.recv(_READ_SIZE)
        except ConnectionResetError:
            piece = b""
        self._is_closed = not piece
        data, commands = self._decoder.feed(piece)
        self._data = self._data[-_READ_SIZE:] + data
        for command in commands:
            self._obey(command)

    def _obey(self, command: Command) -> None:
        verb, content = command
        if verb == _SB and content[:2] == bytes([_COM_PORT, _SERVER_OFFSET + _SET_BAUD_RATE]):
            self._server_baud = int.from_bytes(content[2:])
        if verb in (_DO, _DONT):
            self._server_agrees[content[0]] = verb == _DO
            self._answer(_WILL, content[0], is_wanted=verb == _DO)
        if verb in (_WILL, _WONT):
            self._answer(_DO, content[0], is_wanted=verb == _WILL)

    def _answer(self, assent: int, option: int, *, is_wanted: bool) -> None:
        if is_wanted and option in self._acceptable[assent]:
            self._agree(assent, option)
        elif is_wanted or (assent, option) in self._said:
            self._said.discard((assent, option))
            self._send_command(bytes([_REFUSAL_OF[assent], option]))

    def _agree(self, assent: int, option: int) -> None:
        if (assent, option) not in self._said:
            self._said.add((assent, option))
            self._send_command(bytes([assent, option]))

    def _send_command(self, command: bytes) -> None:
        """If the server has hung up, the next read shows it, and perhaps why."""
        self._connection.settimeout(self._answer_timeout)
        with contextlib.suppress(ConnectionError):
            self._connection.sendall(_IAC + command)
