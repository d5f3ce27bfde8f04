"""A subject's root on the target: sending it, and putting back what a run has changed in it.

The probe's side is root.c and root_restore.c.
"""

import functools
import hashlib
import os
import stat
import tempfile
import zlib
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from hilbench._probe import words
from hilbench._probe.client import Probe
from hilbench._probe.script import Script
from hilbench._probe.space import space_taken
from hilbench_base.cache import file_sha256
from hilbench_base.errors import BenchError
from hilbench_images.root_tree import Entry, RootTree

# In the root's folder, as root.h has them.
TREE = "tree"
LISTING = "listing"
SEAL = "seal"
_LACKING = "lacking"
_ENTERED = "entered"

DISK_SERIAL = "hilbench-root"
_PACK = "root-pack"  # in the work folder
_PACK_SIZE = 2 << 20  # bytes, on average
_FILE_COST = 4096  # bytes that each file counts for besides, so that no pack has very many
_TIMEOUT = 120  # seconds, for each step
_SLOWEST_STORAGE = 1_000_000  # bytes a second

NEEDS_MOUNTS = "to give the subject its own root (log in as root, or allow user namespaces)"


@dataclass(frozen=True)
class Pack:
    """The contents of some files, end to end.

    A root crosses the link in packs, and a board's cache keeps them as it keeps any file.
    """

    tree: RootTree
    entries: Sequence[Entry]

    @property
    def size(self) -> int:
        return sum(entry.size for entry in self.entries)

    @functools.cached_property
    def sha256(self) -> str:
        if len(self.entries) == 1:
            return self.entries[0].content
        digest = hashlib.sha256()
        self._copy(digest.update)
        return digest.hexdigest()

    def only(self, paths: set[str]) -> "Pack | None":
        """A pack of those of its files that have one of the paths, if any has."""
        entries = [entry for entry in self.entries if entry.path in paths]
        if len(entries) == len(self.entries):
            return self
        return Pack(self.tree, entries) if entries else None

    def place(self, probe: Probe, path: str) -> None:
        if len(self.entries) == 1:  # it may be large
            probe.place(self.tree.source(self.entries[0]), self.sha256, path, 0o600)
            return
        with tempfile.NamedTemporaryFile(prefix="hilbench-") as file:
            self._copy(file.write)
            file.flush()
            probe.place(Path(file.name), self.sha256, path, 0o600)

    def _copy(self, write: Callable[[bytes], object]) -> None:
        for entry in self.entries:
            self.tree.copy(entry, write)


def _packs_of(tree: RootTree) -> Iterator[Pack]:
    """Where a pack ends depends on its last file alone, so a change spoils only its own pack."""
    entries: list[Entry] = []
    for entry in tree.entries.values():
        if not entry.is_file or entry.original:
            continue
        if entry.size >= _PACK_SIZE:
            yield Pack(tree, [entry])
            continue
        entries.append(entry)
        if zlib.crc32(os.fsencode(entry.path)) % _PACK_SIZE < entry.size + _FILE_COST:
            yield Pack(tree, entries)
            entries = []
    if entries:
        yield Pack(tree, entries)


