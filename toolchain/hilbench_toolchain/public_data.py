"""Other people's files, pinned by hash: from $HILBENCH_DATA, or downloaded once into the cache."""

import hashlib
import http.client
import json
import os
import time
import urllib.request
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from hilbench_base.cache import cached, file_sha256
from hilbench_base.errors import BenchError, UsageError
from hilbench_base.output import add_files

_SILENCE_DEADLINE = 30  # seconds
_DEADLINE = 300  # seconds
_CHUNK_BYTES = 1 << 16


@dataclass(frozen=True)
class PublicFile:
    """A file on the web whose content is known."""

    name: str  # below $HILBENCH_DATA
    url: str
    size: int
    sha256: str


def fetch(file: PublicFile) -> Path:
    def download(draft: Path) -> None:
        (draft / "content").write_bytes(_download(file))

    folder = os.environ.get("HILBENCH_DATA")
    path = Path(folder or "", file.name)
    if not (folder and path.is_file()):
        path = cached("data", file.sha256, download) / "content"
    check_sha256(path, file.sha256)
    return path


def write_json_lines(folder: Path, files: Mapping[str, Sequence[object]]) -> dict[Path, int]:
    """Writes the rows of each named file, and returns how many each has."""
    contents = {
        name: "".join(json.dumps(row, ensure_ascii=False) + "\n" for row in rows).encode()
        for name, rows in files.items()
    }
    add_files(folder, contents)
    return {folder / name: len(rows) for name, rows in files.items()}


def check_sha256(path: Path, expected: str) -> None:
    try:
        actual = file_sha256(path)
    except OSError as error:
        raise UsageError(f"{path}: cannot read it ({error.strerror})") from None
    if actual != expected:
        raise UsageError(
            f"{path}: its sha256 is {actual}, not {expected}; remove it and fetch it again"
        )


def _download(file: PublicFile) -> bytes:
    by_hand = f"put the file at $HILBENCH_DATA/{file.name}"
    content = bytearray()
    deadline = time.monotonic() + _DEADLINE
    try:
        with urllib.request.urlopen(file.url, timeout=_SILENCE_DEADLINE) as response:
            while len(content) <= file.size:
                chunk = response.read1(_CHUNK_BYTES)
                if not chunk:
                    break
                content += chunk
                if time.monotonic() > deadline:
                    raise TimeoutError(f"not finished after {_DEADLINE} s")
    except (OSError, http.client.HTTPException) as error:
        raise BenchError(f"cannot download {file.url} ({error}); try again, or {by_hand}") from None
    if hashlib.sha256(content).hexdigest() != file.sha256:
        raise BenchError(
            f"{file.url} did not give the file with sha256 {file.sha256}; try again, or {by_hand}"
        )
    return bytes(content)
