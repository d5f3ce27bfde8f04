"""`hilbench exec`."""

import os
import signal
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from hilbench._cli.shared import (
    FilesOption,
    LabOption,
    LibrariesOption,
    TargetOption,
    argument,
    option,
    print_error,
    print_progress,
)
from hilbench_base.errors import UsageError

if TYPE_CHECKING:
    from hilbench._subject.execution import Execution

_JSON = typer.Option("--json", help="Print one JSON object, and exit 0.")
_ROOT = option("--root", "DIR", "A folder to be its /. BINARY is then a path inside that.")
_SYMBOLS = option("--symbols", "PATH", "An unstripped copy, or a folder of them. May repeat.")
_CORE = option("--core", "FILE", "If it crashes, write a core file. That holds its memory.")
# As timeout(1) and the shell have them.
_TIMED_OUT = 124
_KILLED_BY_SIGNAL = 128
_UNDECIDED = 4  # as for a run that is incomplete


def execute(
    command: Annotated[list[str], argument("-- BINARY [ARG...]")],
    target_name: TargetOption,
    lab: LabOption = None,
    as_json: Annotated[bool, _JSON] = False,
    timeout: Annotated[str, option("--timeout", "TIME")] = "30s",
    files: FilesOption = None,
    libraries: LibrariesOption = None,
    root: Annotated[Path | None, _ROOT] = None,
    symbols: Annotated[list[Path] | None, _SYMBOLS] = None,
    core: Annotated[Path | None, _CORE] = None,
) -> None:
    """Send a binary to a target and run it there.

    Without --json, exits as the program did: with its code, 128 plus its signal, or 124 after a
    timeout. On a simulated board, it adds the predicted time to standard error, and exits 4 in
    place of 0 if a real board might have timed out.
    """
    import contextlib
    import dataclasses
    import json

    from hilbench._run.execute import execute
    from hilbench._targets import find_target
    from hilbench_base.fields import parse_timeout

    try:
        seconds = parse_timeout(timeout)
    except ValueError as error:
        raise UsageError(f"--timeout: {error}") from None
    if core:
        _check_core(core)
    binary, *args = command
    with contextlib.closing(find_target(target_name, lab)) as target:
        result, trace = execute(
            target,
            Path(binary),
            args,
            seconds,
            files=files or (),
            libraries=libraries or (),
            root=root,
            symbols=symbols or (),
            core=core,
        )
    if core and result.crash and not core.exists():
        print_error(f"{core}: no core file could be written")
    if as_json:
        print(json.dumps(dataclasses.asdict(result)))
        return
    sys.stdout.buffer.write(trace.stdout.content)
    sys.stderr.buffer.write(trace.stderr.content)
    if result.simulated:
        sys.stdout.flush()
        sys.stderr.flush()
        if trace.stderr.content and not trace.stderr.content.endswith(b"\n"):
            print(file=sys.stderr)
        _print_prediction(result, target_name)
    if result.exit_code is not None:
        if result.crash:
            print_error(f"the program took {result.crash}")
            _print_backtraces(result)
        if result.may_time_out:
            print_error(f"only a board can tell whether it ends within {timeout}; raise --timeout")
            raise typer.Exit(result.exit_code or _UNDECIDED)
        raise typer.Exit(result.exit_code)
    if result.timed_out:
        print_error(f"timed out after {timeout}{' (simulated)' if result.simulated else ''}")
        _print_backtraces(result)
        raise typer.Exit(_TIMED_OUT)
    print_error(f"the program died of {result.crash or result.signal}")
    _print_backtraces(result)
    raise typer.Exit(_KILLED_BY_SIGNAL + (trace.exit_signal or signal.SIGKILL))


def _check_core(path: Path) -> None:
    if os.path.lexists(path):
        raise UsageError(f"--core: {path} exists; move it, or choose another name")
    if not path.parent.is_dir():
        raise UsageError(f"--core: there is no folder {path.parent}")


def _print_backtraces(result: "Execution") -> None:
    from hilbench._record.details import Details
    from hilbench._reports.backtraces import backtrace_lines

    for line in backtrace_lines(Details(crash=result.crash, hang=list(result.hang))):
        print_progress(line)


def _print_prediction(result: "Execution", target: str) -> None:
    """A program that did not come to its own end has none."""
    from hilbench._judging.bands import describe_simulated
    from hilbench._record.simulation import TimeSpent
    from hilbench._reports.simulation import describe_parts
    from hilbench_base.units import format_quantity

    if not (result.elapsed_band and result.time_spent):
        return
    time = describe_simulated(format_quantity(result.elapsed, "s"), result.elapsed_band, "s")
    print_progress(f"Time on {target}: {time}")
    print_progress("It and each --file were in RAM. A `startup` scenario times a cold start.")
    if result.elapsed_is_upper_bound:
        print_progress("It ran traced, so it may be faster than that.")
    if parts := describe_parts(TimeSpent(**result.time_spent)):
        print_progress(f"Where the time went: {parts}")


COMMANDS = {"exec": execute}
