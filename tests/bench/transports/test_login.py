"""From a console in any state to a shell."""

import pytest

from hilbench._probe.link import SERIAL
from hilbench._transports import login
from hilbench._transports.base import Attempt
from hilbench._transports.console import ConsoleLog
from hilbench._transports.shell import LOOP, Shell
from hilbench._transports.streams import piped
from support.stand_ins import console

ASH = "exec busybox ash -i"
LOGIN = f"""
while :; do
    printf 'board login: '; read -r name
    [ -n "$name" ] || continue
    stty -echo; printf 'Password: '; read -r word; stty echo; echo
    [ "$name $word" = "root s3cret" ] && break
    echo 'Login incorrect'
done
printf 'Last login: today\\nChange your password: soon\\n# # #\\n'
{ASH}
"""
CONSOLES = {
    "auto-login, with busybox's cursor query": ASH,
    "press Enter": f"printf 'Please press Enter to activate this console. '; read -r _; {ASH}",
    "a login, and a MOTD that looks like prompts": LOGIN,
    "bracketed paste and OSC, 80 columns": (
        "stty cols 80; PS1='\\e]0;title\\a\\e[1m> \\e[0m' exec bash --norc -i"
    ),
    "a program left running": f"trap : INT; cat; {ASH}",
    "the loop of a killed run, deaf to Ctrl-C": f"trap '' INT; {LOOP}; {ASH}",
}
COUNTDOWN = b"U-Boot 2023.01\r\nHit any key to stop autoboot:  2 "


class UBoot:
    """A console that is at U-Boot, until that boots `linux`, a stream to a shell.

    It prints each of `screens` with a pause after it. A pause is a read that times out at once, so
    nothing depends on the clock. A countdown boots by itself when the screens run out.
    """

    def __init__(self, linux, screens, prompt, *, is_counting_down):
        self.commands = []
        self._linux = linux
        self._screens = list(screens)
        self._prompt = prompt
        self._is_counting_down = is_counting_down
        self._has_booted = False
        self._is_pause_due = False

    def settimeout(self, seconds):
        self._linux.settimeout(seconds)

    def sendall(self, data):
        if self._has_booted:
            self._linux.sendall(data)
            return
        self._is_counting_down = False
        for command in data.splitlines():
            self.commands.append(command)
            self._has_booted = command == b"boot"
        self._screens = [b"\r\n" + self._prompt]
        self._is_pause_due = False

    def recv(self, size):
        if self._has_booted:
            return self._linux.recv(size)
        if self._is_pause_due:
            self._is_pause_due = False
            raise TimeoutError
        if self._screens:
            self._is_pause_due = True
            return self._screens.pop(0)
        if self._is_counting_down:
            self._has_booted = True
            return self._linux.recv(size)
        raise TimeoutError


def commands_on_the_way_to_a_shell(screens, prompt=b"=> ", *, is_counting_down=False):
    """What is typed at U-Boot. It fails unless a shell is reached."""
    attempt = Attempt(60, ConsoleLog(), "a test", may_displace=lambda _: False, was_reached=False)
    with piped(["sh", "-c", "exec sh -i 2>&1"]) as linux:
        u_boot = UBoot(linux, screens, prompt, is_counting_down=is_counting_down)
        shell = Shell(u_boot, SERIAL)
        login.Login(shell, attempt, "root", None).run(booting=False)
        assert shell.ask("r=$((6 * 7))") == "42"
    return u_boot.commands


@pytest.mark.parametrize("prompt", [b"=> ", b"U-Boot> ", b"U-Boot # ", b"barebox@board:/ "])
def test_a_boot_loader_at_its_prompt_is_told_to_boot(prompt):
    assert commands_on_the_way_to_a_shell([prompt], prompt) == [b"boot"]


def test_a_boot_loader_that_shows_no_prompt_until_enter_is_told_to_boot():
    assert commands_on_the_way_to_a_shell([]) == [b"", b"boot"]


def test_no_key_is_pressed_at_the_autoboot_countdown():
    assert commands_on_the_way_to_a_shell([COUNTDOWN], is_counting_down=True) == []


def test_a_countdown_that_our_own_typing_stops_is_booted_all_the_same(monkeypatch):
    """A tick on its own cannot be told from a shell's prompt, so it is tested as one."""
    monkeypatch.setattr(login, "_SHELL_TEST_TIMEOUT", 0.5)
    commands = commands_on_the_way_to_a_shell([COUNTDOWN, b"\b\b\b 1 "], is_counting_down=True)
    assert commands[-1] == b"boot"


@pytest.mark.usefixtures("busybox")
@pytest.mark.parametrize("script", CONSOLES.values(), ids=CONSOLES)
@pytest.mark.needs("server")
def test_a_shell_is_reached_from(lab, script):
    (lab.folder / "secret").write_text("s3cret\r\n")
    with console(script) as device:
        lab.on_host(serial={"device": device, "password_file": "secret"})
        assert lab.works()
    assert lab.leftovers() == []


@pytest.mark.needs("server")
def test_a_wrong_password_is_named_and_not_shown(lab):
    (lab.folder / "secret").write_text("mistaken")
    with console(LOGIN) as device:
        lab.on_host(serial={"device": device, "password_file": "secret"})
        refusal = lab.refusal()
    assert "refused the login of root" in refusal
    assert "mistaken" not in refusal


@pytest.mark.needs("server")
def test_a_silent_line_is_named(lab):
    with console("stty -echo -isig; sleep 100") as device:
        lab.on_host(serial=device, timeouts={"connect": "2 s"})
        assert "check the cable and the baud rate" in lab.refusal()
