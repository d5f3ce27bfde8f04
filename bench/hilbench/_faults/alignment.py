"""A misaligned access gets SIGBUS, where the kernel would otherwise fix it up in silence."""

from hilbench._faults.base import Contacts, Fault, Meeting
from hilbench._probe.script import Script
from hilbench._stage import Stage


class StrictAlignment(Fault):
    """The mode is the whole board's."""

    def before_start(self, stage: Stage, script: Script, *, armed: bool) -> None:
        stage.require("strict-alignment", "to change how the whole board treats alignment (add it to `allow`)")
        if armed:
            script.strict_alignment()

    def meeting(self, stage: Stage, contacts: Contacts) -> Meeting:
        return Meeting(True, "it ran where a misaligned load was shown to die")


FAULTS = {"strict-alignment": StrictAlignment}
