"""Seeded interruptions of a run on a guest, over SSH, a serial console and adb.

$HILBENCH_INTERRUPTIONS says how many. Each 15 in a row have every kind on every link. In the first
15 the subject is running when it happens, in the next the run is at any point, and so on in turn.
"""

import contextlib
import os
import random
import time

import pytest

from hilbench_base.processes import wait_or_kill
from support.adb_stand_ins import adb_server
from support.bench import KIB, MIB, eventually, specimen
from support.stand_ins import Cable, in_background

# By default, each kind once and each link at least once. The serial console is the slowest.
SEEDS = range(int(os.environ.get("HILBENCH_INTERRUPTIONS", "0"))) or [0, 1, 2, 3, 14]
LINKS = ["ssh", "serial", "adb"]
KINDS = ["cut", "frozen", "reboot", "panic", "killed"]
REASONS = {
    "cut": "the link was lost",
    "frozen": "the link was lost",
    "reboot": "rebooted",
    "panic": "kernel panicked",
}
COMMANDS = {"reboot": "reboot", "panic": "echo c >/proc/sysrq-trigger"}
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
WHOLE_RUN = [
    GOOD | {"args": f"spike={12 * MIB} say=READY serve"},
    GOOD,
    GOOD | {"args": "say=READY serve echo end segv", "requests": "requests.txt"},
]
ITS_VERDICTS = ["fail", "pass", "fail"]
BYTES_OF_A_WHOLE_RUN = {}  # by link


class Trial:
    """A guest behind a cable, and what a seed does to them."""

    def __init__(self, lab, guest, seed, stack):
        self.lab = lab
        self.guest = guest
        self.chance = random.Random(seed)
        self.link = LINKS[seed % len(LINKS)]
        self.kind = KINDS[seed % len(KINDS)]
        if self.link == "adb" and seed // 30 % 2:
            self.link = "old adb"
        self.cable = self._make_cable()
        stack.enter_context(in_background(self.cable.carry))
        address = f"127.0.0.1:{self.cable.port}"
        board = {
            "allow": "strict-alignment, read-error",
            "serial": address if self.link == "serial" else f"127.0.0.1:{guest.console_port}",
            "power": guest.power,
            "timeouts": {"link": "10 s", "boot": "4 min"},
        }
        if self.link == "ssh":
            board["ssh"] = guest.ssh | {"port": self.cable.port}
        elif self.link != "serial":
            stack.enter_context(adb_server())
            board["adb"] = address
        if self.link == "serial" and not guest.sh("ls -d /data/hilbench-cache-*/*"):
            lab.write(board={"ssh": guest.ssh})  # a far quicker way for the probe into the cache
            assert lab.works(binary=specimen("armv7"))
        lab.write(board=board)

    def _make_cable(self):
        if self.link == "ssh":
            return Cable(self.guest.port)
        if self.link == "serial":
            return Cable(self.guest.console_port, has_one_client=True)
        if self.link == "adb":
            return Cable(self.guest.adb_port)
        # The daemon seems to lack that feature, so the bench is given a terminal.
        return Cable(self.guest.adb_port, edit=lambda data: data.replace(b"shell_v2", b"shell_2v"))

    @contextlib.contextmanager
    def running(self, *scenarios, **subject):
        """The bench's process, which must end by itself after the block."""
        with self.lab.bench.start(*scenarios, target="board", like="qemu-a7", **subject) as process:
            try:
                yield process
                assert wait_or_kill(process, 300), "the run hangs"
            finally:
                process.kill()

    def interrupt(self, process):
        if self.kind == "cut":
            self.cable.cut()
        elif self.kind == "frozen":
            self.cable.freeze()
        elif self.kind == "killed":
            process.kill()
        else:
            command = f"(trap '' HUP; sleep 1; {COMMANDS[self.kind]}) >/dev/null 2>&1 </dev/null &"
            self.guest.sh(f"sync; {command}")

    def scenarios(self):
        return self.lab.bench.latest.record["scenarios"]

    def verdicts(self):
        return [scenario["verdict"] for scenario in self.scenarios()]

    def reasons(self):
        return [scenario.get("reason") for scenario in self.scenarios()]


