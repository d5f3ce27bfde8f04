"""The shared libraries that a dynamically linked program takes with it to the target."""

import os
from collections.abc import Sequence
from pathlib import Path, PurePosixPath

from hilbench._subject.binary import Binary
from hilbench_base.errors import UsageError

MOST_SEARCHED = 200_000


def find_libraries(program: Binary, places: Sequence[Path]) -> dict[str, Path]:
    """The libraries to send, by the names that they are loaded under.

    A place that is a file is sent as it is. One that is a folder is searched for what the program
    needs, directly or not. What is found in neither is left for the target to provide.
    """
    chosen = _named_libraries(program, places)
    candidates = _files_by_name([place for place in places if place.is_dir()])
    wanted = list(program.needed)
    for path in chosen.values():
        wanted += Binary(path).needed
    if program.arch and program.loader:
        wanted.append(PurePosixPath(program.loader).name)
    while wanted:
        name = wanted.pop(0)
        if name in chosen:
            continue
        for path in candidates.get(name, ()):
            if _is_compatible(path, program):
                chosen[name] = path
                wanted += Binary(path).needed
                break
    return {PurePosixPath(name).name: path for name, path in chosen.items()}


def _named_libraries(program: Binary, places: Sequence[Path]) -> dict[str, Path]:
    libraries = {}
    for place in places:
        if not place.exists():
            raise UsageError(f"{place}: no such library or folder; correct `libraries`")
        if not place.is_file():
            continue
        if not _is_compatible(place, program):
            raise UsageError(f"{place}: not a library for the architecture of {program.path.name}")
        libraries[Binary(place).soname or place.name] = place
    return libraries


def _files_by_name(folders: Sequence[Path]) -> dict[str, list[Path]]:
    files: dict[str, list[Path]] = {}
    searched = 0
    for folder in folders:
        for parent, subfolders, names in os.walk(folder):
            subfolders.sort()
            searched += len(names) + 1
            if searched > MOST_SEARCHED:
                problem = f"past the limit of {MOST_SEARCHED:,} files to search"
                raise UsageError(f"{folder}: {problem}; name its lib folder")
            for name in names:
                files.setdefault(name, []).append(Path(parent, name))
    return files


def _is_compatible(path: Path, program: Binary) -> bool:
    """A root may hold several architectures, and an absolute link in it leads to the host's own."""
    try:
        library = Binary(path)
    except UsageError:
        return False
    return (library.arch, library.needs_vfp) == (program.arch, program.needs_vfp)
