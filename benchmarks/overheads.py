"""What the bench costs the host: to start, to grow tenfold, and to draw a large report."""

import os
import platform
import sys
import time
from collections.abc import Iterator, Sequence
from pathlib import Path
from subprocess import DEVNULL
from typing import Any

from _common import KIB, MIB, ROOT, SCRIPTS, Row, run_parts, run_suite, specimen, write_suite

from hilbench._targets.discovery import arch_of
from hilbench_base.processes import start_program

_REQUESTS = str(ROOT / "tests/specimens/requests.txt")


def _cost(command: Sequence[str | Path], folder: Path) -> tuple[float, int]:
    """Seconds, and the peak RSS of its largest process."""
    began = time.perf_counter()
    process = start_program(command, cwd=folder, stdout=DEVNULL, stderr=DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode:
        sys.exit(f"{command} exited with {process.returncode}")
    return time.perf_counter() - began, usage.ru_maxrss * KIB


def start(folder: Path) -> Iterator[Row]:
    """The best of 15, taken in turn."""
    (folder / "test_other.py").write_text("def test_it():\n    assert 1 + 1 == 2\n")
    pytest: list[str | Path] = ["env", "PYTEST_DISABLE_PLUGIN_AUTOLOAD=1", SCRIPTS / "pytest"]
    commands: dict[str, list[str | Path]] = {
        "hilbench --help": [SCRIPTS / "hilbench", "--help"],
        "an unrelated pytest run": pytest,
        "the same with the plugin": [*pytest, "-p", "hilbench"],
    }
    rounds = [[_cost(command, folder)[0] for command in commands.values()] for _ in range(15)]
    for name, *times in zip(commands, *rounds, strict=True):
        yield name, f"{min(times) * 1e3:.0f} ms"


def scaling(folder: Path) -> Iterator[Row]:
    subject = {
        "binary": str(specimen(arch_of(platform.machine()))),
        "ready": "^READY",
        "args": "say=READY serve echo",
    }
    memory: dict[str, Any] = {"kind": "memory", "limits": {"peak_rss": "1 MiB"}}
    latency = {"kind": "latency", "requests": _REQUESTS, "limits": {"latency_p50": "1 s"}}

    def run(label: str, scenarios: list[dict[str, Any]], file_size: int = 1) -> Row:
        with (folder / "model.bin").open("wb") as file:
            file.truncate(file_size)
        suite = write_suite(folder, subject | {"files": "model.bin"}, scenarios)
        seconds, peak = _cost(
            [SCRIPTS / "hilbench", "run", suite, "--target", "local", "--out", "out"], folder
        )
        record_size = (folder / "out/record.json").stat().st_size
        return label, f"{seconds:.1f}", peak // MIB, record_size // KIB

    yield "on local", "seconds", "host MiB", "record KiB"
    for count in (1, 10, 100, 1000):
        yield run(f"{count:,} scenarios", [memory] * count)
    for count in (200, 2000, 20_000):
        yield run(f"{5 * count:,} requests", [latency | {"repeat": count}])
    for size in (4, 40, 400):
        yield run(f"a file of {size:,} MiB", [memory], size * MIB)


def report(folder: Path) -> Iterator[Row]:
    """Twenty copies of a real run of the default suite under other names, and a real soak."""
    record = run_suite(ROOT / "scenarios/default.yaml", "local")
    subject = {"binary": str(specimen("armv7")), "ready": "^READY", "args": "say=READY serve echo"}
    soak = {
        "kind": "soak",
        "requests": _REQUESTS,
        "duration": "72 h",
        "interval": "4 min",
        "limits": {"growth_72h": "100 KiB"},
    }
    soaked = run_suite(write_suite(folder, subject, [soak]), "qemu-a7-exact")
    for number in range(20):
        copy = record.model_copy(deep=True)
        copy.target.name = f"copy-{number}"
        if number == 0:
            copy.scenarios += soaked.scenarios
        (folder / "lab" / copy.target.name).mkdir(parents=True)
        (folder / "lab" / copy.target.name / "record.json").write_text(copy.model_dump_json())
    yield "20 targets", "seconds", "bytes"
    for name in ("report.html", "report.pdf"):
        seconds, _ = _cost([SCRIPTS / "hilbench", "report", "lab", "--out", name], folder)
        yield name, f"{seconds:.1f}", (folder / name).stat().st_size


if __name__ == "__main__":
    run_parts([start, scaling, report])
