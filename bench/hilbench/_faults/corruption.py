"""Bytes throughout a file are flipped, as by worn flash."""

from hilbench._faults.base import Contacts, Meeting
from hilbench._faults.damage import PAGE, FileFault, bytes_read, share
from hilbench._probe.script import Script
from hilbench._stage import Stage

_STRETCH = 1024
_FEWEST, _MOST = 64, 16384


class Corrupted(FileFault):
    """One byte is changed in each of many equal stretches."""

    takes = ("seed",)

    def before_start(self, stage: Stage, script: Script, *, armed: bool) -> None:
        if armed:
            script.corrupt(self.file, self.seed, min(max(self.size(stage) // _STRETCH, _FEWEST), _MOST))
        script.watch_file(self.file)

    def meeting(self, stage: Stage, contacts: Contacts) -> Meeting:
        """A library reads ahead by a few KiB to get a header, so a few damaged bytes among those read show nothing."""
        size = self.size(stage)
        read = bytes_read([*contacts.control.reads, *contacts.faulted.reads], 0, size)
        if read >= size / 2:
            return Meeting(True, f"it reads {share(read, size)} that were corrupted")
        if self.touches_past(size // 2 // PAGE * PAGE, contacts):
            return Meeting(True, "it reads the corrupted file through a mapping, as far as its second half")
        return self.unmet(f"as much as half of {self.file}")


FAULTS = {"corrupted": Corrupted}
