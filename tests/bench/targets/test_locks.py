"""One run at a time on a board."""

import json

import pexpect
import pytest

from support.adb_stand_ins import adb_server
from support.bench import SCRIPTS, eventually, hilbench

MEMORY = {"kind": "memory", "args": "say=READY serve", "limits": {"peak_rss": "10 MiB"}}


@pytest.fixture
def _adb_server():
    with adb_server():
        yield


@pytest.mark.usefixtures("_adb_server")
def test_two_hosts_take_turns_and_a_killed_holder_frees_the_board(lab, guest):
    """The second run comes by another transport, so only the lock on the board can stop it."""
    lab.write(board={"ssh": guest.ssh}, same={"adb": f"127.0.0.1:{guest.adb_port}"})
    stuck = MEMORY | {"args": "hang", "timeout": "10 min"}
    with lab.bench.start(stuck, target="board", like="qemu-a7") as first:
        try:
            eventually(lambda: "specimen" in guest.leftovers())
            (listed,) = json.loads(hilbench("targets", "same", "--lab", lab.path, "--json").stdout)
            assert listed["state"].startswith("held by")
            assert f"pid {first.pid}" in listed["state"]
            suite = lab.bench.write(MEMORY, target="qemu-a7")
            options = ["--target=same", f"--lab={lab.path}", f"--out={lab.folder / 'second'}"]
            command = ["run", str(suite), *options]
            second = pexpect.spawn(str(SCRIPTS / "hilbench"), command, timeout=120)
            second.expect(f"waiting for its turn.*pid {first.pid}")
            assert first.poll() is None
        finally:
            first.kill()
    second.expect(pexpect.EOF)
    assert second.wait() == 0
    assert "free: linux,dummy-virt, armv7" in hilbench("targets", "board", "--lab", lab.path).stdout
