"""What the cache holds, and how it is cleaned."""

import re
import shutil
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import filelock

from hilbench_toolchain._cache import cache_root

# HILBENCH_CACHE may name a folder that holds other things too, so only names that `cached` gives are ours.
ENTRY = re.compile(r"(?P<area>[a-z0-9-]+)/(?P<key>[0-9a-f]{24}|[0-9a-f]{64})")
_COMPILER = "zig"


class Area(NamedTuple):
    holds: str
    needs_network: bool  # to be made again
    travels: bool = True  # in a bundle


_AREAS = {
    "packages": Area("the guest's kernel and userland", True),
    "debian": Area("unpacked Debian packages", True),
    "data": Area("public data sets", True),
    "models": Area("exported models", True),
    "programs": Area("probes, engines and other compiled programs", False),
    "images": Area("assembled guest images", False, travels=False),
    "snapshots": Area("booted guests", False, travels=False),
    _COMPILER: Area("the compiler's own cache", False, travels=False),
}


def area(name: str) -> Area:
    return _AREAS.get(name, Area("other downloads and builds", True))


@dataclass(frozen=True)
class Entry:
    area: str
    folder: Path

    def files(self) -> list[Path]:
        return sorted(path for path in self.folder.rglob("*") if path.is_file())

    @property
    def size(self) -> int:
        """On disk, since a guest's disk is sparse."""
        return sum(path.lstat().st_blocks * 512 for path in self.files())

    def remove(self) -> bool:
        """Whole, so that half an entry is never taken for one. False if another process is making it."""
        draft = self.folder.with_suffix(".draft")
        try:
            with filelock.FileLock(self.folder.with_suffix(".lock"), timeout=0):
                if self.folder != draft:
                    shutil.rmtree(draft, ignore_errors=True)
                    self.folder.rename(draft)
                shutil.rmtree(draft)
        except filelock.Timeout:
            return False
        return True


def entries(suffix: str = "") -> Iterator[Entry]:
    """With the suffix `.draft`, those that are being made, or whose maker was killed."""
    for folder in sorted(cache_root().glob(f"*/*{suffix}/")):
        name = folder.parent.name
        is_ours = name in _AREAS or folder.with_suffix(".lock").exists()
        if is_ours and ENTRY.fullmatch(f"{name}/{folder.name.removesuffix(suffix)}"):
            yield Entry(name, folder)
    if not suffix and (cache_root() / _COMPILER / "o").is_dir():
        yield Entry(_COMPILER, cache_root() / _COMPILER)
