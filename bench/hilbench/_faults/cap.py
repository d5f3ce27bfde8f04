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
        if contacts.files_stayed_in_memory:
            rest = self.cap - uncharged_size(stage)
            if rest <= 0 or not contacts.survives(MemoryCap(cap=rest)):
                return Meeting(False, UNCHARGED_FILES)
        return Meeting(True, f"it ran under a cap of {cap}, on a target with {ram} of RAM")


def uncharged_size(stage: Stage) -> int:
    return sum(file.size for file in stage.payload.files.values())


UNCHARGED_FILES = (
    "the subject's files cannot be evicted here, so a cap does not count them, and it has no room to spare for them;"
    " set `workdir` to a disk"
)
FAULTS = {"memory-cap": MemoryCap}
