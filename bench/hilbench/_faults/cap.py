"""The subject's whole tree has only so much memory, and no swap."""

from hilbench._faults.base import Contacts, Fault, Meeting
from hilbench._probe.script import Script
from hilbench._stage import Stage
from hilbench_toolchain._units import format_quantity


class MemoryCap(Fault):
    """A memory cgroup."""

    needs = ("cap",)

    def before_start(self, stage: Stage, script: Script, *, armed: bool) -> None:
        # A cached page is charged to whoever read it first, so the subject must be the one to read its files.
        script.evict(["."], required=False)
        if armed:
            script.cap(self.cap)

    def meeting(self, stage: Stage, contacts: Contacts) -> Meeting:
        cap, ram = (format_quantity(size, "bytes") for size in (self.cap, stage.target.ram or 0))
        if self.cap >= (stage.target.ram or 0):
            return Meeting(False, f"the target has {ram} of RAM, so a cap of {cap} is out of reach; lower `cap`")
        return Meeting(True, f"it ran under a cap of {cap}, on a target with {ram} of RAM")


UNCHARGED_FILES = "The subject's files could not be evicted from memory here, so the cap does not count them."
FAULTS = {"memory-cap": MemoryCap}
