"""The cache's downloads and builds as one ZIP file, for a lab with no internet."""

import os
import shutil
import zipfile
import zlib
from collections.abc import Sequence
from functools import partial
from importlib.metadata import version
from pathlib import Path

from hilbench._cache_contents import ENTRY, Entry
from hilbench_toolchain._cache import cache_root, cached
from hilbench_toolchain._errors import UsageError
from hilbench_toolchain._output import check_output

MOST_FILES = 500_000
_MARK = "hilbench bundle 1, from version "


def export_bundle(path: Path, entries: Sequence[Entry]) -> None:
    check_output(path)
    draft = path.with_name(f".{path.name}.{os.getpid()}.draft")
    try:
        with zipfile.ZipFile(draft, "w", zipfile.ZIP_DEFLATED, compresslevel=1, strict_timestamps=False) as bundle:
            bundle.comment = (_MARK + version("hilbench")).encode()
            for file in (file for entry in entries for file in entry.files()):
                bundle.write(file, file.relative_to(cache_root()))
        draft.replace(path)
    except OSError as error:
        raise UsageError(f"{path}: cannot write it ({error.strerror})") from None
    finally:
        draft.unlink(missing_ok=True)


def import_bundle(path: Path) -> tuple[int, str]:
    """How many entries it holds, and the version that made it. Each lands whole, and none replaces one that is here."""
    try:
        with zipfile.ZipFile(path) as bundle:
            mark = bundle.comment.decode(errors="replace")
            if not mark.startswith(_MARK):
                raise UsageError(f"{path}: not a bundle that this version reads; make one with `hilbench cache export`")
            contents = _contents(path, bundle.infolist())
            for (area, key), members in contents.items():
                cached(area, key, partial(_extract, bundle, members))
    except (zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError, RuntimeError) as error:
        raise UsageError(f"{path}: damaged, or not a bundle ({error}); copy it again") from None
    except OSError as error:
        raise UsageError(f"{path}: cannot import it ({error.strerror})") from None
    return len(contents), mark.removeprefix(_MARK)


def _contents(path: Path, members: list[zipfile.ZipInfo]) -> dict[tuple[str, str], list[zipfile.ZipInfo]]:
    cache_root().mkdir(parents=True, exist_ok=True)
    size, room = sum(member.file_size for member in members), shutil.disk_usage(cache_root()).free
    if size > room:
        raise UsageError(f"{path}: unpacks to {size >> 20:,} MiB, and {cache_root()} has {room >> 20:,} MiB free")
    if len(members) > MOST_FILES:
        raise UsageError(f"{path}: past the limit of {MOST_FILES:,} files")
    contents: dict[tuple[str, str], list[zipfile.ZipInfo]] = {}
    for member in members:
        parts = member.filename.split("/")
        entry = ENTRY.fullmatch("/".join(parts[:2]))
        if not entry or len(parts) < 3 or {"", ".", ".."} & set(parts):
            raise UsageError(f"{path}: holds {member.filename!r}, which has no place in the cache; export it again")
        contents.setdefault((entry["area"], entry["key"]), []).append(member)
    return contents


def _extract(bundle: zipfile.ZipFile, members: list[zipfile.ZipInfo], folder: Path) -> None:
    for member in members:
        path = folder / member.filename.split("/", 2)[2]
        path.parent.mkdir(parents=True, exist_ok=True)
        with bundle.open(member) as source, path.open("wb") as file:
            shutil.copyfileobj(source, file)
        path.chmod(0o755 if member.external_attr >> 16 & 0o100 else 0o644)
