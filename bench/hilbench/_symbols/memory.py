"""What is known of a process's memory."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple


class Region(NamedTuple):
    """One line of /proc/PID/maps."""

    start: int
    end: int
    access: str  # such as r-xp
    offset: int  # in its file
    path: str  # on the target; or a name such as [stack], or empty


@dataclass(frozen=True)
class Memory:
    """A process's regions, and those parts of their content that were captured."""

    regions: Sequence[Region]  # in order of address
    pieces: Mapping[int, bytes] = field(default_factory=dict)  # by the address of the first byte
