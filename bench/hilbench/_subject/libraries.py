"""The shared libraries that a dynamically linked program takes with it to the target."""

import os
from collections.abc import Iterable, Sequence
from pathlib import Path, PurePosixPath

from hilbench._subject.binary import Binary
from hilbench_base.errors import UsageError
from hilbench_images.root_tree import resolve_in

MOST_SEARCHED = 200_000
GLIBC = "libc.so.6"
# glibc opens these while it runs, so no ELF header names them. The first unwinds a thread that
# exits or is cancelled. The others look up users and hosts, and fit only their own release of it.
_UNWINDER = "libgcc_s.so.1"
_NAME_SERVICES = ("libnss_files.so.2", "libnss_dns.so.2", "libnss_compat.so.2")


def find_libraries(programs: Sequence[Binary], places: Sequence[Path]) -> dict[str, Path]:
    """The libraries to send, by the names that they are loaded under.

    `programs` are the subject's ELF files: its binary first, and then its plug-ins and helpers. A
    place that is a file is sent as it is. One that is a folder is searched for what they need,
    directly or not. What is found in neither is left for the target to provide.
    """
    for place in places:
        if not place.exists():
            raise UsageError(f"{place}: no such library or folder; correct `libraries`")
    named = [place for place in places if place.is_file()]
    if not programs:
        if named:
            raise UsageError(f"{named[0]}: the subject has no ELF program that could load it")
        return {}
    main = next((program for program in programs if program.is_dynamic), programs[0])
    search = _Search(main, [place for place in places if place.is_dir()])
    search.take_named(named)
    search.find(name for program in programs for name in program.needed)
    if main.loader:
        search.find([PurePosixPath(main.loader).name])
    if GLIBC in search.wanted:
        search.find([_UNWINDER])
    if GLIBC in search.chosen:
        search.find(_NAME_SERVICES)
    return {PurePosixPath(name).name: path for name, path in search.chosen.items()}


class _Search:
    """The libraries that have been asked for, and those that were found."""

    def __init__(self, program: Binary, folders: Sequence[Path]) -> None:
        self._program = program
        self._candidates = _files_by_name(folders)
        self.wanted: set[str] = set()
        self.chosen: dict[str, Path] = {}

    def take_named(self, paths: Sequence[Path]) -> None:
        needed = []
        for path in paths:
            library = self._if_compatible(path)
            if not library:
                name, abi = self._program.path.name, self._program.abi
                raise UsageError(f"{path}: not a library for the architecture of {name}, {abi}")
            self.chosen[library.soname or path.name] = path
            needed += library.needed
        self.find(needed)

    def find(self, names: Iterable[str]) -> None:
        """Finds these, and all that they need."""
        queue = list(names)
        while queue:
            name = queue.pop(0)
            is_settled = name in self.wanted or name in self.chosen
            self.wanted.add(name)
            if is_settled:
                continue
            for folder, path in self._candidates.get(name, ()):
                if library := self._if_compatible(_follow(folder, path)):
                    self.chosen[name] = library.path
                    queue += library.needed
                    break

    def _if_compatible(self, path: Path) -> Binary | None:
        """A sysroot may hold several architectures."""
        try:
            library = Binary(path)
        except UsageError:
            return None
        program = self._program
        fits = (library.arch, library.needs_vfp) == (program.arch, program.needs_vfp)
        return library if fits else None


def _follow(folder: Path, path: Path) -> Path:
    """An absolute link in a sysroot means a place in it, and not the host's own library.

    A folder of links to the host's libraries has nothing at that place, and is taken as it is.
    """
    inside = resolve_in(folder, str(path.relative_to(folder)))
    return inside if inside and inside.is_file() else path


def _files_by_name(folders: Sequence[Path]) -> dict[str, list[tuple[Path, Path]]]:
    """Each file, with the folder in which it was found."""
    files: dict[str, list[tuple[Path, Path]]] = {}
    searched = 0
    for folder in folders:
        for parent, subfolders, names in os.walk(folder):
            subfolders.sort()
            searched += len(names) + 1
            if searched > MOST_SEARCHED:
                problem = f"past the limit of {MOST_SEARCHED:,} files to search"
                raise UsageError(f"{folder}: {problem}; name its lib folder")
            for name in names:
                files.setdefault(name, []).append((folder, Path(parent, name)))
    return files
