"""What the faults that damage a file share: the evidence that the subject needed the damaged part."""

from collections.abc import Iterable
from dataclasses import dataclass

from hilbench._faults.base import Contacts, Fault, Meeting
from hilbench._probe.readings import Read
from hilbench._probe.script import Script
from hilbench._stage import Stage
from hilbench_toolchain._units import format_quantity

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


@dataclass(frozen=True)
class _CutWhenMapped(Fault):
    """Resident pages prove nothing, since the kernel maps many around each that is touched. SIGBUS does."""

    size: int = 0

    def before_start(self, stage: Stage, script: Script, *, armed: bool) -> None:
        script.watch_file(self.file)
        script.cut_when_mapped(self.size)


class FileFault(Fault):
    """A fault on one of the subject's files."""

    needs = ("file",)

    def size(self, stage: Stage) -> int:
        return stage.payload.files[self.file].size

    def touches_past(self, offset: int, contacts: Contacts) -> bool:
        """Whether, with no fault, the subject touches the file through a mapping at or after that page boundary."""
        return contacts.control.mapped and contacts.under(_CutWhenMapped(self.file, size=offset)).touched

    def unmet(self, part: str) -> Meeting:
        return Meeting(False, f"the subject never read {part}; add `requests` that need it, or choose another `file`")
