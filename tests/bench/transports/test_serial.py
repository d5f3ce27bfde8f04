"""A serial line, once it has a shell."""

import os

import pytest
from pexpect import TIMEOUT
from pexpect.fdpexpect import fdspawn

from support.stand_ins import console

pytestmark = pytest.mark.usefixtures("busybox")

ASH = "exec busybox ash -i"


@pytest.mark.needs("server")
def test_a_refused_board_is_left_at_its_prompt(lab):
    with console(ASH) as device:
        lab.on_host(serial=device, workdir=str(lab.folder / "absent"))
        assert "absent does not exist" in lab.refusal()
        with fdspawn(os.open(device, os.O_RDWR | os.O_NOCTTY)) as line:
            for _ in range(10):  # a line editor may discard what is typed ahead
                line.sendline("echo $((6 * 7))-here")
                was_answered = line.expect([TIMEOUT, "42-here"], timeout=1) == 1
                if was_answered:
                    break
    assert was_answered


@pytest.mark.needs("server")
def test_lost_bytes_kernel_messages_split_characters_and_long_lines(lab):
    script = lab.folder / "bytes.sh"
    script.write_text('#!/bin/sh\nprintf "%s\\377\\n" "$1"\n')
    with console(ASH, loss=1e-4, chatter=0.02) as device:
        lab.on_host(serial=device)
        assert lab.exec_json("你好" * 1000, binary=script)["stdout"] == "你好" * 1000 + "\ufffd\n"
    assert lab.leftovers() == []
