"""What a scenario found besides its samples, for the judge and the reports to read."""

from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, SerializerFunctionWrapHandler, model_serializer

from hilbench._record.backtrace import Thread
from hilbench._record.crash import Crash
from hilbench._record.power_cuts import PowerCuts
from hilbench._record.profile import Profile
from hilbench._record.simulation import TimeSpent


class _ClosedModel(BaseModel):
    """A model that refuses a key which it does not declare."""

    model_config = ConfigDict(extra="forbid")


class Interruption(_ClosedModel):
    """Why a scenario was cut short, or why its samples cannot be trusted.

    Neither is the subject's failure.
    """

    verdict: Literal["error", "skipped"]  # what the scenario gets
    reason: str


class Exposure(_ClosedModel):
    """Whether a subject that gave its control's results had really been through the fault."""

    met: bool  # whether it was shown to have met the fault
    how: str  # how it met the fault; or why that is not shown, and what to change
    compared: int  # non-empty results that were compared with the control's


class Overhead(_ClosedModel):
    """What the bench's own empty program takes."""

    seconds: float
    instructions: int | float | None = None  # None if the target does not count them
    band: tuple[float, float] | None = None  # of `seconds`, on a simulated board


class MappingUse(_ClosedModel):
    """One mapping's memory near the peak, in bytes."""

    name: str  # a path, a region such as [heap], or empty
    access: str  # as in /proc/PID/maps, such as r-xp
    size: int  # of its address range
    rss: int  # resident
    pss: int  # resident, with each shared page divided among those that map it
    anonymous: int  # resident, and backed by no file


class Confusion(_ClosedModel):
    """How often one label drew one wrong answer."""

    expected: str  # the label
    answer: str | None  # None if the reply held none
    count: int  # of cases


class Answer(_ClosedModel):
    """One case, and what the subject answered. Long texts are cut."""

    sample: int  # its index in the series
    name: str  # its input, or its sample's path
    expected: str  # its label, or the reference's answer
    answer: str  # empty if the reply held none


class KeptAnswers(_ClosedModel):
    """The cases of one series, except those whose answer is just the expected text."""

    cases: list[Answer]
    omitted: int = 0  # how many more did not fit


class ValueCounts(_ClosedModel):
    """The values of one name, over all the cases."""

    name: str
    expected: int  # by the data set
    given: int  # by the subject
    right: int  # both expected and given


class CapTrial(_ClosedModel):
    """One step in the search for the smallest memory cap."""

    cap: int  # bytes
    works: bool  # whether the subject answered as it does with no cap


class Details(_ClosedModel):
    """A scenario's findings, other than samples. A key that holds its default is not written."""

    # Verdicts rest on these.
    failure: str | None = None  # why the subject fails whatever its figures
    interruption: Interruption | None = None  # why the scenario is an error or a skip
    unproven: list[str] = []  # why it cannot pass, though a broken limit still fails it
    lacking: dict[str, str] = {}  # why a series cannot be had here
    disturbances: list[str] = []  # what took time that was not the subject's doing
    overhead: Overhead | None = None  # a time limit that even this breaks is an error
    exposure: Exposure | None = None  # what the outcome `survives` rests on
    power_cuts: PowerCuts | None = None  # each that was made, and what came of it
    runs: int = 0  # of a program, by a Python test
    # Only on a simulated board: the low and high factors for a time with no band of its own.
    widest_factors: tuple[float, float] | None = None

    # These explain a result.
    notes: list[str] = []  # sentences for the report
    diagnosis: str = ""  # of a fault's outcome, or of wrong answers
    crash: Crash | None = None  # the first
    more_crashes: list[Crash] = []  # those that differ from it
    hang: list[Thread] = []  # every thread, when the subject missed a deadline
    profile: Profile | None = None  # from a run of its own, if the scenario asks for one
    excerpt: dict[str, str] = {}  # the end of each output stream
    kernel: list[str] = []  # lines of the kernel's log
    hottest_celsius: float | None = None  # the highest reading of any sensor
    mappings: list[MappingUse] = []  # near the peak
    timeline: list[tuple[float, int, int]] = []  # seconds since exec; resident and anonymous bytes
    confusions: list[Confusion] = []  # the most frequent first
    answers: dict[str, KeptAnswers] = {}  # under correct, rejected, agrees, values or commands
    values: list[ValueCounts] = []  # the names with the most errors first
    trials: list[CapTrial] = []  # of a search for the smallest memory cap
    time_spent: dict[str, TimeSpent] = {}  # on a simulated board, by series
    virtual: bool | None = None  # whether a soak's idle time was skipped
    duration: float | None = None  # of a soak, in seconds
    requests: int | None = None  # that a soak asked

    @property
    def is_simulated(self) -> bool:
        return self.widest_factors is not None

    @model_serializer(mode="wrap")
    def _without_defaults(self, serialize: SerializerFunctionWrapHandler) -> dict[str, Any]:
        fields = type(self).model_fields
        return {
            key: value
            for key, value in serialize(self).items()
            if getattr(self, key) != fields[key].default
        }
