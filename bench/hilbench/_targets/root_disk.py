"""A subject's root as a disk for a guest, so that none of it crosses the link."""

import contextlib
import logging
import os
import shutil
from pathlib import Path

from hilbench._probe.roots import DISK_SERIAL, LISTING, SEAL, TREE, Root
from hilbench_base.cache import cached, content_key
from hilbench_base.cache_index import read_index
from hilbench_base.processes import tool_output
from hilbench_images.image import make_disk
from hilbench_images.root_tree import RootTree

_log = logging.getLogger("hilbench")

ROOT_DEVICE = f"virtio-blk-device,drive=hilbench-root,serial={DISK_SERIAL}"
# Every such disk has one size, since a saved guest remembers it. It is sparse.
_DISK_SIZE = 8 << 30  # bytes
_AREA = "roots"
_MOST_KEPT = 12
_FIRST_INODE = 12  # of those that mke2fs gives to the content, one after another
_TIMEOUT = 600  # seconds


def root_disk(root: Root) -> Path:
    """An ext4 image that holds the root's folder, as the probe would have made it."""
    key = content_key(root.tree.key, Path(__file__))
    entry = cached(_AREA, key, lambda folder: _make(root, folder))
    with contextlib.suppress(OSError):  # the cache may be read-only
        entry.touch()
    return entry / "disk"


def root_drive(root: Root | None) -> str:
    """QEMU's -drive for ROOT_DEVICE. What a guest writes goes to a temporary file."""
    if not root:
        return f"if=none,id=hilbench-root,driver=null-co,size={_DISK_SIZE},read-zeroes=on"
    path = str(root_disk(root)).replace(",", ",,")
    return f"if=none,id=hilbench-root,file={path},format=raw,cache=unsafe,snapshot=on"


def _make(root: Root, entry: Path) -> None:
    _log.info("making a disk of %s (when it has changed)", root.tree.folder)
    _remove_oldest(entry.parent)
    content = entry / "content"
    content.mkdir()
    _write_tree(root.tree, content / TREE)
    (content / LISTING).write_bytes(root.listing())
    (content / SEAL).touch()
    make_disk(entry / "disk", _DISK_SIZE, content)
    if os.geteuid() or os.getegid():
        inodes = sum(1 for each in root.tree.entries.values() if not each.original)
        _give_to_root(entry / "disk", inodes + len((TREE, LISTING, SEAL)))
    shutil.rmtree(content)


def _write_tree(tree: RootTree, top: Path) -> None:
    top.mkdir()
    top.chmod(0o755)
    for entry in tree.entries.values():
        path = top / entry.path
        if entry.is_link:
            path.symlink_to(entry.content)
        elif entry.original:
            path.hardlink_to(top / entry.original)
        elif entry.is_file:
            with path.open("xb") as file:
                tree.copy(entry, file.write)
            path.chmod(entry.mode)
            os.utime(path, (entry.modified, entry.modified))
        else:
            path.mkdir()
            path.chmod(entry.mode)


def _give_to_root(disk: Path, inodes: int) -> None:
    """mke2fs keeps the owner that a file has on the host."""
    commands = disk.with_name("commands")
    numbers = range(_FIRST_INODE, _FIRST_INODE + inodes)
    commands.write_text("".join(f"sif <{n}> uid 0\nsif <{n}> gid 0\n" for n in numbers))
    tool_output("debugfs", "e2fsprogs", ["-w", "-f", str(commands), str(disk)], _TIMEOUT)
    commands.unlink()


def _remove_oldest(area: Path) -> None:
    """Each change to a root makes another disk. A guest that runs on a removed one keeps it."""
    with contextlib.suppress(OSError):  # another run may be doing the same
        entries = [entry for entry in area.iterdir() if read_index(entry) is not None]
        entries.sort(key=lambda entry: entry.stat().st_mtime, reverse=True)
        for entry in entries[_MOST_KEPT:]:
            shutil.rmtree(entry)
