"""A probe from which parts of /proc are hidden, as on a vendor's kernel.

What it cannot see must never read as zero.
"""

import pytest

from hilbench._probe.program import probe_sources
from hilbench._targets.discovery import cpu_name
from hilbench_toolchain.compiler import compile_static
from support.bench import HOST_ARCH, KIB, MIB, ROOT

MEMORY = {"kind": "memory", "requests": "requests.txt", "limits": {"peak_rss": "10 MiB"}}
GROWTH = MEMORY | {"limits": {"growth": "100 KiB"}}
LINUX_4_1 = {
    "MISSING": "smaps_rollup children",
    "HIDDEN": "RssAnon RssShmem RssFile SwapPss",
    "NO_SECCOMP": "1",
}


@pytest.fixture
def kernel(monkeypatch):
    sources = [*probe_sources(), ROOT / "tests/bench/probe/old_kernel.c"]
    probe = compile_static(
        "old-probe", sources, HOST_ARCH, ["-Dopen=old_open", "-Dprctl=old_prctl", "-Dstat=old_stat"]
    )
    monkeypatch.setattr("hilbench._targets.local.probe_program", lambda arch: probe)

    def lacking(**variables):
        for name, value in variables.items():
            monkeypatch.setenv(name, value)

    return lacking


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
    kernel(**LINUX_4_1)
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


def test_shared_memory_is_added_up_where_its_size_cannot_be_asked(bench, kernel):
    kernel(MISSING="map_files")
    result = bench.run(MEMORY, args=f"shared-by-children={12 * MIB} say=READY serve echo")
    assert result.value("peak_rss") == pytest.approx(12 * MIB, abs=300 * KIB)


def test_pages_shared_after_fork_count_once(bench, kernel):
    kernel(**LINUX_4_1)
    result = bench.run(MEMORY, args=f"hold={6 * MIB} daemon daemon say=READY serve echo")
    assert result.value("peak_rss") == pytest.approx(6 * MIB, abs=300 * KIB)


def test_without_seccomp_a_spike_and_a_fault_s_evidence_are_still_seen(bench, kernel):
    kernel(**LINUX_4_1)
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
    assert [entry["verdict"] for entry in result.record["scenarios"]] == [
        "fail",
        "pass",
        "skipped",
    ], result.output


def test_a_silent_subject_is_asked_though_the_kernel_does_not_say_that_it_listens(bench, kernel):
    kernel(MISSING="/syscall")
    assert bench.run(MEMORY, args="serve echo", ready=None, timeout="10 min").code == 0


@pytest.mark.needs("qemu")
def test_an_oom_kill_of_a_child_is_seen_without_its_counter_or_is_no_pass(bench):
    no_counter = "grep -v oom_kill /proc/vmstat >/tmp/vmstat; mount --bind /tmp/vmstat /proc/vmstat"
    capped = {"kind": "fault", "fault": "memory-cap", "cap": "4 MiB", "requests": "requests.txt"}
    result = bench.run(
        capped | {"setup": no_counter, "teardown": "umount /proc/vmstat"},
        capped | {"setup": f"{no_counter}; rm -f /dev/kmsg", "teardown": "umount /proc/vmstat"},
        args=f"in-child hold={8 * MIB} say=READY serve echo",
        target="qemu-a7",
    )
    assert (result["s1"]["verdict"], result["s1"]["outcome"]) == ("fail", "killed"), result.output
    assert (result["s2"]["verdict"], "/dev/kmsg" in result["s2"]["reason"]) == ("skipped", True)


def test_an_arm_board_s_cores_are_named():
    cores = [("0x41", "0xd03"), ("0x41", "0xd03"), ("0x41", "0xd08"), ("0x51", "0xd03")]
    cpuinfo = "".join(
        f"model name\t: ARMv8\nCPU implementer\t: {maker}\nCPU part\t: {part}\n\n"
        for maker, part in cores
    )
    assert cpu_name(cpuinfo) == "Cortex-A53 and Cortex-A72 and part 0xd03 of implementer 0x51"
