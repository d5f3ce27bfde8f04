"""What a fault provides: steps around the subject's start, and the evidence that the subject met it."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import ClassVar, NamedTuple

from hilbench._probe.readings import Contact
from hilbench._probe.script import Script
from hilbench._stage import Stage


class Meeting(NamedTuple):
    """Whether a subject that came through a fault was shown to have met it."""

    met: bool
    how: str  # or why that is not shown, and what to change


class Contacts(NamedTuple):
    """What the probe saw the subject do with whatever the fault watches."""

    control: Contact
    faulted: Contact
    files_stayed_in_memory: bool  # though the fault tried to evict them
    # Each makes one more run: with that fault's steps for a control, and with that fault armed.
    under: Callable[["Fault"], Contact]
    survives: Callable[["Fault"], bool]


@dataclass(frozen=True)
class Fault:
    """The control gets the same hooks as the faulted run, with `armed` false."""

    needs: ClassVar[tuple[str, ...]] = ()  # settings of the scenario that it cannot do without
    takes: ClassVar[tuple[str, ...]] = ()  # and those that it may be given
    strikes_after_ready: ClassVar[bool] = False

    file: str = ""
    folder: str = ""
    cap: int = 0
    seed: int = 0

    def before_start(self, stage: Stage, script: Script, *, armed: bool) -> None:
        pass

    def after_ready(self, stage: Stage, script: Script, *, armed: bool) -> None:
        pass

    def meeting(self, stage: Stage, contacts: Contacts) -> Meeting:
        """Asked only if the faulted run did not differ from its control."""
        raise NotImplementedError
