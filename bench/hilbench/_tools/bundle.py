"""The cache's public downloads as one ZIP file, for a lab with no internet."""

import os
import shutil
import stat
import zipfile
import zlib
from collections.abc import Sequence
from functools import partial
from importlib.metadata import version
from pathlib import Path
from typing import BinaryIO, NamedTuple
from zipfile import ZipFile, ZipInfo

from hilbench._tools.cache_contents import ENTRY, Entry, has_lock_file, is_ours
from hilbench_base.cache import CacheError, cache_root, cached, writing_to_cache
from hilbench_base.cache_index import read_index
from hilbench_base.errors import UsageError
from hilbench_base.output import atomic_write, check_no_links

MOST_FILES = 500_000
_COMMENT_PREFIX = "hilbench bundle 1, from version "
_UNIX_MODE_SHIFT = 16  # bits, within a ZIP member's external attributes


class _EntryName(NamedTuple):
    """Where an entry lies in the cache."""

    area: str
    key: str


def export_bundle(path: Path, entries: Sequence[Entry]) -> None:
    check_no_links(path, path.parent)
    if path.exists() and path.stat().st_size and not _is_bundle(path):
        problem = "exists, and is not a bundle as the bench wrote it"
        raise UsageError(f"{path}: {problem}; move it, or choose another name")
    try:
        with atomic_write(path) as output:
            _write_zip(output, entries)
    except OSError as error:
        raise UsageError(f"{path}: cannot write it ({error.strerror})") from None


def _write_zip(output: BinaryIO, entries: Sequence[Entry]) -> None:
    bundle = ZipFile(output, "w", zipfile.ZIP_DEFLATED, compresslevel=1, strict_timestamps=False)
    with bundle:
        bundle.comment = (_COMMENT_PREFIX + version("hilbench")).encode()
        for entry in entries:
            for name in read_index(entry.folder) or ():
                file = entry.folder / name
                bundle.write(file, file.relative_to(cache_root()))


def _is_bundle(path: Path) -> bool:
    try:
        with ZipFile(path) as bundle:
            has_our_comment = bundle.comment.startswith(_COMMENT_PREFIX.encode())
            return has_our_comment and all(map(_entry_of, bundle.namelist()))
    except (zipfile.BadZipFile, OSError, ValueError, NotImplementedError):
        return False


def _entry_of(member_name: str) -> _EntryName | None:
    """The entry that a member of a bundle belongs in, if there is one."""
    parts = member_name.split("/")
    match = ENTRY.fullmatch("/".join(parts[:2]))
    if not match or len(parts) < 3 or any(part in ("", ".", "..") for part in parts):
        return None
    return _EntryName(match["area"], match["key"])


def import_bundle(path: Path) -> tuple[int, str]:
    """Returns how many entries it holds, and the version that made it.

    Each entry lands whole, and none replaces a sound one.
    """
    try:
        with ZipFile(path) as bundle:
            comment = bundle.comment.decode(errors="replace")
            if not comment.startswith(_COMMENT_PREFIX):
                problem = "not a bundle that this version reads"
                raise UsageError(f"{path}: {problem}; make one with `hilbench cache export`")
            entries = _members_by_entry(path, bundle.infolist())
            _check_room(path, bundle.infolist())
            for area, key in entries:
                _check_destination(cache_root() / area / key)
            for (area, key), members in entries.items():
                cached(area, key, partial(_extract, bundle, members))
    except (zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError, RuntimeError) as error:
        raise UsageError(f"{path}: damaged, or not a bundle ({error}); copy it again") from None
    except OSError as error:
        raise UsageError(f"{path}: cannot import it ({error.strerror})") from None
    return len(entries), comment.removeprefix(_COMMENT_PREFIX)


def _members_by_entry(path: Path, members: list[ZipInfo]) -> dict[_EntryName, list[ZipInfo]]:
    if len(members) > MOST_FILES:
        raise UsageError(f"{path}: past the limit of {MOST_FILES:,} files")
    entries: dict[_EntryName, list[ZipInfo]] = {}
    for member in members:
        entry = _entry_of(member.filename)
        if not entry:
            problem = f"holds {member.filename!r}, which has no place in the cache"
            raise UsageError(f"{path}: {problem}; export it again")
        entries.setdefault(entry, []).append(member)
    return entries


def _check_room(path: Path, members: list[ZipInfo]) -> None:
    size = sum(member.file_size for member in members)
    with writing_to_cache():
        cache_root().mkdir(parents=True, exist_ok=True)
        free = shutil.disk_usage(cache_root()).free
    if size > free:
        raise CacheError(
            f"{path} unpacks to {size >> 20:,} MiB, and its disk has {free >> 20:,} MiB free"
        )


def _check_destination(entry: Path) -> None:
    """A bundle chooses its own names, so they could be those of a user's files."""
    for path, may_exist in (
        (entry.parent, entry.parent.is_dir()),
        (entry, is_ours(entry)),
        (entry.with_suffix(".lock"), has_lock_file(entry)),
        (entry.with_suffix(".draft"), has_lock_file(entry)),
    ):
        if os.path.lexists(path) and not may_exist:
            fix = "move it, or set HILBENCH_CACHE"
            raise UsageError(f"{path}: not the bench's, so nothing was imported; {fix}")


def _extract(bundle: ZipFile, members: list[ZipInfo], folder: Path) -> None:
    for member in members:
        _area, _key, name = member.filename.split("/", 2)
        path = folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        with bundle.open(member) as source, path.open("wb") as file:
            shutil.copyfileobj(source, file)
        mode = member.external_attr >> _UNIX_MODE_SHIFT
        path.chmod(0o755 if mode & stat.S_IXUSR else 0o644)
