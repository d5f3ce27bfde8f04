"""The subject's whole tree has only so much memory, and no swap."""

from hilbench._probe.kernel_features import KERNEL_FEATURES
from hilbench._probe.script import Script
from hilbench._scenarios.faults.base import ExposureCheck, Fault, Observations, exposed, not_exposed
from hilbench._subject.testbed import Testbed
from hilbench_base.fields import Size
from hilbench_base.units import format_quantity

UNCHARGED_FILES = (
    "the subject's files cannot be evicted here, so a cap does not count them, and it has no room"
    " to spare for them; set `workdir` to a disk, on a kernel with"
    f" {KERNEL_FEATURES['fadvise'].needs}"
)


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
        # A cached page is charged to whoever read it first, and that must be the subject.
        script.evict(["."], required=False)
        if armed:
            script.cap(self.cap)

    def check_exposure(self, testbed: Testbed, seen: Observations) -> ExposureCheck:
        ram_size = testbed.target.ram or 0
        cap, ram = format_quantity(self.cap, "bytes"), format_quantity(ram_size, "bytes")
        if self.cap >= ram_size:
            return not_exposed(
                f"the target has {ram} of RAM, so a cap of {cap} is out of reach; lower `cap`"
            )
        if seen.files_stayed_in_memory:
            rest = self.cap - uncharged_size(testbed)
            if rest <= 0 or not seen.survives(MemoryCap.of(rest)):
                return not_exposed(UNCHARGED_FILES)
        return exposed(f"it ran under a cap of {cap}, on a target with {ram} of RAM")


def uncharged_size(testbed: Testbed) -> int:
    """What a cap fails to count where the subject's files cannot be evicted."""
    return sum(file.size for file in testbed.payload.files.values())


FAULTS = {"memory-cap": MemoryCap}
