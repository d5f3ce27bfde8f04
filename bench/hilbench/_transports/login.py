"""From a console in any state to a shell.

The prompt is never guessed: a shell is whatever passes a test.
"""

import contextlib
import dataclasses
import re
import time

from hilbench._probe import frames
from hilbench._probe.client import Probe
from hilbench._probe.link import BoardBusy, Link, LinkError
from hilbench._transports.base import Attempt
from hilbench._transports.shell import LOOP, Shell
from hilbench_base.errors import BenchError
from hilbench_base.text import quote

# In seconds.
_PROMPT_PAUSE = 0.25  # of quiet after an unfinished line, which is then taken for a prompt
_SILENCE = 1.5  # of quiet after a whole line, or with no output at all
_SHELL_TEST_TIMEOUT = 3
_LINE_EDITOR_DELAY = 0.1  # it may discard what is typed ahead

_MOST_REFUSALS = 3  # one may be due to a lost character
_SCREEN_SIZE = 8192  # bytes
_CTRL_C = b"\3"

_ANYTHING = re.compile(rb".+", re.DOTALL)
_NOISE = re.compile(
    rb"\[ *\d+\.\d+\] [^\n]*\n"  # a kernel message
    rb"|\x1b\[[0-?]*[ -/]*[@-~]|\x1b\][^\a\x1b]*(\a|\x1b\\)|\x1b[78=>c]"  # terminal sequences
    rb"|\xff[\xfb-\xfe].|[\0\r]",  # telnet's options
    re.DOTALL,
)
_LOGIN_PROMPT = re.compile(rb"(?<!last )(login|username): *$", re.IGNORECASE)
_PASSWORD_PROMPT = re.compile(rb"password: *$", re.IGNORECASE)
_BOOT_LOADER_PROMPT = re.compile(rb"^(=>|U-Boot ?[>#]|barebox.*) $")
_AUTOBOOT_COUNTDOWN = re.compile(rb"stop autoboot", re.IGNORECASE)
_LOGIN_REFUSED = re.compile(rb"^Login incorrect", re.MULTILINE)
_SER2NET_PORT_TAKEN = b"Port already in use"


class Login:
    """Reads what a console shows and answers it, until it gives a shell or the attempt ends."""

    def __init__(self, shell: Shell, attempt: Attempt, user: str, password: str | None) -> None:
        self._shell = shell
        self._attempt = attempt
        self._user = user
        self._password = password
        self._deadline = time.monotonic() + attempt.timeout
        self._last_line = b""
        attempt.console_log.hide(password)

    def run(self, *, booting: bool) -> None:
        """Leaves the shell in its LOOP. `booting` says that the machine has just been started."""
        refusals = 0
        silences = 0
        gave_user = False
        screen = self._read_screen(_SILENCE if booting else _PROMPT_PAUSE)
        while time.monotonic() < self._deadline:
            prompt = screen.rpartition(b"\n")[2]
            if _LOGIN_REFUSED.search(screen):
                refusals += 1
            if refusals == _MOST_REFUSALS:
                raise BenchError(
                    f"the console refused the login of {self._user}; check user and password_env"
                )
            if frames.FROM_PROBE in screen:
                self._end_old_probe()
            elif _LOGIN_PROMPT.search(prompt):
                self._enter(self._user)
                gave_user = True
            elif _PASSWORD_PROMPT.search(prompt):
                # A prompt that did not follow our user name is not given our password.
                self._enter(self._password if gave_user and self._password else "")
                gave_user = False
            elif _BOOT_LOADER_PROMPT.search(prompt):  # one of our own bytes has stopped the boot
                self._enter("boot")
            elif prompt.strip() and not _AUTOBOOT_COUNTDOWN.search(prompt):
                gave_user = False
                if self._is_shell():
                    return
                self._shell.write(_CTRL_C + b"\n")
            elif not screen.strip() and booting:
                self._enter("")
            elif not screen.strip():
                silences += 1
                self._wake_console(silences, echoes=bool(screen))
            screen = self._read_screen(_SILENCE)
        raise LinkError(f"the console gave no shell in time: {self._describe_last_output()}")

    def _describe_last_output(self) -> str:
        line = self._attempt.console_log.redact(self._last_line).decode(errors="replace")
        if not line:
            return "it was silent; check the cable and the baud rate"
        return f"its last words were {quote(line)}"

    def _enter(self, text: str) -> None:
        self._shell.write(text.encode() + b"\n")

    def _wake_console(self, silences: int, *, echoes: bool) -> None:
        """Tries four remedies in turn, the gentlest first. Each ends with Enter.

        A login that is slow, or pauses after a wrong password, outlasts the first two.
        """
        step = (silences - 1) % 4 + 1
        if step == 1 and silences > 1:  # Ctrl-C was of no use
            self._shell.leave_loop()
        if step == 2 and not echoes:
            self._end_old_probe()
        self._shell.write(_CTRL_C + b"\n" if step == 4 else b"\n")

    def _read_screen(self, timeout: float) -> bytes:
        """What comes before the next pause, without noise.

        Kernel messages do not put the pause off, since they may never stop.
        """
        received = b""
        screen = b""
        quiet_until = time.monotonic() + timeout
        while (remaining := min(quiet_until, self._deadline) - time.monotonic()) > 0:
            output = self._shell.expect([_ANYTHING], remaining)
            if not output:
                break
            self._attempt.console_log.add(output[0])
            received = (received + output[0])[-_SCREEN_SIZE:]
            if _SER2NET_PORT_TAKEN in received:
                raise BoardBusy("another client of the console server")
            self._last_line = received.strip().rpartition(b"\n")[2] or self._last_line
            without_noise = _NOISE.sub(b"", received)
            if without_noise != screen:
                screen = without_noise
                pause = _SILENCE if screen.endswith(b"\n") else _PROMPT_PAUSE
                quiet_until = time.monotonic() + pause
            if frames.FROM_PROBE in screen:
                break
        return screen

    def _is_shell(self) -> bool:
        self._enter(LOOP)
        time.sleep(_LINE_EDITOR_DELAY)
        try:
            return self._shell.ask("r=ok", _SHELL_TEST_TIMEOUT) == "ok"
        except LinkError:
            return False

    def _end_old_probe(self) -> None:
        """Ends the probe that is on the line, if there is one.

        Raises BoardBusy if it serves a run that may be alive.
        """
        stream = self._shell.stream
        settings = self._shell.settings
        impatient = dataclasses.replace(settings, deadline=_SILENCE, resend=_SILENCE / 2)
        try:
            link = Link(stream, impatient, owner=self._attempt.holder)
        except BoardBusy as busy:
            if not self._attempt.may_displace(busy.holder):
                raise
            link = Link(stream, settings, owner=busy.holder)
        except LinkError:
            return
        link.settings = settings
        with contextlib.suppress(LinkError):
            Probe(link).close()
