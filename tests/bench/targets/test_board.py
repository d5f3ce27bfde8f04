"""A board as a target: what it knows without logging in, and what the bench leaves on it."""

import contextlib
import os
import shlex
import signal
import socket
import sys

import pytest

from hilbench._probe.client import Probe
from hilbench._targets import find_target
from hilbench._targets.board import BoardTarget
from hilbench_base.processes import process_name
from support.bench import KIB, MIB, eventually, hilbench
from support.stand_ins import OWN_NAMESPACES, sshd

MEMORY = {"kind": "memory", "args": "say=READY serve", "limits": {"peak_rss": "10 MiB"}}
ALIGNMENT = {
    "kind": "fault",
    "fault": "strict-alignment",
    "args": "misalign say=READY serve",
    "expect": "crashes",
}
BAD_BLOCK = {
    "kind": "fault",
    "fault": "read-error",
    "file": "model.bin",
    "args": "load=model.bin say=READY serve",
}
CAP = {"kind": "fault", "fault": "memory-cap", "cap": "4 MiB", "args": "say=READY sum"}
# It stands for an emulator: it writes down its pid, runs the rest of its command line, and uses
# more CPU time than that does.
EMULATOR = """
import os, pathlib, subprocess, sys, time
pathlib.Path("emulator.pid").write_text(str(os.getpid()))
while time.process_time() < 0.5:
    pass
subprocess.call(sys.argv[1:])
"""


def test_asking_for_the_architecture_makes_no_connection(lab):
    with socket.create_server(("127.0.0.1", 0)) as server:
        ssh = {"host": "127.0.0.1", "port": server.getsockname()[1], "config": os.devnull}
        board = {"ssh": ssh, "timeouts": {"connect": "1 s"}}
        lab.write(declared=board | {"arch": "aarch64"}, undeclared=board)
        assert find_target("declared", lab.path).arch() == "aarch64"
        with pytest.raises(AssertionError, match="has not been opened"):
            find_target("undeclared", lab.path).arch()
        server.setblocking(False)
        with pytest.raises(BlockingIOError):
            server.accept()


@pytest.mark.parametrize("beside_ssh", [False, True])
@pytest.mark.needs("server")
def test_a_console_command_is_the_emulator_only_of_a_board_that_is_emulated(
    lab, monkeypatch, beside_ssh
):
    emulator = shlex.join([sys.executable, "-c", EMULATOR, *OWN_NAMESPACES, "sh", "-i"])
    settings = {"serial": {"command": f"{emulator}; echo the shell was only waiting"}}
    with contextlib.ExitStack() as stack:
        if beside_ssh:
            settings["ssh"] = stack.enter_context(sshd(lab.folder / "sshd"))
        lab.on_host(**settings)
        target = stack.enter_context(contextlib.closing(find_target("board", lab.path)))
        probe = stack.enter_context(target.session(lab.folder))
        pid_file = lab.folder / "emulator.pid"
        pid = int(eventually(lambda: pid_file.exists() and pid_file.read_text()))

        files = {"/proc/device-tree/model": "Acme Gateway"}
        monkeypatch.setattr(Probe, "read", lambda probe, path: files.get(path))
        assert not target.describe(probe).emulated
        assert target.emulator_pid() is None

        assert process_name(pid).startswith("python")
        with monkeypatch.context() as renamed:
            renamed.setattr("hilbench._targets.board.process_name", lambda pid: "qemu-system-arm")
            assert target.emulator_pid() == pid

        files["/proc/device-tree/model"] = "linux,dummy-virt"
        assert target.describe(probe).emulated
        assert target.emulator_pid() == pid
    assert target.emulator_pid() is None


def test_a_file_is_sent_once_hashed_again_and_the_cache_is_capped(lab, guest, cable):
    def bytes_sent_for(name, **settings):
        lab.write(board={"ssh": guest.ssh | {"port": cable.port}} | settings)
        before = cable.bytes_carried
        assert lab.run(MEMORY, like="qemu-a7", files=[name]).code == 0
        return cable.bytes_carried - before

    for name in "ab":
        (lab.folder / name).write_bytes(f"{name} {lab.folder}".encode().ljust(MIB))
    assert bytes_sent_for("a") > MIB
    assert bytes_sent_for("a") < 100 * KIB
    guest.sh(
        "for f in $(find /data/hilbench-cache-0 -size 1024k); "
        "do printf x | dd of=$f conv=notrunc; done"
    )
    assert bytes_sent_for("a") > MIB
    assert bytes_sent_for("b", cache="1.5 MiB") > MIB
    assert int(guest.sh("du -sk /data/hilbench-cache-0").split()[0]) <= 1536 + 8


def test_faults_of_the_whole_board_need_its_opt_in_and_are_put_back(lab, guest):
    lab.write(board={"ssh": guest.ssh})
    result = lab.run(ALIGNMENT, BAD_BLOCK, CAP, like="qemu-a7")
    verdicts = [scenario["verdict"] for scenario in result.record["scenarios"]]
    assert verdicts == ["skipped", "skipped", "pass"], result.output
    lab.write(board={"ssh": guest.ssh, "allow": "strict-alignment, read-error"})
    result = lab.run(ALIGNMENT, BAD_BLOCK, like="qemu-a7")
    assert result.code == 0, result.output
    assert guest.leftovers() == []


def test_ctrl_c_puts_the_alignment_mode_back(lab, guest):
    lab.write(board={"ssh": guest.ssh, "allow": "strict-alignment"})
    script = lab.folder / "waits.sh"
    script.write_text("#!/bin/sh\ngrep -q signal /proc/cpu/alignment && sleep 600\necho READY\n")
    with lab.bench.start(
        ALIGNMENT, target="board", like="qemu-a7", binary=str(script), timeout="10 min"
    ) as process:
        try:
            eventually(lambda: "signal" in guest.sh("cat /proc/cpu/alignment"))
        finally:
            process.send_signal(signal.SIGINT)
        assert process.wait(120) == 4
    assert guest.leftovers() == []


def test_a_shell_opens_on_a_board_and_leaves_nothing(lab, guest):
    lab.write(board={"ssh": guest.ssh})
    keys = "touch mine; echo $((6 * 7)) $(uname -m); exit 5\n"
    result = hilbench("shell", "board", "--lab", lab.path, input=keys)
    assert result.returncode == 5, result.stderr
    assert "42 armv7l" in result.stdout
    assert guest.leftovers() == []


@pytest.mark.parametrize(("losses", "exit_code"), [(1, 0), (2, 3)])
def test_one_lost_link_before_the_first_scenario_does_not_end_the_run(
    lab, guest, cable, cli, monkeypatch, losses, exit_code
):
    lab.write(board={"ssh": guest.ssh | {"port": cable.port}})
    describe = BoardTarget.describe
    cuts = [cable.cut] * losses

    def describe_after_a_cut(target, probe):
        if cuts:
            cuts.pop()()
            eventually(probe.ping)  # it raises once the cut has come
        return describe(target, probe)

    monkeypatch.setattr(BoardTarget, "describe", describe_after_a_cut)
    suite = lab.bench.write(MEMORY, target="qemu-a7")
    options = ["--target", "board", "--lab", lab.path, "--out", lab.folder / "out"]
    code, output = cli("run", suite, *options)
    assert code == exit_code, output
    assert "the link was lost while the board stayed up" in output
