"""`hilbench examples`."""

from collections.abc import Iterator
from pathlib import Path
from typing import Annotated

import typer

from hilbench_toolchain._errors import UsageError

_BUNDLED = Path(__file__).parents[1] / "_bundled"
_MADE_BY_RUNS = {"build", "hil-results", "__pycache__"}


def _files(folder: Path) -> Iterator[Path]:
    for path in sorted(folder.iterdir()):
        if path.name not in _MADE_BY_RUNS:
            yield from _files(path) if path.is_dir() else [path]


def examples(folder: Annotated[Path, typer.Argument(metavar="[DIR]")] = Path()) -> None:
    """Copy the bundled suites and the worked examples to DIR/scenarios and DIR/examples, to run or to start from."""
    from hilbench_toolchain._output import write_output

    copies = {folder / source.relative_to(_BUNDLED): source.read_bytes() for source in _files(_BUNDLED)}
    for path, content in copies.items():
        if path.exists() and not (path.is_file() and path.read_bytes() == content):
            raise UsageError(f"{path}: exists, and is not the bundled one; nothing was copied, so name another folder")
    for path, content in copies.items():
        if not path.exists():
            write_output(path, content)
    suites = [path for path, content in copies.items() if path.suffix == ".yaml" and b"\nsubject:" in b"\n" + content]
    print("Run any of these with `hilbench run SUITE --target qemu-a7`:", *(f"  {path}" for path in suites), sep="\n")


COMMANDS = {"examples": examples}
