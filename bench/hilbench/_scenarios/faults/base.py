"""What a fault provides: its keys, its steps around the subject's start, and its exposure check."""

from collections.abc import Callable
from pathlib import Path
from typing import Annotated, ClassVar, Literal, NamedTuple, Self

from hilbench._probe.readings import FileAccess, Read
from hilbench._probe.script import Script
from hilbench._record import Outcome
from hilbench._subject.payload import Payload
from hilbench._subject.testbed import Testbed
from hilbench_base.config import Section, any_case


class ExposureCheck(NamedTuple):
    """Whether a subject that came through a fault was shown to have met it."""

    met: bool
    how: str  # or why that is not shown, and what to change


def exposed(how: str) -> ExposureCheck:
    return ExposureCheck(True, how)


def not_exposed(why: str) -> ExposureCheck:
    return ExposureCheck(False, why)


class Observations(NamedTuple):
    """What the probe saw the subject do with the file or folder that the fault watches."""

    control: FileAccess
    faulted: FileAccess
    files_stayed_in_memory: bool  # though the fault tried to evict them
    # Each of these makes one more run, with another fault.
    access_under: Callable[["Fault"], FileAccess]  # with its steps, unarmed
    survives: Callable[["Fault"], bool]  # with it armed

    @property
    def reads(self) -> list[Read]:
        """Those of both runs."""
        return [*self.control.reads, *self.faulted.reads]


class Fault(Section):
    """A pydantic model, whose fields are the keys that it adds to a scenario.

    The control run gets the same hooks as the faulted run, with `armed` false, so that the two
    differ in the fault alone.
    """

    strikes_after_ready: ClassVar[bool] = False
    # The default for `expect`.
    passing_outcomes: ClassVar[tuple[Outcome, ...]] = ("survives", "refuses", "stops")

    @property
    def strikes_mid_reply(self) -> bool:
        """Whether the steps of `after_ready` wait for the first byte of a reply."""
        return False

    @property
    def file_changed_in_use(self) -> str | None:
        """A file that the fault changes after the start, which is then not the subject's doing."""
        return None

    def request_files(self) -> list[Path]:
        """Those that its own keys name."""
        return []

    def describe(self) -> str:
        """What is done to the subject, as a sentence for the report."""
        raise NotImplementedError

    def applied_to(self, payload: Payload) -> Self:
        """This fault, for the subject's files as they land. Raises NestedError for a wrong key."""
        return self

    def before_start(self, testbed: Testbed, script: Script, *, armed: bool) -> None:
        """Adds the steps that come before the subject starts."""

    def after_ready(self, testbed: Testbed, script: Script, *, armed: bool) -> None:
        """Adds those between its readiness and its first request."""

    def check_exposure(self, testbed: Testbed, seen: Observations) -> ExposureCheck:
        """Asked only if the faulted run did not differ from its control."""
        raise NotImplementedError


class RunningFault(Fault):
    """A fault that strikes a subject which is already running."""

    strikes_after_ready = True

    strike: Annotated[Literal["between-replies", "mid-reply"], any_case] = "between-replies"

    @property
    def strikes_mid_reply(self) -> bool:
        return self.strike == "mid-reply"
