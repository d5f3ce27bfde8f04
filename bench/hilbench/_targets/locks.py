"""The locks that give a board to one run at a time.

Every lock is held by a live process and freed by a kernel, so none can go stale.
"""

import contextlib
import fcntl
import logging
import os
import re
import secrets
import socket
import time
from collections.abc import Iterator
from pathlib import Path
from typing import IO

from hilbench._probe.client import Probe
from hilbench_base.cache import cache_root, content_key, writing_to_cache
from hilbench_base.errors import BenchError

_log = logging.getLogger("hilbench")

# In seconds.
_POLL_INTERVAL = 0.5
_DISPLACE_TIMEOUT = 10
_DISPLACE_INTERVAL = 0.05

# Abstract sockets on the board. The second's name goes on with the probe's pid and the holder.
_LOCK_SOCKET = "hilbench-board"
_HOLDER_SOCKET = "hilbench-holder"
_LONGEST_USER_AT_HOST = 34  # characters, so that the whole holder fits in the name of a socket
_UNKNOWN_HOLDER = "another run"


def _host_id() -> str:
    """The same for processes that see one another's ids."""
    pid_namespace = str(Path("/proc/self/ns/pid").readlink())
    return content_key(Path("/proc/sys/kernel/random/boot_id"), pid_namespace)[:8]


def _new_holder() -> str:
    """This run's name to others: `USER@HOST (pid PID, since TIME) #ID`.

    The ID is the host's, and then some random digits.
    """
    user = os.environ.get("USER") or os.getuid()
    user_at_host = re.sub(r"[^!-~]", "?", f"{user}@{socket.gethostname()}")[:_LONGEST_USER_AT_HOST]
    since = time.strftime("%H:%M UTC", time.gmtime())
    return f"{user_at_host} (pid {os.getpid()}, since {since}) #{_host_id()}{secrets.token_hex(2)}"


def _without_id(holder: str) -> str:
    return re.sub(r" #\w+$", "", holder)


def _try_flock(file: IO[bytes]) -> bool:
    try:
        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True


class LockTimeout(BenchError):
    """Another run held the board for longer than this one would wait."""

    def __init__(self, holder: str, timeout: float) -> None:
        super().__init__(
            f"it is still held by {holder} after {timeout:g} s; wait for that run, or stop it"
        )
        self.holder = holder


class BoardLock:
    """One run's claim on one board."""

    def __init__(self, board: str, timeout: float) -> None:
        self.holder = _new_holder()
        self.last_waited_at = float("-inf")  # on the monotonic clock
        self._board = board
        self._timeout = timeout
        self._waiting_since: float | None = None
        self._waiting_for = ""

    def may_displace(self, holder: str) -> bool:
        """Whether that is this run on a link that it lost, or a run on this host that has died."""
        if holder == self.holder:
            return True
        on_this_host = re.search(rf"\(pid (\d+), [^()]*\) #{_host_id()}\w+$", holder)
        return on_this_host is not None and not Path("/proc", on_this_host[1]).exists()

    def wait_for(self, holder: str) -> None:
        """Waits a moment, or raises LockTimeout."""
        self.last_waited_at = time.monotonic()
        self._waiting_since = self._waiting_since or self.last_waited_at
        if self.last_waited_at - self._waiting_since >= self._timeout:
            raise LockTimeout(_without_id(holder), self._timeout)
        if holder != self._waiting_for:
            self._waiting_for = holder
            _log.info(
                "%s: waiting for its turn; it is held by %s", self._board, _without_id(holder)
            )
        time.sleep(_POLL_INTERVAL)

    @contextlib.contextmanager
    def on_host(self, address: str) -> Iterator[None]:
        """Keeps this host's other runs away even while the board is down."""
        path = cache_root() / "locks" / content_key(address)
        with writing_to_cache():
            path.parent.mkdir(parents=True, exist_ok=True)
            file = path.open("ab", buffering=0)
        with file:
            while not _try_flock(file):
                self.wait_for(path.read_text() or _UNKNOWN_HOLDER)
            with writing_to_cache():
                file.truncate(0)
                file.write(self.holder.encode())
            yield

    def on_board(self, probe: Probe) -> None:
        """Takes the lock that holds between hosts and transports, until the probe ends."""
        displace_until = time.monotonic() + _DISPLACE_TIMEOUT
        while not probe.hold(_LOCK_SOCKET):
            sockets = probe.read("/proc/net/unix") or ""
            other = re.search(rf" @{_HOLDER_SOCKET} (?P<pid>\d+) (?P<holder>.*)", sockets)
            if not other:
                self.wait_for(_UNKNOWN_HOLDER)
            elif self.may_displace(other["holder"]) and time.monotonic() < displace_until:
                probe.dismiss(int(other["pid"]))
                time.sleep(_DISPLACE_INTERVAL)
            else:
                self.wait_for(other["holder"])
        probe.hold(f"{_HOLDER_SOCKET} {probe.describe()['pid']} {self.holder}")
        self._waiting_since = None
        self._waiting_for = ""
