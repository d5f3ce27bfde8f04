"""Byte streams to devices, ports and commands."""

import contextlib
import errno
import fcntl
import os
import pty
import select
import socket
import termios
import time
import tty
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from hilbench._probe.link import LinkError
from hilbench_base.processes import (
    Process,
    background_program,
    die_with_parent,
    start_program,
    wait_or_kill,
)

_TERMINAL_SIZE = (24, 80)  # rows, columns
_HANG_UP_GRACE = 0.5  # seconds
_LONGEST_OVERRUN = 1  # seconds past its deadline for which a descriptor that is ready is still used


class FileStream:
    """A Stream over a file descriptor, such as a terminal's."""

    def __init__(self, fd: int) -> None:
        os.set_blocking(fd, False)
        self._fd = fd
        self._timeout = 0.0

    def settimeout(self, seconds: float) -> None:
        self._timeout = seconds

    def sendall(self, data: bytes) -> None:
        deadline = time.monotonic() + self._timeout
        while data:
            self._wait_for(select.POLLOUT, deadline)
            with contextlib.suppress(BlockingIOError):
                data = data[os.write(self._fd, data) :]

    def recv(self, size: int) -> bytes:
        self._wait_for(select.POLLIN, time.monotonic() + self._timeout)
        try:
            return os.read(self._fd, size)
        except BlockingIOError:
            raise TimeoutError from None
        except OSError as error:
            if error.errno == errno.EIO:  # how a terminal says that it has closed
                return b""
            raise

    def _wait_for(self, event: int, deadline: float) -> None:
        poll = select.poll()
        poll.register(self._fd, event)
        remaining = deadline - time.monotonic()
        if remaining < -_LONGEST_OVERRUN or not poll.poll(max(remaining, 0) * 1000):
            raise TimeoutError("timed out")


def connect_tcp(host: str, port: int, timeout: float) -> socket.socket:
    """A connection that sends without delay. Raises socket.gaierror if there is no such host."""
    try:
        connection = socket.create_connection((host, port), timeout)
    except (socket.gaierror, UnicodeError):
        raise socket.gaierror(f"there is no host named {host}") from None
    except OSError as error:
        cause = error.strerror or error
        raise LinkError(f"cannot connect to {host} port {port}: {cause}") from None
    connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return connection


@contextlib.contextmanager
def piped(command: Sequence[str], **options: Any) -> Iterator[socket.socket]:
    """The input and output of a command, which is killed afterwards."""
    with piped_process(command, **options) as (stream, _):
        yield stream


@contextlib.contextmanager
def piped_process(
    command: Sequence[str], **options: Any
) -> Iterator[tuple[socket.socket, Process]]:
    """The same, with the process."""
    ours, theirs = socket.socketpair()
    with (
        ours,
        theirs,
        background_program(command, stdin=theirs, stdout=theirs, **options) as process,
    ):
        theirs.close()
        yield ours, process


@contextlib.contextmanager
def on_terminal(command: Sequence[str], cwd: Path) -> Iterator[tuple[FileStream, int]]:
    """The stream to a command that has a raw terminal of its own, and the command's pid.

    Afterwards the terminal is hung up, so that the command can tidy up before it is killed.
    """
    tie_to_bench = die_with_parent()

    def prepare_child() -> None:
        tie_to_bench()
        fcntl.ioctl(pty.STDIN_FILENO, termios.TIOCSCTTY, 0)

    master, slave = pty.openpty()
    try:
        tty.setraw(slave)
        termios.tcsetwinsize(slave, _TERMINAL_SIZE)
        streams = {"stdin": slave, "stdout": slave, "stderr": slave}
        process = start_program(
            command, cwd=cwd, start_new_session=True, preexec_fn=prepare_child, **streams
        )
    except BaseException:
        os.close(master)
        raise
    finally:
        os.close(slave)
    try:
        yield FileStream(master), process.pid
    finally:
        os.close(master)
        wait_or_kill(process, _HANG_UP_GRACE)
