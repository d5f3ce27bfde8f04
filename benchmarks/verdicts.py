"""Whether the bench's verdicts and figures can be trusted, on subjects whose truth is known.

With `targets` as its first argument, it runs the specimens on each of a list of targets.
"""

import contextlib
import itertools
import platform
import random
import re
import sys
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from statistics import median

from _common import (
    KIB,
    MIB,
    ROOT,
    RUN_TIMEOUT,
    SCRIPTS,
    Row,
    busy_core,
    figures,
    progress,
    run_parts,
    run_suite,
    specimen,
    write_suite,
)
from _guest import Program, run_on
from _specimens import SUITE, compare_targets, expected_verdict

from hilbench._record import Record
from hilbench._results.comparison import compare
from hilbench._run.execute import execute
from hilbench._targets import find_target
from hilbench._targets.discovery import arch_of
from hilbench_base.architectures import Arch
from hilbench_base.processes import run_program

_RUNS = 10
_PROCESSES = 21
_REQUESTS = str(ROOT / "tests/specimens/requests.txt")
_WARM_UP = 3  # requests


def _counting(label: str, count: int) -> Iterator[int]:
    """As `range`, with a line of progress before each item."""
    for index in range(count):
        progress(f"{label}: {index + 1} of {count}")
        yield index


def specimens(folder: Path) -> Iterator[Row]:
    """With the host's other core kept busy."""
    wrong: Counter[str] = Counter()
    with busy_core():
        for _ in _counting("the specimens' suite", _RUNS):
            results = run_suite(SUITE, "qemu-a7").scenarios
            for result in results:
                if result.verdict != expected_verdict(result):
                    wrong[f"{result.name}: {result.verdict} ({result.reason})"] += 1
    faulty = sum(result.name.startswith("bad-") for result in results)
    healthy = len(results) - faulty
    yield f"verdicts on {faulty} faulty and {healthy} healthy specimens", _RUNS * len(results)
    yield "wrong", wrong.total()
    yield from wrong.items()


