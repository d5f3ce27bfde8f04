"""From a console in any state to a shell.

The prompt is never guessed: a shell is whatever passes a test.
"""

import contextlib
import dataclasses
import time

from hilbench._probe import frames
from hilbench._probe.client import Probe
from hilbench._probe.link import BoardBusy, Link, LinkError
from hilbench._transports.base import Attempt
from hilbench._transports.screen import (
    AUTOBOOT_COUNTDOWN,
    BOOT_LOADER_PROMPT,
    LIKE_A_SHELL_PROMPT,
    LOGIN_PROMPT,
    LOGIN_REFUSED,
    PASSWORD_PROMPT,
    PRESS_ENTER,
    PROMPT_PAUSE,
    QUESTION,
    SILENCE,
    ScreenReader,
)
from hilbench._transports.shell import LOOP, Shell
from hilbench_base.errors import BenchError

# In seconds.
_SHELL_TEST_TIMEOUT = 3
_LINE_EDITOR_DELAY = 0.1  # it may discard what is typed ahead

_MOST_REFUSALS = 3  # one may be due to a lost character
_CTRL_C = b"\3"
_CTRL_U = b"\x15"  # erases the line
_ECHO_TEST = b"xx"  # two, since one may be lost


class Login:
    """Reads what a console shows and answers it, until it gives a shell or the attempt ends."""

    def __init__(self, shell: Shell, attempt: Attempt, user: str, password: str | None) -> None:
        self._shell = shell
        self._attempt = attempt
        self._user = user
        self._password = password
        self._deadline = time.monotonic() + attempt.timeout
        self._screens = ScreenReader(shell, attempt.console_log, self._deadline)
        self._boot = attempt.console_log.boot
        self._silences = 0
        self._refusals = 0
        self._gave_user = False  # and has typed nothing since but Enter
        self._gave_password = False  # and has not seen it refused
        self._not_shells: set[bytes] = set()  # prompts that have failed the test
        attempt.console_log.hide(password)

    def run(self, *, booting: bool) -> None:
        """Leaves the shell in its LOOP. `booting` says that QEMU has just been started."""
        log = self._attempt.console_log
        if booting:
            log.clear_alarm()
            self._boot.expect(self._attempt.timeout / 2)
        screen = self._screens.read(PROMPT_PAUSE)
        while time.monotonic() < self._deadline:
            if booting and log.panic:
                raise LinkError(log.panic)
            if self._may_type(screen) and self._answer(screen, booting=booting):
                self._boot.end()
                return
            screen = self._screens.read(SILENCE)
        raise LinkError(self._describe_failure(booting=booting))

    def _describe_failure(self, *, booting: bool) -> str:
        if words := self._screens.last_words():
            return f"the console gave no shell in time: its last words were {words}"
        if booting:
            return (
                f"its kernel printed nothing in {self._attempt.timeout:.0f} s; check that it is "
                "built for this machine and CPU, and that `append` names its console"
            )
        return "the console gave no shell in time: it was silent; check the cable and the baud rate"

    def _may_type(self, screen: bytes) -> bool:
        """While a kernel boots, only a prompt is answered: it shows that someone is listening."""
        if not self._boot.is_booting:
            return True
        prompt = screen.rpartition(b"\n")[2]
        if BOOT_LOADER_PROMPT.search(prompt):
            return True
        signs = (LOGIN_PROMPT, PASSWORD_PROMPT, LIKE_A_SHELL_PROMPT, PRESS_ENTER)
        if any(sign.search(prompt) for sign in signs):
            self._boot.end()
        return not self._boot.is_booting

    def _answer(self, screen: bytes, *, booting: bool) -> bool:
        """Does what the screen calls for. True if it was a shell's."""
        prompt = screen.rpartition(b"\n")[2]
        if LOGIN_REFUSED.search(screen):
            self._count_refusal()
        if frames.FROM_PROBE in screen:
            self._end_old_probe()
        elif LOGIN_PROMPT.search(prompt):
            self._give_user()
        elif PASSWORD_PROMPT.search(prompt):
            self._give_password()
        elif BOOT_LOADER_PROMPT.search(prompt):  # one of our own bytes has stopped the boot
            self._enter("boot")
            self._boot.begin()
        elif prompt.strip() and not AUTOBOOT_COUNTDOWN.search(prompt):
            return self._answer_unknown_prompt(prompt)
        elif not screen.strip() and (booting or self._boot.may_be_booting):
            self._enter("")
        elif not screen.strip():
            self._silences += 1
            self._wake_console(self._silences, echoes=bool(screen))
        return False

    def _answer_unknown_prompt(self, prompt: bytes) -> bool:
        """It is a shell's, or a login's in another language. True if it is a shell's.

        In any language, a question that hides what is typed wants a password. One that shows it,
        and is no shell's prompt, wants a name.
        """
        is_question = bool(QUESTION.search(prompt))
        may_want_password = is_question or self._gave_user
        if may_want_password and not LIKE_A_SHELL_PROMPT.search(prompt) and not self._echoes():
            self._give_password()
        elif is_question and prompt in self._not_shells and not self._gave_user:
            self._give_user()
        else:
            self._gave_user = False
            if self._is_shell():
                return True
            self._not_shells.add(prompt)
            self._shell.write(_CTRL_C + b"\n")
        return False

    def _give_user(self) -> None:
        if self._gave_password:  # and here is the login again, whatever it has said
            self._count_refusal()
        self._enter(self._user)
        self._gave_user = True

    def _give_password(self) -> None:
        """A prompt that did not follow our user name is not given our password."""
        self._enter(self._password if self._gave_user and self._password else "")
        self._gave_password = self._gave_user
        self._gave_user = False

    def _count_refusal(self) -> None:
        self._gave_password = False
        self._refusals += 1
        if self._refusals == _MOST_REFUSALS:
            raise BenchError(
                f"the console refused the login of {self._user}; check user and password_env"
            )

    def _echoes(self) -> bool:
        """Whether typing draws anything but asterisks. What it types is erased."""
        self._shell.write(_ECHO_TEST)
        shown = self._screens.read(SILENCE)
        self._shell.write(_CTRL_U)
        return bool(shown.strip(b"*"))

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
        impatient = dataclasses.replace(settings, deadline=SILENCE, resend=SILENCE / 2)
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
