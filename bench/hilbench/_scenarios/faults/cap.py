"""The subject's whole tree has only so much memory, and no swap."""

from hilbench._probe.script import Script
from hilbench._scenarios.faults.base import ExposureCheck, Fault, Observations
from hilbench._subject.testbed import Testbed
from hilbench_base.fields import Size
from hilbench_base.units import format_quantity


class MemoryCap(Fault):
    """Puts the subject in a memory cgroup."""

    cap: Size

    @classmethod
    def of(cls, cap: int) -> "MemoryCap":
        """A cap in bytes, where a suite would give text with a unit."""
        return cls.model_construct(cap=cap)

    def describe(self) -> str:
        return f"Memory is capped at {format_quantity(self.cap, 'bytes')}, with no swap"

    def before_start(self, testbed: Testbed, script: Script, *, armed: bool) -> None:
        # A cached page is charged to whoever read it first, so the subject must be the one to read its files.
        script.evict(["."], required=False)
        if armed:
            script.cap(self.cap)

    def check_exposure(self, testbed: Testbed, seen: Observations) -> ExposureCheck:
        cap, ram = (format_quantity(size, "bytes") for size in (self.cap, testbed.target.ram or 0))
        if self.cap >= (testbed.target.ram or 0):
            return ExposureCheck(
                False,
                f"the target has {ram} of RAM, so a cap of {cap} is out of reach; lower `cap`",
            )
        if seen.files_stayed_in_memory:
            rest = self.cap - uncharged_size(testbed)
            if rest <= 0 or not seen.survives(MemoryCap.of(rest)):
                return ExposureCheck(False, UNCHARGED_FILES)
        return ExposureCheck(True, f"it ran under a cap of {cap}, on a target with {ram} of RAM")


def uncharged_size(testbed: Testbed) -> int:
    return sum(file.size for file in testbed.payload.files.values())


UNCHARGED_FILES = (
    "the subject's files cannot be evicted here, so a cap does not count them, and it has no room to spare for them;"
    " set `workdir` to a disk"
)
FAULTS = {"memory-cap": MemoryCap}
