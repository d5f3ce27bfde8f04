"""From a console in any state to a shell."""

import re

import pytest

from hilbench._probe.link import SERIAL, LinkError
from hilbench._transports import boot, login
from hilbench._transports.base import Attempt
from hilbench._transports.console import ConsoleLog
from hilbench._transports.shell import LOOP, Shell
from hilbench._transports.streams import piped
from hilbench_base.errors import BenchError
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
TICK = b"\b\b\b 1 "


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
    assert commands_on_the_way_to_a_shell([COUNTDOWN, TICK], is_counting_down=True) == []


def test_a_countdown_that_our_own_typing_stops_is_booted_all_the_same(monkeypatch):
    """A tick on its own cannot be told from a shell's prompt, so it is tested as one."""
    monkeypatch.setattr(login, "_SHELL_TEST_TIMEOUT", 0.5)
    commands = commands_on_the_way_to_a_shell([TICK], is_counting_down=True)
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


@pytest.mark.needs("server")
def test_a_login_shell_that_is_not_posix_is_used_and_no_file_is_left(lab):
    home = lab.folder / "home"
    home.mkdir()
    with console(f"cd {home}; HOME={home} exec tcsh -f") as device:
        lab.on_host(serial=device)
        assert lab.works()
        assert lab.works()
    assert list(home.iterdir()) == []


class Getty:
    """A login with those prompts, and then a shell. A pause is a read that times out at once."""

    def __init__(self, name_prompt, password_prompt, shell_prompt=b"# ", password=b"s3cret"):
        self.echoed = b""
        self._prompts = {"name": name_prompt, "password": password_prompt, "shell": shell_prompt}
        self._password = password
        self._state = "name"
        self._name = self._line = b""
        self._output = name_prompt

    def settimeout(self, _):
        pass

    def recv(self, _):
        output, self._output = self._output, b""
        if not output:
            raise TimeoutError
        return output

    def sendall(self, data):
        for key in (bytes([byte]) for byte in data):
            if key == b"\n":
                self._output += b"\r\n"
                self._take_line()
                self._output += self._prompts[self._state]
            elif self._state != "password":
                self._output += key
                self.echoed += key
            self._line = b"" if key in b"\n\3\x15" else self._line + key

    def _take_line(self):
        if self._state == "name" and self._line:
            self._name = self._line
            is_free = self._name == b"root" and not self._password
            self._state = "shell" if is_free else "password"
        elif self._state == "password":
            is_right = (self._name, self._line) == (b"root", self._password)
            self._state = "shell" if is_right else "name"
            self._output += b"" if is_right else b"???\r\n"
        elif self._state == "shell" and (question := re.search(rb"\(\((\d+)", self._line)):
            self._output += b"<%s|ok|ok>" % question[1]


@pytest.fixture
def _quick_shell_test(monkeypatch):
    monkeypatch.setattr(login, "_LINE_EDITOR_DELAY", 0)
    monkeypatch.setattr(Shell, "ask", ask_once)


def ask_once(shell, command, _=None):
    shell.send_command(f"{command} $((7))")
    if shell.expect([re.compile(rb"<7\|ok\|ok>")], 60):
        return "ok"
    raise LinkError("no answer")


def log_in(stream, password="s3cret", *, booting=False, log=None, timeout=60):
    attempt = Attempt(timeout, log or ConsoleLog(), "a test", lambda _: False, was_reached=False)
    login.Login(Shell(stream, SERIAL), attempt, "root", password).run(booting=booting)


PROMPTS = [
    (b"board login: ", b"Passwort: "),
    (b"board login: ", "Mot de passe\N{NO-BREAK SPACE}: ".encode()),
    (b"board login: ", "口令".encode()),
    ("登录\N{FULLWIDTH COLON}".encode("gbk"), "密码\N{FULLWIDTH COLON} ".encode("gbk")),
    (b"Anmeldung: ", b"Passwort: "),
]


@pytest.mark.usefixtures("_quick_shell_test")
@pytest.mark.parametrize("prompts", PROMPTS)
def test_a_login_in_another_language_is_passed_or_its_refusal_is_named(prompts):
    getty = Getty(*prompts)
    log_in(getty)
    assert b"s3cret" not in getty.echoed
    with pytest.raises(BenchError, match="refused the login of root"):
        log_in(Getty(*prompts), "mistaken")


