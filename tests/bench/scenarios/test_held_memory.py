"""RAM that the subject holds, mapped or not, and the other things that a soak sees leak."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from hilbench._scenarios.trends import lasting_rise, late_rise, rises_steadily
from support.bench import KIB, MIB

MEMORY = {"kind": "memory", "requests": "requests.txt", "limits": {"peak_rss": "1 GiB"}}
SOAK = {
    "kind": "soak",
    "requests": "requests.txt",
    "count": 100,
    "limits": {"changed_answers": "0"},
}


def figures(result, measurement):
    return {
        each["name"]: each["measurements"][measurement]["value"]
        for each in result.record["scenarios"]
    }


@pytest.mark.needs("qemu")
def test_the_peak_counts_it_once_however_it_is_held(bench):
    size = 8 * MIB
    ways = {
        "memfd": f"memfd write={size}",
        "memfd, closed": f"memfd write={size} close",
        "memfd, mapped too": f"memfd write={size} show={size}",
        "memfd, only mapped": f"memfd write={size} show=4096 close hold=4096",
        "two memfds in turn": f"memfd write={size} close memfd write={size}",
        "detached SysV": f"sysv={size // 2} sysv={size // 2}",
        "attached SysV": f"sysv-attached={size}",
        "shared, out of the page table": f"shared-unseen={size}",
        "a closed file": f"file=/tmp/a write={size // 2} close hold={size // 2}",
        "a renamed file": (
            f"file=/dev/shm/a write={size // 2} close move=/dev/shm/a hold={size // 2}"
        ),
        "a file with no name": f"file=/tmp/a remove=/tmp/a write={size}",
        "a file that was removed": f"file=/tmp/a write={size} close remove=/tmp/a hold={size}",
        "beside a file on disk": f"file=a write={size} hold={size}",
        "beside another's file": f"file=/tmp/old hold={size}",
        "in a shared address space": f"hold={size} share-space share-space",
    }
    scenarios = [
        MEMORY | {"name": name, "args": f"{steps} say=READY serve echo"}
        for name, steps in ({"idle": ""} | ways).items()
    ]
    result = bench.run(*scenarios, setup=f"head -c {MIB} /dev/zero >/tmp/old", target="qemu-a7")
    peaks = figures(result, "peak_rss")
    idle = peaks.pop("idle")
    assert {name: peak - idle for name, peak in peaks.items()} == pytest.approx(
        dict.fromkeys(ways, size), abs=64 * KIB
    )


def test_growth_counts_it_too(bench):
    ways = {
        "memfd": f"memfd say=READY serve write={MIB}",
        "freed": f"say=READY serve memfd write={MIB} close",
    }
    result = bench.run(
        *(MEMORY | {"name": name, "args": f"{steps} echo"} for name, steps in ways.items())
    )
    assert figures(result, "growth") == pytest.approx({"memfd": 4 * MIB, "freed": 0}, abs=8 * KIB)


def test_a_private_file_page_is_populated_only_once_it_is_written(bench):
    pool = MEMORY | {"pool": "model", "limits": {"populated": "95 %"}}
    ways = {
        "read": "sum say=READY",
        "written": "fill say=READY",
        "written too late": "say=READY fill",
    }
    result = bench.run(
        *(
            pool | {"name": name, "args": f"map-private=model.bin {s} serve echo"}
            for name, s in ways.items()
        )
    )
    assert figures(result, "populated") == {"read": 0, "written": 1, "written too late": 0}


@pytest.mark.slow
def test_a_soak_fails_what_rises_steadily_unless_a_limit_allows_it(bench, cli):
    leaks = {
        "descriptor_growth": "open=model.bin",
        "task_growth": "zombie",
        "address_space_growth": f"reserve={MIB}",
    }
    allowed = {"descriptor_growth": "100", "task_growth": "100", "address_space_growth": "100 MiB"}
    result = bench.run(
        *(
            SOAK | {"name": name, "args": f"say=READY serve {step} echo"}
            for name, step in leaks.items()
        ),
        SOAK | {"name": "threads", "args": "say=READY serve threads=1 echo"},
        SOAK
        | {
            "name": "disk",
            "args": "file=log say=READY serve write=4096 echo",
            "limits": {"disk_growth": "100 KiB"},
        },
        SOAK
        | {
            "name": "allowed",
            "args": f"say=READY serve {' '.join(leaks.values())} echo",
            "limits": allowed,
        },
        SOAK | {"name": "a log", "args": "file=log say=READY serve write=4096 echo"},
        SOAK | {"name": "a heap", "args": "say=READY serve hold=4096 echo"},
        SOAK
        | {
            "name": "a pool",
            "args": "say=READY serve 25:threads=1 30:threads=1 35:threads=1 40:threads=1 echo",
        },
    )
    assert [each["verdict"] for each in result.record["scenarios"]] == ["fail"] * 5 + [
        "pass"
    ] * 4, result.output
    for name in leaks:
        assert f"limit `{name}`" in result[name]["reason"]
    assert cli("verify", result.folder)[0] == 0


@pytest.mark.needs("qemu")
def test_a_leak_that_starts_late_cannot_pass(bench):
    hours = SOAK | {"count": 200, "interval": "20 min", "limits": {"growth_72h": "1 MiB"}}
    steps = {
        "memory": "after=196 hold=65536",
        "descriptors": "after=195 open=model.bin",
        "one page": "198:hold=4096",
    }
    scenarios = (
        hours | {"name": name, "args": f"say=READY serve {step} echo"}
        for name, step in steps.items()
    )
    result = bench.run(*scenarios, target="qemu-a7-exact")
    assert [result[name]["verdict"] for name in steps] == ["skipped", "skipped", "pass"], (
        result.output
    )


def test_an_early_peak_hides_no_late_leak():
    series = [900] * 10 + [5] * 40 + [900] + [5] * 40 + list(range(6, 15))
    assert (late_rise(series).amount, late_rise(series).is_ongoing) == (9, True)


@given(st.integers(2, 40), st.integers(200, 1000), st.integers(0, 40))
def test_a_sawtooth_is_no_leak_wherever_it_ends(period, length, phase):
    series = [(at + phase) % period for at in range(length)]
    assert not rises_steadily(series)
    assert late_rise(series) is None


@given(st.integers(1, 60), st.integers(400, 1000), st.randoms())
@pytest.mark.slow
def test_a_slow_leak_under_passing_buffers_rises_steadily(every, length, chance):
    series = [at // every + (3 if at % 2 and chance.random() < 0.5 else 0) for at in range(length)]
    assert rises_steadily(series) or late_rise(series).is_ongoing
    assert lasting_rise(series) >= length // every // 2
