"""What a fault provides: steps around the subject's start. The control gets the same hooks, with `armed` false."""

from dataclasses import dataclass
from typing import ClassVar

from hilbench._probe.script import Script
from hilbench._stage import Stage


@dataclass(frozen=True)
class Fault:
    needs: ClassVar[tuple[str, ...]] = ()  # settings of the scenario that it cannot do without
    takes: ClassVar[tuple[str, ...]] = ()  # and those that it may be given
    strikes_after_ready: ClassVar[bool] = False
    can_be_missed: ClassVar[bool] = True  # it then watches for the subject to meet it

    file: str = ""
    folder: str = ""
    cap: int = 0
    seed: int = 0

    def before_start(self, stage: Stage, script: Script, *, armed: bool) -> None:
        pass

    def after_ready(self, script: Script, *, armed: bool) -> None:
        pass

    def why_unexercised(self) -> str:
        return f"the subject never opened {self.file}"
