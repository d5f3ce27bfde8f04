"""A cache of build products, addressed by the content that they were made from."""

import hashlib
import os
import shutil
from collections.abc import Callable
from pathlib import Path

import filelock
import platformdirs

from hilbench_toolchain._errors import BenchError

_LOCK_DEADLINE = 1800


def cache_root() -> Path:
    return Path(os.environ.get("HILBENCH_CACHE") or platformdirs.user_cache_dir("hilbench")).absolute()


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


def cached(area: str, key: str, make: Callable[[Path], object]) -> Path:
    """The folder that `make` filled for this key. It appears whole or not at all, and only one process makes it."""
    entry = cache_root() / area / key
    if entry.is_dir():
        return entry
    draft = entry.with_name(f"{key}.draft")
    try:
        entry.parent.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise BenchError(f"cannot use the cache at {cache_root()} ({error.strerror}); set HILBENCH_CACHE") from None
    try:
        with filelock.FileLock(entry.with_name(f"{key}.lock"), timeout=_LOCK_DEADLINE):
            if not entry.is_dir():
                shutil.rmtree(draft, ignore_errors=True)
                draft.mkdir()
                try:
                    make(draft)
                    draft.rename(entry)
                finally:
                    shutil.rmtree(draft, ignore_errors=True)
    except filelock.Timeout as error:
        raise BenchError(f"another process has held {error.lock_file} for {_LOCK_DEADLINE} s; stop it") from None
    return entry
