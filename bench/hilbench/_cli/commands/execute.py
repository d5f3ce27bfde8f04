"""`hilbench exec`."""

import signal
import sys
from pathlib import Path
from typing import Annotated

import typer

from hilbench._cli.shared import FilesOption, LabOption, LibrariesOption, TargetOption, print_error
from hilbench_base.errors import UsageError


def execute(
    command: Annotated[list[str], typer.Argument(metavar="-- BINARY [ARG...]")],
    target: TargetOption,
    lab: LabOption = None,
    as_json: Annotated[
        bool, typer.Option("--json", help="Print one JSON object, and exit 0.")
    ] = False,
    timeout: Annotated[str, typer.Option(metavar="TIME")] = "30s",
    files: FilesOption = None,
    libraries: LibrariesOption = None,
) -> None:
    """Send a binary to a target and run it there.

    Without --json, exits as the program did: with its code, 128 plus its signal, or 124 after a timeout.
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
    with contextlib.closing(find_target(target, lab)) as found:
        result, trace = execute(
            found,
            Path(command[0]),
            command[1:],
            seconds,
            files=files or (),
            libraries=libraries or (),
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
    print_error(
        f"timed out after {timeout}"
        if result.timed_out
        else f"the program died of {result.crash or result.signal}"
    )
    raise typer.Exit(124 if result.timed_out else 128 + (trace.exit_signal or signal.SIGKILL))


COMMANDS = {"exec": execute}
