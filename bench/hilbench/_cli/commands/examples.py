"""`hilbench examples`."""

from collections.abc import Iterator
from pathlib import Path
from typing import Annotated

from hilbench._cli.shared import argument
from hilbench_base.output import add_files

_BUNDLED = Path(__file__).parents[2] / "_bundled"
_MADE_BY_RUNS = {"build", "hil-results", "__pycache__"}


def _files_below(folder: Path) -> Iterator[Path]:
    for path in sorted(folder.iterdir()):
        if path.name in _MADE_BY_RUNS:
            continue
        if path.is_dir():
            yield from _files_below(path)
        else:
            yield path


def examples(folder: Annotated[Path, argument("[DIR]")] = Path()) -> None:
    """Copy the bundled suites and the worked examples to DIR/scenarios and DIR/examples."""
    contents = {
        str(path.relative_to(_BUNDLED)): path.read_bytes() for path in _files_below(_BUNDLED)
    }
    add_files(folder, contents)
    print("Run any of these with `hilbench run SUITE --target qemu-a7`:")
    for name, content in contents.items():
        if name.endswith(".yaml") and b"\nsubject:" in b"\n" + content:
            print(f"  {folder / name}")


COMMANDS = {"examples": examples}
