"""Seeded histories of invented figures, in several kinds of noise. No target produced them."""

import math
import random
from collections.abc import Callable, Sequence
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any, NamedTuple

from hilbench._judging.findings import Findings
from hilbench._judging.judge import run_verdict
from hilbench._judging.movements import Movement, find_movements
from hilbench._judging.movements.scale import scale_of
from hilbench._record import RULES, FileInfo, Measurement, Record, ScenarioResult, SubjectInfo
from hilbench._record.details import Details
from hilbench._record.target_info import Clock, TargetInfo
from hilbench._results.manifest import write_manifest
from hilbench._results.record_files import RECORD
from hilbench._scenarios.kinds import kinds

PAGE = 4096
CASES = 200

# From the factor by which each build's true figure differs from the first, to what is measured.
Measure = Callable[[random.Random, Sequence[float]], list[float]]


class Figure(NamedTuple):
    """One kind of figure, with its noise."""

    name: str
    measurement: Measurement
    clock: Clock
    measure: Measure
    step: float  # the size at which a step is planted, as a share of the figure
    creep: float  # and the whole of a creep

    def movements(self, rng: random.Random, factors: Sequence[float]) -> list[Movement]:
        values = self.measure(rng, factors)
        return find_movements(values, scale_of(self.measurement, self.clock, values))


def _noiseless(_: random.Random, factors: Sequence[float]) -> list[float]:
    return [round(14e6 * factor) for factor in factors]


def _exact(rng: random.Random, factors: Sequence[float]) -> list[float]:
    return [round(14e6 * factor * rng.gauss(1, 0.0003)) for factor in factors]


def _pages(rng: random.Random, factors: Sequence[float]) -> list[float]:
    """A page or two more or less, and in one build of ten, the 16 that the kernel maps at once."""
    extras = [rng.randrange(3) + 16 * (rng.random() < 0.1) for _ in factors]
    return [PAGE * (round(1000 * f) + extra) for f, extra in zip(factors, extras, strict=True)]


def _accuracy(rng: random.Random, factors: Sequence[float]) -> list[float]:
    """One case is answered wrongly in one build of five."""
    return [(round(160 / factor) - (rng.random() < 0.2)) / CASES for factor in factors]


def _normal(rng: random.Random, factors: Sequence[float]) -> list[float]:
    return [0.3 * factor * rng.lognormvariate(0, 0.02) for factor in factors]


def _heavy_tailed(rng: random.Random, factors: Sequence[float]) -> list[float]:
    """Student's t with three degrees of freedom."""
    draws = [rng.gauss(0, 1) / math.sqrt(rng.gammavariate(1.5, 2) / 3) for _ in factors]
    return [0.3 * f * math.exp(0.02 * draw) for f, draw in zip(factors, draws, strict=True)]


def _stalls(rng: random.Random, factors: Sequence[float]) -> list[float]:
    """One build in twenty meets a busy host, and takes up to twice as long."""
    values = _normal(rng, factors)
    return [value * rng.uniform(1.1, 2) if rng.random() < 0.05 else value for value in values]


def _drifting(rng: random.Random, factors: Sequence[float]) -> list[float]:
    """The host's speed wanders by 5%, with a correlation of 0.9 from one build to the next."""
    speed = rng.gauss(0, 0.05)
    values = []
    for value in _normal(rng, factors):
        speed = 0.9 * speed + rng.gauss(0, 0.05 * math.sqrt(1 - 0.9**2))
        values.append(value * math.exp(speed))
    return values


