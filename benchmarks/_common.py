"""What the benchmarks share: running suites through the real command, and printing tables."""

import contextlib
import subprocess
import sys
import sysconfig
import tempfile
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import yaml

from hilbench._record import Record
from hilbench._results.record_files import RECORD, read_record
from hilbench_base.architectures import Arch
from hilbench_base.processes import background_program
from hilbench_toolchain.compiler import compile_static

ROOT = Path(__file__).parents[1]
SCRIPTS = Path(sysconfig.get_path("scripts"))
KIB, MIB = 1 << 10, 1 << 20

Row = tuple[object, ...]


def specimen(arch: Arch) -> Path:
    return compile_static("specimen", [ROOT / "tests/specimens/specimen.c"], arch)


def clawtool(*arguments: str | Path) -> None:
    subprocess.run(
        [SCRIPTS / "clawtool", *arguments], check=True, stdout=subprocess.DEVNULL, timeout=3600
    )


def write_suite(
    folder: Path, subject: Mapping[str, Any], scenarios: Iterable[Mapping[str, Any]]
) -> Path:
    named = [{"name": f"s{number}", **scenario} for number, scenario in enumerate(scenarios)]
    (folder / "suite.yaml").write_text(
        yaml.safe_dump({"subject": {"name": "subject", **subject}, "scenarios": named})
    )
    return folder / "suite.yaml"


def run_suite(suite: Path, target: str, *options: str | Path) -> Record:
    with tempfile.TemporaryDirectory() as out:
        command = [SCRIPTS / "hilbench", "run", suite, "--target", target, "--out", out, *options]
        done = subprocess.run(command, capture_output=True, text=True, timeout=7200)
        if done.returncode == 2 or (record := read_record(Path(out, RECORD))).error:
            sys.exit(done.stderr)
        return record


def figures(record: Record, name: str) -> list[float]:
    """Of each scenario that has it."""
    found = (
        result.measurements[name].value
        for result in record.scenarios
        if name in result.measurements
    )
    return [value for value in found if value is not None]


@contextlib.contextmanager
def busy_core(is_wanted: bool = True) -> Iterator[None]:
    with (
        background_program(["sh", "-c", "while :; do :; done"])
        if is_wanted
        else contextlib.nullcontext()
    ):
        yield


def show(table: Iterable[Row]) -> None:
    rows = [[f"{cell:,}" if isinstance(cell, int) else str(cell) for cell in row] for row in table]
    first, *widths = (max(map(len, column)) for column in zip(*rows, strict=True))
    for label, *cells in rows:
        print(label.ljust(first), *map(str.rjust, cells, widths), sep="  ")
    print(flush=True)


def run_parts(parts: Sequence[Callable[[Path], Iterable[Row]]]) -> None:
    """Those named on the command line, or all. Each is given a folder to work in, and gives a table."""
    named = {part.__name__: part for part in parts}
    if set(sys.argv[1:]) - set(named):
        sys.exit(f"usage: python {sys.argv[0]} " + " ".join(f"[{name}]" for name in named))
    for name in sys.argv[1:] or named:
        print(f"== {name} ==", flush=True)
        with tempfile.TemporaryDirectory() as folder:
            show(named[name](Path(folder)))
