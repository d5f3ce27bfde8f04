"""Other people's files, pinned by hash: taken from $HILBENCH_DATA, or else downloaded once into the cache."""

import hashlib
import http.client
import os
import time
import urllib.request
from dataclasses import dataclass
from pathlib import Path

from hilbench_base.cache import cached, file_sha256
from hilbench_base.errors import BenchError, UsageError

_SILENCE_DEADLINE = 30
_DEADLINE = 300


@dataclass(frozen=True)
class PublicFile:
    name: str  # below $HILBENCH_DATA
    url: str
    size: int
    sha256: str


def fetch(file: PublicFile) -> Path:
    folder = os.environ.get("HILBENCH_DATA")
    path = Path(folder or "", file.name)
    if not (folder and path.is_file()):
        path = (
            cached(
                "data", file.sha256, lambda draft: (draft / "content").write_bytes(_download(file))
            )
            / "content"
        )
    check_sha256(path, file.sha256)
    return path


def check_sha256(path: Path, expected: str) -> None:
    try:
        found = file_sha256(path)
    except OSError as error:
        raise UsageError(f"{path}: cannot read it ({error.strerror})") from None
    if found != expected:
        raise UsageError(
            f"{path}: its sha256 is {found}, not {expected}; remove it and fetch it again"
        )


def _download(file: PublicFile) -> bytes:
    by_hand = f"put the file at $HILBENCH_DATA/{file.name}"
    content = bytearray()
    deadline = time.monotonic() + _DEADLINE
    try:
        with urllib.request.urlopen(file.url, timeout=_SILENCE_DEADLINE) as response:
            while len(content) <= file.size and (chunk := response.read1(1 << 16)):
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
