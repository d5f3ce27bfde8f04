"""The soak kind: leaks, slowdowns, and what a short, a killed or a long soak records."""

import json
import random

import pytest

from hilbench._scenarios.trends import HORIZON, projected_growth, projected_growth_interval
from support.bench import KIB, MIB, eventually


def soak(name, steps, **settings):
    limits = {"growth_72h": "100 KiB", "latency_drift": "5 %", "changed_answers": "0"}
    defaults = {
        "kind": "soak",
        "requests": "requests.txt",
        "duration": "72 h",
        "interval": "15 min",
        "limits": limits,
    }
    return defaults | {"name": name, "args": f"say=READY serve {steps} echo"} | settings


@pytest.mark.needs("qemu")
def test_72_virtual_hours_catch_a_slow_leak_and_a_slowdown_but_not_a_cache(bench):
    leak_per_request = round(0.7 * MIB / 96)  # 0.7 MiB a day, at 96 requests a day
    result = bench.run(
        soak("flat", "spin=1000000"),
        soak("cache", "spin=1000000 saw=10"),
        soak("leak", f"spin=1000000 leak={leak_per_request}"),
        soak("tiring", "spin=1000000 tire=1000"),
        target="qemu-a7-exact",
    )
    verdicts = [scenario["verdict"] for scenario in result.record["scenarios"]]
    assert verdicts == ["pass", "pass", "fail", "fail"], result.output
    growth = result["leak"]["measurements"]["growth_72h"]["value"]
    assert growth == pytest.approx(2.1 * MIB, rel=0.15)
    assert result["tiring"]["reason"].startswith("latency_drift")
    assert result["flat"]["details"]["virtual"]
    assert result["flat"]["details"]["duration"] == pytest.approx(HORIZON, rel=0.01)


def test_a_soak_too_short_to_tell_is_not_a_pass(bench):
    result = bench.run(
        soak("short", "", duration="1 s", interval="10 ms", limits={"growth_72h": "100 KiB"})
    )
    assert (result.code, result.scenario["verdict"]) == (4, "skipped")
    assert "a longer run would tell" in result.scenario["reason"]


@pytest.mark.slow
def test_a_killed_soak_keeps_what_it_measured(bench):
    def samples():
        path = bench.folder / "out/record.json"
        if not path.exists():
            return None
        return json.loads(path.read_text())["scenarios"][0]["samples"].get("held")

    with bench.start(soak("long", "", duration="10 min", interval="100 ms")) as process:
        try:
            eventually(samples)
        finally:
            process.kill()
    assert bench.latest.record["verdict"] == "incomplete"
    assert bench.latest.scenario["verdict"] == "skipped"
    assert len(samples()) > 1


@pytest.mark.slow
def test_the_record_does_not_grow_with_the_requests(bench):
    scenario = {
        "kind": "soak",
        "requests": "requests.txt",
        "count": 20_000,
        "limits": {"changed_answers": "0"},
    }
    result = bench.run(scenario, args="say=READY serve echo")
    assert (result.code, result.scenario["details"]["requests"]) == (0, 20_000)
    assert max(map(len, result.scenario["samples"].values())) <= 1001


@pytest.mark.parametrize("seed", range(5))
def test_the_interval_holds_the_true_slope_under_noise(seed):
    rng = random.Random(seed)
    elapsed = [HORIZON * step / 1000 for step in range(1000)]
    held = [8 * MIB + 2 * MIB * time / HORIZON + 4 * KIB * rng.randrange(20) for time in elapsed]
    low, high = projected_growth_interval(held, elapsed)
    assert 1.9 * MIB < low < 2 * MIB < high < 2.1 * MIB
    assert low < projected_growth(held, elapsed) < high
