"""The files of unpacked Debian packages, held as a list so that no link is followed on the host."""

import os
import posixpath
import re
import stat
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from hilbench_images.root_tree import resolve

_MERGED = ("bin", "sbin", "lib", "lib32", "lib64", "libx32")  # each is a link into /usr
# Documents and translations, and what mmdebstrap makes for apt or copies from the host.
_UNWANTED = re.compile(
    r"(dev/.+|etc/(apt|fstab|hostname|resolv\.conf)|var/(cache|lib|log)/(apt|dpkg)"
    r"|usr/share/(doc|info|lintian|locale|man))(/.*)?"
)
_FILLED_LATER = ("dev/", "proc/", "run/")  # a link into these leads nowhere until the root runs


@dataclass(frozen=True)
class Item:
    """A file, a folder or a link."""

    mode: int  # with its type
    modified: int = 0  # in seconds
    content: Path | bytes = b""  # a file's
    target: str = ""  # a link's, which is relative

    def read(self) -> bytes:
        return self.content.read_bytes() if isinstance(self.content, Path) else self.content


def merged(path: str) -> str:
    """The name, with no leading slash, that a path has where /bin and its like are in /usr."""
    name = posixpath.normpath(f"/{path}").lstrip("/")
    return f"usr/{name}" if name.partition("/")[0] in _MERGED else name


class DebianFiles:
    """A system's files, by name.

    Every link is relative, so it leads to the same file on the host as in the root.
    """

    def __init__(self, unpacked: Path) -> None:
        self.items: dict[str, Item] = {}
        links = []
        for path in _walk(unpacked):
            name, status = str(path.relative_to(unpacked)), path.lstat()
            if stat.S_ISLNK(status.st_mode):
                links.append((name, posixpath.join("/", posixpath.dirname(name), path.readlink())))
            elif stat.S_ISDIR(status.st_mode):
                self.add_folder(name, status.st_mode)
            elif stat.S_ISREG(status.st_mode):
                mode = status.st_mode & ~(stat.S_ISUID | stat.S_ISGID)
                self._add(merged(name), Item(mode, int(status.st_mtime), path))
        for name, target in links:
            self.add_link(name, target)
        for name in _MERGED:
            if f"usr/{name}" in self.items:
                self.items[name] = Item(stat.S_IFLNK | 0o777, target=f"usr/{name}")

    def add_folder(self, path: str, mode: int = 0o755) -> None:
        """Like the two below, it leaves alone whatever already has that name."""
        self._add(merged(path), Item(stat.S_IFDIR | stat.S_IMODE(mode) & ~stat.S_ISGID | 0o700))

    def add_file(self, path: str, content: bytes | Path) -> None:
        self._add(merged(path), Item(stat.S_IFREG | 0o644, content=content))

    def add_link(self, path: str, target: str) -> None:
        """`target` is absolute."""
        name = merged(path)
        if name != merged(target):
            relative = posixpath.relpath(f"/{merged(target)}", posixpath.dirname(f"/{name}"))
            self._add(name, Item(stat.S_IFLNK | 0o777, target=relative))

    def replace_with_link(self, name: str, target: str) -> None:
        """What the packages have below that name moves to the target."""
        for old in self.matching(rf"{re.escape(name)}(/.*)?"):
            item = self.items.pop(old)
            if old != name and not item.target:
                self._add(merged(target + old.removeprefix(name)), item)
        self.add_link(name, target)

    def _add(self, name: str, item: Item) -> None:
        if not name or _UNWANTED.fullmatch(name):
            return
        parent = posixpath.dirname(name)
        if parent and parent not in self.items:
            self.add_folder(parent)
        if not parent or stat.S_ISDIR(self.items[parent].mode):
            self.items.setdefault(name, item)

    def resolve(self, path: str) -> str | None:
        def read_link(name: str) -> str | None:
            item = self.items.get(name)
            return item.target if item and item.target else None

        return resolve(path, read_link)

    def file(self, path: str) -> Item | None:
        """The regular file that a path leads to, if it leads to one."""
        item = self.items.get(self.resolve(path) or "")
        return item if item and stat.S_ISREG(item.mode) else None

    def text(self, path: str) -> str:
        """Empty if there is no such file."""
        item = self.file(path)
        return item.read().decode(errors="replace") if item else ""

    def matching(self, pattern: str) -> list[str]:
        return sorted(filter(re.compile(pattern).fullmatch, self.items))

    def drop_dangling_links(self) -> None:
        for name in [name for name, item in self.items.items() if item.target]:
            end = self.resolve(name) or ""
            if end not in self.items and not end.startswith(_FILLED_LATER):
                del self.items[name]


def _walk(top: Path) -> Iterator[Path]:
    for parent, folders, files in os.walk(top):
        folders.sort()
        yield from (Path(parent, name) for name in (*folders, *sorted(files)))
