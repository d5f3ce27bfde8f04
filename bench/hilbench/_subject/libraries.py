"""The shared libraries that a dynamically linked program takes with it to the target."""

import os
from collections.abc import Sequence
from pathlib import Path, PurePosixPath

from hilbench._subject.binary import Binary
from hilbench_base.errors import UsageError

MOST_SEARCHED = 200_000


def _index(folders: Sequence[Path]) -> dict[str, list[Path]]:
    found: dict[str, list[Path]] = {}
    searched = 0
    for folder in folders:
        for parent, subfolders, names in os.walk(folder):
            subfolders.sort()
            searched += len(names) + 1
            if searched > MOST_SEARCHED:
                raise UsageError(
                    f"{folder}: past the limit of {MOST_SEARCHED:,} files to search; name its lib folder"
                )
            for name in names:
                found.setdefault(name, []).append(Path(parent, name))
    return found


def _suits(path: Path, program: Binary) -> bool:
    """A root file system may hold several architectures, and an absolute link in it leads to the host's own."""
    try:
        library = Binary(path)
    except UsageError:
        return False
    return (library.arch, library.needs_vfp) == (program.arch, program.needs_vfp)


def find_libraries(program: Binary, places: Sequence[Path]) -> dict[str, Path]:
    """By the names that they are loaded under. A file is taken as it is, and a folder is searched for what is needed.

    What is found in neither is left for the target to provide.
    """
    chosen: dict[str, Path] = {}
    for place in places:
        if not place.exists():
            raise UsageError(f"{place}: no such library or folder; correct `libraries`")
        if place.is_file():
            if not _suits(place, program):
                raise UsageError(
                    f"{place}: not a library for the architecture of {program.path.name}"
                )
            chosen[Binary(place).soname or place.name] = place
    index = _index([place for place in places if place.is_dir()])
    wanted = [*program.needed, *(name for path in chosen.values() for name in Binary(path).needed)]
    wanted += [PurePosixPath(program.loader).name] if program.arch and program.loader else []
    while wanted:
        name = wanted.pop(0)
        if name not in chosen and (
            path := next((each for each in index.get(name, ()) if _suits(each, program)), None)
        ):
            chosen[name] = path
            wanted += Binary(path).needed
    return {PurePosixPath(name).name: path for name, path in chosen.items()}
