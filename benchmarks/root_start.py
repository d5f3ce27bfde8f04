"""What a root adds to a scenario: `python benchmarks/root_start.py [PART...]`."""

import random
import shutil
import time
from collections.abc import Iterator
from pathlib import Path
from statistics import median
from typing import Any

from _common import MIB, Row, progress, run_parts, run_suite, specimen, write_suite

from hilbench_base.architectures import Arch

_SIZE = 100 * MIB
_ROUNDS = 3
_SCENARIOS = 5
_STARTS = 6
_TARGETS: dict[str, Arch] = {"qemu-a7": "armv7", "local": "x86_64"}
_ARGS = {"args": "say=READY", "ready": "^READY"}


def _make_root(folder: Path, files: int, arch: Arch) -> dict[str, Any]:
    """100 MiB in that many files, a hundred to a folder. Returns the subject's settings."""
    root = folder / f"root-{files}-{arch}"
    generator = random.Random(files)
    for number in range(files):
        path = root / f"usr/share/{number // 100}/{number}"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(generator.randbytes(_SIZE // files))
    shutil.copy(specimen(arch), root / "app")
    return {"root": str(root), "binary": "/app"}


def _subjects(folder: Path, arch: Arch) -> dict[str, dict[str, Any]]:
    subjects: dict[str, dict[str, Any]] = {"no root": {"binary": str(specimen(arch))}}
    for files in (4_000, 40_000):
        subjects[f"100 MiB in {files:,} files"] = _make_root(folder, files, arch)
    return subjects


def _durations(
    folder: Path, target: str, subject: dict[str, Any], scenarios: list[dict[str, Any]]
) -> list[float]:
    record = run_suite(write_suite(folder, subject | _ARGS, scenarios), target)
    if failed := [result.reason for result in record.scenarios if result.verdict != "pass"]:
        raise SystemExit(f"a scenario did not pass: {failed[0]}")
    return [result.duration or 0 for result in record.scenarios]


def scenario(folder: Path) -> Iterator[Row]:
    """A whole scenario that starts the subject once. The subjects take turns."""
    yield (
        "Seconds",
        "a scenario after the first",
        "more than with no root",
        "the rest of a first run",
    )
    memory = {"kind": "memory", "limits": {"peak_rss": "10 MiB"}}
    for target, arch in _TARGETS.items():
        subjects = _subjects(folder, arch)
        _durations(folder, target, subjects["no root"], [memory])  # it may have to boot
        later: dict[str, list[float]] = {name: [] for name in subjects}
        preparation: dict[str, float] = {}
        for name, subject in list(subjects.items()) * _ROUNDS:
            progress(f"{target}, {name}")
            started = time.monotonic()
            durations = _durations(folder, target, subject, [memory] * _SCENARIOS)
            preparation.setdefault(name, time.monotonic() - started - sum(durations))
            later[name] += durations[1:]
        for name, durations in later.items():
            extra = median(durations) - median(later["no root"])
            figures = f"{median(durations):.2f}", f"{extra:+.2f}", f"{preparation[name]:.1f}"
            yield f"{target}, {name}", *figures


def restart(folder: Path) -> Iterator[Row]:
    """Before each cold start, the root is checked and evicted. None of that is timed."""
    yield "Seconds on qemu-a7", "for each cold start"
    cold = {"kind": "startup", "limits": {"startup_max": "20 s"}}
    scenarios = [cold | {"runs": runs} for runs in (1, 1, 1 + _STARTS)]  # the first warms up
    for name, subject in _subjects(folder, "armv7").items():
        progress(name)
        _, few, many = _durations(folder, "qemu-a7", subject, scenarios)
        yield name, f"{(many - few) / _STARTS:.2f}"


if __name__ == "__main__":
    run_parts([scenario, restart])
