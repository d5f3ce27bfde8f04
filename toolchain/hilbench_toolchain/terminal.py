"""Options and output that clawtool's commands share."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from hilbench_base.output import write_output

FolderOption = Annotated[Path, typer.Option(metavar="DIR", help="The folder to write into.")]
FileOption = Annotated[Path, typer.Option(metavar="FILE", help="The file to write.")]


def copy_to_output(product: Path, out: Path, *, executable: bool = False) -> None:
    content = product.read_bytes()
    write_output(out, content, executable=executable)
    print(f"{out}: {len(content):,} bytes")


def print_status(message: str) -> None:
    print(message, file=sys.stderr, flush=True)
