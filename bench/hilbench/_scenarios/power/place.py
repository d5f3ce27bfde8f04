"""The folder that is cut: where the subject writes, and what is found there after a cut."""

import fnmatch
import hashlib
import os
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path, PurePosixPath

from hilbench._probe.disk_use import Mount
from hilbench._probe.files import FILE, FileEntry, save_entries
from hilbench._probe.script import Script
from hilbench._probe.trace import Trace
from hilbench._record.power_cuts import FoundFile
from hilbench._subject.testbed import FOLDER, Skipped, Testbed
from hilbench_base.text import quote

NOTHING_WRITTEN = (
    "the subject wrote nothing to the folder that is cut; give `requests` that make it write, or"
    " set `folder` to where it does"
)
_MOST_FOUND = 100  # files
_MOST_FETCHED = 16 << 20  # bytes
_MOST_FETCHED_SLOWLY = 128 << 10
_UNREADABLE = "cannot be read"  # as fetch.c begins that problem
_TYPES = {
    0xEF53: "ext4",
    0x4D44: "vfat",
    0x24051905: "ubifs",
    0x72B6: "jffs2",
    0xF2F52010: "f2fs",
    0x9123683E: "btrfs",
    0x58465342: "xfs",
    0x2011BAB0: "exfat",
    0x794C7630: "overlay",
    0x01021994: "tmpfs",
    0x858458F6: "ramfs",
}


