"""A probe from which parts of the kernel are hidden, as on a vendor's.

What it cannot see must never read as zero, and a skip must name the option that is missing.
"""

import functools
import re
from pathlib import Path

import pytest

from hilbench._probe.kernel_features import KERNEL_FEATURES
from hilbench._probe.program import probe_sources
from hilbench._targets.discovery import cpu_name
from support.bench import KIB, MIB, ROOT
from support.old_kernels import LINUX_3_8, lack_here, lack_in_guests

MEMORY = {"kind": "memory", "requests": "requests.txt", "limits": {"peak_rss": "10 MiB"}}
GROWTH = MEMORY | {"limits": {"growth": "100 KiB"}}
CAPPED = {"kind": "fault", "fault": "memory-cap", "cap": "4 MiB", "requests": "requests.txt"}
BAD_BLOCK = {
    "kind": "fault",
    "fault": "read-error",
    "file": "model.bin",
    "requests": "requests.txt",
    "args": "load=model.bin say=READY serve sum",
}
NO_PAGE_MONITOR = {"MISSING": "smaps pagemap"}


@pytest.fixture
def kernel(monkeypatch):
    return functools.partial(lack_here, monkeypatch)


@pytest.fixture
def guest_kernel(monkeypatch):
    return functools.partial(lack_in_guests, monkeypatch)


def verdicts(result):
    return [scenario["verdict"] for scenario in result.record["scenarios"]]


@pytest.mark.parametrize(
    ("missing", "zeroed", "source"),
    [
        ("smaps_rollup", "", "smaps,"),
        ("smaps", "", "status,"),
        ("", "smaps", "status,"),
        ("", "/s", None),
    ],
)
def test_the_next_source_is_named_and_zero_is_an_error(bench, kernel, missing, zeroed, source):
    kernel(MISSING=missing, ZEROED=zeroed)
    result = bench.run(MEMORY, args=f"spike={12 * MIB} say=READY serve echo")
    assert result.code == (1 if source else 3), result.output
    assert result.scenario["measurements"]["peak_rss"]["source"].startswith(source or "")


def test_shared_memory_is_seen_without_its_counters(bench, kernel):
    kernel(**LINUX_3_8)
    steps = {"shared": f"hold-shared={MIB}", "memfd": f"write={MIB}", "none": ""}
    result = bench.run(
        *(
            GROWTH | {"name": name, "args": f"memfd say=READY serve {step} echo"}
            for name, step in steps.items()
        )
    )
    growth = [result[name]["measurements"]["growth"]["value"] for name in steps]
    assert growth == pytest.approx([4 * MIB, 4 * MIB, 0], abs=16 * KIB)


def test_growth_that_the_kernel_cannot_give_is_skipped(bench, kernel):
    kernel(MISSING="smaps", HIDDEN="RssAnon RssShmem")
    result = bench.run(GROWTH, args=f"say=READY serve hold-shared={MIB} echo")
    assert (result.code, result.value("growth")) == (4, None)
    assert "CONFIG_PROC_PAGE_MONITOR" in result.scenario["reason"]


@pytest.mark.slow
def test_with_no_smaps_a_limit_that_shared_pages_may_have_broken_is_skipped(bench, kernel):
    kernel(**NO_PAGE_MONITOR)
    result = bench.run(
        *(MEMORY | {"limits": {"peak_rss": f"{size} MiB"}} for size in (20, 150, 2000)),
        MEMORY | {"limits": {"populated": "90 %"}},
        args=f"hold={100 * MIB} daemon say=READY serve echo",
    )
    assert verdicts(result) == ["fail", "skipped", "pass", "skipped"], result.output
    for name in ("s2", "s4"):
        assert "CONFIG_PROC_PAGE_MONITOR" in result[name]["reason"]


def test_with_no_pagemap_a_limit_that_a_shared_file_may_have_broken_is_skipped(bench, kernel):
    kernel(MISSING="pagemap")
    (bench.folder / "model.bin").write_bytes(b"\1" * 6 * MIB)
    result = bench.run(MEMORY, args="map=model.bin verify say=READY serve 1:spike-child=4096 echo")
    assert verdicts(result) == ["skipped"], result.output
    assert "gives no pagemap" in result.scenario["reason"]


