import contextlib
import json
import subprocess
import sys
from pathlib import Path

import pexpect
import pytest

from hilbench._targets import find_targets
from hilbench_base.errors import UsageError
from support.bench import SCRIPTS, descendant_named, eventually, hilbench
from support.stand_ins import console, sshd

MEMORY = {"kind": "memory", "args": "say=READY serve", "limits": {"peak_rss": "10 MiB"}}


@pytest.fixture
def four(lab):
    with contextlib.ExitStack() as stack:
        ways = [{"serial": stack.enter_context(console("exec sh -i"))} for _ in range(3)]
        ways.append({"ssh": stack.enter_context(sshd(lab.folder / "sshd"))})
        shared = {"tags": "nightly", "workdir": str(lab.workdir)}
        lab.write(**{f"board-{number}": way | shared for number, way in enumerate(ways)})
        yield


def verdicts(out):
    return {
        path.parent.name: json.loads(path.read_text())["verdict"]
        for path in out.glob("*/record.json")
    }


@pytest.mark.usefixtures("four")
def test_four_boards_by_their_tag_give_four_records(lab):
    result = lab.run(MEMORY, target="nightly")
    assert result.code == 0, result.output
    assert verdicts(result.folder) == {f"board-{number}": "pass" for number in range(4)}


@pytest.mark.usefixtures("four")
@pytest.mark.parametrize("is_remote", [False, True])
def test_and_under_xdist_also_with_remote_workers(lab, is_remote):
    (lab.folder / "checks").mkdir()
    (lab.folder / "checks/test_suite.py").write_text(
        "def test_it(hil_scenario):\n    hil_scenario.run()\n"
    )
    remote = ["--dist=load", "--rsyncdir=checks", f"--tx=2*popen//chdir={lab.folder / 'far'}"]
    workers = remote if is_remote else ["-n", "2"]
    # xdist refuses a path on its own unless it is absolute and among those that it copies.
    options = [
        "--hil-target=nightly",
        f"--hil-lab={lab.path}",
        f"--hil-suite={lab.bench.write(MEMORY, MEMORY)}",
    ]
    command = [sys.executable, "-m", "pytest", lab.folder / "checks", *workers, *options]
    done = subprocess.run(command, cwd=lab.folder, capture_output=True, text=True, timeout=600)
    assert done.returncode == 0, done.stdout + done.stderr
    assert verdicts(lab.folder / "hil-results") == {
        f"board-{number}": "pass" for number in range(4)
    }


def test_two_hosts_take_turns_and_a_killed_holder_frees_the_board(lab, guest, cable):
    """The second run comes by another address, so only the lock on the board itself can stop it."""
    lab.write(board={"ssh": guest.ssh}, same={"ssh": guest.ssh | {"port": cable.port}})
    stuck = MEMORY | {"args": "hang", "timeout": "10 min"}
    with lab.bench.start(stuck, target="board", like="qemu-a7") as first:
        try:
            eventually(lambda: "specimen" in guest.leftovers())
            (listed,) = json.loads(hilbench("targets", "same", "--lab", lab.path, "--json").stdout)
            assert listed["state"].startswith("held by")
            assert f"pid {first.pid}" in listed["state"]
            suite = lab.bench.write(MEMORY, target="qemu-a7")
            command = [
                "run",
                str(suite),
                "--target",
                "same",
                "--lab",
                str(lab.path),
                "--out",
                str(lab.folder / "second"),
            ]
            second = pexpect.spawn(str(SCRIPTS / "hilbench"), command, timeout=120)
            second.expect(f"waiting for its turn.*pid {first.pid}")
            assert first.poll() is None
        finally:
            first.kill()
    second.expect(pexpect.EOF)
    assert second.wait() == 0
    assert "free: linux,dummy-virt, armv7" in hilbench("targets", "board", "--lab", lab.path).stdout


def test_a_shell_opens_on_a_board_and_leaves_nothing(lab, guest):
    lab.write(board={"ssh": guest.ssh})
    done = hilbench(
        "shell",
        "board",
        "--lab",
        lab.path,
        input="touch mine; echo $((6 * 7)) $(uname -m); exit 5\n",
    )
    assert (done.returncode, "42 armv7l" in done.stdout) == (5, True), done.stderr
    assert guest.leftovers() == []


def test_a_guest_listens_on_no_port_that_a_stale_one_could_hold(bench):
    with bench.start(MEMORY | {"args": "hang", "timeout": "10 min"}, target="qemu-a7") as process:
        try:
            eventually(lambda: list(bench.folder.glob("out/evidence/01-*/console.log")))
            qemu = eventually(lambda: descendant_named(process.pid, "qemu-system"))
            files = {str(fd.readlink()) for fd in Path(f"/proc/{qemu}/fd").iterdir()}
            tables = "".join(Path("/proc/net", name).read_text() for name in ("tcp", "udp"))
        finally:
            process.kill()
    sockets = {name[8:-1] for name in files if name.startswith("socket:")}
    assert len(sockets) >= 3
    assert not sockets & set(tables.split())


@pytest.mark.parametrize(
    ("board", "message"),
    [
        ("ssh: {host: a, prot: 22}", "lab.yaml:3: prot: unknown key; did you mean 'port'?"),
        ("ssh: {host: a, password: s3cret}", "use password_env or password_file"),
        ("ssh: {host: -oProxyCommand=x}", "is not a valid name"),
        ("ssh: a\n    labgrid: env.yaml", "cannot go with ssh"),
        ("serial: {device: /dev/ttyS0, baud: 11520}", "standard rate"),
        ("ssh: a\n    timeouts: {boot: 60}", "lab.yaml:4: boot: '60' has no unit"),
        ("tags: x", "needs one of ssh, serial, labgrid and qemu"),
        ("qemu: {machine: virt}", "kernel: is required"),
    ],
)
def test_a_bad_lab_file_is_refused_with_its_line(lab, board, message):
    lab.path.write_text(f"targets:\n  board:\n    {board}\n")
    with pytest.raises(UsageError) as refusal:
        find_targets(["board"], lab.path)
    assert message in str(refusal.value)
    assert "s3cret" not in str(refusal.value)
