"""A folder on the host that stands for a whole file system.

Its links are read, and never followed as the host would follow them.
"""

import hashlib
import io
import logging
import os
import re
import stat
import time
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from hilbench_base.errors import BenchError, UsageError
from hilbench_base.units import format_quantity

_log = logging.getLogger("hilbench")

MOST_ENTRIES = 200_000
LARGEST = 4 << 30  # bytes
DEBIAN_LIST = ".hilbench-debian.json"  # which `hilbench debian` keeps there
WORK_FOLDER = "hilbench"
_LONGEST_PATH = 2048  # bytes
_DEEPEST = 100
_MOST_LINKS = 40  # in one path, as in Linux
_LATEST_TIME = 2**31 - 1  # that every file system can hold
_CHUNK = 1 << 20  # bytes
_PROGRESS_INTERVAL = 5  # seconds
# The probe mounts something on each, so each is a real folder, whatever the user's tree has there.
_COVERED = ("proc", "sys", "dev", WORK_FOLDER)
_MOUNT_POINTS = {**dict.fromkeys(_COVERED, 0o755), "tmp": 0o1777, "run": 0o755}

# Linux follows these to another process's root or to an open folder, wherever that is.
_WAY_OUT = re.compile(r"proc/.+/(root|cwd|map_files)|(proc/.+|dev)/fd/(?![012]$)\d+")


class Entry(NamedTuple):
    """A file, a folder or a symbolic link."""

    path: str  # from the top, with no leading slash
    mode: int  # with its type
    size: int = 0
    modified: int = 0  # in seconds. Python tells by it whether a compiled module is current
    content: str = ""  # a file's SHA-256, or a link's target
    original: str | None = None  # the earlier file of which it is a hard link

    @property
    def is_file(self) -> bool:
        return stat.S_ISREG(self.mode)

    @property
    def is_link(self) -> bool:
        return stat.S_ISLNK(self.mode)


def resolve(path: str, read_link: Callable[[str], str | None]) -> str | None:
    """Follows links as Linux would in a chroot. None if they loop.

    `read_link` gives the target of a link, and None for anything else. Its argument and the result
    are paths from the top, with no leading slash.
    """
    resolved: list[str] = []
    remaining = path.split("/")
    links = 0
    while remaining:
        part = remaining.pop(0)
        if part in ("", "."):
            continue
        if part == "..":
            del resolved[-1:]
            continue
        target = read_link("/".join([*resolved, part]))
        if target is None:
            resolved.append(part)
            continue
        links += 1
        if links > _MOST_LINKS:
            return None
        if target.startswith("/"):
            resolved.clear()
        remaining[:0] = target.split("/")
    return "/".join(resolved)


def resolve_in(folder: Path, path: str) -> Path | None:
    """Where `path` leads if the folder is /. None if its links loop."""

    def read_link(name: str) -> str | None:
        place = folder / name
        return str(place.readlink()) if place.is_symlink() else None

    resolved = resolve(path, read_link)
    return None if resolved is None else folder / resolved


