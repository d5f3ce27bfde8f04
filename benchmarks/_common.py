"""What the benchmarks share: running suites through the real command, and printing tables."""

import contextlib
import sys
import sysconfig
import tempfile
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from subprocess import PIPE
from typing import Any

import yaml

from hilbench._record import Record
from hilbench._results.record_files import RECORD, read_record
from hilbench_base.architectures import Arch
from hilbench_base.errors import UsageError
from hilbench_base.processes import Command, background_program, run_program
from hilbench_toolchain.compiler import compile_static

ROOT = Path(__file__).parents[1]
SCRIPTS = Path(sysconfig.get_path("scripts"))
KIB = 1 << 10
MIB = 1 << 20
RUN_TIMEOUT = 7200  # seconds, for one `hilbench run`

Row = tuple[object, ...]


def specimen(arch: Arch) -> Path:
    return compile_static("specimen", [ROOT / "tests/specimens/specimen.c"], arch)


def run_checked(command: Command, timeout: float) -> None:
    """Ends the benchmark if the program fails. The program's standard error is ours."""
    result = run_program(command, timeout, stderr=None)
    if result.exit_code:
        sys.exit(f"{command[0]} exited with {result.exit_code}")


def clawtool(*arguments: str | Path) -> None:
    run_checked([SCRIPTS / "clawtool", *arguments], 3600)


def claw_subject(binary: Path, model: Path) -> dict[str, object]:
    return {
        "binary": str(binary),
        "files": str(model),
        "args": ["--weights", model.name],
        "ready": "^READY",
    }


def progress(message: str) -> None:
    """On standard error, so that standard output holds only the tables."""
    print(message, file=sys.stderr, flush=True)


def write_suite(
    folder: Path, subject: Mapping[str, Any], scenarios: Iterable[Mapping[str, Any]]
) -> Path:
    named = [{"name": f"s{number}", **scenario} for number, scenario in enumerate(scenarios)]
    suite = {"subject": {"name": "subject", **subject}, "scenarios": named}
    path = folder / "suite.yaml"
    path.write_text(yaml.safe_dump(suite))
    return path


def run_suite(
    suite: Path, target: str, *options: str | Path, show_progress: bool = False
) -> Record:
    """With `show_progress`, the bench's standard error is ours."""
    stderr = None if show_progress else PIPE
    with tempfile.TemporaryDirectory() as out:
        command: Command = [SCRIPTS / "hilbench", "run", suite, "--target", target, "--out", out]
        result = run_program([*command, *options], RUN_TIMEOUT, stderr=stderr)
        if result.exit_code == UsageError.exit_code:
            sys.exit(result.stderr)
        record = read_record(Path(out, RECORD))
        if record.error:
            sys.exit(result.stderr)
        return record


def figures(record: Record, name: str) -> list[float]:
    """The value of that metric in each scenario that has one."""
    values = [
        result.measurements[name].value
        for result in record.scenarios
        if name in result.measurements
    ]
    return [value for value in values if value is not None]


def busy_core(is_wanted: bool = True) -> contextlib.AbstractContextManager[object]:
    """Keeps one of the host's cores busy for the length of a block."""
    if not is_wanted:
        return contextlib.nullcontext()
    return background_program(["sh", "-c", "while :; do :; done"])


def show(table: Iterable[Row]) -> None:
    rows = [[f"{cell:,}" if isinstance(cell, int) else str(cell) for cell in row] for row in table]
    first, *widths = (max(map(len, column)) for column in zip(*rows, strict=True))
    for label, *cells in rows:
        print(label.ljust(first), *map(str.rjust, cells, widths), sep="  ")
    print(flush=True)


def run_parts(parts: Sequence[Callable[[Path], Iterable[Row]]]) -> None:
    """Runs those named on the command line, or all. Each works in a folder and gives a table."""
    named = {part.__name__: part for part in parts}
    if set(sys.argv[1:]) - set(named):
        sys.exit(f"usage: python {sys.argv[0]} " + " ".join(f"[{name}]" for name in named))
    for name in sys.argv[1:] or named:
        print(f"== {name} ==", flush=True)
        with tempfile.TemporaryDirectory() as folder:
            show(named[name](Path(folder)))
