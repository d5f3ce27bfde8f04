"""Where zig keeps the C libraries that it builds. It never checks them, so each gets a hash."""

import contextlib
import logging
import shutil
import tempfile
from collections.abc import Iterator
from importlib.resources import files
from pathlib import Path

from hilbench_base.cache import cache_root, file_sha256, writing_to_cache
from hilbench_base.output import atomic_write

_log = logging.getLogger("hilbench")
AREA = "hilbench-compiler"  # not "zig", which in a shared folder is the user's own
_ZIG_FOLDERS = ("h", "o", "b", "z", "tmp")
_LINKED = ("o/*/lib*.a", "o/*/*crt*.o")
_HASH = ".sha256"


def folders() -> list[Path]:
    candidates = [cache_root() / AREA / name for name in _ZIG_FOLDERS]
    return [path for path in candidates if path.is_dir()]


def clear() -> None:
    for folder in folders():
        shutil.rmtree(folder, ignore_errors=True)


def scratch() -> Path:
    folder = cache_root() / AREA / "tmp"
    folder.mkdir(parents=True, exist_ok=True)
    return folder


@contextlib.contextmanager
def environment() -> Iterator[dict[str, str]]:
    """The variables for one run of zig."""
    shared = cache_root() / AREA
    with writing_to_cache():
        if not all(map(_matches, shared.glob(f"o/*/*{_HASH}"))):
            _log.info("%s is damaged, so it is made again", shared)
            clear()
        local = tempfile.TemporaryDirectory(dir=scratch(), ignore_cleanup_errors=True)
    with local:
        yield {
            "ZIG_GLOBAL_CACHE_DIR": str(shared),
            "ZIG_LOCAL_CACHE_DIR": local.name,
            "ZIG_LIB_DIR": libc_sources(),
        }
        with writing_to_cache():
            for library in [path for pattern in _LINKED for path in shared.glob(pattern)]:
                _keep_hash(library, Path(local.name))


def libc_sources() -> str:
    """A path to them that is never below the working folder.

    zig would shorten one that is, and so build a libc for each working folder.
    """
    return f"/proc/self/root{files('ziglang') / 'lib'}"


def _matches(hash_file: Path) -> bool:
    library = hash_file.with_suffix("")
    return library.is_file() and file_sha256(library).encode() == hash_file.read_bytes()


def _keep_hash(library: Path, drafts: Path) -> None:
    hash_file = library.with_name(library.name + _HASH)
    if not hash_file.exists():
        with atomic_write(hash_file, draft=drafts / "hash") as file:
            file.write(file_sha256(library).encode())
