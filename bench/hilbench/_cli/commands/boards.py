"""`hilbench targets` and `hilbench shell`."""

from typing import Annotated

import typer

from hilbench._cli.shared import LabOption


def targets(
    names: Annotated[
        list[str] | None, typer.Argument(metavar="[NAME...]", help="Names or tags. [default: all]")
    ] = None,
    lab: LabOption = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print a JSON list.")] = False,
) -> None:
    """List targets, and whether each board is free, held or unreachable."""
    import json

    from hilbench._run.parallel import states
    from hilbench._targets import BUILT_IN, find_targets, lab_boards
    from hilbench_base.text import printable

    boards = lab_boards(lab)
    found = find_targets(names or [*boards, *BUILT_IN], lab)
    tags = [boards[target.name].tags if target.name in boards else [] for target in found]
    rows = list(zip([target.name for target in found], tags, states(found), strict=True))
    if as_json:
        print(json.dumps([dict(zip(("name", "tags", "state"), row, strict=True)) for row in rows]))
        return
    lines = [
        ("TARGET", "TAGS", "STATE"),
        *((name, ", ".join(tags), state) for name, tags, state in rows),
    ]
    widths = [max(len(line[column]) for line in lines) for column in (0, 1)]
    for name, tagged, state in lines:
        print(printable(f"{name:{widths[0]}}  {tagged:{widths[1]}}  {state}"))


def shell(
    name: Annotated[str | None, typer.Argument(metavar="[NAME]", help="As --target.")] = None,
    target: Annotated[
        str | None, typer.Option("--target", metavar="NAME", help="Where to open it.")
    ] = None,
    lab: LabOption = None,
) -> None:
    """Open a shell on a target, in a work folder that is removed afterwards. The board is held meanwhile."""
    import contextlib
    import tempfile
    from pathlib import Path

    from hilbench._probe.terminal import interact
    from hilbench._targets import find_target
    from hilbench_base.errors import UsageError

    if bool(name) == bool(target):
        raise UsageError("name one target, as in: hilbench shell qemu-a7")
    with (
        contextlib.closing(find_target(name or target or "", lab)) as found,
        tempfile.TemporaryDirectory() as logs,
    ):
        found.open()
        with found.session(Path(logs)) as probe:
            code = interact(probe)
    raise typer.Exit(code)


COMMANDS = {"targets": targets, "shell": shell}
