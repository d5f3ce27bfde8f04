"""`hilbench doctor`."""

from typing import Annotated

import typer

from hilbench._cli.shared import LabOption, option
from hilbench_base.errors import BenchError
from hilbench_base.text import printable

_TARGETS = option("--target", "NAME", "Also try this target. May repeat.")


def doctor(names: Annotated[list[str] | None, _TARGETS] = None, lab: LabOption = None) -> None:
    """Check this machine and a target, and give the fix for each problem.

    Exits 3 if there is a problem. A note is about something that only some runs need.
    """
    from itertools import chain

    from hilbench._targets import find_targets
    from hilbench._tools.doctor.host import check_host
    from hilbench._tools.doctor.target import check_target

    targets = find_targets(names or [], lab)
    statuses = set()
    for check in chain(check_host(targets), *map(check_target, targets)):
        print(printable(f"{check.status:<8} {check.text}"), flush=True)
        statuses.add(check.status)
    if "PROBLEM" in statuses:
        raise typer.Exit(BenchError.exit_code)


COMMANDS = {"doctor": doctor}
