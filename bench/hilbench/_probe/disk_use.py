"""What a job reports for a power cut: where the subject writes, and when (write_back.c)."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple


class FolderFacts(NamedTuple):
    """A folder on the target. Paths are absolute, and as the subject sees them."""

    path: str
    working_directory: str
    size: int  # bytes that a copy of it takes
    file_system: int  # the magic number of its type


class Mount(NamedTuple):
    """The file system that a path is on."""

    point: str
    is_read_only: bool


class DiskMark(NamedTuple):
    """A moment in the log of a disk."""

    index_size: int  # bytes in the log's index
    answered: int  # requests so far
    is_settled: bool  # all that the subject had written was on the disk


@dataclass
class DiskUse:
    """That part of a trace."""

    folder: FolderFacts | None = None
    mount: Mount | None = None
    marks: list[DiskMark] = field(default_factory=list)
    files_on_disk: list[str] = field(default_factory=list)  # the cut one, as they are first written
    files_in_ram: list[str] = field(default_factory=list)  # that it wrote, and left behind

    def add(self, name: str, event: dict[str, Any]) -> bool:
        """Takes in an event, if it is one of these."""
        match name:
            case "folder":
                self.folder = FolderFacts(**event)
            case "mount":
                self.mount = Mount(**event)
            case "disk-mark":
                self.marks.append(DiskMark(**event))
            case "disk-file":
                self.files_on_disk.append(event["path"])
            case "left-in-ram":
                self.files_in_ram.append(event["path"])
            case _:
                return False
        return True
