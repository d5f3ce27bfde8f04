"""The built-in QEMU targets."""

import contextlib
import json
import os
import re
import signal
from pathlib import Path

import pytest

from hilbench._targets import find_target
from support.bench import MIB, descendant_named, eventually, hilbench, is_alive, specimen

GOOD = {"kind": "memory", "args": "say=READY serve", "limits": {"peak_rss": "10 MiB"}}
STUCK = GOOD | {"args": "hang", "timeout": "10 min"}
ALIGNMENT = {
    "kind": "fault",
    "fault": "strict-alignment",
    "args": "misalign say=READY serve",
    "expect": "crashes",
}


def shell(tmp_path, commands, target="qemu-a7"):
    script = tmp_path / "script.sh"
    script.write_text(f"#!/bin/sh\n{commands}\n")
    return json.loads(hilbench("exec", "--target", target, "--json", script).stdout)["stdout"]


def guest_of_first_scenario(bench, process):
    eventually(lambda: list(bench.folder.glob("out/evidence/01-*/console.log")))
    return eventually(lambda: descendant_named(process.pid, "qemu-system"))


@pytest.mark.needs("qemu")
def test_every_scenario_gets_a_clean_guest(bench):
    mess = GOOD | {"setup": "for f in /data/mess /mess; do test ! -e $f; touch $f; done; sync"}
    result = bench.run(mess, mess, target="qemu-a7")
    assert result.code == 0, result.output
    target = result.record["target"]
    assert (target["emulated"], target["arch"], target["cores"]) == (True, "armv7", 2)
    packages = {package["name"] for package in target["provenance"]["image"]["packages"]}
    assert {"busybox-static", "dropbear-bin"} < packages
    assert "emulated" in result.output


@pytest.mark.needs("qemu")
def test_a_guest_has_no_network_and_its_own_random_numbers(tmp_path):
    commands = "ls /sys/class/net; head -c 16 /dev/urandom | md5sum"
    first = shell(tmp_path, commands).split()
    second = shell(tmp_path, commands).split()
    assert first[0] == second[0] == "lo"
    assert len(first) == 3
    assert first[1] != second[1]


@pytest.mark.needs("qemu")
def test_the_cut_down_cpu_has_no_vfp_or_neon(tmp_path):
    assert {"vfp", "neon"} < set(shell(tmp_path, "grep Features /proc/cpuinfo").split())
    features = shell(tmp_path, "grep Features /proc/cpuinfo", "qemu-a7-novfp")
    assert "edsp" in features
    assert "vfp" not in features
    assert "neon" not in features


@pytest.mark.needs("qemu")
def test_the_probe_runs_on_aarch64():
    command = hilbench(
        "exec", "--target", "qemu-a53", "--json", specimen("aarch64"), f"spike={MIB}", "raise=7"
    )
    result = json.loads(command.stdout or "{}")
    assert (result.get("signal"), result.get("emulated")) == ("SIGBUS", True), command.stderr
    assert MIB < result["peak_rss"] < 1.2 * MIB


@pytest.mark.needs("qemu")
def test_the_emulator_is_the_qemu_of_the_current_session(tmp_path):
    target = find_target("qemu-a7")
    with target.session(tmp_path):
        assert Path(f"/proc/{target.emulator_pid()}/cwd/state").exists()  # its snapshot
    assert target.emulator_pid() is None


@pytest.mark.needs("qemu")
def test_a_guest_dies_with_a_killed_bench(bench):
    with bench.start(STUCK, target="qemu-a7") as process:
        try:
            guest = guest_of_first_scenario(bench, process)
        finally:
            process.kill()
    eventually(lambda: not is_alive(guest), 30)
    assert bench.latest.record["verdict"] == "incomplete"


@pytest.mark.needs("qemu")
def test_a_killed_guest_is_an_error_and_the_rest_go_on(bench):
    with bench.start(STUCK, GOOD, target="qemu-a7") as process:
        os.kill(guest_of_first_scenario(bench, process), signal.SIGKILL)
        assert process.wait(300) == 3
    verdicts = [scenario["verdict"] for scenario in bench.latest.record["scenarios"]]
    assert verdicts == ["error", "pass"]


@pytest.mark.needs("qemu")
def test_a_panic_is_named_and_not_blamed_on_the_subject(bench):
    result = bench.run(GOOD | {"setup": "echo c >/proc/sysrq-trigger"}, target="qemu-a7")
    assert (result.code, result.scenario["verdict"]) == (3, "error")
    assert "Kernel panic" in result.scenario["reason"]


@pytest.mark.needs("qemu")
def test_a_guest_listens_on_no_port_that_a_stale_one_could_hold(bench):
    with bench.start(STUCK, target="qemu-a7") as process:
        try:
            qemu = guest_of_first_scenario(bench, process)
            files = set()
            for fd in Path(f"/proc/{qemu}/fd").iterdir():
                with contextlib.suppress(FileNotFoundError):  # QEMU has closed it since
                    files.add(str(fd.readlink()))
            tables = "".join(Path("/proc/net", name).read_text() for name in ("tcp", "udp"))
        finally:
            process.kill()
    sockets = set(re.findall(r"socket:\[(\d+)\]", " ".join(files)))
    assert len(sockets) >= 3
    assert not sockets & set(tables.split())


@pytest.mark.needs("qemu")
def test_a_jump_of_the_date_changes_no_figure(bench):
    script = bench.folder / "jumps.sh"
    script.write_text("#!/bin/sh\ndate -s @$(($(date +%s) - 100000)) >/dev/null\necho READY\n")
    scenario = {"kind": "startup", "cache": "warm", "runs": 2, "limits": {"startup_p95": "20 s"}}
    result = bench.run(scenario, binary=str(script), target="qemu-a7")
    assert result.code == 0
    assert min(result.scenario["samples"]["startup"]) > 0


@pytest.mark.needs("qemu")
def test_an_alignment_mode_that_does_not_bite_is_skipped(bench):
    setup = "echo 'User faults: 2' >/tmp/mode; mount --bind /tmp/mode /proc/cpu/alignment"
    result = bench.run(ALIGNMENT | {"expect": "survives"}, setup=setup, target="qemu-a7")
    assert result.code == 4
    assert "raises no SIGBUS" in result.scenario["reason"]
