"""The kernel's initramfs format, "newc" cpio.

Every entry belongs to root, whoever builds the image.
"""

import stat
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

_MAGIC = b"070701"
_TRAILER = "TRAILER!!!"
_ALIGNMENT = 4  # bytes


class Entry(NamedTuple):
    """A file, a folder or a symbolic link. A link's content is its target."""

    name: str
    mode: int
    content: bytes = b""


def entries_below(root: Path) -> Iterator[Entry]:
    """Parents come before their children, and modes do not depend on the builder's umask."""
    for path in sorted(root.rglob("*")):
        name = str(path.relative_to(root))
        if path.is_symlink():
            yield Entry(name, stat.S_IFLNK | 0o777, bytes(path.readlink()))
        elif path.is_dir():
            yield Entry(name, stat.S_IFDIR | 0o755)
        elif path.is_file():
            content = path.read_bytes()
            # Some installers drop a script's mode.
            is_program = path.stat().st_mode & stat.S_IXUSR or content.startswith(b"#!")
            yield Entry(name, stat.S_IFREG | (0o755 if is_program else 0o644), content)


def archive(entries: Iterable[Entry]) -> bytes:
    """Archives may be joined end to end: the kernel unpacks each over the last."""
    parts = []
    for inode, entry in enumerate([*entries, Entry(_TRAILER, 0)], 1):
        parts += [_padded(_header(inode, entry)), _padded(entry.content)]
    return b"".join(parts)


def _header(inode: int, entry: Entry) -> bytes:
    name = entry.name.encode() + b"\0"
    fields = {
        "ino": inode,
        "mode": entry.mode,
        "uid": 0,
        "gid": 0,
        "nlink": 1,
        "mtime": 0,
        "filesize": len(entry.content),
        "devmajor": 0,
        "devminor": 0,
        "rdevmajor": 0,
        "rdevminor": 0,
        "namesize": len(name),
        "check": 0,
    }
    return _MAGIC + b"".join(b"%08x" % value for value in fields.values()) + name


def _padded(data: bytes) -> bytes:
    return data + bytes(-len(data) % _ALIGNMENT)