class Root:
    """A root that goes to targets.

    Attributes:
        folder: Holds it, in the work folder. It may be a link to a disk or to the shelf.
    """

    def __init__(self, tree: RootTree) -> None:
        self.tree = tree
        self.folder = f"root-{tree.key}"
        self.packs = list(_packs_of(tree))

    def listing(self, *, with_hashes: bool = False) -> bytes:
        """What belongs in the tree, as root_restore.c reads it."""
        rows: list[words.Word] = [[TREE, stat.S_IFDIR | 0o755, 0, 0, ""]]
        for entry in self.tree.entries.values():
            content = entry.content if entry.is_link or with_hashes else ""
            rows.append([f"{TREE}/{entry.path}", entry.mode, entry.size, entry.modified, content])
        return words.pack(rows)

    def is_on(self, probe: Probe) -> bool:
        return probe.read(f"{self.folder}/{SEAL}") is not None

    def space_needed(self, probe: Probe) -> int:
        """Bytes of the work folder, for the tree and for the pack that is being unpacked."""
        sizes = [entry.size for pack in self.packs for entry in pack.entries]
        return space_taken(probe, [*sizes, max((pack.size for pack in self.packs), default=0)])

    def enter(self, script: Script) -> None:
        """Makes the rest of the script run in the root."""
        script.add("enter-root", self.folder)

    def use_disk(self, probe: Probe, place: str) -> None:
        """Takes it from its disk, which is mounted at `place` if nothing is there yet."""
        script = Script(".", _TIMEOUT)
        script.add("use-root-disk", DISK_SERIAL, place, self.folder)
        _run(probe, script)

    def use_shelf(self, probe: Probe) -> None:
        """Keeps it beside the work folder, for this probe's later sessions (shelf.h)."""
        script = Script(".", _TIMEOUT)
        script.add("use-shelf", self.folder)
        _run(probe, script)

    def deploy(self, probe: Probe) -> None:
        """Makes the target's copy whole and fresh. Only what it lacks is written."""
        if not self.is_on(probe):
            self._send_listing(probe)
        elif probe.read(f"{self.folder}/{_ENTERED}") is None:
            return
        lacking = self._prune(probe)
        self._fill(probe, lacking)
        script = self._script()
        for entry in self.tree.entries.values():
            if entry.original and entry.path in lacking:
                script.add("root-hard-link", f"{TREE}/{entry.original}", f"{TREE}/{entry.path}")
        script.add("root-seal")
        _run(probe, script)

    def _send_listing(self, probe: Probe) -> None:
        if probe.describe()["mounts"] != "1":
            raise BenchError(f"the target lacks the capability 'mounts', needed {NEEDS_MOUNTS}")
        with tempfile.NamedTemporaryFile(prefix="hilbench-") as file:
            # On a tmpfs, a write through a mapping leaves a file's times as they were.
            file.write(self.listing(with_hashes=probe.workdir_space.in_memory))
            file.flush()
            path = Path(file.name)
            probe.remove(f"{self.folder}/{LISTING}")
            probe.place(path, file_sha256(path), f"{self.folder}/{LISTING}", 0o600)

    def _prune(self, probe: Probe) -> set[str]:
        """Has the probe remove all that is not as listed. Returns the files that it then lacks."""
        script = self._script()
        script.add("root-prune")
        _run(probe, script)
        marks = (probe.read(f"{self.folder}/{_LACKING}") or "")[1:]
        if len(marks) != len(self.tree.entries):
            raise BenchError("the root's listing on the target is damaged")
        return {path for path, mark in zip(self.tree.entries, marks, strict=True) if mark == "1"}

    def _fill(self, probe: Probe, lacking: set[str]) -> None:
        parts = [(pack, part) for pack in self.packs if (part := pack.only(lacking))]
        with probe.sending("the root", sum(part.size for _, part in parts)) as progress:
            for pack, part in parts:
                if probe.has_stored(pack.sha256, pack.size):
                    self._unpack(probe, pack, pack.sha256, lacking)
                    progress.reused(part.size)
                else:
                    part.place(probe, _PACK)
                    self._unpack(probe, part, _PACK, lacking)
                    probe.remove(_PACK)

    def _unpack(self, probe: Probe, pack: Pack, name: str, lacking: set[str]) -> None:
        script = self._script(_TIMEOUT + pack.size / _SLOWEST_STORAGE)
        offset = 0
        for entry in pack.entries:
            if entry.path in lacking:
                where = (name, offset, entry.size)
                script.add("root-file", *where, f"{TREE}/{entry.path}", entry.mode, entry.modified)
            offset += entry.size
        _run(probe, script)

    def _script(self, timeout: float = _TIMEOUT) -> Script:
        return Script(self.folder, timeout)


def clear_shelf(probe: Probe) -> None:
    """The probe does this when it exits too, but nobody waits for that."""
    probe.remove(f"../hilbench-root-{probe.describe()['pid']}")


def _run(probe: Probe, script: Script) -> None:
    if error := probe.run(script).error:
        raise BenchError(error)
