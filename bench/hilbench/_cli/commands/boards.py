"""`hilbench targets` and `hilbench shell`."""

from typing import Annotated

import typer

from hilbench._cli.shared import LabOption, argument, option
from hilbench_base.errors import UsageError
from hilbench_base.text import printable


def targets(
    names: Annotated[
        list[str] | None, argument("[NAME...]", "Names or tags. [default: all]")
    ] = None,
    lab: LabOption = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print a JSON list.")] = False,
) -> None:
    """List targets, and whether each board is free, held or unreachable."""
    import json

    from hilbench._run.parallel import target_states
    from hilbench._targets import BUILT_IN, find_targets, lab_boards

    boards = lab_boards(lab)
    chosen = find_targets(names or [*boards, *BUILT_IN], lab)
    rows = []
    for target, state in zip(chosen, target_states(chosen), strict=True):
        tags = boards[target.name].tags if target.name in boards else []
        rows.append((target.name, tags, state))
    if as_json:
        print(
            json.dumps([{"name": name, "tags": tags, "state": state} for name, tags, state in rows])
        )
    else:
        _print_table([(name, ", ".join(tags), state) for name, tags, state in rows])


def _print_table(rows: list[tuple[str, str, str]]) -> None:
    lines = [("TARGET", "TAGS", "STATE"), *rows]
    name_width = max(len(name) for name, _, _ in lines)
    tags_width = max(len(tags) for _, tags, _ in lines)
    for name, tags, state in lines:
        print(printable(f"{name:{name_width}}  {tags:{tags_width}}  {state}"))


def shell(
    name: Annotated[str | None, argument("[NAME]", "As --target.")] = None,
    target_name: Annotated[str | None, option("--target", "NAME", "Where to open it.")] = None,
    lab: LabOption = None,
) -> None:
    """Open a shell on a target, in a work folder that is removed afterwards.

    The board is held meanwhile.
    """
    import contextlib
    import tempfile
    from pathlib import Path

    from hilbench._probe.terminal import interact
    from hilbench._targets import find_target

    if bool(name) == bool(target_name):
        raise UsageError("name one target, as in: hilbench shell qemu-a7")
    target = find_target(name or target_name or "", lab)
    with contextlib.closing(target), tempfile.TemporaryDirectory() as logs:
        target.open()
        with target.session(Path(logs)) as probe:
            exit_code = interact(probe)
    raise typer.Exit(exit_code)


COMMANDS = {"targets": targets, "shell": shell}
