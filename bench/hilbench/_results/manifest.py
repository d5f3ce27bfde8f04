"""The list of a result folder's files and their hashes, in the form that `sha256sum --check` reads."""

import hashlib
import os
import re
from collections.abc import Iterable, Iterator
from pathlib import Path, PurePosixPath

from hilbench._results.record_files import RECORD
from hilbench_base.cache import file_sha256
from hilbench_base.errors import UsageError
from hilbench_base.output import write_output

MANIFEST = "SHA256SUMS"
LARGEST_MANIFEST = 64 << 20
_LINE = re.compile(r"(\\?)([0-9a-f]{64})  ([^\0\n]+)\n")


def files_below(folder: Path, entries: Iterable[str]) -> list[str]:
    """The files that those entries of the folder are or hold."""
    paths = (path for entry in entries for path in (folder / entry, *(folder / entry).rglob("*")))
    return sorted(path.relative_to(folder).as_posix() for path in paths if path.is_file())


def write_manifest(folder: Path, names: Iterable[str]) -> None:
    lines = []
    for name in names:
        escaped = name.replace("\\", "\\\\").replace("\n", "\\n").replace("\r", "\\r")
        prefix = "" if escaped == name else "\\"
        lines.append(f"{prefix}{file_sha256(folder / name)}  {escaped}\n")
    write_output(folder / MANIFEST, os.fsencode("".join(lines)))


def read_manifest(folder: Path) -> dict[str, str]:
    """Hashes by name."""
    path = folder / MANIFEST
    if not path.is_file():
        raise UsageError(
            f"{MANIFEST}: missing, so either the run did not end or the file was removed"
        )
    if path.stat().st_size > LARGEST_MANIFEST:
        raise UsageError(f"{MANIFEST}: larger than the limit of {LARGEST_MANIFEST >> 20} MiB")
    hashes = {}
    for number, line in enumerate(
        re.findall(r"[^\n]*\n|[^\n]+", os.fsdecode(path.read_bytes())), 1
    ):
        found = _LINE.fullmatch(line)
        name = found[3] if found else ""
        if found and found[1]:
            name = re.sub(
                r"\\(.)", lambda escape: {"n": "\n", "r": "\r"}.get(escape[1], escape[1]), name
            )
        if not found or name in hashes or name.startswith("/") or ".." in PurePosixPath(name).parts:
            raise UsageError(f"{MANIFEST}: line {number} is damaged")
        hashes[name] = found[2]
    return hashes


def differences(folder: Path, hashes: dict[str, str]) -> Iterator[str]:
    for name, expected in hashes.items():
        try:
            if not (folder / name).is_file():
                yield f"{name}: listed in {MANIFEST}, but missing"
            elif file_sha256(folder / name) != expected:
                yield f"{name}: changed, since its hash is not the one in {MANIFEST}"
        except OSError as error:
            yield f"{name}: listed in {MANIFEST}, but cannot be read ({error.strerror})"


def check_unsealed(path: Path, content: bytes) -> None:
    """Refuses to change a file that a manifest vouches for."""
    if path.exists() and (path.parent / MANIFEST).exists() and (path.parent / RECORD).exists():
        sealed = read_manifest(path.parent).get(path.name)
        if sealed and sealed != hashlib.sha256(content).hexdigest():
            raise UsageError(
                f"{path}: a run's {MANIFEST} lists it, so it must stay as it is; choose another --out"
            )
