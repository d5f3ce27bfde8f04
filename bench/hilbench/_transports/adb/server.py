"""The protocol of the adb server.

A request is its length in four hex digits, and its text. The answer is OKAY, or else FAIL and a
reason in the same form. Once a device has accepted a service, the socket is that service's stream.
The `adb` program is not used for this: it would end a server of another version, and with it
everyone's sessions.
"""

import contextlib
import logging
import os
import re
import socket
from collections.abc import Iterator
from typing import Self

from hilbench._probe.link import LinkError
from hilbench._transports.streams import connect_tcp
from hilbench_base.errors import BenchError, UsageError
from hilbench_base.processes import find_program, run_program
from hilbench_base.text import quote

_log = logging.getLogger("hilbench")
_DEFAULT_PORT = "5037"
_THIS_HOST = "localhost"  # the one name of it on which adb starts a server
_LOOPBACK = "127.0.0.1"
_LARGEST_PORT = 65535
_START_TIMEOUT = 60  # seconds
_WORD_SIZE = 4  # bytes of a status or a length


class NoAnswer(LinkError):
    """The server, or the device behind it, stayed silent."""


def split_address(text: str) -> tuple[str, int] | None:
    """The host and the port, if it is HOST:PORT. Raises ValueError for a port that cannot be."""
    address = re.fullmatch(r"(?!usb:)(\[[\w:.%]+\]|[\w.-]+):([0-9]+)", text)
    if not address:
        return None
    if not 0 < int(address[2]) <= _LARGEST_PORT:
        raise ValueError(f"a port must be from 1 to {_LARGEST_PORT}")
    return address[1].strip("[]"), int(address[2])


class AdbServer:
    """A server at a TCP address, or at the name of a Unix socket."""

    def __init__(self, address: tuple[str, int] | str, start_as: str | None = None) -> None:
        """If it is not running and there is a `start_as`, adb is told to listen there."""
        self._address = address
        self._start_as = start_as
        if isinstance(address, str):
            self.name = address.replace("\0", "@")
        else:
            self.name = f"{address[0]}:{address[1]}"

    @classmethod
    def from_environment(cls) -> Self:
        """The one that the `adb` program would use."""
        host = os.environ.get("ANDROID_ADB_SERVER_ADDRESS") or _THIS_HOST
        port = os.environ.get("ANDROID_ADB_SERVER_PORT") or _DEFAULT_PORT
        spec = os.environ.get("ADB_SERVER_SOCKET") or f"tcp:{host}:{port}"
        kind, _, place = spec.partition(":")
        if kind in ("local", "localfilesystem") and place:
            return cls(place, spec)
        if kind == "localabstract" and place:
            return cls(f"\0{place}", spec)
        with contextlib.suppress(ValueError):
            address = split_address(place if ":" in place else f"{_THIS_HOST}:{place}")
            if kind == "tcp" and address and address[0] in (_THIS_HOST, _LOOPBACK):
                return cls((_LOOPBACK, address[1]), f"tcp:{address[1]}")
            if kind == "tcp" and address:
                return cls(address)
        raise UsageError(
            f"the adb server cannot be at {quote(spec)}; "
            "correct $ADB_SERVER_SOCKET, or $ANDROID_ADB_SERVER_ADDRESS and its _PORT"
        )

    def ask(self, request: str, timeout: float) -> str:
        """The text with which the server itself answers."""
        with self._connect(timeout) as connection, self._naming_failures():
            _request(connection, request)
            return _read_text(connection)

    @contextlib.contextmanager
    def service(self, transport_id: str, name: str, timeout: float) -> Iterator[socket.socket]:
        """The stream of a service on a device."""
        with self._connect(timeout) as connection:
            with self._naming_failures():
                _request(connection, f"host:transport-id:{transport_id}")
                _request(connection, name)
            yield connection

    @contextlib.contextmanager
    def _naming_failures(self) -> Iterator[None]:
        try:
            yield
        except TimeoutError:
            raise NoAnswer(f"the adb server at {self.name} gave no answer in time") from None
        except OSError as error:
            raise LinkError(f"the link to the adb server broke: {error.strerror}") from None
        except ValueError:
            raise BenchError(f"what listens at {self.name} is not an adb server") from None

    def _connect(self, timeout: float) -> socket.socket:
        try:
            return self._open_socket(timeout)
        except LinkError as error:
            if not self._start_as:
                raise LinkError(f"there is no adb server: {error}; start one there") from None
        self._start(self._start_as)
        return self._open_socket(timeout)

    def _open_socket(self, timeout: float) -> socket.socket:
        if not isinstance(self._address, str):
            try:
                return connect_tcp(*self._address, timeout)
            except socket.gaierror as error:
                raise BenchError(f"there is no adb server: {error}") from None
        connection = socket.socket(socket.AF_UNIX)
        connection.settimeout(timeout)
        try:
            connection.connect(self._address)
        except OSError as error:
            connection.close()
            raise LinkError(f"cannot connect to {self.name}: {error.strerror or error}") from None
        return connection

    def _start(self, spec: str) -> None:
        """It outlives the run, as it does any adb command, since others may come to use it."""
        command = [find_program("adb", "adb"), "-L", spec, "start-server"]
        _log.info("starting the adb server")
        result = run_program(command, _START_TIMEOUT, cwd="/")
        if not result.exit_code:
            return
        try:
            self._open_socket(_START_TIMEOUT).close()  # another run may have been quicker
        except LinkError:
            last_line = result.stderr.strip().rpartition("\n")[2]
            raise BenchError(
                f"the adb server did not start at {self.name}: {quote(last_line)}; "
                "`adb start-server` says more"
            ) from None


def _request(connection: socket.socket, text: str) -> None:
    """Raises ValueError if the answer is not of this protocol."""
    request = text.encode()
    connection.sendall(b"%04x%s" % (len(request), request))
    status = _read_exactly(connection, _WORD_SIZE)
    if status == b"FAIL":
        reason = _read_text(connection).partition("\n")[0]
        raise LinkError(f"adb says {quote(reason)}")
    if status != b"OKAY":
        raise ValueError


def _read_text(connection: socket.socket) -> str:
    size = int(_read_exactly(connection, _WORD_SIZE), 16)
    return _read_exactly(connection, size).decode(errors="replace")


def _read_exactly(connection: socket.socket, size: int) -> bytes:
    data = b""
    while len(data) < size:
        piece = connection.recv(size - len(data))
        if not piece:
            raise LinkError("the adb server closed the link")
        data += piece
    return data
