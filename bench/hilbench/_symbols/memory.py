"""What is known of a process's memory."""

from bisect import bisect_right
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from operator import itemgetter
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

    def read(self, address: int, size: int) -> bytes:
        """As many of these bytes as were captured, from the first on."""
        for start, content in self.pieces.items():
            if 0 <= address - start < len(content):
                found = content[address - start : address - start + size]
                if len(found) < size:
                    found += self.read(address + len(found), size - len(found))
                return found
        return b""

    def number(self, address: int, size: int) -> int | None:
        content = self.read(address, size)
        return int.from_bytes(content, "little") if len(content) == size else None


_START = itemgetter(0)


def region_at(address: int, regions: Sequence[Region]) -> Region | None:
    index = bisect_right(regions, address, key=_START) - 1
    return regions[index] if index >= 0 and address < regions[index].end else None
