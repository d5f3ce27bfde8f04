"""What the cache holds, and how it is cleaned.

HILBENCH_CACHE may name a folder that holds a user's own files too.
"""

import contextlib
import re
import shutil
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import filelock

from hilbench_base.cache import cache_root, writing_to_cache
from hilbench_base.cache_index import files_in, read_index
from hilbench_toolchain import compiler_cache

ENTRY = re.compile(r"(?P<area>[a-z0-9-]+)/(?P<key>[0-9a-f]{24}|[0-9a-f]{64})")
_DRAFT = ".draft"
_BLOCK_SIZE = 512  # bytes, the unit of st_blocks
_MATCHES_NOTHING = "(?!)"


class Area(NamedTuple):
    """One folder of the cache."""

    holds: str  # as `hilbench cache list` says it
    file_names: str = _MATCHES_NOTHING  # a pattern, by which an entry that has no index is known
    is_download: bool = False  # which `clean` keeps
    is_public: bool = False  # nothing in it comes from a user's files, so a bundle may carry it


_GUEST_FILES = r"kernel|initramfs|[^/]+\.dtb"
_AREAS = {
    "packages": Area(
        "the guest's kernel and userland",
        rf"{_GUEST_FILES}|packages\.json",
        is_download=True,
        is_public=True,
    ),
    "debian": Area(
        "unpacked Debian packages",
        r"(packages|files)\.json|root\.tar|(root|scratch)/.+",
        is_download=True,
        is_public=True,
    ),
    "data": Area("public data sets and encoders", "content", is_download=True, is_public=True),
    "models": Area("exported models", r"model\.pcla|report\.txt", is_download=True),
    "programs": Area("probes, engines and other compiled programs", r"[\w-]+|\d+\.o"),
    "images": Area("assembled guest images", rf"{_GUEST_FILES}|manifest\.json"),
    "snapshots": Area("booted guests", "kernel|initramfs|disk|memory|state"),
    "bad-disks": Area(
        "copies of subjects' files, on disks with a bad block", r"bad-disk\.image|bad-block"
    ),
    "roots": Area("subjects' roots, as disks for guests", "disk|commands|content/.+"),
    compiler_cache.AREA: Area("the compiler's C libraries"),
}


def area(name: str) -> Area:
    return _AREAS.get(name, Area("other downloads and builds", is_download=True))


@dataclass(frozen=True)
class Entry:
    """A folder that the bench made in the cache."""

    area: str
    folder: Path

    @property
    def size(self) -> int:
        """Bytes on disk, since a guest's disk is sparse."""
        blocks = 0
        with contextlib.suppress(FileNotFoundError):  # a running compiler's folders come and go
            for name in files_in(self.folder):
                with contextlib.suppress(FileNotFoundError):
                    blocks += (self.folder / name).lstat().st_blocks
        return blocks * _BLOCK_SIZE

    def added_files(self) -> list[Path]:
        """Those that somebody else has put in it."""
        indexed = read_index(self.folder)
        if indexed is None:
            return []
        return [self.folder / name for name in files_in(self.folder) if name not in indexed]

    def remove(self) -> bool:
        """Returns False, and leaves it, if another process is making it."""
        with writing_to_cache():
            if self.area == compiler_cache.AREA:
                compiler_cache.clear()
                return True
            draft = self.folder.with_suffix(_DRAFT)
            try:
                with filelock.FileLock(self.folder.with_suffix(".lock"), timeout=0):
                    # It is renamed first, so that half an entry is never taken for a whole one.
                    if self.folder != draft:
                        shutil.rmtree(draft, ignore_errors=True)
                        self.folder.rename(draft)
                    shutil.rmtree(draft)
            except filelock.Timeout:
                return False
        return True


def has_lock_file(folder: Path) -> bool:
    """`cached` leaves an empty one beside whatever it begins to make."""
    lock = folder.with_suffix(".lock")
    return lock.is_file() and not lock.stat().st_size


def is_ours(folder: Path) -> bool:
    """Whether the bench made it: it has an index, or else a lock file and only expected names."""
    if folder.is_symlink() or not folder.is_dir():
        return False
    if read_index(folder) is not None:
        return True
    if folder.parent.name not in _AREAS or not has_lock_file(folder):
        return False
    file_names = re.compile(_AREAS[folder.parent.name].file_names)
    return folder.suffix == _DRAFT or all(map(file_names.fullmatch, files_in(folder)))


def _find(suffix: str) -> Iterator[Entry]:
    for folder in sorted(cache_root().glob(f"*/*{suffix}")):
        name = f"{folder.parent.name}/{folder.name.removesuffix(suffix)}"
        if ENTRY.fullmatch(name) and is_ours(folder):
            yield Entry(folder.parent.name, folder)


def entries() -> Iterator[Entry]:
    yield from _find("")
    if compiler_cache.folders():
        yield Entry(compiler_cache.AREA, cache_root() / compiler_cache.AREA)


def drafts() -> Iterator[Entry]:
    """Entries that are being made, or whose maker was killed."""
    return _find(_DRAFT)