@pytest.mark.needs("qemu")
def test_with_no_smaps_a_leak_within_the_lag_of_the_counters_is_no_pass(bench, guest_kernel):
    soak = {"kind": "soak", "requests": "requests.txt", "count": 20}
    result = bench.run(
        MEMORY | {"limits": {"growth": "8 KiB"}},
        soak | {"limits": {"growth": "8 KiB"}},
        GROWTH | {"args": f"say=READY serve hold={MIB} echo"},
        args="say=READY serve hold=4096 echo",
        setup=guest_kernel(**NO_PAGE_MONITOR),
        target="qemu-a7-minimal",
    )
    assert verdicts(result) == ["skipped", "skipped", "fail"], result.output
    for name in ("s1", "s2"):
        assert "growth may be anything from 0 B" in result[name]["reason"]


def test_shared_memory_is_added_up_where_its_size_cannot_be_asked(bench, kernel):
    kernel(MISSING="map_files")
    result = bench.run(MEMORY, args=f"shared-by-children={12 * MIB} say=READY serve echo")
    assert result.value("peak_rss") == pytest.approx(12 * MIB, abs=300 * KIB)


def test_pages_shared_after_fork_count_once(bench, kernel):
    kernel(**LINUX_3_8)
    result = bench.run(MEMORY, args=f"hold={6 * MIB} daemon daemon say=READY serve echo")
    assert result.value("peak_rss") == pytest.approx(6 * MIB, abs=300 * KIB)


def test_without_seccomp_a_spike_and_a_fault_s_evidence_are_still_seen(bench, kernel):
    kernel(**LINUX_3_8)
    cut = {
        "kind": "fault",
        "fault": "truncated-after-ready",
        "file": "model.bin",
        "requests": "requests.txt",
    }
    result = bench.run(
        MEMORY | {"args": f"say=READY serve 2:spike={12 * MIB} echo"},
        cut | {"args": "load=model.bin say=READY serve sum"},
        cut | {"args": "head=model.bin say=READY serve echo"},
    )
    assert verdicts(result) == ["fail", "pass", "skipped"], result.output


def test_a_silent_subject_is_asked_though_the_kernel_does_not_say_that_it_listens(bench, kernel):
    kernel(MISSING="/syscall")
    assert bench.run(MEMORY, args="serve echo", ready=None, timeout="10 min").code == 0


@pytest.mark.slow
def test_cpu_time_is_counted_without_cpu_clocks(bench, kernel):
    kernel(QUIRKS="no-cpu-clocks")
    service = {"kind": "service", "settle": "0 s", "idle": "1 s"}
    result = bench.run(service, args="meanwhile work-and-nap=5 say=READY hang")
    assert result.value("idle_cpu") > 0


def test_an_unexplained_sigkill_of_a_child_is_no_pass(bench, kernel):
    kernel(MISSING="kmsg", HIDDEN="oom_kill")
    result = bench.run(MEMORY, args="in-child raise=9 say=READY serve echo")
    assert verdicts(result) == ["skipped"], result.output
    assert re.search("Linux 4.13.*CONFIG_PRINTK", result.scenario["reason"])


@pytest.mark.parametrize("target", ["qemu-a7", "qemu-a7-minimal"], ids=["v2", "v1"])
def test_the_cgroup_shows_an_oom_kill_with_no_counter_and_no_log(bench, target):
    no_counter = "grep -v oom_kill /proc/vmstat >/tmp/vmstat; mount --bind /tmp/vmstat /proc/vmstat"
    result = bench.run(
        CAPPED,
        args=f"in-child hold={8 * MIB} say=READY serve echo",
        setup=f"{no_counter}; rm -f /dev/kmsg",
        teardown="umount /proc/vmstat",
        target=target,
    )
    assert result.scenario["outcome"] == "killed", result.output


