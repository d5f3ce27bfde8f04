"""Profiles: how true they are, whether they place a small slowdown, and what they cost the host."""

import json
import random
from collections.abc import Iterator, Sequence
from pathlib import Path
from statistics import fmean
from typing import Any

import yaml
from _common import KIB, ROOT, Row, progress, run_parts, run_suite, write_suite

from hilbench._record import Record, ScenarioResult
from hilbench._record.profile import Profile
from hilbench._results.comparison import compare
from hilbench_base.architectures import ARCHITECTURES, Arch
from hilbench_toolchain.compiler import COMMON_FLAGS, zig_cc

_EXACT = "qemu-a7-exact"
_ARCHES: dict[str, Arch] = {
    "qemu-a7": "armv7",
    "qemu-a53": "aarch64",
    _EXACT: "armv7",
    "qemu-a53-exact": "aarch64",
    "sim-h3": "armv7",
    "sim-rpi3": "aarch64",
}
_LOADS = 20_000
_TURNS = 1_000_000

# The turns that each of six functions takes in a round, the one that is slowed, and the kind.
# A round is about 4,000 instructions, and there is a sample for each 10,000.
_PLANTED = [
    ((500, 500, 0, 0, 0, 0), 0, "latency"),
    ((500, 490, 10, 0, 0, 0), 2, "latency"),
    ((500, 250, 125, 75, 40, 10), 1, "latency"),
    ((500, 250, 125, 75, 40, 10), 4, "latency"),
    ((170, 170, 165, 165, 165, 165), 3, "latency"),
    ((5, 495, 300, 100, 50, 50), 0, "latency"),
    ((330, 330, 330, 0, 0, 10), 5, "latency"),
    ((450, 50, 450, 50, 0, 0), 2, "latency"),
    ((500, 300, 150, 50, 0, 0), 3, "startup"),
    ((100, 400, 0, 0, 500, 0), 1, "startup"),
]
_PLANTED_TURNS = 10  # in each round, which has 1,000


def _build(folder: Path, target: str, **defines: int) -> dict[str, str]:
    """A subject, with its symbols."""
    flags = [*ARCHITECTURES[_ARCHES[target]].zig_flags, *COMMON_FLAGS, "-static"]
    flags += [f"-D{name}={value}" for name, value in defines.items()]
    zig_cc([*flags, str(ROOT / "tests/specimens/profiled.c"), "-o", str(folder / "profiled")])
    return {"binary": "profiled", "ready": "^READY"}


def _latency(folder: Path, request: str, **settings: Any) -> dict[str, Any]:
    name = request.replace(" ", "-") + ".txt"
    (folder / name).write_text(request + "\n")
    return {"kind": "latency", "requests": name, **settings}


def _profile_of(result: ScenarioResult) -> Profile:
    assert result.details.profile, result.details.notes
    return result.details.profile


def _share(result: ScenarioResult, name: str, other: str) -> float:
    own = {each.name: time for each, time in _profile_of(result).own_seconds().items()}
    return own[name] / (own[name] + own[other])


def _user_seconds(result: ScenarioResult) -> float:
    """Of the mean request on a simulated board, outside the kernel."""
    return fmean(result.samples["latency"]) - result.details.time_spent["latency"].in_kernel


def _memory_bound_split(folder: Path, target: str) -> ScenarioResult:
    """The split is set by the latency of each function alone, less that of an empty request."""
    subject = _build(folder, target) | {"args": "shuffle"}
    alone = [f"chase={_LOADS}", f"mix=1,{_TURNS}", "nothing"]
    suite = write_suite(folder, subject, [_latency(folder, each, repeat=20) for each in alone])
    chase, work, nothing = map(_user_seconds, run_suite(suite, target).scenarios)
    turns = round(_TURNS * (chase - nothing) / (work - nothing) / 3)
    both = _latency(folder, f"chase={_LOADS} mix=1,{turns}", repeat=20, profile=True)
    return run_suite(write_suite(folder, subject, [both]), target).scenarios[0]


