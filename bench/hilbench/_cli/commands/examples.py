"""`hilbench examples`."""

from collections.abc import Iterator
from pathlib import Path
from typing import Annotated

import typer

_BUNDLED = Path(__file__).parents[2] / "_bundled"
_MADE_BY_RUNS = {"build", "hil-results", "__pycache__"}


def _files(folder: Path) -> Iterator[Path]:
    for path in sorted(folder.iterdir()):
        if path.name not in _MADE_BY_RUNS:
            yield from _files(path) if path.is_dir() else [path]


def examples(folder: Annotated[Path, typer.Argument(metavar="[DIR]")] = Path()) -> None:
    """Copy the bundled suites and the worked examples to DIR/scenarios and DIR/examples, to run or to start from."""
    from hilbench_base.output import add_files

    copies = {str(source.relative_to(_BUNDLED)): source.read_bytes() for source in _files(_BUNDLED)}
    add_files(folder, copies)
    suites = [
        folder / name
        for name in copies
        if name.endswith(".yaml") and b"\nsubject:" in b"\n" + copies[name]
    ]
    print(
        "Run any of these with `hilbench run SUITE --target qemu-a7`:",
        *(f"  {path}" for path in suites),
        sep="\n",
    )


COMMANDS = {"examples": examples}
