"""Byte streams to devices, ports and commands."""

import contextlib
import errno
import os
import select
import socket
import time
from collections.abc import Iterator, Sequence
from typing import Any

from hilbench._probe.link import LinkError
from hilbench_base.processes import background_program


class FileStream:
    def __init__(self, fd: int) -> None:
        os.set_blocking(fd, False)
        self._fd = fd
        self._timeout = 0.0

    def settimeout(self, seconds: float) -> None:
        self._timeout = seconds

    def sendall(self, data: bytes) -> None:
        deadline = time.monotonic() + self._timeout
        while data:
            self._await(select.POLLOUT, deadline)
            with contextlib.suppress(BlockingIOError):
                data = data[os.write(self._fd, data) :]

    def recv(self, size: int) -> bytes:
        self._await(select.POLLIN, time.monotonic() + self._timeout)
        try:
            return os.read(self._fd, size)
        except BlockingIOError:
            raise TimeoutError from None
        except OSError as error:
            if error.errno == errno.EIO:  # how a terminal says that it has closed
                return b""
            raise

    def _await(self, event: int, deadline: float) -> None:
        poll = select.poll()
        poll.register(self._fd, event)
        if (left := deadline - time.monotonic()) < -1 or not poll.poll(max(left, 0) * 1000):
            raise TimeoutError("timed out")


def tcp(host: str, port: int, seconds: float) -> socket.socket:
    """Raises socket.gaierror if there is no such host."""
    try:
        connection = socket.create_connection((host, port), seconds)
    except (socket.gaierror, UnicodeError):
        raise socket.gaierror(f"there is no host named {host}") from None
    except OSError as error:
        raise LinkError(
            f"cannot connect to {host} port {port}: {error.strerror or error}"
        ) from None
    connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return connection


@contextlib.contextmanager
def piped(command: Sequence[str], **options: Any) -> Iterator[socket.socket]:
    """The input and output of a command, which is killed afterwards."""
    ours, theirs = socket.socketpair()
    with ours, theirs, background_program(command, stdin=theirs, stdout=theirs, **options):
        theirs.close()
        yield ours
