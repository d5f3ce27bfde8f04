"""What an emulated power cut costs, and whether its verdicts hold for every seed.

Usage: python benchmarks/power_cuts.py [cost] [seeds] [ways] [sqlite3]
HILBENCH_SEEDS sets the number of seeds, which is 10.
"""

import os
import time
from collections.abc import Iterator, Sequence
from pathlib import Path
from statistics import median
from typing import Any

from _common import ROOT, Row, progress, run_parts, run_suite, write_suite

from hilbench._probe.script import Script
from hilbench._record import ScenarioResult
from hilbench._targets import find_target
from hilbench_toolchain.compiler import compile_static

_TARGET = "qemu-a7"
_FILE_SYSTEMS = ("ext4", "vfat", "ubifs")
_SEEDS = int(os.environ.get("HILBENCH_SEEDS", "10"))
_GUESTS = 9
_REQUESTS = 20
_SEEDED_CUTS = 30  # far fewer than there are points, so that each seed makes other cuts
# These ways overwrite files of that size, which are there from the start.
_SIZES = {
    "mapped": 3000,
    "overwritten": 3000,
    "two-slots": 3000,
    "in-order": 16,
    "out-of-order": 16,
}
_WAYS = ("in-place", "renamed", "renamed-unsynced", "folder-unsynced", "early-reply", "appended")


def _run(folder: Path, requests: int, scenarios: Sequence[dict[str, Any]]) -> list[ScenarioResult]:
    """Each scenario's `args` is one of the ways of tests/specimens/keeper.c."""
    (folder / "sets.txt").write_text("".join(f"set {n + 1}\n" for n in range(requests)))
    (folder / "get.txt").write_text("get\n")
    binary = compile_static("keeper", [ROOT / "tests/specimens/keeper.c"], "armv7")
    subject = {"binary": str(binary), "ready": "^READY", "error_reply": "^ERROR"}
    for scenario in scenarios:
        scenario |= {"kind": "power-cut", "requests": "sets.txt", "after": "get.txt"}
        if size := _SIZES.get(scenario["args"]):
            scenario["setup"] = f"head -c {size} /dev/zero | tee state >copy"
    return run_suite(write_suite(folder, subject, scenarios), _TARGET).scenarios


def _cuts_made(result: ScenarioResult) -> int:
    return len(result.details.power_cuts.cuts) if result.details.power_cuts else 0


def _fresh_guest_and_one_command(folder: Path) -> float:
    target = find_target(_TARGET)
    durations = []
    for _ in range(1 + _GUESTS):
        began = time.perf_counter()
        with target.session(folder) as probe:
            script = Script(".", 30)
            script.spawn(["true"], {})
            script.await_exit()
            assert probe.run(script).exit_code == 0
            durations.append(time.perf_counter() - began)
    return median(durations[1:])  # the first may have had to make the snapshot


def cost(folder: Path) -> Iterator[Row]:
    """The whole scenario over its cuts, so its guest, its control and its recordings count too."""
    guest = _fresh_guest_and_one_command(folder)
    yield "host ms", "cuts", "each", "fresh guests"
    yield "a fresh guest and one command", "", round(guest * 1e3), "1.00"
    for name in _FILE_SYSTEMS:
        way = "two-slots" if name == "vfat" else "renamed"
        _run(folder, 1, [{"args": way, "filesystem": name, "cuts": 1}])  # it may have to compile
        (result,) = _run(folder, 10, [{"args": way, "filesystem": name}])
        assert result.verdict == "pass", result.reason
        each = (result.duration or 0) / _cuts_made(result)
        yield f"a cut on {name}", _cuts_made(result), round(each * 1e3), f"{each / guest:.2f}"


def seeds(folder: Path) -> Iterator[Row]:
    yield f"of {_SEEDS} seeds", "pass", "fail", "other", "most cuts made"
    for name in _FILE_SYSTEMS:
        for way in ("in-place", "renamed"):
            progress(f"{way} on {name}")
            settings = {"args": way, "filesystem": name, "cuts": _SEEDED_CUTS}
            results = _run(folder, _REQUESTS, [settings | {"seed": n} for n in range(_SEEDS)])
            verdicts = [result.verdict for result in results]
            passed, failed = verdicts.count("pass"), verdicts.count("fail")
            most = max(map(_cuts_made, results))
            yield f"{way} on {name}", passed, failed, _SEEDS - passed - failed, most


def ways(folder: Path) -> Iterator[Row]:
    """With `durable`, so a way that loses what it acknowledged fails too."""
    yield "way", *_FILE_SYSTEMS
    for way in (*_WAYS, *_SIZES):
        progress(way)
        scenarios = [{"args": way, "filesystem": name, "durable": True} for name in _FILE_SYSTEMS]
        results = _run(folder, 2, scenarios)
        yield way, *(f"{each.verdict}: {each.outcome}, {_cuts_made(each)} cuts" for each in results)


def sqlite3(folder: Path) -> Iterator[Row]:
    yield "scenario", "verdict", "cuts", "host seconds"
    for result in run_suite(ROOT / "examples/sqlite3/power-cuts.yaml", _TARGET).scenarios:
        yield result.name, result.verdict, _cuts_made(result), round(result.duration or 0)


if __name__ == "__main__":
    run_parts([cost, seeds, ways, sqlite3])
