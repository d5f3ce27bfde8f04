"""Taking turns at a board. Every lock is held by a live process and freed by a kernel, so none can go stale."""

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

from hilbench._probe.client import Probe
from hilbench_base.cache import cache_root, content_key, writing_to_cache
from hilbench_base.errors import BenchError

_log = logging.getLogger("hilbench")
_POLL = 0.5
_LOCK, _HOLDER = "hilbench-board", "hilbench-holder"


def _this_host() -> str:
    """The same for processes that see one another's ids."""
    return content_key(
        Path("/proc/sys/kernel/random/boot_id"), str(Path("/proc/self/ns/pid").readlink())
    )[:8]


def _shown(holder: str) -> str:
    return re.sub(r" #\w+$", "", holder)


class LockTimeout(BenchError):
    def __init__(self, holder: str, patience: float) -> None:
        super().__init__(
            f"it is still held by {holder} after {patience:g} s; wait for that run, or stop it"
        )
        self.holder = holder


class BoardLock:
    """One run's claim on one board."""

    def __init__(self, board: str, patience: float) -> None:
        self._board, self._patience = board, patience
        self._waiting_since: float | None = None
        self._waiting_for = ""
        self.last_wait = float("-inf")
        # The whole must fit in the name of a socket.
        who = re.sub(
            r"[^!-~]", "?", f"{os.environ.get('USER') or os.getuid()}@{socket.gethostname()}"
        )[:34]
        since = time.strftime("%H:%M UTC", time.gmtime())
        self.holder = (
            f"{who} (pid {os.getpid()}, since {since}) #{_this_host()}{secrets.token_hex(2)}"
        )

    def may_displace(self, holder: str) -> bool:
        """Whether that is this run on a link that it lost, or a run on this host that has died."""
        local = re.search(rf"\(pid (\d+), [^()]*\) #{_this_host()}\w+$", holder)
        return holder == self.holder or bool(local and not Path("/proc", local[1]).exists())

    def wait_for(self, holder: str) -> None:
        """Waits a moment, or gives up."""
        self.last_wait = time.monotonic()
        self._waiting_since = self._waiting_since or self.last_wait
        if self.last_wait - self._waiting_since >= self._patience:
            raise LockTimeout(_shown(holder), self._patience)
        if holder != self._waiting_for:
            self._waiting_for = holder
            _log.info("%s: waiting for its turn; it is held by %s", self._board, _shown(holder))
        time.sleep(_POLL)

    @contextlib.contextmanager
    def on_host(self, address: str) -> Iterator[None]:
        """Keeps this host's other runs away even while the board is down."""
        path = cache_root() / "locks" / content_key(address)
        with writing_to_cache():
            path.parent.mkdir(parents=True, exist_ok=True)
            file = path.open("ab", buffering=0)
        with file:
            while True:
                try:
                    fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
                    break
                except BlockingIOError:
                    self.wait_for(path.read_text() or "another run")
            with writing_to_cache():
                file.truncate(0)
                file.write(self.holder.encode())
            yield

    def on_board(self, probe: Probe) -> None:
        """Holds between hosts and transports, until the probe ends. A second socket's name says whose it is."""
        displacing_until = time.monotonic() + 10
        while not probe.hold(_LOCK):
            found = re.search(rf" @{_HOLDER} (\d+) (.*)", probe.read("/proc/net/unix") or "")
            if found and self.may_displace(found[2]) and time.monotonic() < displacing_until:
                probe.dismiss(int(found[1]))
                time.sleep(0.05)
            else:
                self.wait_for(found[2] if found else "another run")
        probe.hold(f"{_HOLDER} {probe.describe()['pid']} {self.holder}")
        self._waiting_since, self._waiting_for = None, ""
