"""How well `hilbench history` finds steps and creeps, and what a long history costs.

    python benchmarks/history.py [planted] [sizes] [creeps] [cost]

The figures are invented, by `_histories.py`. Each history has 50 builds and eight figures, each
with its own kind of noise.
"""

import os
import random
import sys
import time
from collections.abc import Iterator
from pathlib import Path

from _common import MIB, SCRIPTS, Row, progress, run_parts
from _histories import FIGURES, Figure, crept, stepped, write_history

from hilbench._judging.movements import Movement
from hilbench_base.processes import Command, start_program

BUILDS = 50
HISTORIES = 100
FLAT = [1.0] * BUILDS
SHARES = (0.25, 0.5, 0.75, 1, 2)  # of each figure's usual step or creep


def _seeded(*name: object) -> Iterator[random.Random]:
    return (random.Random(f"{name} {seed}") for seed in range(HISTORIES))


def _has(kind: str, movements: list[Movement]) -> bool:
    return any(movement.kind == kind for movement in movements)


def _steps(movements: list[Movement]) -> list[int]:
    return [movement.end for movement in movements if movement.kind == "step"]


def _up_or_down(rng: random.Random, size: float) -> float:
    return rng.choice([size, 1 / (1 + size) - 1])


def _plant_step(rng: random.Random, figure: Figure, share: float) -> tuple[bool, list[Movement]]:
    """Whether just one step is found, at the right build. Two builds at least lie on each side."""
    build = rng.randrange(2, BUILDS - 1)
    found = figure.movements(rng, stepped(BUILDS, build, _up_or_down(rng, share * figure.step)))
    return _steps(found) == [build], found


def planted(_: Path) -> Iterator[Row]:
    """A history with a step counts only if none of its seven flat figures reports one."""
    yield "of 100 histories", "count"
    right = 0
    for number, rng in enumerate(_seeded("planted")):
        chosen = FIGURES[number % len(FIGURES)]
        is_right, _found = _plant_step(rng, chosen, 1)
        others = [figure.movements(rng, FLAT) for figure in FIGURES if figure is not chosen]
        right += is_right and not any(map(_steps, others))
    yield "with a step in one figure: put at the right build, and no other step", right
    flat = [[each for f in FIGURES for each in f.movements(rng, FLAT)] for rng in _seeded("flat")]
    for kind in ("step", "creep", "unconfirmed"):
        yield (
            f"flat: any of the eight figures reports: {kind}",
            sum(_has(kind, one) for one in flat),
        )


def sizes(_: Path) -> Iterator[Row]:
    yield "of 100: right build / any step / called a creep", *(f"x{share}" for share in SHARES)
    for figure in FIGURES:
        cells = []
        for share in SHARES:
            trials = [_plant_step(rng, figure, share) for rng in _seeded(figure.name, share)]
            counts = (
                sum(is_right for is_right, _ in trials),
                *(sum(_has(kind, found) for _, found in trials) for kind in ("step", "creep")),
            )
            cells.append("/".join(map(str, counts)))
        yield f"{figure.name}; x1 is {figure.step:.1%}", *cells


def creeps(_: Path) -> Iterator[Row]:
    """Each creep begins in the first half of its history, and goes on to the end."""
    yield "of 100: called a creep / called a step", "flat", *(f"x{share}" for share in SHARES)
    for figure in FIGURES:
        cells = []
        for share in (0, *SHARES):
            trials = []
            for rng in _seeded(figure.name, share, "creep"):
                size = _up_or_down(rng, share * figure.creep)
                trials.append(
                    figure.movements(rng, crept(BUILDS, rng.randrange(BUILDS // 2), size))
                )
            counts = (sum(_has(kind, found) for found in trials) for kind in ("creep", "step"))
            cells.append("/".join(map(str, counts)))
        yield f"{figure.name}; x1 is {figure.creep:.0%} in all", *cells


def cost(folder: Path) -> Iterator[Row]:
    """Of the whole command, from the records to the HTML page."""
    yield "runs", "records, MiB", "seconds", "CPU seconds", "peak MiB", "page, KiB"
    for runs in (100, 1000, 10_000):
        progress(f"writing {runs:,} runs")
        results, page = folder / str(runs), folder / f"{runs}.html"
        write_history(results, runs)
        size = sum(path.stat().st_size for path in results.rglob("record.json"))
        began = time.monotonic()
        with (folder / "printed").open("w") as printed:
            command: Command = [SCRIPTS / "hilbench", "history", results, "--out", page]
            process = start_program(command, stdout=printed)
            _, status, usage = os.wait4(process.pid, 0)
        seconds = time.monotonic() - began
        if status or "LEFT OUT" in (folder / "printed").read_text():
            sys.exit("hilbench history did not use every run")
        times = f"{seconds:.1f}", f"{usage.ru_utime + usage.ru_stime:.1f}"
        yield runs, size // MIB, *times, usage.ru_maxrss >> 10, page.stat().st_size >> 10


if __name__ == "__main__":
    run_parts([planted, sizes, creeps, cost])
