"""Real power cuts, on a stand-in for a board: a guest whose monitor stops it and resets it."""

import pytest

from hilbench_base.processes import tool_output
from support import keeper, stand_ins
from support.bench import eventually

# It holds its file empty for as long as it serves, so that any cut damages it.
FRAGILE = """#!/bin/sh
[ -s state ] || [ ! -e state ] && answer=fine || answer=ERROR
: >state; sync; echo READY
while read -r request; do echo $answer; done
echo saved >state
"""


@pytest.fixture
def board(tmp_path, monkeypatch):
    """It is not the guest that other tests share, and its disk has a journal."""

    def make_disk(path, size, _):
        tool_output("mke2fs", "e2fsprogs", ["-q", "-t", "ext4", str(path), f"{size >> 10}k"])

    monkeypatch.setattr(stand_ins, "make_disk", make_disk)
    (tmp_path / "no-adbd").mkdir()
    guest = stand_ins.Guest(tmp_path, tmp_path / "no-adbd")
    with guest.running():
        eventually(guest.is_up)
        yield guest


@pytest.mark.needs("qemu")
def test_real_cuts_need_the_opt_in_and_a_switch_that_works_and_leave_nothing(lab, board):
    script = lab.folder / "fragile.sh"
    script.write_text(FRAGILE)
    subject = keeper.subject(lab.folder) | {"binary": str(script), "like": "qemu-a7"}
    scenario = keeper.scenario("", cuts=1, within="1 s")
    then = {"kind": "memory", "limits": {"peak_rss": "20 MiB"}}

    lab.write(board={"ssh": board.ssh, "power": board.power})
    board.sh("mkdir /data/hilbench-cut-0")  # as a run leaves it that ends while the power is off
    assert "`allow: power-cut`" in lab.run(scenario, **subject).scenario["reason"]
    assert board.leftovers() == []

    idle = {"off": "true", "on": "true", "pause": "0.1 s"}
    lab.write(board={"ssh": board.ssh, "power": idle, "allow": "power-cut"})
    result = lab.run(scenario, **subject)
    assert result.code == 3
    assert "did not restart" in result.scenario["reason"]

    lab.write(board={"ssh": board.ssh, "power": board.power, "allow": "power-cut"})
    result = lab.run(scenario, then, **subject)
    assert [each["verdict"] for each in result.record["scenarios"]] == ["fail", "pass"]
    cuts = result["s1"]["details"]["power_cuts"]
    assert (cuts["is_real"], cuts["filesystem"]) == (True, "ext4")
    assert [(file["name"], file["size"]) for file in cuts["found"]] == [("state", 0)]
    assert "`replay: timed/1`" in result["s1"]["reason"]
    assert board.leftovers() == []
