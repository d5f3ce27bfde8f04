"""A board's console: what it prints is logged, and read for signs that the board is going down."""

import abc
import contextlib
import logging
import re
import threading
from collections.abc import Iterator
from contextlib import AbstractContextManager
from pathlib import Path

from hilbench._probe import frames
from hilbench._probe.link import Stream
from hilbench._transports.boot import BootWatch
from hilbench_base.errors import BenchError
from hilbench_base.text import quote

PROBE_ENDED = "hilbench-ended"  # the shell prints it, since a UART never closes

_log = logging.getLogger("hilbench")

# In bytes.
_LARGEST_LOG = 16 << 20
_LARGEST_BACKLOG = 1 << 20
_LONGEST_LINE = 4096
_READ_SIZE = 1 << 16

# In seconds.
_READ_TIMEOUT = 0.1
_REOPEN_DELAY = 1
_THREAD_TIMEOUT = 30

_PANIC = re.compile(rb"Kernel panic - not syncing[ -~]*")
_REBOOT = re.compile(
    rb"reboot: (Restarting|Power down|System halted)|Booting Linux on|^U-Boot( SPL)? \d"
    rb"|^Starting kernel \.\.\."
)
_PROBE_EXIT = re.compile(PROBE_ENDED.encode() + rb" (\d+)")
_KERNEL_MESSAGE = re.compile(rb"\[ *\d+\.\d+\] .*", re.DOTALL)


class Console(abc.ABC):
    """A way to a board's console, which can be opened any number of times."""

    @abc.abstractmethod
    def open(self) -> AbstractContextManager[Stream]: ...

    def program_pid(self) -> int | None:
        """While it is open, the program on this host that provides it, if the bench started one."""
        return None


class ConsoleLog:
    """Writes a console's lines to the current log file, with no frames or passwords in them."""

    def __init__(self) -> None:
        self.panic: str | None = None  # since the probe started
        self.earlier_panic: str | None = None  # while the probe before it ran, or between the two
        self.boot = BootWatch()
        self._alarm: str | None = None
        self._secrets: set[bytes] = set()
        self._lock = threading.RLock()
        self._partial_line = b""
        self._is_in_frame = False
        self._backlog = bytearray()  # from between sessions, which goes in the next one's log
        self._path: Path | None = None
        self._bytes_written = 0

    def hide(self, secret: str | None) -> None:
        if secret:
            self._secrets.add(secret.encode())

    def redact(self, data: bytes) -> bytes:
        for secret in self._secrets:
            data = data.replace(secret, b"***")
        return data

    def add(self, data: bytes) -> None:
        with self._lock:
            *lines, partial_line = (self._partial_line + data).split(b"\n")
            self._partial_line = partial_line[-_LONGEST_LINE:]
            for line in lines:
                self.add_line(line)
            self.boot.see(self._partial_line)

    def add_line(self, line: bytes) -> None:
        with self._lock:
            line = self.redact(line.strip(b"\r"))
            self._check_for_alarm(line)
            if self._is_in_frame or line.startswith((frames.TO_PROBE, frames.FROM_PROBE)):
                # A frame may hold the subject's stack. Only a kernel message that landed inside it
                # is kept, and the frame then goes on in the next line.
                message = _KERNEL_MESSAGE.search(line)
                self._is_in_frame = message is not None
                line = message[0] if message else b""
            if line:
                self.boot.see(line)
                self._backlog += line + b"\n"
                del self._backlog[:-_LARGEST_BACKLOG]
                self._flush()

    def alarm(self) -> str | None:
        """Why the probe will not answer, if the console has shown a reason."""
        return self._alarm

    def raise_alarm(self, reason: str) -> None:
        """The bench itself knows that the probe will not answer."""
        with self._lock:
            self._alarm = self._alarm or reason

    def clear_alarm(self) -> None:
        """A new probe runs, so whatever was wrong is over."""
        with self._lock:
            self.earlier_panic = self.panic
            self.panic = None
            self._alarm = None

    @contextlib.contextmanager
    def written_to(self, path: Path) -> Iterator[None]:
        with self._lock:
            self._path = path
            self._bytes_written = 0
            self._flush()
        try:
            yield
        finally:
            with self._lock:
                self._path = None

    def _check_for_alarm(self, line: bytes) -> None:
        """A panic replaces any earlier alarm. Otherwise the first one stands."""
        if panic := _PANIC.search(line):
            self.panic = f"the kernel panicked: {quote(panic[0].decode())}"
            self._alarm = self.panic
        elif _REBOOT.search(line):
            self._alarm = self._alarm or "the board rebooted"
        elif probe_exit := _PROBE_EXIT.match(line):
            self._alarm = self._alarm or f"the probe ended with {probe_exit[1].decode()}"

    def _flush(self) -> None:
        if self._path and self._backlog and self._bytes_written < _LARGEST_LOG:
            with self._path.open("ab") as file:
                self._bytes_written += file.write(self._backlog)
            self._backlog.clear()


@contextlib.contextmanager
def watching(console: Console, log: ConsoleLog, board: str) -> Iterator[None]:
    """Reads a console into its log, and never writes to it.

    The console is opened again if it closes, as a board's own USB port does.
    """
    stop = threading.Event()
    tried_once = threading.Event()

    def watch() -> None:
        while not stop.is_set():
            try:
                with console.open() as stream:
                    tried_once.set()
                    _read_until_closed(stream, log, stop)
            except (BenchError, OSError) as error:
                if not tried_once.is_set():
                    _log.warning("%s: its console is not being logged: %s", board, error)
                tried_once.set()
            stop.wait(_REOPEN_DELAY)

    watcher = threading.Thread(target=watch, daemon=True)
    watcher.start()
    try:
        tried_once.wait(_THREAD_TIMEOUT)
        yield
    finally:
        stop.set()
        watcher.join(_THREAD_TIMEOUT)


def _read_until_closed(stream: Stream, log: ConsoleLog, stop: threading.Event) -> None:
    stream.settimeout(_READ_TIMEOUT)
    while not stop.is_set():
        try:
            data = stream.recv(_READ_SIZE)
        except TimeoutError:
            continue
        if not data:
            return
        log.add(data)
