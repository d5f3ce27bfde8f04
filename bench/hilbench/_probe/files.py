"""Files that the probe sends back (fetch.c), and how they are safely written on the host."""

import os
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath
from typing import Any, NamedTuple

from hilbench._probe.words import text
from hilbench_base.text import quote

FILE, FOLDER, MISSING = "file", "folder", "missing"


class FileEntry(NamedTuple):
    """One thing that is at a path on the target, or below it."""

    path: str  # as it was asked for
    name: bytes  # below that path; empty for the path itself
    type: str  # one of the three above, "unknown", or what else it is, such as "FIFO"
    size: int
    digest: str  # SHA-256 of a file's content or a link's text, if that was asked for
    content: bytes | None  # None if it was not sent
    is_old: bool  # it is as it was before the subject started
    problem: str  # why it could not be read, as the end of a sentence about it

    @property
    def full_name(self) -> str:
        """For messages. It is no path to open."""
        return f"{self.path}/{text(self.name)}" if self.name else self.path

    @property
    def why_not_a_file(self) -> str | None:
        """A sentence, unless it is a file or a folder that could be read."""
        name = quote(self.full_name)
        if self.problem:
            return f"{name} {self.problem}"
        if self.type == MISSING:
            return f"{name} does not exist"
        if self.type not in (FILE, FOLDER):
            return f"{name} is a {self.type}, and only files and folders are fetched"
        return None


@dataclass
class SentFiles:
    """The part of a trace that holds files. A folder comes before what is in it."""

    outputs: list[FileEntry] = field(default_factory=list)  # of the step "watch-outputs"
    fetches: list[list[FileEntry]] = field(default_factory=list)  # one for each step "fetch"
    received: int = 0  # bytes of content so far
    _entries: list[FileEntry] = field(default_factory=list)
    _content: bytearray = field(default_factory=bytearray)

    def add(self, name: str, event: dict[str, Any]) -> bool:
        """Takes in an event, if it is about files."""
        match name:
            case "file-data":
                self._content += event["data"]
                self.received += len(event["data"])
            case "file":
                entries = self.outputs if event.pop("is_output") else self._entries
                content = bytes(self._content) if event.pop("is_sent") else None
                entries.append(FileEntry(content=content, **event))
                self._content.clear()
            case "fetched":
                self.fetches.append(self._entries)
                self._entries = []
            case _:
                return False
        return True


def check_target_path(path: str) -> str:
    """The path as the probe wants it, with no slash at its end. Raises ValueError."""
    if not path or "\0" in path:
        raise ValueError("must be the path of a file or a folder")
    plain = PurePosixPath(path)
    if ".." in plain.parts:
        raise ValueError("may not hold `..`; give an absolute path for what lies elsewhere")
    return str(plain)


def _is_plain_name(name: bytes) -> bool:
    """Whether it stays inside a folder, and can be shown and listed as it is."""
    try:
        parts = name.decode().split("/")
    except UnicodeDecodeError:
        return False
    return all(part.isprintable() and part not in ("", ".", "..") for part in parts)


def save_entries(
    entries: Iterable[FileEntry], destination: Path, *, empty_folders: bool = True
) -> list[str]:
    """Writes what was at one path as `destination`. Returns a sentence for each thing left out.

    Only files and folders are made, so nothing that the target sends can lead elsewhere.
    """
    left_out = []
    for entry in entries:
        why = entry.why_not_a_file or _save(entry, destination, empty_folders=empty_folders)
        if why:
            left_out.append(why)
    return left_out


def _save(entry: FileEntry, destination: Path, *, empty_folders: bool) -> str | None:
    name = quote(entry.full_name)
    if entry.name and not _is_plain_name(entry.name):
        return f"{name} has a name that is not plain text"
    path = destination / os.fsdecode(entry.name)
    if not path.resolve().is_relative_to(destination.resolve()):
        return f"{name} would be written through a link, outside {destination}"
    if entry.type == FOLDER:
        if empty_folders:
            path.mkdir(parents=True, exist_ok=True)
    elif entry.content is None:
        return f"{name} has {entry.size:,} bytes, which is past the limit of what is fetched"
    else:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(entry.content)
    return None
