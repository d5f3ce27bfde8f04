"""Bytes throughout a file are flipped, as by worn flash."""

from pydantic import Field

from hilbench._probe.script import Script
from hilbench._scenarios.faults.base import ExposureCheck, Observations, exposed
from hilbench._scenarios.faults.damage import PAGE, FileFault, bytes_read, describe_part
from hilbench._subject.testbed import Testbed

_BYTES_PER_FLIP = 1024
_FEWEST_FLIPS = 64
_MOST_FLIPS = 16384


class Corrupted(FileFault):
    """Cuts the file into many equal parts, and changes one byte in each."""

    seed: int = Field(default=0, ge=0, lt=1 << 63)

    def describe(self) -> str:
        return f"Bytes throughout {self.file} are changed"

    def before_start(self, testbed: Testbed, script: Script, *, armed: bool) -> None:
        if armed:
            flips = min(max(self.size(testbed) // _BYTES_PER_FLIP, _FEWEST_FLIPS), _MOST_FLIPS)
            script.corrupt(self.file, self.seed, flips)
        script.watch_file(self.file)

    def check_exposure(self, testbed: Testbed, seen: Observations) -> ExposureCheck:
        """The subject must read half of the file.

        A library reads ahead by a few KiB to get a header, so a few damaged bytes show nothing.
        """
        size = self.size(testbed)
        read = bytes_read(seen.reads, 0, size)
        if read >= size / 2:
            return exposed(f"it reads {describe_part(read, size)} that were corrupted")
        if self.touches_past(size // 2 // PAGE * PAGE, seen):
            return exposed(
                "it reads the corrupted file through a mapping, as far as its second half"
            )
        return self.never_read(f"as much as half of {self.file}")


FAULTS = {"corrupted": Corrupted}
