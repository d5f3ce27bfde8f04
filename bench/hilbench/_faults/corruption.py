"""Bytes throughout a file are flipped, as by worn flash."""

from hilbench._faults.base import Fault
from hilbench._probe.script import Script
from hilbench._stage import Stage

_STRETCH = 1024
_FEWEST, _MOST = 64, 16384


class Corrupted(Fault):
    needs = ("file",)
    takes = ("seed",)

    def before_start(self, stage: Stage, script: Script, *, armed: bool) -> None:
        if armed:
            flips = stage.payload.files[self.file].size // _STRETCH
            script.corrupt(self.file, self.seed, min(max(flips, _FEWEST), _MOST))
        script.watch(self.file)


FAULTS = {"corrupted": Corrupted}
