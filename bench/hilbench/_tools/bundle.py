"""The cache's public downloads as one ZIP file, for a lab with no internet."""

import os
import shutil
import zipfile
import zlib
from collections.abc import Sequence
from functools import partial
from importlib.metadata import version
from pathlib import Path

from hilbench._tools.cache_contents import ENTRY, Entry, has_lock_file, is_ours
from hilbench_base.cache import CacheError, cache_root, cached, writing_to_cache
from hilbench_base.cache_index import read_index
from hilbench_base.errors import UsageError
from hilbench_base.output import atomic_write, check_way_to

MOST_FILES = 500_000
_MARK = "hilbench bundle 1, from version "


def export_bundle(path: Path, entries: Sequence[Entry]) -> None:
    check_way_to(path, path.parent)
    if path.exists() and path.stat().st_size and not _is_bundle(path):
        raise UsageError(
            f"{path}: exists, and is not a bundle as the bench wrote it; move it, or choose another name"
        )
    try:
        with (
            atomic_write(path) as output,
            zipfile.ZipFile(
                output, "w", zipfile.ZIP_DEFLATED, compresslevel=1, strict_timestamps=False
            ) as bundle,
        ):
            bundle.comment = (_MARK + version("hilbench")).encode()
            for file in (
                entry.folder / name for entry in entries for name in read_index(entry.folder) or ()
            ):
                bundle.write(file, file.relative_to(cache_root()))
    except OSError as error:
        raise UsageError(f"{path}: cannot write it ({error.strerror})") from None


def _is_bundle(path: Path) -> bool:
    try:
        with zipfile.ZipFile(path) as bundle:
            return bundle.comment.startswith(_MARK.encode()) and all(
                map(_entry_of, bundle.namelist())
            )
    except (zipfile.BadZipFile, OSError, ValueError, NotImplementedError):
        return False


def _entry_of(member: str) -> tuple[str, str] | None:
    parts = member.split("/")
    entry = ENTRY.fullmatch("/".join(parts[:2]))
    if not entry or len(parts) < 3 or {"", ".", ".."} & set(parts):
        return None
    return entry["area"], entry["key"]


def import_bundle(path: Path) -> tuple[int, str]:
    """How many entries it holds, and the version that made it. Each lands whole, and none replaces a sound one."""
    try:
        with zipfile.ZipFile(path) as bundle:
            mark = bundle.comment.decode(errors="replace")
            if not mark.startswith(_MARK):
                raise UsageError(
                    f"{path}: not a bundle that this version reads; make one with `hilbench cache export`"
                )
            contents = _contents(path, bundle.infolist())
            for area, key in contents:
                _check_place(cache_root() / area / key)
            for (area, key), members in contents.items():
                cached(area, key, partial(_extract, bundle, members))
    except (zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError, RuntimeError) as error:
        raise UsageError(f"{path}: damaged, or not a bundle ({error}); copy it again") from None
    except OSError as error:
        raise UsageError(f"{path}: cannot import it ({error.strerror})") from None
    return len(contents), mark.removeprefix(_MARK)


def _contents(
    path: Path, members: list[zipfile.ZipInfo]
) -> dict[tuple[str, str], list[zipfile.ZipInfo]]:
    if len(members) > MOST_FILES:
        raise UsageError(f"{path}: past the limit of {MOST_FILES:,} files")
    contents: dict[tuple[str, str], list[zipfile.ZipInfo]] = {}
    for member in members:
        entry = _entry_of(member.filename)
        if not entry:
            raise UsageError(
                f"{path}: holds {member.filename!r}, which has no place in the cache; export it again"
            )
        contents.setdefault(entry, []).append(member)
    with writing_to_cache():
        cache_root().mkdir(parents=True, exist_ok=True)
        size, room = (
            sum(member.file_size for member in members),
            shutil.disk_usage(cache_root()).free,
        )
    if size > room:
        raise CacheError(
            f"{path} unpacks to {size >> 20:,} MiB, and its disk has {room >> 20:,} MiB free"
        )
    return contents


def _check_place(entry: Path) -> None:
    """A bundle chooses its own names, so they could be those of a user's files."""
    lock, draft = entry.with_suffix(".lock"), entry.with_suffix(".draft")
    for path, may_stand in (
        (entry.parent, entry.parent.is_dir()),
        (entry, is_ours(entry)),
        (lock, has_lock_file(entry)),
        (draft, has_lock_file(entry)),
    ):
        if os.path.lexists(path) and not may_stand:
            raise UsageError(
                f"{path}: not the bench's, so nothing was imported; move it, or set HILBENCH_CACHE"
            )


def _extract(bundle: zipfile.ZipFile, members: list[zipfile.ZipInfo], folder: Path) -> None:
    for member in members:
        path = folder / member.filename.split("/", 2)[2]
        path.parent.mkdir(parents=True, exist_ok=True)
        with bundle.open(member) as source, path.open("wb") as file:
            shutil.copyfileobj(source, file)
        path.chmod(0o755 if member.external_attr >> 16 & 0o100 else 0o644)