class CutFolder:
    """A folder of a subject that has been deployed.

    Attributes:
        path: Absolute, as the subject sees it.
        size: What a copy of it takes, in bytes.
        file_system: The type of the one that it is on.
        lost: The files outside it that the subject writes, and that a cut may take.
    """

    def __init__(self, testbed: Testbed, folder: str, volatile: Sequence[str]) -> None:
        self._testbed = testbed
        self._given = folder
        self._volatile = volatile
        self.make()
        script = testbed.script()
        script.add("describe-folder", folder)
        script.add("fetch", 0, folder)
        trace = testbed.run(script, "folder")
        facts = trace.disk_use.folder
        assert facts
        self.path, self.size = facts.path, facts.size
        self.file_system = _TYPES.get(facts.file_system, f"type {facts.file_system:#x}")
        self.lost: set[str] = set()
        self._home = PurePosixPath(facts.working_directory)
        self._deployed = _files_among(trace.files.fetches[0])
        self._written: set[str] = set()
        if self._home.parent.is_relative_to(self.path):
            raise Skipped(f"{folder} holds the bench's own files; set `folder` to one below it")

    def make(self) -> None:
        """After each deployment."""
        if not self._given.startswith("/"):
            self._testbed.probe.make_folder(f"{FOLDER}/{self._given}")

    @property
    def is_in_work_folder(self) -> bool:
        return PurePosixPath(self.path).is_relative_to(self._home)

    def note_writes(self, trace: Trace) -> None:
        """Skips the scenario if a run left files elsewhere, since no cut would reach those."""
        for path in map(PurePosixPath, [*trace.files_written, *trace.disk_use.files_in_ram]):
            if path.is_relative_to(self.path):
                self._written.add(str(path.relative_to(self.path)))
                continue
            shown = str(path.relative_to(self._home) if path.is_relative_to(self._home) else path)
            if not path.is_absolute():
                raise Skipped(f"the subject leaves {shown} behind, which is not cut")
            if not any(fnmatch.fnmatchcase(shown, pattern) for pattern in self._volatile):
                raise Skipped(
                    f"the subject writes {quote(shown)}, which is outside the folder that is cut;"
                    " set `folder` to where it keeps its state, or list the file under `volatile`"
                    " if it may be lost"
                )
            self.lost.add(str(path))

    def watch(self, script: Script) -> None:
        """Adds the step that `require_writes` needs, before the subject starts."""
        script.add("watch-outputs", 0, False, self.path)

    def require_writes(self, trace: Trace) -> None:
        """Skips the scenario unless that run wrote, made or removed a file here.

        Writes to the disk do not show that, since a file system makes some of its own.
        """
        listing, trace.files.outputs = trace.files.outputs, []  # they are none of its `outputs`
        changed = set(_files_among(entry for entry in listing if not entry.is_old))
        changed |= self._deployed.keys() - _files_among(listing).keys()
        paths = {PurePosixPath(self.path, name) for name in changed}
        paths |= set(map(PurePosixPath, trace.disk_use.files_on_disk))
        if ready_file := self._testbed.settings.ready_file:
            paths.discard(self._home / ready_file)
        if not paths:
            raise Skipped(NOTHING_WRITTEN)

    def mount(self, enter: Callable[[Script], object]) -> Mount:
        """The kernel makes a file system read-only when it finds damage in it."""
        script = self._testbed.script()
        enter(script)
        script.add("describe-mount", self.path)
        mount = self._testbed.run(script, "folder").disk_use.mount
        assert mount
        return mount

    def look(self, enter: Callable[[Script], object]) -> "Found":
        """The files that the subject writes, and any other that is not as it was deployed."""
        listing = self._fetch([(self.path, 0)], enter)[0]
        present = _files_among(listing)
        names = [
            name
            for name in sorted({*present, *self._deployed, *self._written})
            if name in self._written or present.get(name) != self._deployed.get(name)
        ][:_MOST_FOUND]
        left = _MOST_FETCHED_SLOWLY if self._testbed.probe.has_slow_link else _MOST_FETCHED
        wanted = {}
        for name in sorted(present.keys() & names, key=present.__getitem__):
            wanted[name] = left + 1 if present[name] <= left else 0
            left -= min(present[name], left)
        fetches = self._fetch(
            [(f"{self.path}/{name}", most) for name, most in wanted.items()], enter
        )
        entries = {name: fetch[0] for name, fetch in zip(wanted, fetches, strict=True)}
        entries |= {
            entry.name.decode(errors="replace"): entry for entry in listing if entry.problem
        }
        return Found({name: entries.get(name) for name in sorted({*names, *entries})})

    def _fetch(
        self, paths: Iterable[tuple[str, int]], enter: Callable[[Script], object]
    ) -> list[list[FileEntry]]:
        script = self._testbed.script()
        enter(script)
        for path, most_sent in paths:
            script.add("fetch", most_sent, path)
        return self._testbed.run(script, "files after the cut").files.fetches


def _files_among(entries: Iterable[FileEntry]) -> dict[str, int]:
    """The size of each, by name."""
    files = (entry for entry in entries if entry.type == FILE)
    return {entry.name.decode(errors="replace"): entry.size for entry in files}


class Found:
    """Some files of that folder, straight after a cut. One that was gone has no entry."""

    def __init__(self, entries: dict[str, FileEntry | None]) -> None:
        self._entries = entries

    def damage(self, file_system: str, *, is_read_only: bool) -> str | None:
        """Says that the file system itself was at fault, if it was."""
        for name, entry in self._entries.items():
            if entry and entry.problem.startswith(_UNREADABLE):
                return f"{file_system} was damaged: {quote(name or '.')} {entry.problem}"
        return f"{file_system} was damaged: the kernel made it read-only" if is_read_only else None

    def save(self, folder: Path) -> list[FoundFile]:
        """Writes them there, and returns what the record keeps of them."""
        files = []
        for name, entry in self._entries.items():
            if not entry or entry.problem:
                files.append(
                    FoundFile(name=name, size=None, problem=entry.problem if entry else "")
                )
                continue
            save_entries([entry._replace(name=os.fsencode(name))], folder)
            digest = "" if entry.content is None else hashlib.sha256(entry.content).hexdigest()
            files.append(FoundFile(name=name, size=entry.size, sha256=digest))
        return files
