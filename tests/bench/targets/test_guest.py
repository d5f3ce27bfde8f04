import json
import os
import signal

from support.bench import descendant_named, eventually, hilbench, is_alive

GOOD = {"kind": "memory", "args": "say=READY serve", "limits": {"peak_rss": "10 MiB"}}
STUCK = GOOD | {"args": "hang", "timeout": "10 min"}


def shell(tmp_path, commands, target="qemu-a7"):
    script = tmp_path / "script.sh"
    script.write_text(f"#!/bin/sh\n{commands}\n")
    return json.loads(hilbench("exec", "--target", target, "--json", script).stdout)["stdout"]


def guest_of_first_scenario(bench, process):
    eventually(lambda: list(bench.folder.glob("out/evidence/01-*/console.log")))
    return eventually(lambda: descendant_named(process.pid, "qemu-system"))


def test_every_scenario_gets_a_clean_guest(bench):
    mess = GOOD | {"setup": "for f in /data/mess /mess; do test ! -e $f; touch $f; done; sync"}
    result = bench.run(mess, mess, target="qemu-a7")
    assert result.code == 0, result.output
    target = result.record["target"]
    assert (target["emulated"], target["arch"], target["cores"]) == (True, "armv7", 2)
    assert {"busybox-static", "dropbear-bin"} < {
        package["name"] for package in target["provenance"]["image"]["packages"]
    }
    assert "emulated" in result.output


def test_a_guest_has_no_network_and_its_own_random_numbers(tmp_path):
    first, second = (
        shell(tmp_path, "ls /sys/class/net; head -c 16 /dev/urandom | md5sum").split()
        for _ in range(2)
    )
    assert first[0] == second[0] == "lo"
    assert len(first) == 3
    assert first[1] != second[1]


def test_the_cut_down_cpu_has_no_vfp_or_neon(tmp_path):
    assert {"vfp", "neon"} < set(shell(tmp_path, "grep Features /proc/cpuinfo").split())
    features = shell(tmp_path, "grep Features /proc/cpuinfo", "qemu-a7-novfp")
    assert "edsp" in features
    assert "vfp" not in features
    assert "neon" not in features


def test_a_guest_dies_with_a_killed_bench(bench):
    with bench.start(STUCK, target="qemu-a7") as process:
        try:
            guest = guest_of_first_scenario(bench, process)
        finally:
            process.kill()
    eventually(lambda: not is_alive(guest), 30)
    assert bench.latest.record["verdict"] == "incomplete"


def test_a_killed_guest_is_an_error_and_the_rest_go_on(bench):
    with bench.start(STUCK, GOOD, target="qemu-a7") as process:
        os.kill(guest_of_first_scenario(bench, process), signal.SIGKILL)
        assert process.wait(300) == 3
    assert [scenario["verdict"] for scenario in bench.latest.record["scenarios"]] == [
        "error",
        "pass",
    ]


def test_a_panic_is_named_and_not_blamed_on_the_subject(bench):
    result = bench.run(GOOD | {"setup": "echo c >/proc/sysrq-trigger"}, target="qemu-a7")
    assert (result.code, result.scenario["verdict"]) == (3, "error")
    assert "Kernel panic" in result.scenario["reason"]