@pytest.mark.needs("qemu")
def test_the_log_shows_a_kill_that_is_not_counted(bench, guest_kernel):
    """By the OOM killer before Linux 4.13, and by Android's low memory killer on any."""
    as_android = "file=/dev/kmsg log=lowmemorykiller:\\ Killing\\ it in-child raise=9"
    result = bench.run(
        MEMORY
        | {
            "args": f"in-child hold={100 * MIB} say=READY serve echo",
            "setup": guest_kernel(HIDDEN="oom_kill"),
        },
        MEMORY | {"args": f"{as_android} say=READY serve echo"},
        target="qemu-a7-minimal",
    )
    for scenario in result.record["scenarios"]:
        assert "was ended by the OOM killer" in scenario["reason"]


@pytest.mark.needs("qemu")
def test_a_cap_of_no_whole_page_is_kept_by_a_kernel_that_rounds_up(bench, guest_kernel):
    result = bench.run(
        CAPPED | {"cap": "4 MB", "setup": guest_kernel(QUIRKS="rounds-up")},
        args="say=READY serve echo",
        target="qemu-a7-minimal",
    )
    assert result.code == 0, result.output


@pytest.mark.needs("qemu")
def test_doctor_lists_each_gap_by_its_option_and_no_other(cli):
    code, output = cli("doctor", "--target", "qemu-a7-minimal")
    listed = {name for name, feature in KERNEL_FEATURES.items() if feature.absence in output}
    gaps = {"schedstats", "children", "seccomp", "call-numbers", "read-counter", "perf-events"}
    assert listed == gaps
    assert code == 0, output


@pytest.mark.slow
def test_doctor_finds_what_is_hidden_whatever_the_version(cli, kernel):
    kernel(**LINUX_3_8)
    _, output = cli("doctor", "--target", "local")
    for name in ("smaps-rollup", "anonymous-shares", "shared-counter", "oom-counter", "map-files"):
        feature = KERNEL_FEATURES[name]
        assert f"{feature.absence}, so {feature.cost}" in output


@pytest.mark.needs("qemu")
def test_a_bad_disk_is_removed_without_deferred_removal_or_names_its_driver(bench, guest_kernel):
    nothing_is_left = 'test -z "$(ls -d /sys/block/dm-* /sys/block/loop*/loop)"'
    result = bench.run(
        BAD_BLOCK | {"setup": guest_kernel(**LINUX_3_8), "teardown": nothing_is_left},
        BAD_BLOCK | {"setup": "rm /dev/loop-control"},
        BAD_BLOCK | {"setup": "rm /dev/mapper/control"},
        CAPPED | {"setup": "umount /sys/fs/cgroup/memory || :", "args": "say=READY serve echo"},
        target="qemu-a7-minimal",
    )
    assert verdicts(result) == ["pass", "skipped", "skipped", "skipped"], result.output
    options = {"s2": "CONFIG_BLK_DEV_LOOP", "s3": "CONFIG_BLK_DEV_DM", "s4": "CONFIG_MEMCG"}
    for name, option in options.items():
        assert option in result[name]["reason"]


def test_the_probe_the_table_and_the_manual_have_the_same_features():
    in_the_probe = set()
    for source in probe_sources():
        pattern = r'\b(?:check|unable_without|report_lack_of)\("([\w-]+)"'
        in_the_probe.update(re.findall(pattern, source.read_text()))
    assert in_the_probe == KERNEL_FEATURES.keys()
    manual = Path(ROOT, "docs/kernels.md").read_text()
    for feature in KERNEL_FEATURES.values():
        for need in re.findall(r"CONFIG_\w+|\d+\.\d+", feature.needs):
            assert need in manual


def test_an_arm_board_s_cores_are_named():
    cores = [("0x41", "0xd03"), ("0x41", "0xd03"), ("0x41", "0xd08"), ("0x51", "0xd03")]
    cpuinfo = "".join(
        f"model name\t: ARMv8\nCPU implementer\t: {maker}\nCPU part\t: {part}\n\n"
        for maker, part in cores
    )
    assert cpu_name(cpuinfo) == "Cortex-A53 and Cortex-A72 and part 0xd03 of implementer 0x51"
