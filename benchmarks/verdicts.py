"""Whether the bench's verdicts and figures can be trusted, on subjects whose truth is known."""

import contextlib
import itertools
import platform
import random
import re
import subprocess
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from statistics import median

from _common import (
    KIB,
    MIB,
    ROOT,
    SCRIPTS,
    Row,
    busy_core,
    figures,
    run_parts,
    run_suite,
    specimen,
    write_suite,
)
from _guest import Program, run_on

from hilbench._record import Record
from hilbench._results.comparison import compare
from hilbench._run.execute import execute
from hilbench._targets import find_target
from hilbench._targets.discovery import arch_of

_RUNS = 10
_PROCESSES = 21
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
    yield (
        f"verdicts on {faulty} faulty and {len(results) - faulty} healthy specimens",
        _RUNS * len(results),
    )
    yield "wrong", wrong.total()
    yield from wrong.items()


def peak(folder: Path) -> Iterator[Row]:
    """The peak less that of the same program with no allocation, and less the allocation."""
    sizes, ways = (
        [100 * KIB, MIB, 10 * MIB, 200 * MIB],
        ["hold", "spike", "spike-thread", "spike-child"],
    )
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
    scenarios = [
        {"kind": "startup"},
        *({"kind": kind, "requests": _REQUESTS} for kind in ("latency", "memory")),
    ]
    with busy_core(is_busy):
        return run_suite(write_suite(folder, subject, scenarios), "qemu-a7")


def disturbance(folder: Path) -> Iterator[Row]:
    """On the instruction clock. The subject also times itself, in runs that the probe only starts.

    Its own time differs from one process to the next by a few percent, so each side is the median of many processes.
    """
    program, target = specimen("armv7"), "qemu-a7-exact"
    heap, churn = "leak=16", "churn=300"  # a heap, as a server has, slows a fork

    def own_times(rounds: int) -> list[int]:
        return [
            int(line)
            for line in run_on(
                target, Program(program), [heap, *[churn] * rounds], timeout=60
            ).split()
        ]

    starts = [own_times(1)[0] for _ in range(_PROCESSES)]
    requests = [round(median(own_times(8)[3:])) for _ in range(_PROCESSES)]  # after 3 to warm up
    subject = {"binary": str(program), "ready": "^READY", "timeout": "1 min"}
    scenarios = [
        {"kind": "startup", "cache": "warm", "runs": _PROCESSES, "args": [heap, churn, "say=READY"]}
    ]
    for _ in range(_PROCESSES):
        scenarios.append(
            {
                "kind": "latency",
                "requests": _REQUESTS,
                "repeat": 1,
                "args": ["say=READY", "serve", churn],
            }
        )
    record = run_suite(write_suite(folder, subject, scenarios), target)
    with contextlib.closing(find_target(target)) as found:
        elapsed = [execute(found, program, [heap, churn], 60)[0].elapsed for _ in range(_PROCESSES)]
    yield (
        "300 threads, forks and signals",
        "by the bench, ns",
        "by itself, ns",
        "error",
        "its own range",
    )
    for name, seconds, own in (
        ("startup_median", figures(record, "startup_median"), starts),
        ("latency_p50", figures(record, "latency_p50"), requests),
        ("exec", elapsed, starts),
    ):
        timed, alone = round(median(seconds) * 1e9), round(median(own))
        yield (
            name,
            timed,
            alone,
            f"{timed / alone - 1:+.2%}",
            f"{(max(own) - min(own)) / alone:.2%}",
        )

    yield "100,000 writes, by its own clock", "ns", "against a timed run", "", ""
    for sink, step in (("to /dev/null", "writes"), ("to standard error", "warnings")):
        args = f"say=READY serve 1:clock 1:{step}=100000 1:clock say=done"
        asked = {"requests": _REQUESTS, "args": args, "ignore": "^ok"}
        scenarios = [{"kind": "latency", "repeat": 1, **asked}, {"kind": "memory", **asked}]
        in_latency, in_memory = _between_clocks(write_suite(folder, subject, scenarios), target)
        yield f"{sink}, in a latency scenario", in_latency, "", "", ""
        yield f"{sink}, in a memory scenario", in_memory, f"{in_memory / in_latency:.2f}", "", ""


def _between_clocks(suite: Path, target: str) -> Iterator[int]:
    """For each scenario, the nanoseconds between the first two times that the specimen printed."""
    out = suite.parent / "out"
    subprocess.run(
        [SCRIPTS / "hilbench", "run", suite, "--target", target, "--out", out], capture_output=True
    )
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
    runs = [
        run_suite(write_suite(folder, subject, scenarios), "qemu-a7").scenarios for _ in range(3)
    ]
    yield "on qemu-a7, the least of 3", "seconds"
    for scenario, results in zip(scenarios, zip(*runs, strict=True), strict=True):
        yield (
            f"{scenario['kind']} with timeout: {scenario['timeout']}",
            min(each.duration or 0 for each in results),
        )


def false_alarms(folder: Path) -> Iterator[Row]:
    """On the host's clock, beside the misses that are their price. The host is busy in a third of the runs."""
    like, doubled = zip(
        *([_timed(folder, work, run % 3 == 2) for work in (1, 2)] for run in range(15)), strict=True
    )
    yield "of 100 comparisons on qemu-a7", "regression", "incomplete", "neither"
    for label, pairs in (
        ("like with like", itertools.permutations(like, 2)),
        ("twice the work", itertools.product(like, doubled)),
    ):
        found = [compare(*pair) for pair in random.Random(0).sample(list(pairs), 100)]
        called = Counter(0 if each.regressed else 1 if each.gaps else 2 for each in found)
        yield label, *(called[column] for column in range(3))


if __name__ == "__main__":
    run_parts([specimens, peak, repeatability, disturbance, shutdown, false_alarms])