class RootTree:
    """A root as it was when it was read. Devices, FIFOs and sockets are left out.

    Attributes:
        entries: By path, in the order of their bytes, so a folder comes before what it holds.
        size: Of its files, in bytes.
        sha256: Of its names, modes and contents. Times and owners do not count.
        key: A short name for all that, and for the files' times and hard links too.
    """

    def __init__(self, folder: Path) -> None:
        if not folder.is_dir():
            raise UsageError(f"{folder}: no such folder; make it, or correct `root`")
        self.folder = folder
        try:
            found = self._list()
            self.size = sum(entry.size for entry in found if not entry.original)
            self._check_size()
            self.entries = self._hash(found)
        except OSError as error:
            problem = f"{error.strerror}; all of a root must be readable"
            raise UsageError(f"{error.filename}: {problem}") from None
        for path in [path for path in self.entries if self._leads_out(path)]:
            _log.warning("%s leads out of the root through /proc, so it is left out", folder / path)
            del self.entries[path]
        entries = self.entries.values()
        self.sha256 = _digest(f"{each.path}\0{each.mode:o}\0{each.content}\0" for each in entries)
        details = (f"{each.modified}\0{each.original or ''}\0" for each in entries)
        self.key = _digest([self.sha256, *details])[:24]

    def resolve(self, path: str) -> str | None:
        """Where a path leads in the root, whether or not anything is there. None if links loop."""
        return resolve(path, self._read_link)

    def find_file(self, path: str) -> Entry | None:
        """The regular file that a path leads to, if it leads to one."""
        entry = self.entries.get(self.resolve(path) or "")
        return entry if entry and entry.is_file else None

    def why_no_file(self, path: str) -> str:
        """Says why `find_file` finds none, as the rest of a sentence about the root."""
        resolved = self.resolve(path)
        if resolved is None:
            return f"has links that loop at {path}"
        if not resolved or resolved in self.entries:
            return f"has a folder at {path}, and not a file"
        if resolved != os.path.normpath(path).strip("/"):
            return f"lacks /{resolved}, to which {path} leads"
        return f"lacks {path}"

    def source(self, entry: Entry) -> Path:
        """The file on the host."""
        return self.folder / entry.path

    def copy(self, entry: Entry, write: Callable[[bytes], object]) -> None:
        """Gives a file's content to `write`, and checks that it is still what it was."""
        digest = hashlib.sha256()
        with _open_plainly(self.source(entry)) as file:
            while file.tell() <= entry.size and (chunk := file.read(_CHUNK)):
                digest.update(chunk)
                write(chunk)
        if digest.hexdigest() != entry.content:
            raise BenchError(f"{self.source(entry)} has changed since the run began; run it again")

    def _read_link(self, path: str) -> str | None:
        entry = self.entries.get(path)
        return entry.content if entry and entry.is_link else None

    def _leads_out(self, path: str) -> bool:
        visited = []

        def read_link(name: str) -> str | None:
            visited.append(name)
            return self._read_link(name)

        if self.entries[path].is_link:
            resolve(path, read_link)
        return any(map(_WAY_OUT.fullmatch, visited))

    def _list(self) -> list[Entry]:
        """Every entry, in order. The files are not yet hashed."""
        statuses = {}
        for path, status in self._walk(""):
            statuses[path] = status
            if len(statuses) > MOST_ENTRIES:
                problem = f"past the limit of {MOST_ENTRIES:,} files for a root"
                raise UsageError(f"{self.folder}: {problem}; leave out what is not needed")
        entries = []
        first_names: dict[tuple[int, int], str] = {}
        for path in sorted({*statuses, *_MOUNT_POINTS}, key=os.fsencode):
            if path in _MOUNT_POINTS:
                entries.append(Entry(path, stat.S_IFDIR | _MOUNT_POINTS[path]))
            elif entry := self._describe(path, statuses[path]):
                inode = (statuses[path].st_dev, statuses[path].st_ino)
                if entry.is_file and first_names.setdefault(inode, path) != path:
                    entry = entry._replace(original=first_names[inode])
                entries.append(entry)
        return entries

    def _walk(self, prefix: str) -> Iterator[tuple[str, os.stat_result]]:
        with os.scandir(self.folder / prefix) as children:
            statuses = {
                prefix + child.name: child.stat(follow_symlinks=False) for child in children
            }
        for path, status in statuses.items():
            if path == WORK_FOLDER:
                problem = "the bench needs this name for the working directory"
                raise UsageError(f"{self.folder / path}: {problem}; rename it")
            if path in (*_COVERED, DEBIAN_LIST):
                continue
            if len(os.fsencode(path)) > _LONGEST_PATH or path.count("/") >= _DEEPEST:
                limits = f"{_LONGEST_PATH:,} bytes or {_DEEPEST} folders"
                raise UsageError(f"{self.folder / path}: a path in a root is at most {limits}")
            yield path, status
            if stat.S_ISDIR(status.st_mode):
                yield from self._walk(f"{path}/")

    def _describe(self, path: str, status: os.stat_result) -> Entry | None:
        """Whoever runs the subject owns all of it, and must be able to read it and put it back."""
        if stat.S_ISLNK(status.st_mode):
            target = os.readlink(self.folder / path)  # noqa: PTH115, which would tidy the target
            return Entry(path, stat.S_IFLNK | 0o777, content=target)
        mode = status.st_mode & ~(stat.S_ISUID | stat.S_ISGID)
        if stat.S_ISDIR(mode):
            return Entry(path, mode | stat.S_IRWXU)
        if stat.S_ISREG(mode):
            modified = min(max(int(status.st_mtime), 0), _LATEST_TIME)
            return Entry(path, mode | stat.S_IRUSR, status.st_size, modified)
        _log.warning("%s is a device, a FIFO or a socket, so it is left out", self.folder / path)
        return None

    def _check_size(self) -> None:
        if self.size > LARGEST:
            size, limit = format_quantity(self.size, "bytes"), format_quantity(LARGEST, "bytes")
            problem = f"its files take {size}, past the limit of {limit} for a root"
            raise UsageError(f"{self.folder}: {problem}; leave out what is not needed")

    def _hash(self, found: list[Entry]) -> dict[str, Entry]:
        entries: dict[str, Entry] = {}
        last_progress = time.monotonic()
        for entry in found:
            content = entry.content
            if entry.original:
                content = entries[entry.original].content
            elif entry.is_file:
                with _open_plainly(self.source(entry)) as file:
                    content = hashlib.file_digest(file, "sha256").hexdigest()
            entries[entry.path] = entry._replace(content=content)
            if time.monotonic() - last_progress > _PROGRESS_INTERVAL:
                last_progress = time.monotonic()
                _log.info("reading %s: %d of %d files", self.folder, len(entries), len(found))
        return entries


def _open_plainly(path: Path) -> io.BufferedReader:
    """Neither follows a link nor waits on a FIFO that has since taken the file's place."""
    return os.fdopen(os.open(path, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK), "rb")


def _digest(parts: Iterable[str]) -> str:
    return hashlib.sha256(os.fsencode("".join(parts))).hexdigest()
