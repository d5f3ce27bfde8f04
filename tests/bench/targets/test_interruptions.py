"""Seeded interruptions of a run over SSH. $HILBENCH_INTERRUPTIONS says how many; by default, one of each kind."""

import contextlib
import os
import random
import subprocess
import time

import pytest

from support.bench import eventually, specimen

KINDS = ["cut", "frozen", "reboot", "panic", "killed"]
NAMED = {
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


@pytest.mark.parametrize("seed", range(int(os.environ.get("HILBENCH_INTERRUPTIONS", len(KINDS)))))
def test_no_hang_no_false_pass_no_lost_result_and_nothing_left(lab, guest, cable, seed):
    chance, kind = random.Random(seed), KINDS[seed % len(KINDS)]
    settings = {
        "serial": f"127.0.0.1:{guest.console_port}",
        "power": guest.power,
        "timeouts": {"link": "10 s"},
    }
    lab.write(
        board={"ssh": guest.ssh | {"port": cable.port}, "allow": "strict-alignment, read-error"}
        | settings
    )
    # The victim runs at least twice, and is interrupted in its first run or its second.
    guest.sh("rm -f /tmp/begun /tmp/stuck" + chance.choice(["", "; touch /tmp/begun"]))
    script = lab.folder / "subject.sh"
    script.write_text(
        '#!/bin/sh\nif [ "$1" = victim ]; then\n  [ -e /tmp/begun ] && touch /tmp/stuck && sleep 600\n'
        "  touch /tmp/begun\nfi\necho READY\n"
    )
    victim = chance.choice(VICTIMS) | {"args": "victim", "timeout": "10 min"}
    if victim["kind"] == "memory":
        guest.sh("touch /tmp/begun")
    with lab.bench.start(
        GOOD, victim, GOOD, target="board", like="qemu-a7", binary=str(script)
    ) as process:
        try:
            eventually(lambda: guest.sh("ls /tmp/stuck 2>/dev/null; sync"))
            time.sleep(chance.random())
            if kind in ("reboot", "panic"):
                order = "reboot" if kind == "reboot" else "echo c >/proc/sysrq-trigger"
                guest.sh(f"(trap '' HUP; sleep 1; {order}) >/dev/null 2>&1 </dev/null &")
            else:
                {"cut": cable.cut, "frozen": cable.freeze, "killed": process.kill}[kind]()
            with contextlib.suppress(subprocess.TimeoutExpired):
                process.wait(300)
        finally:
            process.kill()
    record = lab.bench.latest.record
    verdicts = [scenario["verdict"] for scenario in record["scenarios"]]
    if kind == "killed":
        assert (record["verdict"], verdicts) == ("incomplete", ["pass", "skipped", "skipped"])
        assert lab.works(binary=specimen("armv7"))
    else:
        assert (process.returncode, verdicts) == (3, ["pass", "error", "pass"]), record[
            "scenarios"
        ][1]["reason"]
        assert NAMED[kind] in record["scenarios"][1]["reason"]
    assert guest.leftovers() == []