@pytest.mark.usefixtures("_quick_shell_test")
@pytest.mark.parametrize("shell_prompt", [b"root@board:", b"board> ", b"~ "])
def test_a_shell_that_needs_no_password_is_not_told_it(shell_prompt):
    getty = Getty(b"login: ", b"Passwort: ", shell_prompt, password=None)
    log_in(getty)
    assert b"s3cret" not in getty.echoed


class OldPl011:
    """The console of a kernel before 4.17. If it is typed at before `getty` runs, it goes deaf.

    There are several pauses after each of `screens`.
    """

    def __init__(self, screens, getty):
        self._coming = [piece for screen in screens for piece in (screen, *[b""] * 8)]
        self._getty = getty

    def settimeout(self, _):
        pass

    def sendall(self, data):
        assert not self._coming, f"{data} was typed into a booting kernel"
        self._getty.sendall(data)

    def recv(self, size):
        if not self._coming:
            return self._getty.recv(size)
        if piece := self._coming.pop(0):
            return piece
        raise TimeoutError


U_BOOT = [b"U-Boot 2016.03\r\nDRAM:  ", b"512 MiB\r\n## Loading kernel\r\n", b"Loading: #", b"##"]
BOOTS = {
    "quiet": [b""],
    "from U-Boot": [*U_BOOT, b"\r\nStarting kernel ...\r\n\r\n"],
    "in mid-line": [b"Uncompressing Linux...", b" done\r\nLinux version 4.1.15\r\nNET:"],
    "joined late": [b"[    2.5] pinctrl core\r\n", b"[    2.9] Serial: AMBA PL011 #"],
}


@pytest.mark.usefixtures("_quick_shell_test")
@pytest.mark.parametrize("started_by", ["qemu", "power switch", "itself"])
@pytest.mark.parametrize("name", BOOTS)
def test_nothing_is_typed_into_a_booting_kernel(name, started_by):
    log = ConsoleLog()
    if started_by == "power switch":
        log.boot.switched_on()
    console = OldPl011([*BOOTS[name], b"\r\n"], Getty(b"login: ", b"Password: "))
    if (name, started_by) == ("quiet", "itself"):  # it cannot be told from a console that is idle
        with pytest.raises(AssertionError, match="typed into a booting kernel"):
            log_in(console, log=log)
    else:
        log_in(console, booting=started_by == "qemu", log=log)


@pytest.mark.usefixtures("_quick_shell_test")
@pytest.mark.parametrize(
    "last", [b"Freeing unused kernel memory: 1K\r\n", b"login: eth0: up\r\n", b"/ # eth0: up\r\n"]
)
def test_a_prompt_that_is_not_in_sight_is_asked_for_once_the_kernel_is_up(last):
    getty = Getty(b"login: ", b"Password: ")
    getty.recv(1)  # its first prompt
    screens = iter([b"Linux version 4.1.15\r\n", last])
    getty.recv = lambda size: next(screens, None) or Getty.recv(getty, size)
    log_in(getty, timeout=30)


@pytest.mark.usefixtures("_quick_shell_test")
def test_a_boot_that_is_silent_for_longer_than_expected_is_given_only_enter(monkeypatch):
    monkeypatch.setattr(boot, "_SILENT_BOOT", 0)
    getty = Getty(b"login: ", b"Password: ")
    typed = []

    def type_at(data):
        if len(typed) < 8:
            typed.append(data)
        else:
            Getty.sendall(getty, data)

    getty.recv(1)  # its first prompt
    getty.sendall = type_at
    log = ConsoleLog()
    log.boot.switched_on()
    log_in(getty, log=log)
    assert typed == [b"\n"] * 8


def test_a_reset_is_known_by_the_kernels_clock_alone():
    log = ConsoleLog()
    log.add(b"[    0.8] Run /init as init process\n[    0.9] eth0: up\n")
    assert not log.boot.is_booting
    log.add(b"[    0.2] missing clock-frequency property\n")
    assert log.boot.is_booting


def test_a_kernel_that_does_not_boot_is_named():
    silent = Getty(b"", b"")
    silent.sendall = lambda _: None
    with pytest.raises(LinkError, match=r"its kernel printed nothing .* `append` names"):
        log_in(silent, booting=True, timeout=0.01)
    panic = b"[    1.2] Kernel panic - not syncing: VFS: Unable to mount root fs\r\n"
    with pytest.raises(LinkError, match=r"the kernel panicked: .*Unable to mount root fs"):
        log_in(OldPl011([panic], silent), booting=True)