_COUNT = Measurement(value=0, unit="count", nature="instructions")
_BYTES = Measurement(value=0, unit="bytes")
_RATIO = Measurement(value=0, unit="ratio", better="higher")
_TIME = Measurement(value=0, unit="s", nature="time")
FIGURES = [
    Figure("instructions, no noise", _COUNT, "instructions", _noiseless, 0.005, 0.02),
    Figure("instructions, 0.03% noise", _COUNT, "instructions", _exact, 0.005, 0.02),
    Figure("memory in pages", _BYTES, "host", _pages, 0.05, 0.1),
    Figure("accuracy, one flaky case", _RATIO, "host", _accuracy, 0.02, 0.04),
    Figure("time, 2% normal noise", _TIME, "board", _normal, 0.15, 0.2),
    Figure("time, 2% heavy-tailed", _TIME, "host", _heavy_tailed, 0.3, 0.4),
    Figure("time, 2% and stalls", _TIME, "host", _stalls, 0.3, 0.4),
    Figure("time, 2% and 5% drift", _TIME, "host", _drifting, 0.3, 0.6),
]


def stepped(builds: int, at: int, size: float) -> list[float]:
    return [1 + size if build >= at else 1 for build in range(builds)]


def crept(builds: int, start: int, size: float) -> list[float]:
    return [1 + size * max(build - start, 0) / (builds - 1 - start) for build in range(builds)]


def _run(rng: random.Random, slowness: float, peak: int) -> list[ScenarioResult]:
    """As much as the record of a product's suite holds: 7 scenarios, with 3,000 samples."""

    def result(
        kind: str, name: str, limits: dict[str, float], **samples: list[Any]
    ) -> ScenarioResult:
        scenario = kinds()[kind].model_construct(name=name, kind=kind, limits=limits)
        details = Details(excerpt={"stdout": "READY\n" * 300}, timeline=[(0.1, peak, PAGE)] * 50)
        return scenario.result(Findings(samples=samples, details=details))

    def times(typical: float, count: int) -> list[float]:
        level = typical * slowness * rng.lognormvariate(0, 0.01)
        return [level * rng.lognormvariate(0, 0.03) for _ in range(count)]

    def memory(size: int) -> dict[str, list[Any]]:
        size += PAGE * rng.randrange(3)
        readings = {"rss": [size - PAGE] * 100, "held": [size // 8] * 100}
        return {"peak_rss": [size], "pss": [size - 9 * PAGE], "anonymous": [size // 8], **readings}

    correct = [int(case % 20 > 0) for case in range(CASES)]
    return [
        result("startup", "cold-start", {"startup_p95": 0.4}, startup=times(0.3, 20)),
        result("startup", "warm-start", {"startup_p95": 0.2}, startup=times(0.1, 20)),
        result("latency", "short-requests", {"latency_p95": 0.03}, latency=times(0.02, 2000)),
        result("latency", "long-requests", {"latency_p99": 2}, latency=times(1.2, 400)),
        result("memory", "footprint", {"peak_rss": 2560 * PAGE}, **memory(peak)),
        result("memory", "idle", {}, **memory(900 * PAGE)),
        result("accuracy", "answers", {"accuracy": 0.9}, correct=correct),
    ]


def write_history(folder: Path, runs: int, seed: int = 0) -> None:
    """Result folders, one to a build. Times step every 40 builds or so, and memory creeps."""
    rng = random.Random(seed)
    slowness = 1.0
    for number in range(runs):
        if rng.random() < 1 / 40:
            slowness = 1.12 / slowness
        label = f"{rng.getrandbits(32):08x}"
        started = (datetime(2026, 1, 1, tzinfo=UTC) + timedelta(hours=3 * number)).isoformat()
        record = Record(
            rules=RULES,
            label=label,
            started=started,
            finished=started,
            bench_version="0.1.0",
            suite=FileInfo(name="suite.yaml", size=1, sha256="0" * 64),
            subject=SubjectInfo(name="app", files=[FileInfo(name="app", size=1, sha256=label * 8)]),
            target=TargetInfo(name="invented", arch="armv7"),
            scenarios=_run(rng, slowness, PAGE * (2000 + 300 * number // runs)),
        )
        record.verdict, record.reason = run_verdict(record)
        results = folder / f"job-{number}" / "hil-results" / "invented"
        results.mkdir(parents=True)
        (results / RECORD).write_text(record.model_dump_json(indent=1))
        write_manifest(results, [RECORD])
