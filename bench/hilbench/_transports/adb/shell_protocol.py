"""adb's shell protocol, which a device with the feature shell_v2 speaks in place of a terminal.

A packet is its kind in one byte, its length in four, and its data.
"""

import socket
import struct
import time

_HEADER = struct.Struct("<BI")
_STDIN, _STDOUT, _STDERR, _EXIT = range(4)
_PACKET_SIZE = 256 << 10  # bytes
_SHORTEST_TIMEOUT = 0.001  # seconds; 0 would make a socket non-blocking
_LONGEST_OVERRUN = 1  # seconds past a deadline for which a socket that is ready is still used


class ShellProtocolStream:
    """A Stream to a program's input, and from its output and its errors."""

    def __init__(self, connection: socket.socket) -> None:
        self._connection = connection
        self._timeout = 0.0
        self._unsent = memoryview(b"")
        self._received = bytearray()
        self._kind = _STDOUT  # of the packet that is being read
        self._left_in_packet = 0

    def settimeout(self, seconds: float) -> None:
        self._timeout = seconds

    def sendall(self, data: bytes) -> None:
        """A packet that Ctrl-C cut short is finished first, so the stream stays in step."""
        deadline = time.monotonic() + self._timeout
        self._flush(deadline)
        for offset in range(0, len(data), _PACKET_SIZE):
            piece = data[offset : offset + _PACKET_SIZE]
            self._unsent = memoryview(_HEADER.pack(_STDIN, len(piece)) + piece)
            self._flush(deadline)

    def recv(self, size: int) -> bytes:
        deadline = time.monotonic() + self._timeout
        while not (output := self._take_output(size)):
            if self._kind == _EXIT:
                return b""
            self._wait_until(deadline)
            data = self._connection.recv(_PACKET_SIZE)
            if not data:
                return b""
            self._received += data
        return output

    def _flush(self, deadline: float) -> None:
        while self._unsent:
            self._wait_until(deadline)
            self._unsent = self._unsent[self._connection.send(self._unsent) :]

    def _wait_until(self, deadline: float) -> None:
        remaining = deadline - time.monotonic()
        if remaining < -_LONGEST_OVERRUN:
            raise TimeoutError("timed out")
        self._connection.settimeout(max(remaining, _SHORTEST_TIMEOUT))

    def _take_output(self, size: int) -> bytes:
        """From what has been received, however little of its packet that is."""
        while self._received and self._kind != _EXIT:
            if self._left_in_packet:
                data = bytes(self._received[: min(size, self._left_in_packet)])
                del self._received[: len(data)]
                self._left_in_packet -= len(data)
                if self._kind in (_STDOUT, _STDERR):
                    return data
            elif len(self._received) >= _HEADER.size:
                self._kind, self._left_in_packet = _HEADER.unpack_from(self._received)
                del self._received[: _HEADER.size]
            else:
                break
        return b""
