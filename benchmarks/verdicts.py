"""Whether the bench's verdicts and figures can be trusted, on subjects whose truth is known."""

import itertools
import platform
import random
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from _common import KIB, MIB, ROOT, Row, busy_core, figures, run_parts, run_suite, specimen, write_suite

from hilbench._comparison import compare
from hilbench._record import Record
from hilbench._targets.discovery import arch_of

_RUNS = 10
_REQUESTS = str(ROOT / "tests/specimens/requests.txt")


def specimens(folder: Path) -> Iterator[Row]:
    """With the host's other core kept busy."""
    wrong: Counter[str] = Counter()
    with busy_core():
        for _ in range(_RUNS):
            results = run_suite(ROOT / "tests/specimens/suite.yaml", "qemu-a7").scenarios
            for result in results:
                if result.verdict != ("fail" if result.name.startswith("bad-") else "pass"):
                    wrong[f"{result.name}: {result.verdict} ({result.reason})"] += 1
    faulty = sum(result.name.startswith("bad-") for result in results)
    yield f"verdicts on {faulty} faulty and {len(results) - faulty} healthy specimens", _RUNS * len(results)
    yield "wrong", wrong.total()
    yield from wrong.items()


def peak(folder: Path) -> Iterator[Row]:
    """The peak less that of the same program with no allocation, and less the allocation."""
    sizes, ways = [100 * KIB, MIB, 10 * MIB, 200 * MIB], ["hold", "spike", "spike-thread", "spike-child"]
    yield "error in KiB", *ways
    for target, arch in (("local", arch_of(platform.machine())), ("qemu-a7", arch_of("armv7l"))):
        steps = ["", *(f"{way}={size}" for size in sizes for way in ways)]
        scenarios = [{"kind": "memory", "args": step} for step in steps]
        suite = write_suite(folder, {"binary": str(specimen(arch)), "timeout": "2 min"}, scenarios)
        idle, *peaks = figures(run_suite(suite, target), "peak_rss")
        for size, first in zip(sizes, range(0, len(peaks), len(ways)), strict=True):
            errors = (int(found - idle - size) // KIB for found in peaks[first : first + len(ways)])
            yield f"{size // KIB:,} KiB on {target}", *errors


def _counted(folder: Path, turns: int) -> Record:
    subject = {
        "binary": str(specimen("armv7")),
        "ready": "^READY",
        "args": f"spin={turns} say=READY serve spin={turns} echo",
    }
    scenarios = [
        {"kind": "startup", "cache": "warm", "runs": 5},
        {"kind": "latency", "requests": _REQUESTS, "repeat": 2},
    ]
    return run_suite(write_suite(folder, subject, scenarios), "qemu-a7-exact")


def repeatability(folder: Path) -> Iterator[Row]:
    """Every other run is beside a busy core."""
    alike, slower = [], []
    for run in range(_RUNS):
        with busy_core(bool(run % 2)):
            alike.append(_counted(folder, 2_000_000))
            slower.append(_counted(folder, 2_020_000))
    yield f"{_RUNS} runs", "least", "spread", "share"
    for name in ("startup_instructions", "request_instructions"):
        counts = [int(figures(record, name)[0]) for record in alike]
        yield name, min(counts), max(counts) - min(counts), f"{max(counts) / min(counts) - 1:.4%}"
    for label, pairs in (
        ("like with like", list(itertools.permutations(alike, 2))),
        ("with 1% more work", list(itertools.product(alike, slower))),
    ):
        regressed = [compare(*pair).regressed for pair in pairs]
        yield (
            f"{label}: pairs, regressions, in both scenarios",
            len(pairs),
            sum(map(bool, regressed)),
            sum(len(each) == 2 for each in regressed),
        )


def _timed(folder: Path, work: int, is_busy: bool) -> Record:
    subject = {
        "binary": str(specimen("armv7")),
        "ready": "^READY",
        "args": f"spin={2_000_000 * work} say=READY serve spin={500_000 * work} echo",
    }
    scenarios = [{"kind": "startup"}, *({"kind": kind, "requests": _REQUESTS} for kind in ("latency", "memory"))]
    with busy_core(is_busy):
        return run_suite(write_suite(folder, subject, scenarios), "qemu-a7")


def false_alarms(folder: Path) -> Iterator[Row]:
    """On the host's clock, beside the misses that are their price. The host is busy in a third of the runs."""
    like, doubled = zip(*([_timed(folder, work, run % 3 == 2) for work in (1, 2)] for run in range(15)), strict=True)
    yield "of 100 comparisons on qemu-a7", "regression", "incomplete", "neither"
    for label, pairs in (
        ("like with like", itertools.permutations(like, 2)),
        ("twice the work", itertools.product(like, doubled)),
    ):
        found = [compare(*pair) for pair in random.Random(0).sample(list(pairs), 100)]
        called = Counter(0 if each.regressed else 1 if each.gaps else 2 for each in found)
        yield label, *(called[column] for column in range(3))


if __name__ == "__main__":
    run_parts([specimens, peak, repeatability, false_alarms])
