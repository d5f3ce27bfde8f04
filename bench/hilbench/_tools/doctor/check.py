"""What the doctor finds."""

from typing import Literal, NamedTuple

Status = Literal["ok", "note", "PROBLEM"]


class Check(NamedTuple):
    """One line of the doctor's output. A note is about something that only some runs need."""

    status: Status
    text: str
