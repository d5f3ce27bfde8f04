"""What a console shows, a screen at a time, and what its prompts ask for."""

import logging
import re
import time

from hilbench._probe import frames
from hilbench._probe.link import BoardBusy
from hilbench._transports.console import ConsoleLog
from hilbench._transports.shell import Shell
from hilbench_base.text import quote

_log = logging.getLogger("hilbench")

# In seconds.
PROMPT_PAUSE = 0.25  # of quiet after an unfinished line, which is then taken for a prompt
SILENCE = 1.5  # of quiet after a whole line, or with no output at all
_PROGRESS_INTERVAL = 15

_SCREEN_SIZE = 8192  # bytes
_ANYTHING = re.compile(rb".+", re.DOTALL)
_NOISE = re.compile(
    rb"\[ *\d+\.\d+\] [^\n]*(\n|\Z)"  # a kernel message, or as much of it as has come
    rb"|\x1b\[[0-?]*[ -/]*[@-~]|\x1b\][^\a\x1b]*(\a|\x1b\\)|\x1b[78=>c]"  # terminal sequences
    rb"|\xff[\xfb-\xfe].|[\0\r]",  # telnet's options
    re.DOTALL,
)
_SER2NET_PORT_TAKEN = b"Port already in use"

LOGIN_PROMPT = re.compile(rb"(?<!last )(login|username): *$", re.IGNORECASE)
PASSWORD_PROMPT = re.compile(rb"password: *$", re.IGNORECASE)
# In any language. Chinese and Japanese have a wide colon, here in UTF-8, GBK and EUC-JP.
QUESTION = re.compile(rb"(:|\xef\xbc\x9a|\xa3\xba|\xa1\xa7) *$")
LIKE_A_SHELL_PROMPT = re.compile(rb"[#$>%] $|[^#\s][#$>]$")
BOOT_LOADER_PROMPT = re.compile(rb"^(=>|U-Boot ?[>#]|barebox.*) $")
AUTOBOOT_COUNTDOWN = re.compile(rb"stop autoboot", re.IGNORECASE)
PRESS_ENTER = re.compile(rb"press enter", re.IGNORECASE)
LOGIN_REFUSED = re.compile(rb"^Login incorrect", re.MULTILINE)


class ScreenReader:
    """Reads a console into its log until a deadline, and says now and then that it is waiting."""

    def __init__(self, shell: Shell, log: ConsoleLog, deadline: float) -> None:
        self._shell = shell
        self._log = log
        self._deadline = deadline
        self._last_line = b""
        self._next_progress_at = time.monotonic() + _PROGRESS_INTERVAL

    def last_words(self) -> str | None:
        """In quotes, or None if it has been silent."""
        line = self._log.redact(self._last_line).decode(errors="replace")
        return quote(line) if line else None

    def read(self, timeout: float) -> bytes:
        """What comes before the next pause, without noise.

        Kernel messages do not put the pause off, since they may never stop.
        """
        received = b""
        screen = b""
        quiet_until = time.monotonic() + timeout
        while (remaining := min(quiet_until, self._deadline) - time.monotonic()) > 0:
            self._show_progress()
            output = self._shell.expect([_ANYTHING], remaining)
            if not output:
                break
            self._log.add(output[0])
            received = (received + output[0])[-_SCREEN_SIZE:]
            if _SER2NET_PORT_TAKEN in received:
                raise BoardBusy("another client of the console server")
            self._last_line = received.strip().rpartition(b"\n")[2] or self._last_line
            without_noise = _NOISE.sub(b"", received)
            if without_noise != screen:
                screen = without_noise
                pause = SILENCE if screen.endswith(b"\n") else PROMPT_PAUSE
                quiet_until = time.monotonic() + pause
            if frames.FROM_PROBE in screen:
                break
        return screen

    def _show_progress(self) -> None:
        if time.monotonic() < self._next_progress_at:
            return
        self._next_progress_at = time.monotonic() + _PROGRESS_INTERVAL
        words = self.last_words()
        heard = f"its last words were {words}" if words else "it has been silent"
        _log.info("waiting for a shell on the console; %s", heard)
