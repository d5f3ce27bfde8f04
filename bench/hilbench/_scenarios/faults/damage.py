"""What the faults that damage a file share: showing that the subject needed the damaged part."""

from collections.abc import Iterable
from pathlib import PurePosixPath
from typing import Self

from hilbench._probe.readings import Read
from hilbench._probe.script import Script
from hilbench._scenarios.faults.base import ExposureCheck, Fault, Observations, not_exposed
from hilbench._subject.payload import Payload
from hilbench._subject.testbed import Testbed
from hilbench_base.config import NestedError, suggest
from hilbench_base.fields import Text
from hilbench_base.units import format_quantity
from hilbench_images.root_tree import RootTree

PAGE = 4096


def bytes_read(reads: Iterable[Read], start: int, end: int) -> int:
    """How many of the bytes from `start` to `end` were read at least once."""
    total, reached = 0, start
    for read in sorted(reads):
        total += max(min(read.end, end) - max(read.start, reached), 0)
        reached = max(reached, read.end)
    return total


def describe_part(part: int, whole: int) -> str:
    return f"{format_quantity(part, 'bytes')} of the {format_quantity(whole, 'bytes')}"


class _CutWhenMapped(Fault):
    """Cuts the file once it is mapped, so that a touch past `size` shows as SIGBUS.

    Resident pages would prove nothing, since the kernel maps many around each that is touched.
    """

    file: str
    size: int

    def before_start(self, testbed: Testbed, script: Script, *, armed: bool) -> None:
        script.watch_file(self.file)
        script.cut_when_mapped(self.size)


class FileFault(Fault):
    """A fault on one of the subject's files."""

    file: Text

    def applied_to(self, payload: Payload) -> Self:
        """`file` may be written as it is under `files`, though it lands without its folder."""
        path = PurePosixPath(self.file)
        if payload.root and path.is_absolute():
            return self._applied_to_root(payload.root.tree)
        landed = str(path) if str(path) in payload.files else path.name
        if landed not in payload.data:
            problem = f"{self.file!r} is not among the subject's files"
            raise NestedError(("file",), f"{problem}; {suggest(self.file, payload.data)}")
        return self.model_copy(update={"file": landed})

    def _applied_to_root(self, tree: RootTree) -> Self:
        """Links are followed here, so that none can lead the fault out of the root."""
        entry = tree.find_file(self.file)
        if not entry:
            raise NestedError(("file",), f"the root {tree.why_no_file(self.file)}")
        return self.model_copy(update={"file": f"/{entry.path}"})

    def size(self, testbed: Testbed) -> int:
        return testbed.payload.file(self.file).size

    def touches_past(self, offset: int, seen: Observations) -> bool:
        """Whether, with no fault, the subject touches its mapping of the file from that page on."""
        if not seen.control.mapped:
            return False
        return seen.access_under(_CutWhenMapped(file=self.file, size=offset)).touched

    def never_read(self, part: str) -> ExposureCheck:
        return not_exposed(
            f"the subject never read {part}; add `requests` that need it, or choose another `file`"
        )
