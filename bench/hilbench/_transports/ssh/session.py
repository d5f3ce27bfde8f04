"""From an SSH session to a POSIX shell, whatever the account's login shell is."""

import contextlib
import os
import secrets
import time
from typing import IO

from hilbench._probe.link import RELIABLE, LinkError, Stream
from hilbench._transports.base import Attempt
from hilbench._transports.shell import Shell
from hilbench._transports.ssh.hop import Hop
from hilbench_base.errors import BenchError

# The login shell runs this. It may be csh or fish, which have no `2>&1`.
REMOTE_COMMAND = "sh"
_MOST_HEARD = 8192  # bytes that are kept of what a board says

# What OpenSSH's server exits with while /etc/nologin exists, as it does during a boot.
_NOT_YET = 254


class NoShell(Exception):
    """The session gave no shell. It never reaches the user, since a client can say more."""

    def __init__(self, heard: bytes, *, has_ended: bool) -> None:
        self.heard = heard.decode(errors="replace")
        self.has_ended = has_ended


def start_shell(stream: Stream, timeout: float) -> Shell:
    """A forced command may have started any shell in place of ours, so the first line suits all.

    Nothing more is sent until it is answered, since a shell takes with it what it has read ahead.
    """
    number = secrets.randbelow(1 << 30)
    line = f"exec sh -c 'echo \"<$(({number}))>\";exec sh 2>&1'\n"
    answer = b"<%d>\n" % number
    deadline = time.monotonic() + timeout
    heard = b""
    stream.settimeout(timeout)
    with contextlib.suppress(OSError):  # it may have hung up, and said why
        stream.sendall(line.encode())
    while (remaining := deadline - time.monotonic()) > 0:
        stream.settimeout(remaining)
        try:
            data = stream.recv(1 << 16)
        except TimeoutError:
            break
        except OSError:
            data = b""
        if not data:
            raise NoShell(heard, has_ended=True)
        if answer in heard + data:
            return Shell(stream, RELIABLE)
        heard = (heard + data)[-_MOST_HEARD:]
    raise NoShell(heard, has_ended=False)


def ended_error(board: Hop, heard: str, exit_code: int, attempt: Attempt) -> BenchError:
    """For a session that ended by itself, after the login.

    A board that says why is not asked again, unless it may be booting or going down.
    """
    said = board.quote(heard)
    message = f"{board} let {board.user} log in, but gave no shell (exit code {exit_code})"
    is_final = said and exit_code != _NOT_YET and not attempt.was_reached
    error = BenchError if is_final else LinkError
    return error(f"{message}; it said: {said}" if said else message)


def silent_error(board: Hop, heard: str, timeout: float) -> LinkError:
    message = f"cannot log in to {board}: no shell answered within {timeout:.0f} s"
    said = board.quote(heard)
    return LinkError(f"{message}; it said: {said}" if said else message)


def tail_of(file: IO[bytes]) -> str:
    """The last of what a program has written to a file."""
    size = os.fstat(file.fileno()).st_size
    tail = os.pread(file.fileno(), _MOST_HEARD, max(size - _MOST_HEARD, 0))
    return tail.decode(errors="replace")
