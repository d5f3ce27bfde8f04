"""What a board prints on its console: logged, and read for signs that the board is going down."""

import contextlib
import logging
import re
import threading
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager
from pathlib import Path

from hilbench._probe import frames
from hilbench._probe.link import Stream
from hilbench_base.errors import BenchError
from hilbench_base.text import quote

Line = Callable[[], AbstractContextManager[Stream]]
PROBE_ENDED = "hilbench-ended"  # the shell prints it, since a UART never closes

_log = logging.getLogger("hilbench")
_LARGEST_LOG, _LARGEST_BACKLOG, _LONGEST_LINE = 16 << 20, 1 << 20, 4096
_PANIC = re.compile(rb"Kernel panic - not syncing[ -~]*")
_REBOOT = re.compile(
    rb"reboot: (Restarting|Power down|System halted)|Booting Linux on|^U-Boot( SPL)? \d"
)
_ENDED = re.compile(PROBE_ENDED.encode() + rb" (\d+)")
_AFTER_FRAME = re.compile(rb"(\[ *\d+\.\d+\] .*)?$", re.DOTALL)


class ConsoleLog:
    def __init__(self) -> None:
        self.panic: str | None = None  # since the probe started
        self.earlier_panic: str | None = None  # while the probe before it ran, or between the two
        self._alarm: str | None = None
        self._secrets: set[bytes] = set()
        self._lock = threading.RLock()
        self._partial = b""
        self._backlog = bytearray()  # from between sessions, which goes in the next one's log
        self._path: Path | None = None
        self._written = 0

    def hide(self, secret: str | None) -> None:
        if secret:
            self._secrets.add(secret.encode())

    def redact(self, data: bytes) -> bytes:
        for secret in self._secrets:
            data = data.replace(secret, b"***")
        return data

    def add(self, data: bytes) -> None:
        with self._lock:
            *lines, partial = (self._partial + data).split(b"\n")
            self._partial = partial[-_LONGEST_LINE:]
            for line in lines:
                self.add_line(line)

    def add_line(self, line: bytes) -> None:
        with self._lock:
            line = self.redact(line.strip(b"\r"))
            if found := _PANIC.search(line):
                self._alarm = self.panic = f"the kernel panicked: {quote(found[0].decode())}"
            elif _REBOOT.search(line):
                self._alarm = self._alarm or "the board rebooted"
            elif found := _ENDED.match(line):
                self._alarm = self._alarm or f"the probe ended with {found[1].decode()}"
            if line.startswith((frames.TO_PROBE, frames.FROM_PROBE)) and (
                rest := _AFTER_FRAME.search(line)
            ):
                line = rest[0]
            if line:
                self._backlog += line + b"\n"
                del self._backlog[:-_LARGEST_BACKLOG]
                self._flush()

    def alarm(self) -> str | None:
        return self._alarm

    def forget(self) -> None:
        """A new probe runs, so whatever was wrong is over."""
        with self._lock:
            self.earlier_panic, self.panic, self._alarm = self.panic, None, None

    @contextlib.contextmanager
    def written_to(self, path: Path) -> Iterator[None]:
        with self._lock:
            self._path, self._written = path, 0
            self._flush()
        try:
            yield
        finally:
            with self._lock:
                self._path = None

    def _flush(self) -> None:
        if self._path and self._backlog and self._written < _LARGEST_LOG:
            with self._path.open("ab") as file:
                self._written += file.write(self._backlog)
            self._backlog.clear()


@contextlib.contextmanager
def watching(line: Line, log: ConsoleLog, board: str) -> Iterator[None]:
    """Reads a console and never writes to it. It is opened again if it closes, as a board's own USB port does."""
    stop, tried = threading.Event(), threading.Event()

    def watch() -> None:
        while not stop.is_set():
            try:
                with line() as stream:
                    tried.set()
                    stream.settimeout(0.1)
                    while not stop.is_set():
                        with contextlib.suppress(TimeoutError):
                            if not (data := stream.recv(1 << 16)):
                                break
                            log.add(data)
            except (BenchError, OSError) as error:
                if not tried.is_set():
                    _log.warning("%s: its console is not being logged: %s", board, error)
                tried.set()
            stop.wait(1)

    watcher = threading.Thread(target=watch, daemon=True)
    watcher.start()
    try:
        tried.wait(30)
        yield
    finally:
        stop.set()
        watcher.join(30)