def split(folder: Path) -> Iterator[Row]:
    """Two functions that take 3:1. On a simulated board the first waits for memory."""
    yield "target", "share of the first", "samples"
    for target in _ARCHES:
        progress(target)
        if target.startswith("sim-"):
            result = _memory_bound_split(folder, target)
            share = _share(result, "chase", "work_0")
        else:
            scenario = _latency(folder, "mix=100,9000,3000", profile=True)
            suite = write_suite(folder, _build(folder, target), [scenario])
            (result,) = run_suite(suite, target).scenarios
            share = _share(result, "work_0", "work_1")
        yield target, f"{share:.1%}", _profile_of(result).sample_count


def _run_build(folder: Path, turns: Sequence[int], kind: str, **defines: int) -> Record:
    counts = ",".join(map(str, turns))
    if kind == "latency":
        scenario = _latency(folder, f"mix=1000,{counts}")
    else:
        scenario = {"kind": kind, "cache": "warm", "runs": 10, "args": f"mix=10000,{counts}"}
    subject = _build(folder, _EXACT, **defines)
    return run_suite(write_suite(folder, subject, [scenario | {"profile": True}]), _EXACT)


def planted(folder: Path) -> Iterator[Row]:
    """One function is made to add 1% to the whole, and all the code is moved."""
    yield "slowed", "its share", "kind", "change", "its rise", "next largest", "compare names first"
    paddings = random.Random(1)
    for number, (turns, guilty, kind) in enumerate(_PLANTED, 1):
        progress(f"{number} of {len(_PLANTED)}")
        padding = 4 * paddings.randrange(2, 2000)
        old = _run_build(folder, turns, kind)
        new = _run_build(folder, turns, kind, GUILTY=guilty, EXTRA=_PLANTED_TURNS, PADDING=padding)
        before, after = (_profile_of(record.scenarios[0]) for record in (old, new))
        was = before.own_seconds()
        rises = {
            function.name: (seconds - was.get(function, 0)) / before.seconds
            for function, seconds in after.own_seconds().items()
        }
        own_rise = rises.pop(f"work_{guilty}")
        named = [each.name for why in compare(old, new).explanations for each in why.contributions]
        yield (
            f"work_{guilty}",
            f"{turns[guilty] / sum(turns):.1%}",
            kind,
            f"{after.seconds / before.seconds - 1:+.2%}",
            f"{own_rise:+.2%}",
            f"{max(rises.values()):+.2%}",
            named[0] if named else "nothing",
        )


def _shipped(folder: Path, suite: Path, requests: str, *, profile: bool) -> Path:
    folder.mkdir(exist_ok=True)
    for path in suite.parent.iterdir():
        if path.name != "build" and path.suffix != ".yaml" and not (folder / path.name).exists():
            (folder / path.name).symlink_to(path)
    scenarios: list[dict[str, Any]] = [
        {"name": "start", "kind": "startup", "cache": "warm", "profile": profile},
        {"name": "requests", "kind": "latency", "requests": requests, "profile": profile},
    ]
    return write_suite(folder, yaml.safe_load(suite.read_text())["subject"], scenarios)


def cost(folder: Path) -> Iterator[Row]:
    """What `profile: true` adds to a scenario of Debian's sqlite3, and to its record."""
    yield "target", "scenario", "without, s", "with, s", "samples", "KiB"
    suite = ROOT / "examples/sqlite3/suite.yaml"
    for target in ("qemu-a7", _EXACT, "sim-h3"):
        progress(target)
        plain, profiled = (
            run_suite(_shipped(folder, suite, "queries.sql", profile=profile), target)
            for profile in (False, True)
        )
        for without, result in zip(plain.scenarios, profiled.scenarios, strict=True):
            profile = _profile_of(result)
            size = len(json.dumps(profile.model_dump(), indent=1)) // KIB
            times = (f"{each.duration:.1f}" for each in (without, result))
            yield target, result.name, *times, profile.sample_count, size


if __name__ == "__main__":
    run_parts([split, planted, cost])
