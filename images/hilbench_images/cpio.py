"""The kernel's initramfs format, "newc" cpio. Every entry belongs to root, whoever builds the image."""

import stat
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple


class Entry(NamedTuple):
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
            is_program = path.stat().st_mode & 0o100 or content.startswith(
                b"#!"
            )  # some installers drop the mode
            yield Entry(name, stat.S_IFREG | (0o755 if is_program else 0o644), content)


def archive(entries: Iterable[Entry]) -> bytes:
    """Archives may be joined end to end: the kernel unpacks each over the last."""
    parts = []
    for inode, entry in enumerate([*entries, Entry("TRAILER!!!", 0)], 1):
        name = entry.name.encode() + b"\0"
        fields = (inode, entry.mode, 0, 0, 1, 0, len(entry.content), 0, 0, 0, 0, len(name), 0)
        header = b"070701" + b"".join(b"%08x" % field for field in fields) + name
        parts += [header, bytes(-len(header) % 4), entry.content, bytes(-len(entry.content) % 4)]
    return b"".join(parts)
