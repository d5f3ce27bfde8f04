"""Options and output that several commands share."""

import sys
from pathlib import Path
from typing import Annotated, Any

import typer

from hilbench_base.text import printable


def option(name: str, metavar: str, text: str = "", **settings: Any) -> Any:
    """An option that takes a value, for an `Annotated` parameter."""
    return typer.Option(name, metavar=metavar, help=text or None, **settings)


def argument(metavar: str, text: str = "") -> Any:
    return typer.Argument(metavar=metavar, help=text or None)


_TARGET = "qemu-a7, local, ssh://USER@HOST, or a name in the lab file"
TargetOption = Annotated[str, option("--target", "NAME", f"{_TARGET}.")]
TargetsOption = Annotated[list[str], option("--target", "NAME", f"{_TARGET} or a tag. May repeat.")]
LabOption = Annotated[
    Path | None, option("--lab", "FILE", "The lab file. [default: $HILBENCH_LAB, or lab.yaml]")
]
FilesOption = Annotated[
    list[Path] | None, option("--file", "FILE", "To put beside the binary. May repeat.")
]
LibrariesOption = Annotated[
    list[Path] | None, option("--library", "PATH", "A library, or a folder to search. May repeat.")
]
ThresholdOption = Annotated[
    str | None,
    option("--threshold", "PERCENT", "The least change that is a regression. [default: by figure]"),
]


def print_progress(line: str) -> None:
    print(printable(line), file=sys.stderr, flush=True)


def print_error(message: str) -> None:
    print_progress(f"hilbench: {message}")
