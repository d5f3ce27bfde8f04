"""The subject's whole tree has only so much memory, and no swap."""

from hilbench._faults.base import Fault
from hilbench._probe.script import Script
from hilbench._stage import Stage


class MemoryCap(Fault):
    needs = ("cap",)
    can_be_missed = False

    def before_start(self, stage: Stage, script: Script, *, armed: bool) -> None:
        # A cached page is charged to whoever read it first, so the subject must be the one to read its files.
        script.evict(list(stage.payload.files), required=False)
        if armed:
            script.cap(self.cap)


UNCHARGED_FILES = "The subject's files could not be evicted from memory here, so the cap does not count them."
FAULTS = {"memory-cap": MemoryCap}
