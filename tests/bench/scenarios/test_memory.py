import pytest

from support.bench import KIB, MIB


def memory(**settings):
    return {
        "kind": "memory",
        "requests": "requests.txt",
        "limits": {"peak_rss": "1 GiB"},
    } | settings


@pytest.mark.parametrize("target", ["local", "qemu-a7"])
@pytest.mark.slow
def test_the_peak_is_a_known_allocation_however_it_is_made_and_freed(bench, target):
    size = 8 * MIB
    (bench.folder / "big.bin").write_bytes(b"\1" * size)
    ways = {
        "held": f"hold={size}",
        "shared": f"hold-shared={size}",
        "unmapped": f"spike={size}",
        "advised-away": f"spike-advise={size}",
        "mapped-over": f"spike-remap={size}",
        "in-a-thread": f"spike-thread={size}",
        "in-a-child": f"spike-child={size}",
        "twice-in-turn": f"spike={size} spike-child={size}",
        "inherited-by-a-child": f"hold={size} spike-child=4096",
        "lent-to-a-child": f"hold={size} spawn",
        "file-mapped-by-two": "map=big.bin sum spike-child=4096",
        "beside-a-reservation": f"reserve={200 * MIB} hold={size}",
    }
    scenarios = [
        memory(name=name, args=f"{steps} say=READY serve echo")
        for name, steps in ({"idle": ""} | ways).items()
    ]
    result = bench.run(*scenarios, files=["big.bin"], target=target)
    assert result.code == 0, result.output
    peaks = {s["name"]: s["measurements"]["peak_rss"]["value"] for s in result.record["scenarios"]}
    idle = peaks.pop("idle")
    assert 16 * KIB < idle < 200 * KIB
    assert {name: peak - idle for name, peak in peaks.items()} == pytest.approx(
        dict.fromkeys(ways, size), abs=64 * KIB
    )


def test_a_spike_on_one_request_fails_though_the_steady_figure_is_small(bench):
    result = bench.run(
        memory(limits={"peak_rss": "10 MiB"}), args=f"say=READY serve 3:spike={12 * MIB} echo"
    )
    assert result.code == 1
    assert result.value("steady_rss") < MIB
    assert "over the limit of 10 MiB" in result.scenario["reason"]


def test_a_spike_on_the_way_out_counts(bench):
    result = bench.run(memory(), args=f"say=READY serve echo end sleep=300 spike={4 * MIB}")
    assert result.value("peak_rss") > 4 * MIB


@pytest.mark.parametrize("target", ["local", "qemu-a7"])
def test_growth_is_leaks_and_not_file_pages_or_first_use(bench, target):
    (bench.folder / "big.bin").write_bytes(b"\1" * 5 * MIB)
    steps = {
        "leak": f"hold={64 * KIB} echo",
        "shared-leak": f"hold-shared={64 * KIB} echo",
        "late-file-pages": f"walk={MIB} echo",
        "first-use": f"1:hold={MIB} echo",
        "freed-after-replying": f"echo 5:spike={4 * MIB}",
    }
    limits = {"growth": "100 KiB"}
    scenarios = [
        memory(name=name, limits=limits, args=f"map=big.bin say=READY serve {s}")
        for name, s in steps.items()
    ]
    result = bench.run(*scenarios, files=["big.bin"], target=target)
    found = {
        s["name"]: (s["verdict"], s["measurements"]["growth"]["value"])
        for s in result.record["scenarios"]
    }
    leak, flat = (
        ("fail", pytest.approx(256 * KIB, abs=8 * KIB)),
        ("pass", pytest.approx(0, abs=8 * KIB)),
    )
    assert found == {name: leak if "leak" in name else flat for name in steps}


@pytest.mark.needs("qemu")
def test_pages_of_a_file_on_tmpfs_are_not_a_leak(bench):
    args = f"map=/tmp/big say=READY serve walk={MIB} echo"
    result = bench.run(
        memory(), args=args, setup=f"head -c {5 * MIB} /dev/zero >/tmp/big", target="qemu-a7"
    )
    assert result.value("peak_rss") > 5 * MIB
    assert result.value("growth") == 0


def test_growth_that_could_not_be_read_is_never_a_pass(bench):
    result = bench.run(
        memory(limits={"growth": "1 MiB"}), args=f"say=READY serve hold={MIB} echo 5:exit=0"
    )
    assert (result.code, result.scenario["verdict"], result.value("growth")) == (3, "error", None)


@pytest.mark.parametrize(
    ("args", "reason"),
    [
        ("say=READY serve 3:hang echo", "did not answer request 3 of 5 ('three') within 1 s"),
        ("say=READY serve 3:exit=0 echo", "exited with 0 without answering request 3 of 5"),
        ("say=READY flood", "did not answer request 1 of 5"),
        ("say=READY serve warn=reply", "did not answer request 1 of 5"),
        ("say=READY serve say=ERROR", "answered 'one' with the error 'ERROR'"),
        ("say=READY serve long=2000000", "longer than the limit of 1 MiB"),
    ],
)
@pytest.mark.slow
def test_a_small_subject_that_does_no_work_fails(bench, args, reason):
    result = bench.run(memory(), args=args, timeout="1 s", error_reply="^ERROR")
    assert result.code == 1
    assert reason in result.scenario["reason"]


def test_the_files_have_a_size_limit(bench):
    result = bench.run(memory(limits={"files_size": "63 KiB"}), args="say=READY serve echo")
    assert (result.code, result.value("files_size")) == (1, 64 * KIB)


@pytest.mark.needs("qemu")
def test_the_smallest_cap_is_near_what_the_subject_holds(bench):
    scenario = {
        "kind": "memory-floor",
        "resolution": "256 KiB",
        "limits": {"smallest_cap": "4 MiB"},
    }
    result = bench.run(scenario, args=f"hold={5 * MIB} say=READY serve", target="qemu-a7")
    assert result.code == 1, result.output
    assert 5 * MIB < result.value("smallest_cap") < 6.5 * MIB