def while_the_subject_runs(trial):
    """The victim runs at least twice, and is interrupted in its first run or its second."""
    script = trial.lab.folder / "subject.sh"
    script.write_text(SUBJECT)
    victim = trial.chance.choice(VICTIMS) | {"args": "victim", "timeout": "10 min"}
    hangs_at_once = victim["kind"] == "memory" or trial.chance.random() < 0.5
    trial.guest.sh("rm -f /tmp/begun /tmp/stuck" + ("; touch /tmp/begun" if hangs_at_once else ""))
    with trial.running(GOOD, victim, GOOD, binary=str(script)) as process:
        wait = "for _ in $(seq 60); do ls /tmp/stuck 2>/dev/null && break; sleep 0.5; done"
        assert eventually(lambda: trial.guest.sh(wait) or process.poll() is not None)
        assert process.poll() is None, trial.reasons()
        time.sleep(trial.chance.random())
        trial.interrupt(process)
    if trial.kind == "killed":
        assert trial.lab.bench.latest.record["verdict"] == "incomplete"
        assert trial.verdicts() == ["pass", "skipped", "skipped"]
    else:
        assert trial.verdicts() == ["pass", "error", "pass"], trial.reasons()
        assert process.returncode == 3
        assert REASONS[trial.kind] in trial.reasons()[1]


def bytes_of_a_whole_run(trial):
    """It is also the control: with no interruption, each scenario gets its verdict."""
    if trial.link not in BYTES_OF_A_WHOLE_RUN:
        for _ in range(2):  # the first fills the board's cache
            before = trial.cable.bytes_carried
            with running_with_a_new_file(trial):
                pass
            assert trial.verdicts() == ITS_VERDICTS, trial.reasons()
        BYTES_OF_A_WHOLE_RUN[trial.link] = trial.cable.bytes_carried - before
    return BYTES_OF_A_WHOLE_RUN[trial.link]


def running_with_a_new_file(trial):
    (trial.lab.folder / "model.bin").write_bytes(os.urandom(8 * KIB))
    return trial.running(*WHOLE_RUN)


def at_any_point(trial):
    """In the login, an upload, a scenario or the cleaning up: after a seeded count of bytes."""
    cable = trial.cable
    # Most bytes go on starting the probe, so later points are favoured.
    point = bytes_of_a_whole_run(trial) * (1 - trial.chance.random() ** 2)
    if trial.chance.random() < 0.1:  # so that the point may fall in the probe's own upload
        trial.guest.sh("rm -r /data/hilbench-cache-*")
    boot = trial.guest.boot_id()
    was_interrupted = False
    while not was_interrupted:
        cable.pause_at = cable.bytes_carried + point
        with running_with_a_new_file(trial) as process:
            eventually(lambda: cable.is_paused or process.poll() is not None)
            if was_interrupted := process.poll() is None:
                trial.interrupt(process)
                time.sleep(1.2 if trial.kind in COMMANDS else 0)  # until the command begins
            cable.pause_at = None
        point *= 0.9  # in case this run was a little shorter

    is_killed = process.returncode < 0
    lost = "skipped" if is_killed else "error"
    for verdict, right, reason in zip(trial.verdicts(), ITS_VERDICTS, trial.reasons(), strict=True):
        assert verdict in (right, lost), trial.reasons()
        if verdict == "error":
            assert any(words in reason for words in REASONS.values()), reason
    # A board that is shutting down may let the bench in once more.
    assert trial.verdicts().count("error") <= (2 if trial.kind == "reboot" else 1), trial.reasons()
    assert process.returncode != 0
    assert trial.lab.bench.latest.record["verdict"] != "pass"
    if trial.kind == "panic" and not trial.guest.is_up():  # the run was all but over
        trial.guest.switch_on()
    if trial.kind in COMMANDS:
        eventually(lambda: trial.guest.boot_id() not in (boot, None))


@pytest.mark.parametrize("seed", SEEDS)
def test_no_hang_no_false_pass_no_lost_result_and_nothing_left(lab, guest, seed):
    with contextlib.ExitStack() as stack:
        trial = Trial(lab, guest, seed, stack)
        is_at_any_point = seed // 15 % 2
        (at_any_point if is_at_any_point else while_the_subject_runs)(trial)
        # What a run had no chance to clear away, the next one does.
        if trial.kind == "killed" or (is_at_any_point and guest.leftovers()):
            assert lab.works(binary=specimen("armv7"))
    assert set(guest.leftovers()) <= {"hilbench-probe"}  # the bench does not wait for its exit
    eventually(lambda: not guest.leftovers())
