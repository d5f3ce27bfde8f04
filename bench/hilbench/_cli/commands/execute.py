"""`hilbench exec`."""

import signal
import sys
from pathlib import Path
from typing import Annotated

import typer

from hilbench._cli.shared import (
    FilesOption,
    LabOption,
    LibrariesOption,
    TargetOption,
    argument,
    option,
    print_error,
)
from hilbench_base.errors import UsageError

_JSON = typer.Option("--json", help="Print one JSON object, and exit 0.")
_ROOT = option("--root", "DIR", "A folder to be its /. BINARY is then a path inside that.")
# As timeout(1) and the shell have them.
_TIMED_OUT = 124
_KILLED_BY_SIGNAL = 128


def execute(
    command: Annotated[list[str], argument("-- BINARY [ARG...]")],
    target_name: TargetOption,
    lab: LabOption = None,
    as_json: Annotated[bool, _JSON] = False,
    timeout: Annotated[str, option("--timeout", "TIME")] = "30s",
    files: FilesOption = None,
    libraries: LibrariesOption = None,
    root: Annotated[Path | None, _ROOT] = None,
) -> None:
    """Send a binary to a target and run it there.

    Without --json, exits as the program did: with its code, 128 plus its signal, or 124 after a
    timeout.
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
        )
    if as_json:
        print(json.dumps(dataclasses.asdict(result)))
        return
    sys.stdout.buffer.write(trace.stdout.content)
    sys.stderr.buffer.write(trace.stderr.content)
    if result.exit_code is not None:
        if result.crash:
            print_error(f"the program took {result.crash}")
        raise typer.Exit(result.exit_code)
    if result.timed_out:
        print_error(f"timed out after {timeout}")
        raise typer.Exit(_TIMED_OUT)
    print_error(f"the program died of {result.crash or result.signal}")
    raise typer.Exit(_KILLED_BY_SIGNAL + (trace.exit_signal or signal.SIGKILL))


COMMANDS = {"exec": execute}
