"""What the faults that damage a file share: the evidence that the subject needed the damaged part."""

from collections.abc import Iterable
from pathlib import PurePosixPath
from typing import Self

from hilbench._probe.readings import Read
from hilbench._probe.script import Script
from hilbench._scenarios.faults.base import ExposureCheck, Fault, Observations
from hilbench._subject.payload import Payload
from hilbench._subject.testbed import Testbed
from hilbench_base.config import NestedError, suggest
from hilbench_base.fields import Text
from hilbench_base.units import format_quantity

PAGE = 4096


def bytes_read(reads: Iterable[Read], start: int, end: int) -> int:
    """How many of those from `start` to `end`."""
    total, reached = 0, start
    for read in sorted(reads):
        total += max(min(read.end, end) - max(read.start, reached), 0)
        reached = max(reached, read.end)
    return total


def share(part: int, whole: int) -> str:
    return f"{format_quantity(part, 'bytes')} of the {format_quantity(whole, 'bytes')}"


class _CutWhenMapped(Fault):
    """Resident pages prove nothing, since the kernel maps many around each that is touched. SIGBUS does."""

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
        landed = str(path) if str(path) in payload.files else path.name
        if landed not in payload.data:
            problem = f"{self.file!r} is not among the subject's files"
            raise NestedError(("file",), f"{problem}; {suggest(self.file, payload.data)}")
        return self.model_copy(update={"file": landed})

    def size(self, testbed: Testbed) -> int:
        return testbed.payload.files[self.file].size

    def touches_past(self, offset: int, seen: Observations) -> bool:
        """Whether, with no fault, the subject touches the file through a mapping at or after that page boundary."""
        return (
            seen.control.mapped
            and seen.contact_under(_CutWhenMapped(file=self.file, size=offset)).touched
        )

    def unmet(self, part: str) -> ExposureCheck:
        return ExposureCheck(
            False,
            f"the subject never read {part}; add `requests` that need it, or choose another `file`",
        )
