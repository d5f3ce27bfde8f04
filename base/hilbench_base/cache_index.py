"""The index in each cache entry, which shows that the bench wrote it and whether it is intact."""

import contextlib
import errno
import hashlib
import json
import os
import stat
import tempfile
from pathlib import Path
from typing import NamedTuple

from hilbench_base.output import atomic_write

INDEX = ".hilbench-index.json"
_ALWAYS_HASHED = 4 << 20  # a larger file is hashed again only if its inode has changed
_CHUNK = 256 << 10
_ZEROS = bytes(_CHUNK)


class IndexedFile(NamedTuple):
    """One file of an entry, as it was when it was last hashed."""

    digest: str
    size: int
    executable: bool
    inode_state: str


def files_in(folder: Path) -> list[str]:
    """Everything below the folder but folders and the index. Links are listed, not followed."""
    paths = (path for path in folder.rglob("*") if path.is_symlink() or not path.is_dir())
    return sorted(path.relative_to(folder).as_posix() for path in paths if path != folder / INDEX)


def read_index(entry: Path) -> dict[str, IndexedFile] | None:
    """None if it is missing or damaged, or was copied here from another entry."""
    try:
        index = json.loads((entry / INDEX).read_bytes())
        files = {name: IndexedFile(*fields) for name, fields in index["files"].items()}
        return files if index["entry"] == _entry_name(entry) else None
    except (OSError, ValueError, TypeError, KeyError, AttributeError):
        return None


def write_index(draft: Path, entry: Path) -> None:
    """Indexes a folder that is about to become `entry`.

    Its files are synced first, so that the index is still true after a power cut.
    """
    files = {}
    for name in files_in(draft):
        with (draft / name).open("rb") as file:
            os.fsync(file.fileno())
        files[name] = _describe(draft / name)
    (draft / INDEX).write_text(_encode(entry, files))


def is_intact(entry: Path) -> bool:
    indexed = read_index(entry)
    if indexed is None:
        return False
    try:
        current = {name: _describe(entry / name, before) for name, before in indexed.items()}
    except OSError:
        return False
    for name, before in indexed.items():
        if current[name]._replace(inode_state=before.inode_state) != before:
            return False
    if current != indexed:
        _refresh(entry, current)
    return True


def _refresh(entry: Path, files: dict[str, IndexedFile]) -> None:
    """Records the new inodes of a copied cache, so that its large files are hashed only once."""
    with (
        contextlib.suppress(OSError),
        tempfile.TemporaryDirectory(dir=entry.parent) as folder,
        atomic_write(entry / INDEX, draft=Path(folder, INDEX)) as file,
    ):
        file.write(_encode(entry, files).encode())


def _entry_name(entry: Path) -> str:
    return f"{entry.parent.name}/{entry.name}"


def _encode(entry: Path, files: dict[str, IndexedFile]) -> str:
    return json.dumps({"entry": _entry_name(entry), "files": files})


def _describe(path: Path, before: IndexedFile | None = None) -> IndexedFile:
    status = path.stat()
    if not stat.S_ISREG(status.st_mode):
        raise OSError(errno.EINVAL, "not a regular file", str(path))
    inode_state = f"{status.st_ino} {status.st_mtime_ns} {status.st_ctime_ns}"
    if before and before.inode_state == inode_state and status.st_size > _ALWAYS_HASHED:
        digest = before.digest
    else:
        digest = _sparse_digest(path)
    return IndexedFile(digest, status.st_size, bool(status.st_mode & stat.S_IXUSR), inode_state)


def _sparse_digest(path: Path) -> str:
    """Chunks of zeros are left out, stored or not, since a guest's disk is gigabytes of holes."""
    digest = hashlib.sha256()
    offset = 0
    with path.open("rb", buffering=0) as file:
        while True:
            try:
                offset = os.lseek(file.fileno(), offset, os.SEEK_DATA) // _CHUNK * _CHUNK
            except OSError as error:
                if error.errno != errno.ENXIO:  # which means that no data is left
                    raise
                return digest.hexdigest()
            chunk = os.pread(file.fileno(), _CHUNK, offset)
            if chunk != _ZEROS[: len(chunk)]:
                digest.update(offset.to_bytes(8, "little") + chunk)
            offset += _CHUNK
