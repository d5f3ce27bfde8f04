"""Finding the file that holds a program's debug information, and proving that it belongs to it."""

import os
import posixpath
import zlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from hilbench._symbols.cursor import DamagedError
from hilbench._symbols.elf import Elf

MAX_FILES = 20_000  # that are looked at in the user's folders
_DEBUG_ROOT = "/usr/lib/debug"
_CHUNK = 1 << 20


class _Source(NamedTuple):
    """One of the user's files."""

    path: Path
    build_id: str | None
    trouble: str = ""  # why it cannot be read


class DebugFiles:
    """The target's files and the user's, each opened once and only when it is needed."""

    def __init__(self, find_file: Callable[[str], Path | None], sources: Sequence[Path]) -> None:
        self._find_file = find_file
        self._given = sources
        self._found: dict[str, Path | None] = {}
        self._open: dict[Path, Elf] = {}
        self._is_cut_short = False

    def close(self) -> None:
        for elf in self._open.values():
            elf.close()

    def from_target(self, path: str) -> Elf | None:
        """Raises DamagedError for a file that is there but cannot be read."""
        if path not in self._found:
            try:
                self._found[path] = self._find_file(path)
            except Exception:  # a board that has gone away must not cost the whole backtrace
                self._found[path] = None
        copy = self._found[path]
        return self._opened(copy) if copy else None

    def debug_file(self, elf: Elf, path: str, notes: list[str]) -> Elf | None:
        """The fullest file that belongs to `elf`. If none does, `notes` gets the near misses."""
        refusals: list[str] = []
        best = None
        for candidate in self._matches(elf, path, refusals):
            if candidate.section(".debug_info"):
                return candidate
            if best is None and candidate.section(".symtab"):
                best = candidate
        if best is None:
            notes += dict.fromkeys(refusals)
            if self._is_cut_short:
                notes.append(f"Only the first {MAX_FILES:,} files of `symbols:` were searched.")
        return best

    def supplement(self, elf: Elf) -> Elf | None:
        """The file into which dwz moved what several debug files share."""
        name, _, identity = elf.content(".gnu_debugaltlink").partition(b"\0")
        if not identity:
            return None
        build_id, path = identity.hex(), name.decode(errors="replace")
        places: list[Path | str] = [one.path for one in self._sources if one.build_id == build_id]
        if path.startswith("/"):
            places.append(path)
        elif elf.path:
            places.append(elf.path.parent / path)
        if "/.dwz/" in path:
            places.append(_DEBUG_ROOT + path[path.index("/.dwz/") :])
        places.append(_path_by_build_id(build_id))
        return next((one for one in self._readable(places, []) if one.build_id == build_id), None)

    def _matches(self, elf: Elf, path: str, refusals: list[str]) -> Iterator[Elf]:
        folder, name = posixpath.split(path)
        link, checksum = _debug_link(elf)
        places: list[Path | str] = []
        for source in self._sources:
            is_namesake = _stem(source.path.name) == _stem(name) or source.path.name == link
            if source.trouble:
                if is_namesake or source.path in self._given:
                    refusals.append(f"{source.path.name} was not used: {source.trouble}.")
            elif (
                source.build_id == elf.build_id and (elf.build_id or source.path in self._given)
            ) or is_namesake:
                places.append(source.path)
        if elf.build_id:
            places.append(_path_by_build_id(elf.build_id))
        if link and folder:
            homes = (folder, f"{folder}/.debug", _DEBUG_ROOT + folder)
            places += [f"{home}/{link}" for home in homes if f"{home}/{link}" != path]
        for candidate in self._readable(places, refusals):
            if mismatch := _mismatch(elf, candidate, checksum):
                other = candidate.path.name if candidate.path else ""
                refusals.append(f"{other} was not used for the {name} that ran: {mismatch}.")
            else:
                yield candidate

    def _readable(self, places: Sequence[Path | str], refusals: list[str]) -> Iterator[Elf]:
        """A Path is on the host, and a string on the target."""
        for place in places:
            try:
                elf = self._opened(place) if isinstance(place, Path) else self.from_target(place)
            except DamagedError as error:
                refusals.append(f"{Path(place).name} was not used: {error}.")
                continue
            if elf:
                yield elf

    def _opened(self, path: Path) -> Elf:
        if path not in self._open:
            self._open[path] = Elf(path)
        return self._open[path]

    @cached_property
    def _sources(self) -> list[_Source]:
        sources = []
        for count, path in enumerate(self._paths()):
            if count == MAX_FILES:
                self._is_cut_short = True
                break
            if path.suffix in (".o", ".c", ".h", ".cpp") or os.path.isdir(path):  # noqa: PTH112
                continue
            try:
                with closing(Elf(path)) as elf:
                    sources.append(_Source(path, elf.build_id))
            except DamagedError as error:
                if path in self._given or path.suffix == ".debug":
                    sources.append(_Source(path, None, str(error)))
        return sources

    def _paths(self) -> Iterator[Path]:
        """The files that were named come first, so that the limit never hides them."""
        yield from self._given
        for source in self._given:
            for folder, folders, names in os.walk(source):
                folders[:] = sorted(set(folders) - {".git"})
                yield from (Path(folder, name) for name in [*sorted(names), *folders])


def _path_by_build_id(build_id: str) -> str:
    return f"{_DEBUG_ROOT}/.build-id/{build_id[:2]}/{build_id[2:]}.debug"


def _stem(name: str) -> str:
    return name.partition(".")[0]


def _debug_link(elf: Elf) -> tuple[str, int | None]:
    """The name and checksum of the debug file that a stripped file gives."""
    try:
        content = elf.content(".gnu_debuglink")
    except DamagedError:
        content = b""
    name = posixpath.basename(content[:256].partition(b"\0")[0].decode(errors="replace"))
    return (name, int.from_bytes(content[-4:], "little")) if name else ("", None)


def _mismatch(elf: Elf, candidate: Elf, checksum: int | None) -> str:
    """Why a file cannot be trusted to describe `elf`. It is empty if it can."""
    if candidate.machine is not elf.machine:
        return "it is for another architecture"
    if elf.build_id and candidate.build_id:
        if elf.build_id == candidate.build_id:
            return ""
        return f"its build id is {candidate.build_id[:40]}, not {elf.build_id[:40]}"
    if (checksum is not None and checksum == _checksum(candidate)) or _has_same_code(
        elf, candidate
    ):
        return ""
    return "neither a build id nor the same code shows that it is of the same build"


def _checksum(elf: Elf) -> int:
    checksum = 0
    for offset in range(0, elf.size, _CHUNK):
        checksum = zlib.crc32(elf.read_at(offset, _CHUNK), checksum)
    return checksum


def _has_same_code(elf: Elf, candidate: Elf) -> bool:
    # By section, since a segment of code may hold the ELF header, which strip changes.
    code = [section for section in candidate.sections if section.is_code]
    if not code or elf.entry != candidate.entry:
        return False
    for section in code:
        if section.kind == "SHT_NOBITS" or section.size > candidate.size:
            return False
        for start in range(0, section.size, _CHUNK):
            size = min(_CHUNK, section.size - start)
            theirs = candidate.read_at(section.offset + start, size)
            if elf.read(section.address + start, size) != theirs:
                return False
    return True
