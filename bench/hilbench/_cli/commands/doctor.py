"""`hilbench doctor`."""

from typing import Annotated

import typer

from hilbench._cli.shared import LabOption
from hilbench_base.errors import BenchError


def doctor(
    names: Annotated[
        list[str] | None,
        typer.Option("--target", metavar="NAME", help="Also try this target. May repeat."),
    ] = None,
    lab: LabOption = None,
) -> None:
    """Check this machine and a target, and give the fix for each problem.

    Exits 3 if there is a problem. A note is about something that only some runs need.
    """
    from itertools import chain

    from hilbench._targets import find_targets
    from hilbench._tools.doctor import check_host, check_target
    from hilbench_base.text import printable

    targets = find_targets(names or [], lab)
    needs_qemu = not targets or any(target.emulator for target in targets)
    problems = 0
    for state, text in chain(check_host(needs_qemu=needs_qemu), *map(check_target, targets)):
        print(printable(f"{state:<8} {text}"), flush=True)
        problems += state == "PROBLEM"
    if problems:
        raise typer.Exit(BenchError.exit_code)


COMMANDS = {"doctor": doctor}
