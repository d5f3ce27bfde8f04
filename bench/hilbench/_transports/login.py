"""From a console in any state to a shell. The prompt is never guessed: a shell is whatever passes a test."""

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

_QUIET, _SILENT, _TEST_TAKES = 0.25, 1.5, 3
_MOST_REFUSALS = 3  # one may be due to a lost character
_CTRL_C = b"\3"
_ANYTHING = re.compile(rb".+", re.DOTALL)
_CLUTTER = re.compile(
    rb"\[ *\d+\.\d+\] [^\n]*\n"  # a kernel message
    rb"|\x1b\[[0-?]*[ -/]*[@-~]|\x1b\][^\a\x1b]*(\a|\x1b\\)|\x1b[78=>c]"  # terminal sequences
    rb"|\xff[\xfb-\xfe].|[\0\r]",  # telnet's options
    re.DOTALL,
)
_LOGIN = re.compile(rb"(?<!last )(login|username): *$", re.IGNORECASE)
_PASSWORD = re.compile(rb"password: *$", re.IGNORECASE)
_BOOT_LOADER = re.compile(rb"^(=>|U-Boot ?[>#]|barebox.*) $")
_COUNTDOWN = re.compile(rb"stop autoboot", re.IGNORECASE)
_REFUSED = re.compile(rb"^Login incorrect", re.MULTILINE)
_PORT_TAKEN = b"Port already in use"  # ser2net's words


class Login:
    def __init__(self, shell: Shell, attempt: Attempt, user: str, password: str | None) -> None:
        self._shell, self._attempt, self._user, self._password = shell, attempt, user, password
        self._deadline = time.monotonic() + attempt.seconds
        self._last_words = b""
        attempt.console.hide(password)

    def run(self, *, booting: bool) -> None:
        """Leaves the shell in its loop."""
        refusals, silences, gave_name = 0, 0, False
        screen = self._listen(_SILENT if booting else _QUIET)
        while time.monotonic() < self._deadline:
            prompt = screen.rpartition(b"\n")[2]
            refusals += bool(_REFUSED.search(screen))
            if refusals == _MOST_REFUSALS:
                raise BenchError(
                    f"the console refused the login of {self._user}; check user and password_env"
                )
            if frames.FROM_PROBE in screen:
                self._end_old_probe()
            elif _LOGIN.search(prompt):
                self._enter(self._user)
                gave_name = True
            elif _PASSWORD.search(prompt):
                self._enter((self._password or "") if gave_name else "")
                gave_name = False
            elif _BOOT_LOADER.search(prompt):  # one of our own bytes has stopped the boot
                self._enter("boot")
            elif prompt.strip() and not _COUNTDOWN.search(prompt):
                gave_name = False
                if self._is_shell():
                    return
                self._shell.write(_CTRL_C + b"\n")
            elif not screen.strip():
                silences += 1
                self._stir(silences, echoed=bool(screen), booting=booting)
            screen = self._listen(_SILENT)
        said = self._attempt.console.redact(self._last_words).decode(errors="replace")
        heard = (
            f"its last words were {quote(said)}"
            if said
            else "it was silent; check the cable and the baud rate"
        )
        raise LinkError(f"the console gave no shell in time: {heard}")

    def _enter(self, text: str) -> None:
        self._shell.write(text.encode() + b"\n")

    def _stir(self, silences: int, *, echoed: bool, booting: bool) -> None:
        """The gentlest first. A login that is slow, or pauses after a wrong password, outlasts the first two."""
        if silences % 4 == 2 and not echoed and not booting:
            self._end_old_probe()
        if silences % 4 == 1 and silences > 1 and not booting:  # Ctrl-C was of no use
            self._shell.leave_loop()
        self._shell.write(b"\n" if silences % 4 or booting else _CTRL_C + b"\n")

    def _listen(self, seconds: float) -> bytes:
        """What comes before the next lull. Kernel messages do not count, since they may never stop."""
        raw, screen, until = b"", b"", time.monotonic() + seconds
        while (left := min(until, self._deadline) - time.monotonic()) > 0:
            if not (found := self._shell.expect([_ANYTHING], left)):
                break
            self._attempt.console.add(found[0])
            raw = (raw + found[0])[-8192:]
            if _PORT_TAKEN in raw:
                raise BoardBusy("another client of the console server")
            self._last_words = raw.strip().rpartition(b"\n")[2] or self._last_words
            if (cleaned := _CLUTTER.sub(b"", raw)) != screen:
                screen = cleaned
                until = time.monotonic() + (_SILENT if screen.endswith(b"\n") else _QUIET)
            if frames.FROM_PROBE in screen:
                break
        return screen

    def _is_shell(self) -> bool:
        self._enter(LOOP)
        time.sleep(0.1)  # a line editor may discard what is typed ahead
        try:
            return self._shell.ask("r=ok", _TEST_TAKES) == "ok"
        except LinkError:
            return False

    def _end_old_probe(self) -> None:
        """If one is on the line. Raises BoardBusy if it serves a run that may be alive."""
        stream, terms = (
            self._shell.stream,
            dataclasses.replace(self._shell.terms, deadline=_SILENT, resend=_SILENT / 2),
        )
        try:
            link = Link(stream, terms, owner=self._attempt.holder)
        except BoardBusy as busy:
            if not self._attempt.may_displace(busy.holder):
                raise
            link = Link(stream, self._shell.terms, owner=busy.holder)
        except LinkError:
            return
        link.terms = self._shell.terms
        with contextlib.suppress(LinkError):
            Probe(link).close()
