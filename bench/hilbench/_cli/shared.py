"""Options and output that several commands share."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from hilbench_base.text import printable

_TARGET = "qemu-a7, local, ssh://USER@HOST, or a name in the lab file"
TargetOption = Annotated[str, typer.Option("--target", metavar="NAME", help=f"{_TARGET}.")]
TargetsOption = Annotated[
    list[str], typer.Option("--target", metavar="NAME", help=f"{_TARGET} or a tag. May repeat.")
]
LabOption = Annotated[
    Path | None,
    typer.Option(
        "--lab", metavar="FILE", help="The lab file. [default: $HILBENCH_LAB, or lab.yaml]"
    ),
]
FilesOption = Annotated[
    list[Path] | None,
    typer.Option("--file", metavar="FILE", help="To put beside the binary. May repeat."),
]
LibrariesOption = Annotated[
    list[Path] | None,
    typer.Option("--library", metavar="PATH", help="A library, or a folder to search. May repeat."),
]


def print_progress(line: str) -> None:
    print(printable(line), file=sys.stderr, flush=True)


def print_error(message: str) -> None:
    print_progress(f"hilbench: {message}")
