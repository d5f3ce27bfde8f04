"""A user's folder into which Debian's files are unpacked.

A list in it says which of its files the bench wrote. It gives each a mark: a file's SHA-256, a
link's target after LINK, or FOLDER.
"""

import json
import os
import posixpath
import shutil
import tarfile
from collections.abc import Mapping
from pathlib import Path

from hilbench_base.cache import file_sha256
from hilbench_base.errors import UsageError
from hilbench_base.output import check_no_links, write_output
from hilbench_images.root_tree import DEBIAN_LIST

LINK = "-> "
FOLDER = "folder"
_SPECIAL = "special"  # a device, a FIFO or a socket
_PROGRAM_FOLDERS = ("bin", "lib", "sbin", "usr")
_SIGNS_OF_A_SYSTEM = ("dev", "etc", "var", "usr/share/doc", "usr/share/man")
_SETTINGS = ("etc/", "var/")  # in which the user's version of a file is kept, as dpkg would keep it
_FIX = "so nothing was unpacked; choose another --out"


class DebianTree:
    """The folder, and the marks of what in it is known to be the bench's."""

    def __init__(self, folder: Path) -> None:
        if folder.exists() and not folder.is_dir():
            raise UsageError(f"{folder}: not a folder, {_FIX}")
        self._folder = folder
        self._list = folder / DEBIAN_LIST
        check_no_links(self._list, folder)
        self.has_list = self._list.exists()
        self._marks = self._read_list() if self.has_list else {}

    def _read_list(self) -> dict[str, str]:
        try:
            return dict(json.loads(self._list.read_bytes())["unpacked"])
        except (OSError, ValueError, TypeError, KeyError):
            raise UsageError(f"{self._list}: not the bench's list of files, {_FIX}") from None

    def recognise(self, marks: Mapping[str, str]) -> None:
        """For a folder with no list: if it has all of a tree in the cache, that came from there."""
        if all(self._mark_of(name) == mark for name, mark in marks.items()):
            self._marks |= marks

    def update(self, marks: Mapping[str, str], archive: tarfile.TarFile) -> None:
        """Writes all that has a mark, or nothing if that would touch a user's file."""
        if not self.has_list and not self._marks:
            self._check_is_no_sysroot()
        try:
            wanted = self._around_real_folders(marks)
            outdated = self._outdated(wanted)
            # First, so that what an interrupted command has written is known for the bench's.
            if not self.has_list:
                self._write_list()
            members = {member.name: member for member in archive}
            for name in outdated:
                self._write(name, wanted[name], archive, members.get(name))
        except OSError as error:
            raise UsageError(f"{error.filename or self._folder}: {error.strerror}") from None
        if not wanted.items() <= self._marks.items():
            self._marks |= wanted
            self._write_list()

    def _write_list(self) -> None:
        write_output(self._list, json.dumps({"unpacked": self._marks}, indent=1).encode())

    def _mark_of(self, name: str) -> str | None:
        path = self._folder / name
        if path.is_symlink():
            return LINK + str(path.readlink())
        if path.is_dir():
            return FOLDER
        if path.is_file():
            return file_sha256(path)
        return _SPECIAL if path.exists() else None

    def _around_real_folders(self, marks: Mapping[str, str]) -> dict[str, str]:
        """Where a link such as /bin is already a folder, that gets a link to each file instead."""
        wanted = dict(marks)
        links = [name for name, mark in marks.items() if mark.startswith(LINK)]
        while links:
            name = links.pop()
            path = self._folder / name
            target = posixpath.join(posixpath.dirname(name), wanted[name].removeprefix(LINK))
            target = posixpath.normpath(target)
            if path.is_symlink() or not path.is_dir() or marks.get(target) != FOLDER:
                continue
            wanted[name] = FOLDER
            for child in (each for each in marks if posixpath.dirname(each) == target):
                link = f"{name}/{posixpath.basename(child)}"
                wanted[link] = LINK + posixpath.relpath(f"/{child}", f"/{name}")
                links.append(link)
        return dict(sorted(wanted.items()))

    def _outdated(self, wanted: Mapping[str, str]) -> list[str]:
        """A folder comes before what it holds, so nothing is looked for through a link."""
        outdated: dict[str, None] = {}
        for name, mark in wanted.items():
            if posixpath.dirname(name) in outdated or self._needs_writing(name, mark):
                outdated[name] = None
        return list(outdated)

    def _needs_writing(self, name: str, mark: str) -> bool:
        path, current = self._folder / name, self._mark_of(name)
        if current == mark:
            return False
        if current is None or (current != FOLDER and current == self._marks.get(name)):
            return True
        if FOLDER not in (current, mark):
            if name.endswith(".pyc"):  # Python writes these again as it sees fit
                return True
            if name.startswith(_SETTINGS):
                return False
        if name not in self._marks:
            raise UsageError(f"{path}: exists and is not the bench's, {_FIX}")
        raise UsageError(f"{path}: exists and has been changed since it was unpacked, {_FIX}")

    def _write(
        self, name: str, mark: str, archive: tarfile.TarFile, member: tarfile.TarInfo | None
    ) -> None:
        path = self._folder / name
        if mark.startswith(LINK):
            path.unlink(missing_ok=True)
            path.symlink_to(mark.removeprefix(LINK))
            return
        assert member
        if mark == FOLDER:
            path.unlink(missing_ok=True)
            path.mkdir()
            path.chmod(member.mode)
            return
        content = archive.extractfile(member)
        assert content
        draft = path.with_name(".hilbench-draft")
        draft.unlink(missing_ok=True)
        with draft.open("xb") as file:
            shutil.copyfileobj(content, file)
        draft.chmod(member.mode)
        os.utime(draft, (member.mtime, member.mtime))
        draft.replace(path)

    def _check_is_no_sysroot(self) -> None:
        """Debian's libraries would spoil a vendor's sysroot even if they replaced no file."""
        shared = [self._folder / name for name in _PROGRAM_FOLDERS]
        shared = [path for path in shared if path.is_dir()]
        signs = [self._folder / name for name in _SIGNS_OF_A_SYSTEM]
        signs = [path for path in signs if path.exists()]
        signs += [path for top in shared for path in top.rglob("*") if path.is_symlink()]
        if shared and signs:
            problem = f"shows that {self._folder} is a system's tree and not the bench's"
            raise UsageError(f"{signs[0]}: {problem}, {_FIX}")
