"""A misaligned access gets SIGBUS, where the kernel would otherwise fix it up in silence."""

from hilbench._probe.script import Script
from hilbench._scenarios.faults.base import ExposureCheck, Fault, Observations, exposed
from hilbench._subject.testbed import Testbed


class StrictAlignment(Fault):
    """Sets the kernel's alignment mode, which is the whole board's."""

    def describe(self) -> str:
        return "Misaligned accesses raise a signal"

    def before_start(self, testbed: Testbed, script: Script, *, armed: bool) -> None:
        purpose = "to change how the whole board treats alignment (add it to `allow`)"
        testbed.require("strict-alignment", purpose)
        if armed:
            script.strict_alignment()

    def check_exposure(self, testbed: Testbed, seen: Observations) -> ExposureCheck:
        return exposed("it ran where a misaligned load was shown to die")


FAULTS = {"strict-alignment": StrictAlignment}
