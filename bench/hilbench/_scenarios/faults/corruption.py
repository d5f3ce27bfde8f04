"""Bytes throughout a file are flipped, as by worn flash."""

from pydantic import Field

from hilbench._probe.script import Script
from hilbench._scenarios.faults.base import ExposureCheck, Observations
from hilbench._scenarios.faults.damage import PAGE, FileFault, bytes_read, share
from hilbench._subject.testbed import Testbed

_STRETCH = 1024
_FEWEST, _MOST = 64, 16384


class Corrupted(FileFault):
    """One byte is changed in each of many equal stretches."""

    seed: int = Field(default=0, ge=0, lt=1 << 63)

    def describe(self) -> str:
        return f"Bytes throughout {self.file} are changed"

    def before_start(self, testbed: Testbed, script: Script, *, armed: bool) -> None:
        if armed:
            script.corrupt(
                self.file, self.seed, min(max(self.size(testbed) // _STRETCH, _FEWEST), _MOST)
            )
        script.watch_file(self.file)

    def check_exposure(self, testbed: Testbed, seen: Observations) -> ExposureCheck:
        """A library reads ahead by a few KiB to get a header, so a few damaged bytes among those read show nothing."""
        size = self.size(testbed)
        read = bytes_read([*seen.control.reads, *seen.faulted.reads], 0, size)
        if read >= size / 2:
            return ExposureCheck(True, f"it reads {share(read, size)} that were corrupted")
        if self.touches_past(size // 2 // PAGE * PAGE, seen):
            return ExposureCheck(
                True, "it reads the corrupted file through a mapping, as far as its second half"
            )
        return self.unmet(f"as much as half of {self.file}")


FAULTS = {"corrupted": Corrupted}
