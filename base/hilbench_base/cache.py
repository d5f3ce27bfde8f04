"""A cache of build products, addressed by the content that they were made from."""

import contextlib
import errno
import hashlib
import logging
import os
import re
import secrets
import shutil
from collections.abc import Callable, Iterator
from pathlib import Path

import filelock
import platformdirs

from hilbench_base.cache_index import files_in, is_intact, read_index, write_index
from hilbench_base.errors import BenchError

_log = logging.getLogger("hilbench")
_LOCK_DEADLINE = 1800  # seconds
_NEARLY_FULL = 1 << 20  # bytes left
_FULL_ERRORS = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
# As the C library, zig and apt put it.
_FULL_MESSAGE = re.compile(
    "no space left on device|disk quota exceeded|file too large"
    "|NoSpaceLeft|DiskQuota|FileTooBig|enough free space",
    re.IGNORECASE,
)


class CacheError(BenchError):
    """The cache is full, or cannot be written."""

    OPENING = "cannot use the cache"

    def __init__(self, cause: str) -> None:
        super().__init__(
            f"{self.OPENING} at {cache_root()} ({cause}); "
            "make room with `hilbench cache clean`, "
            "or set HILBENCH_CACHE to a folder that you can write to"
        )


def cache_root() -> Path:
    folder = os.environ.get("HILBENCH_CACHE") or platformdirs.user_cache_dir("hilbench")
    return Path(folder).absolute()


def file_sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def content_key(*parts: str | bytes | Path) -> str:
    """Digest of the parts. A path stands for its content, so a key survives moving the checkout."""
    digest = hashlib.sha256()
    for part in parts:
        text = file_sha256(part) if isinstance(part, Path) else part
        data = text.encode() if isinstance(text, str) else text
        digest.update(len(data).to_bytes(8, "little") + data)
    return digest.hexdigest()[:24]


@contextlib.contextmanager
def writing_to_cache() -> Iterator[None]:
    """For a block that touches no file outside the cache."""
    try:
        yield
    except OSError as error:
        raise CacheError(error.strerror or str(error)) from None


def check_not_full(message: str) -> None:
    """Raises CacheError if a tool that failed with this message ran out of room in the cache.

    Some tools die of a full disk without saying so, so the free space is looked at too.
    """
    with writing_to_cache():
        status = os.statvfs(cache_root())
    is_out_of_blocks = status.f_blocks and status.f_bavail * status.f_frsize < _NEARLY_FULL
    is_out_of_inodes = status.f_files and not status.f_favail
    if is_out_of_blocks or is_out_of_inodes or _FULL_MESSAGE.search(message):
        raise CacheError("its disk is full") from None


def cached(area: str, key: str, make: Callable[[Path], object]) -> Path:
    """The folder that `make` filled for this key.

    It appears whole or not at all, and only one process makes it. One whose files are no longer as
    `make` left them is made again.
    """
    entry = cache_root() / area / key
    if is_intact(entry):
        return entry
    lock = filelock.FileLock(entry.with_name(f"{key}.lock"), timeout=_LOCK_DEADLINE)
    with writing_to_cache():
        entry.parent.mkdir(parents=True, exist_ok=True)
        try:
            held = lock.acquire()
        except filelock.Timeout:
            raise BenchError(
                f"another process has held {lock.lock_file} for {_LOCK_DEADLINE} s; stop it"
            ) from None
    with held:
        if not is_intact(entry):
            _build(entry, make)
    return entry


def _build(entry: Path, make: Callable[[Path], object]) -> None:
    draft = entry.with_name(f"{entry.name}.draft")
    try:
        with writing_to_cache():
            if entry.exists():
                _log.info("%s is damaged or has no checksums, so it is made again", entry)
            shutil.rmtree(draft, ignore_errors=True)
            draft.mkdir()
        _fill(draft, make)
        with writing_to_cache():
            write_index(draft, entry)
            _install(draft, entry)
    finally:
        shutil.rmtree(draft, ignore_errors=True)


def _fill(draft: Path, make: Callable[[Path], object]) -> None:
    try:
        make(draft)
    except OSError as error:
        if error.errno in _FULL_ERRORS or Path(str(error.filename)).is_relative_to(draft):
            raise CacheError(error.strerror or str(error)) from None
        raise
    except BenchError as error:
        if not isinstance(error, CacheError):
            check_not_full(str(error))
        raise


def _install(draft: Path, entry: Path) -> None:
    """What stood in its place is deleted only if the bench wrote all of it, and else renamed."""
    if not os.path.lexists(entry):
        draft.rename(entry)
        return
    ours = {*files_in(draft), *(read_index(entry) or ())}
    is_all_ours = entry.is_dir() and not entry.is_symlink() and ours.issuperset(files_in(entry))
    former = entry.rename(entry.with_name(f"{entry.name}.former-{secrets.token_hex(4)}"))
    draft.rename(entry)
    if is_all_ours:
        shutil.rmtree(former)
    else:
        _log.warning(
            "%s held files that the bench did not write; they are now in %s", entry, former
        )
