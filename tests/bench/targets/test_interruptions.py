"""Seeded interruptions of a run over SSH.

$HILBENCH_INTERRUPTIONS says how many. By default there is one of each kind.
"""

import os
import random
import time

import pytest

from hilbench_base.processes import wait_or_kill
from support.bench import eventually, specimen

KINDS = ["cut", "frozen", "reboot", "panic", "killed"]
REASONS = {
    "cut": "the link was lost",
    "frozen": "the link was lost",
    "reboot": "rebooted",
    "panic": "kernel panicked",
}
GOOD = {"kind": "memory", "args": "say=READY serve", "limits": {"peak_rss": "10 MiB"}}
VICTIMS = [
    {"kind": "memory", "limits": {"peak_rss": "10 MiB"}},
    {"kind": "startup", "runs": 1, "limits": {"startup_p95": "5 min"}},
    {"kind": "fault", "fault": "memory-cap", "cap": "8 MiB"},
    {"kind": "fault", "fault": "strict-alignment"},
    {"kind": "fault", "fault": "read-error", "file": "model.bin"},
]
# As the victim it hangs if /tmp/begun exists, which it does from its second run at the latest.
SUBJECT = """#!/bin/sh
if [ "$1" = victim ]; then
  [ -e /tmp/begun ] && touch /tmp/stuck && sleep 600
  touch /tmp/begun
fi
echo READY
"""


def interrupt(kind, guest, cable, bench_process):
    if kind == "cut":
        cable.cut()
    elif kind == "frozen":
        cable.freeze()
    elif kind == "killed":
        bench_process.kill()
    else:
        command = "reboot" if kind == "reboot" else "echo c >/proc/sysrq-trigger"
        guest.sh(f"(trap '' HUP; sleep 1; {command}) >/dev/null 2>&1 </dev/null &")


@pytest.mark.parametrize("seed", range(int(os.environ.get("HILBENCH_INTERRUPTIONS", len(KINDS)))))
def test_no_hang_no_false_pass_no_lost_result_and_nothing_left(lab, guest, cable, seed):
    chance = random.Random(seed)
    kind = KINDS[seed % len(KINDS)]
    board = {
        "ssh": guest.ssh | {"port": cable.port},
        "allow": "strict-alignment, read-error",
        "serial": f"127.0.0.1:{guest.console_port}",
        "power": guest.power,
        "timeouts": {"link": "10 s"},
    }
    lab.write(board=board)
    # The victim runs at least twice, and is interrupted in its first run or its second.
    guest.sh("rm -f /tmp/begun /tmp/stuck" + chance.choice(["", "; touch /tmp/begun"]))
    script = lab.folder / "subject.sh"
    script.write_text(SUBJECT)
    victim = chance.choice(VICTIMS) | {"args": "victim", "timeout": "10 min"}
    if victim["kind"] == "memory":
        guest.sh("touch /tmp/begun")
    with lab.bench.start(
        GOOD, victim, GOOD, target="board", like="qemu-a7", binary=str(script)
    ) as process:
        try:
            eventually(lambda: guest.sh("ls /tmp/stuck 2>/dev/null; sync"))
            time.sleep(chance.random())
            interrupt(kind, guest, cable, process)
            wait_or_kill(process, 300)
        finally:
            process.kill()
    record = lab.bench.latest.record
    verdicts = [scenario["verdict"] for scenario in record["scenarios"]]
    if kind == "killed":
        assert (record["verdict"], verdicts) == ("incomplete", ["pass", "skipped", "skipped"])
        assert lab.works(binary=specimen("armv7"))
    else:
        reason = record["scenarios"][1]["reason"]
        assert (process.returncode, verdicts) == (3, ["pass", "error", "pass"]), reason
        assert REASONS[kind] in reason
    assert guest.leftovers() == []
