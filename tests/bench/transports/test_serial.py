import os

import pytest
from pexpect import TIMEOUT
from pexpect.fdpexpect import fdspawn

from hilbench._transports.shell import LOOP
from support.stand_ins import console

pytestmark = pytest.mark.usefixtures("busybox")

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
    "bracketed paste and OSC, 80 columns": "stty cols 80; PS1='\\e]0;title\\a\\e[1m> \\e[0m' exec bash --norc -i",
    "a program left running": f"trap : INT; cat; {ASH}",
    "the loop of a killed run, deaf to Ctrl-C": f"trap '' INT; {LOOP}; {ASH}",
}


@pytest.mark.parametrize("script", CONSOLES.values(), ids=CONSOLES)
def test_a_shell_is_reached_from(lab, script):
    (lab.folder / "secret").write_text("s3cret\r\n")
    with console(script) as device:
        lab.on_host(serial={"device": device, "password_file": "secret"})
        assert lab.works()
    assert lab.leftovers() == []


def test_a_refused_board_is_left_at_its_prompt(lab):
    with console(ASH) as device:
        lab.on_host(serial=device, workdir=str(lab.folder / "absent"))
        assert "absent does not exist" in lab.refusal()
        with fdspawn(os.open(device, os.O_RDWR | os.O_NOCTTY)) as line:
            for _ in range(10):  # a line editor may discard what is typed ahead
                line.sendline("echo $((6 * 7))-here")
                if heard := line.expect([TIMEOUT, "42-here"], timeout=1):
                    break
    assert heard


def test_a_wrong_password_is_named_and_not_shown(lab):
    (lab.folder / "secret").write_text("mistaken")
    with console(LOGIN) as device:
        lab.on_host(serial={"device": device, "password_file": "secret"})
        refusal = lab.refusal()
    assert ("refused the login of root" in refusal, "mistaken" in refusal) == (True, False)


def test_a_silent_line_is_named(lab):
    with console("stty -echo -isig; sleep 100") as device:
        lab.on_host(serial=device, timeouts={"connect": "2 s"})
        assert "check the cable and the baud rate" in lab.refusal()


def test_lost_bytes_kernel_messages_split_characters_and_long_lines(lab):
    script = lab.folder / "bytes.sh"
    script.write_text('#!/bin/sh\nprintf "%s\\377\\n" "$1"\n')
    with console(ASH, loss=1e-4, chatter=0.02) as device:
        lab.on_host(serial=device)
        assert lab.says("你好" * 1000, binary=script)["stdout"] == "你好" * 1000 + "\ufffd\n"
    assert lab.leftovers() == []


def test_a_shell_with_no_base64_stat_or_sha256sum(lab):
    (tools := lab.folder / "bin").mkdir()
    for name in ("sh", "cat", "chmod", "rm"):
        (tools / name).symlink_to(f"/bin/{name}")
    with console(f"PATH={tools} exec sh -i") as device:
        lab.on_host(serial=device)
        assert lab.works()
