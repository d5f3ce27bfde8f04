"""Copies of the target's own programs and libraries, so that each crosses the link once a run."""

import functools
import shutil
import tempfile
import weakref
from pathlib import Path


class FetchedFiles:
    """They last as long as this does."""

    def __init__(self) -> None:
        self._copies: dict[str, Path] = {}  # by the path on the target

    @functools.cached_property
    def _folder(self) -> Path:
        folder = Path(tempfile.mkdtemp(prefix="hilbench-"))
        weakref.finalize(self, shutil.rmtree, folder, ignore_errors=True)
        return folder

    def get(self, name: str) -> Path | None:
        return self._copies.get(name)

    def add(self, name: str, content: bytes) -> Path:
        with tempfile.NamedTemporaryFile(dir=self._folder, delete=False) as file:
            file.write(content)
        self._copies[name] = Path(file.name)
        return self._copies[name]
