"""A port of a console server, such as ser2net."""

import contextlib
import socket
from collections.abc import Iterator
from typing import Literal

from hilbench._probe.link import LinkError, Stream
from hilbench._transports.console import Console
from hilbench._transports.streams import connect_tcp
from hilbench._transports.telnet import TelnetStream
from hilbench_base.errors import BenchError

Protocol = Literal["raw", "telnet", "rfc2217"]

_CONNECT_TIMEOUT = 10  # seconds


class NetworkConsole(Console):
    """With rfc2217 it can set a baud rate. With none, the line stays as the server has it."""

    def __init__(self, host: str, port: int, protocol: Protocol, baud: int | None) -> None:
        self._host = host
        self._port = port
        self._protocol = protocol
        self._baud = baud if protocol == "rfc2217" else None

    @contextlib.contextmanager
    def open(self) -> Iterator[Stream]:
        try:
            connection = connect_tcp(self._host, self._port, _CONNECT_TIMEOUT)
        except socket.gaierror as error:
            raise BenchError(str(error)) from None
        with connection:
            yield connection if self._protocol == "raw" else self._negotiate(connection)

    def _negotiate(self, connection: Stream) -> Stream:
        try:
            stream = TelnetStream(connection, _CONNECT_TIMEOUT, controls_port=bool(self._baud))
            if self._baud:
                stream.set_line(self._baud)
        except OSError as error:
            cause = error.strerror or error
            raise LinkError(f"the link to the console server broke: {cause}") from None
        return stream
