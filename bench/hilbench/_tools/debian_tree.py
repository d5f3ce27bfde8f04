"""A user's folder into which Debian's files are unpacked.

A list in it says which of its files the bench wrote.
"""

import json
import os
from collections.abc import Iterable, Mapping
from pathlib import Path

from hilbench_base.cache import file_sha256
from hilbench_base.cache_index import files_in
from hilbench_base.errors import UsageError
from hilbench_base.output import check_no_links, write_output

LIST = ".hilbench-debian.json"
_NEVER_UNPACKED = ("dev", "etc", "var", "usr/share/doc", "usr/share/man")
_FIX = "so nothing was unpacked; choose another --out"


class DebianTree:
    """The folder, and the hashes of the files in it that are known to be the bench's."""

    def __init__(self, folder: Path) -> None:
        if folder.exists() and not folder.is_dir():
            raise UsageError(f"{folder}: not a folder, {_FIX}")
        self._folder = folder
        check_no_links(folder / LIST, folder)
        self.has_list = (folder / LIST).exists()
        self._hashes = self._read_list() if self.has_list else {}

    def _read_list(self) -> dict[str, str]:
        try:
            return dict(json.loads((self._folder / LIST).read_bytes())["unpacked"])
        except (OSError, ValueError, TypeError, KeyError):
            problem = "not the bench's list of files"
            raise UsageError(f"{self._folder / LIST}: {problem}, {_FIX}") from None

    def recognise_copies_from(self, roots: Iterable[Path]) -> None:
        """For a folder with no list: a file that equals one of the cache's came from there."""
        for root in roots:
            for name in files_in(root):
                copy = self._folder / name
                if not copy.is_file():
                    continue
                digest = file_sha256(copy)
                if digest == file_sha256(root / name):
                    self._hashes[name] = digest

    def update(self, sources: Mapping[str, Path]) -> None:
        """Writes each source under its name, or none if that would touch a user's file."""
        if not self.has_list:
            self._check_is_no_sysroot({name.split("/")[0] for name in sources})
        wanted = {name: file_sha256(source) for name, source in sources.items()}
        outdated = [name for name, digest in wanted.items() if self._needs_writing(name, digest)]
        for name in outdated:
            source = sources[name]
            is_executable = os.access(source, os.X_OK)
            write_output(self._folder / name, source.read_bytes(), executable=is_executable)
        is_list_current = self.has_list and wanted.items() <= self._hashes.items()
        if not is_list_current:
            self._hashes |= wanted
            listing = json.dumps({"unpacked": self._hashes}, indent=1)
            write_output(self._folder / LIST, listing.encode())

    def _needs_writing(self, name: str, digest: str) -> bool:
        path = self._folder / name
        check_no_links(path, self._folder)
        if not path.exists():
            return True
        current = file_sha256(path)
        if current == digest:
            return False
        if name not in self._hashes:
            raise UsageError(f"{path}: exists and is not the bench's, {_FIX}")
        if current != self._hashes[name]:
            raise UsageError(f"{path}: exists and has been changed since it was unpacked, {_FIX}")
        return True

    def _check_is_no_sysroot(self, top_names: set[str]) -> None:
        """Debian's libraries would spoil a vendor's sysroot even if they replaced no file."""
        top_paths = [self._folder / name for name in sorted(top_names)]
        shared = [path for path in top_paths if path.is_dir()]
        signs = [self._folder / name for name in _NEVER_UNPACKED if (self._folder / name).exists()]
        signs += [path for top in shared for path in top.rglob("*") if path.is_symlink()]
        if shared and signs:
            problem = f"shows that {self._folder} is a system's tree and not the bench's"
            raise UsageError(f"{signs[0]}: {problem}, {_FIX}")
