"""Machines that the bench starts in QEMU. The contract's test covers the other SoC model."""

import contextlib
import os
import shlex

import pytest

from hilbench._targets import find_target
from hilbench._transports.base import Attempt
from hilbench._transports.console import ConsoleLog
from hilbench._transports.machine import Machine
from support.stand_ins import OWN_NAMESPACES

# It stands for QEMU: it writes down its pid, and becomes a shell on the UART's socket.
FAKE_QEMU = f"""#!/bin/bash
echo $$ >"$0.pid"
[[ $* =~ id=uart,fd=([0-9]+) ]]
exec {shlex.join(OWN_NAMESPACES)} sh -i <&"${{BASH_REMATCH[1]}}" >&0 2>&0
"""


@pytest.mark.needs("qemu")
def test_an_soc_model_boots_to_a_shell_on_its_uart():
    attempt = Attempt(300, ConsoleLog(), "a test", may_displace=lambda _: False, was_reached=False)
    with (
        Machine(machine="orangepi-pc").wiring() as wiring,
        wiring.transport.shell(attempt) as shell,
    ):
        assert "Orange Pi PC" in shell.ask("r=$(cat /proc/device-tree/model)")


def test_the_emulator_is_the_qemu_that_the_bench_started(lab, monkeypatch):
    qemu = lab.folder / "qemu-system-arm"
    qemu.write_text(FAKE_QEMU)
    qemu.chmod(0o755)
    monkeypatch.setenv("PATH", str(lab.folder), prepend=os.pathsep)
    (lab.folder / "kernel").touch()
    lab.on_host(qemu={"machine": "virt", "kernel": "kernel"})
    with contextlib.closing(find_target("board", lab.path)) as target:
        assert target.emulator_pid() is None
        with target.session(lab.folder):
            assert target.emulator_pid() == int(qemu.with_suffix(".pid").read_text())
    assert target.emulator_pid() is None
