"""The list of a result folder's files and their hashes, as `sha256sum --check` reads it."""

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
LARGEST_MANIFEST = 64 << 20  # bytes
# A backslash at the start of a line says that its name holds escapes.
_LINE = re.compile(r"(?P<is_escaped>\\?)(?P<hash>[0-9a-f]{64})  (?P<name>[^\0\n]+)\n")
_UNESCAPED = {"n": "\n", "r": "\r"}


def files_below(folder: Path, entries: Iterable[str]) -> list[str]:
    """The files that those entries of the folder are or hold."""
    paths: list[Path] = []
    for entry in entries:
        paths += [folder / entry, *(folder / entry).rglob("*")]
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
        cause = "either the run did not end or the file was removed"
        raise UsageError(f"{MANIFEST}: missing, so {cause}")
    if path.stat().st_size > LARGEST_MANIFEST:
        raise UsageError(f"{MANIFEST}: larger than the limit of {LARGEST_MANIFEST >> 20} MiB")
    # Not `splitlines`, which also breaks at characters that a name may hold.
    lines = re.findall(r"[^\n]*\n|[^\n]+", os.fsdecode(path.read_bytes()))
    hashes: dict[str, str] = {}
    for number, line in enumerate(lines, 1):
        match = _LINE.fullmatch(line)
        name = _name_in(match) if match else ""
        if not match or name in hashes or _leaves_the_folder(name):
            raise UsageError(f"{MANIFEST}: line {number} is damaged")
        hashes[name] = match["hash"]
    return hashes


def _name_in(line: re.Match[str]) -> str:
    if not line["is_escaped"]:
        return line["name"]
    return re.sub(r"\\(.)", lambda escape: _UNESCAPED.get(escape[1], escape[1]), line["name"])


def _leaves_the_folder(name: str) -> bool:
    return name.startswith("/") or ".." in PurePosixPath(name).parts


def differences(folder: Path, hashes: dict[str, str]) -> Iterator[str]:
    """A message for each listed file that is missing, changed or unreadable."""
    for name, expected in hashes.items():
        try:
            if not (folder / name).is_file():
                yield f"{name}: listed in {MANIFEST}, but missing"
            elif file_sha256(folder / name) != expected:
                yield f"{name}: changed, since its hash is not the one in {MANIFEST}"
        except OSError as error:
            yield f"{name}: listed in {MANIFEST}, but cannot be read ({error.strerror})"


def check_manifest_allows(path: Path, content: bytes) -> None:
    """Refuses to change a file that a run's manifest lists."""
    folder = path.parent
    if not (path.exists() and (folder / MANIFEST).exists() and (folder / RECORD).exists()):
        return
    listed_hash = read_manifest(folder).get(path.name)
    if listed_hash and listed_hash != hashlib.sha256(content).hexdigest():
        problem = f"a run's {MANIFEST} lists it, so it must stay as it is"
        raise UsageError(f"{path}: {problem}; choose another --out")
