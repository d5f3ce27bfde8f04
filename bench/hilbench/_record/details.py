"""What a scenario found besides its samples. The judge and the reports read it, and refuse a key that is not here."""

from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, SerializerFunctionWrapHandler, model_serializer

from hilbench._record.crash import Crash


class _Closed(BaseModel):
    model_config = ConfigDict(extra="forbid")


class Interruption(_Closed):
    """Why a scenario was cut short, or why its samples cannot be trusted. Neither is the subject's failure."""

    verdict: Literal["error", "skipped"]
    reason: str


class Exposure(_Closed):
    """The evidence that a subject which gave its control's results had really been through the fault."""

    met: bool
    how: str  # how it met the fault; or why that is not shown, and what to change
    compared: int  # non-empty results that were compared with the control's


class Overhead(_Closed):
    """What the bench's own empty program takes."""

    seconds: float
    instructions: int | float | None = None


class MappingUse(_Closed):
    """One mapping's memory near the peak, in bytes."""

    name: str
    access: str
    size: int
    rss: int
    pss: int
    anonymous: int


class Confusion(_Closed):
    """How often one label drew one wrong answer."""

    expected: str
    answer: str | None
    count: int


class CapTrial(_Closed):
    """One step in the search for the smallest memory cap."""

    cap: int
    works: bool


class Details(_Closed):
    """A key that holds its default is left out of the record."""

    # Verdicts rest on these.
    failure: str | None = None  # why the subject fails whatever its figures
    interruption: Interruption | None = None
    unproven: list[str] = []  # why it cannot pass, though a broken limit still fails it
    lacking: dict[str, str] = {}  # why a series cannot be had here
    disturbances: list[str] = []  # what took time that was not the subject's doing
    overhead: Overhead | None = None
    exposure: Exposure | None = None
    runs: int = 0  # of a program, by a Python test

    # These explain a result.
    notes: list[str] = []
    diagnosis: str = ""  # of a fault's outcome, or of wrong answers
    crash: Crash | None = None
    more_crashes: list[Crash] = []
    excerpt: dict[str, str] = {}  # the end of each output stream
    kernel: list[str] = []
    hottest_celsius: float | None = None
    mappings: list[MappingUse] = []
    timeline: list[
        tuple[float, int, int]
    ] = []  # seconds since exec, resident bytes, anonymous bytes
    confusions: list[Confusion] = []
    trials: list[CapTrial] = []
    virtual: bool | None = None  # whether a soak's idle time was skipped
    duration: float | None = None  # of a soak, in seconds
    requests: int | None = None  # that a soak asked

    @model_serializer(mode="wrap")
    def _without_defaults(self, serialize: SerializerFunctionWrapHandler) -> dict[str, Any]:
        fields = type(self).model_fields
        return {
            key: value
            for key, value in serialize(self).items()
            if getattr(self, key) != fields[key].default
        }
