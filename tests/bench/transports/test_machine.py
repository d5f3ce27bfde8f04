"""Machines that the bench starts in QEMU. test_board_root.py has the other SoC model."""

import contextlib
import logging
import os
import random
import shlex

import pytest

from hilbench._probe.ram_window import RamWindow
from hilbench._targets import find_target
from hilbench._transports.machine_ram import default_ram_size, option_about_ram
from hilbench_base.cache import file_sha256
from support.bench import MIB
from support.stand_ins import OWN_NAMESPACES

# It stands for QEMU: it writes down its pid, and becomes a shell on the UART's socket.
FAKE_QEMU = f"""#!/bin/bash
echo $$ >"$0.pid"
[[ $* =~ id=uart,fd=([0-9]+) ]]
exec {shlex.join(OWN_NAMESPACES)} sh -i <&"${{BASH_REMATCH[1]}}" >&0 2>&0
"""


def arrives(probe, folder, size):
    """Whether so many new bytes are on the machine afterwards, as it hashes them from its disk."""
    source = folder / "source"
    source.write_bytes(random.Random(size).randbytes(size))
    probe.place(source, file_sha256(source), str(size), 0o644)
    return probe.has_stored(file_sha256(source), size)


@pytest.mark.needs("qemu")
def test_an_soc_model_takes_files_through_its_ram_or_else_through_its_uart(
    lab, caplog, monkeypatch
):
    caplog.set_level(logging.INFO, "hilbench")
    lab.write(board={"qemu": {"machine": "orangepi-pc"}, "timeouts": {"boot": "10 min"}})
    with (
        contextlib.closing(find_target("board", lab.path)) as target,
        target.session(lab.folder) as probe,
    ):
        assert "Orange Pi PC" in probe.read("/proc/device-tree/model")
        assert arrives(probe, lab.folder, MIB + 1)
        assert "UART" not in caplog.text
        assert "sending the probe:" not in caplog.text  # it is in the image
        write = RamWindow.write
        monkeypatch.setattr(RamWindow, "write", lambda window, data: write(window, data[::-1]))
        assert arrives(probe, lab.folder, 5000)
        assert "UART, which is slow: a file that went through its RAM arrived" in caplog.text


@pytest.mark.parametrize(
    ("options", "clash"),
    [
        (["-m", "256"], "-m"),
        (["--mem-path", "/tmp"], "--mem-path"),
        (["-object", "memory-backend-ram,id=a,size=1G"], "memory-backend-ram,id=a,size=1G"),
        (["-machine", "secure=on", "-monitor", "none", "-mtdblock", "flash"], None),
    ],
)
def test_ram_that_the_users_options_set_up_is_left_alone(options, clash):
    assert option_about_ram(options) == clash


@pytest.mark.needs("qemu")
def test_qemu_says_how_much_ram_a_machine_has():
    assert default_ram_size("armv7", "raspi2b") == 1024 * MIB
    assert default_ram_size("armv7", "no-such-machine") == 0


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
