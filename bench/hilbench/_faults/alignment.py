"""A misaligned access gets SIGBUS, where the kernel would otherwise fix it up in silence."""

from hilbench._faults.base import Fault
from hilbench._probe.script import Script
from hilbench._stage import Stage


class StrictAlignment(Fault):
    can_be_missed = False

    def before_start(self, stage: Stage, script: Script, *, armed: bool) -> None:
        stage.require("strict-alignment", "to change how the whole board treats alignment (add it to `allow`)")
        if armed:
            script.strict_alignment()


FAULTS = {"strict-alignment": StrictAlignment}