def peak(folder: Path) -> Iterator[Row]:
    """The peak less that of the same program with no allocation, and less the allocation."""
    sizes = [100 * KIB, MIB, 10 * MIB, 200 * MIB]
    ways = ["hold", "spike", "spike-thread", "spike-child"]
    targets: dict[str, Arch] = {"local": arch_of(platform.machine()), "qemu-a7": "armv7"}
    yield "error in KiB", *ways
    for target, arch in targets.items():
        steps = ["", *(f"{way}={size}" for size in sizes for way in ways)]
        scenarios = [{"kind": "memory", "args": step} for step in steps]
        suite = write_suite(folder, {"binary": str(specimen(arch)), "timeout": "2 min"}, scenarios)
        idle, *peaks = figures(run_suite(suite, target), "peak_rss")
        for size, first in zip(sizes, range(0, len(peaks), len(ways)), strict=True):
            errors = (int(rss - idle - size) // KIB for rss in peaks[first : first + len(ways)])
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
    alike = []
    slower = []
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
        regressions = [len(compare(*pair).regressed) for pair in pairs]
        in_any = len(pairs) - regressions.count(0)
        in_both = regressions.count(2)
        yield f"{label}: pairs, regressions, in both scenarios", len(pairs), in_any, in_both


def _timed(folder: Path, work: int, is_busy: bool) -> Record:
    subject = {
        "binary": str(specimen("armv7")),
        "ready": "^READY",
        "args": f"spin={2_000_000 * work} say=READY serve spin={500_000 * work} echo",
    }
    scenarios = [
        {"kind": "startup"},
        {"kind": "latency", "requests": _REQUESTS},
        {"kind": "memory", "requests": _REQUESTS},
    ]
    with busy_core(is_busy):
        return run_suite(write_suite(folder, subject, scenarios), "qemu-a7")


def disturbance(folder: Path) -> Iterator[Row]:
    """On the instruction clock. The subject also times itself, in runs that the probe only starts.

    Its own time differs from one process to the next by a few percent, so each side is the median
    of many processes.
    """
    program = specimen("armv7")
    target = "qemu-a7-exact"
    heap = "leak=16"  # a heap, as a server has, slows a fork
    churn = "churn=300"

    def own_times(rounds: int) -> list[int]:
        output = run_on(target, Program(program), [heap, *[churn] * rounds], timeout=60)
        return [int(line) for line in output.split()]

    starts = [own_times(1)[0] for _ in _counting("start-ups, by the subject's clock", _PROCESSES)]
    requests = [
        round(median(own_times(_WARM_UP + 5)[_WARM_UP:]))
        for _ in _counting("requests, by the subject's clock", _PROCESSES)
    ]

    subject = {"binary": str(program), "ready": "^READY", "timeout": "1 min"}
    startup: dict[str, object] = {
        "kind": "startup",
        "cache": "warm",
        "runs": _PROCESSES,
        "args": [heap, churn, "say=READY"],
    }
    latency: dict[str, object] = {
        "kind": "latency",
        "requests": _REQUESTS,
        "repeat": 1,
        "args": ["say=READY", "serve", churn],
    }
    progress(f"start-ups and requests, by the bench: {1 + _PROCESSES} scenarios")
    suite = write_suite(folder, subject, [startup, *[latency] * _PROCESSES])
    record = run_suite(suite, target, show_progress=True)
    with contextlib.closing(find_target(target)) as guest:
        elapsed = [
            execute(guest, program, [heap, churn], 60)[0].elapsed
            for _ in _counting("exec, by the bench", _PROCESSES)
        ]

    headings = "by the bench, ns", "by itself, ns", "error", "its own range"
    yield "300 threads, forks and signals", *headings
    for name, seconds, own in (
        ("startup_median", figures(record, "startup_median"), starts),
        ("latency_p50", figures(record, "latency_p50"), requests),
        ("exec", elapsed, starts),
    ):
        timed = round(median(seconds) * 1e9)
        alone = round(median(own))
        spread = (max(own) - min(own)) / alone
        yield name, timed, alone, f"{timed / alone - 1:+.2%}", f"{spread:.2%}"

    yield "100,000 writes, by its own clock", "ns", "against a timed run", "", ""
    for sink, step in (("to /dev/null", "writes"), ("to standard error", "warnings")):
        progress(f"100,000 writes {sink}")
        args = f"say=READY serve 1:clock 1:{step}=100000 1:clock say=done"
        shared: dict[str, object] = {"requests": _REQUESTS, "args": args, "ignore": "^ok"}
        scenarios = [{"kind": "latency", "repeat": 1, **shared}, {"kind": "memory", **shared}]
        in_latency, in_memory = _between_clocks(write_suite(folder, subject, scenarios), target)
        yield f"{sink}, in a latency scenario", in_latency, "", "", ""
        yield f"{sink}, in a memory scenario", in_memory, f"{in_memory / in_latency:.2f}", "", ""


def _between_clocks(suite: Path, target: str) -> Iterator[int]:
    """For each scenario, the nanoseconds between the first two times that the specimen printed."""
    out = suite.parent / "out"
    run_program([SCRIPTS / "hilbench", "run", suite, "--target", target, "--out", out], RUN_TIMEOUT)
    for log in sorted(out.glob("evidence/*/stdout.log")):
        before, after = map(int, re.findall(r"^ok (\d+)", log.read_text(), re.MULTILINE)[:2])
        yield after - before


def shutdown(folder: Path) -> Iterator[Row]:
    """Three requests to a daemon that wakes 50 times a second and never reads its input."""
    (folder / "three.txt").write_text("one\ntwo\nthree\n")
    subject = {
        "binary": str(specimen("armv7")),
        "args": "tick listen=app.sock serve echo",
        "socket": "app.sock",
    }
    kinds: list[dict[str, object]] = [{"kind": "latency", "repeat": 1}, {"kind": "memory"}]
    scenarios = [
        kind | {"requests": "three.txt", "timeout": timeout}
        for kind in kinds
        for timeout in ("10 s", "10 min")
    ]
    suite = write_suite(folder, subject, scenarios)
    runs = [run_suite(suite, "qemu-a7").scenarios for _ in range(3)]
    yield "on qemu-a7, the least of 3", "seconds"
    for scenario, results in zip(scenarios, zip(*runs, strict=True), strict=True):
        least = min(result.duration or 0 for result in results)
        yield f"{scenario['kind']} with timeout: {scenario['timeout']}", least


def _comparison_outcome(baseline: Record, current: Record) -> str:
    comparison = compare(baseline, current)
    if comparison.regressed:
        return "regression"
    return "incomplete" if comparison.gaps else "neither"


def false_alarms(folder: Path) -> Iterator[Row]:
    """On the host's clock, beside the misses that are their price.

    The host is busy in a third of the runs.
    """
    like = []
    doubled = []
    for run in range(15):
        is_busy = run % 3 == 2
        like.append(_timed(folder, 1, is_busy))
        doubled.append(_timed(folder, 2, is_busy))
    columns = ("regression", "incomplete", "neither")
    yield "of 100 comparisons on qemu-a7", *columns
    for label, pairs in (
        ("like with like", list(itertools.permutations(like, 2))),
        ("twice the work", list(itertools.product(like, doubled))),
    ):
        sample = random.Random(0).sample(pairs, 100)
        outcomes = Counter(_comparison_outcome(*pair) for pair in sample)
        yield label, *(outcomes[column] for column in columns)


if __name__ == "__main__":
    if sys.argv[1:2] == ["targets"]:
        compare_targets(sys.argv[2:])
    else:
        run_parts([specimens, peak, repeatability, disturbance, shutdown, false_alarms])
