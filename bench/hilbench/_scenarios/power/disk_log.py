"""The log of a disk's writes during one run, and which of them a cut may lose.

A write is safe once a flush has followed it. Until then the device may keep it or lose it, whatever
it does with the others. So the log falls into epochs, each of which ends with a flush.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import ClassVar, NamedTuple, Protocol

from hilbench._probe.disk_use import DiskMark

LINE_SIZE = 58  # bytes of the index for each entry, as disk/image.c writes it


class Write(NamedTuple):
    """One entry of the log: a part of a write, within one block. A flush has no size."""

    offset: int  # bytes, as are the next three
    size: int
    source: int  # where the log keeps its content
    tear: int = 0  # the size of its first half, if it changes more than one sector
    digest: int = 0  # of its content
    head: bytes = b""  # how its content begins


def parse_index(text: str) -> list[Write]:
    entries = []
    for line in text.splitlines():
        *numbers, head = line.split()
        offset, size, source, tear, digest = (int(number, 16) for number in numbers)
        entries.append(Write(offset, size, source, tear, digest, bytes.fromhex(head)))
    return entries


class Layout(Protocol):
    """What must be known of a file system and its device to tell one state from another."""

    has_cache: ClassVar[bool]  # without one, each write is safe as soon as it is done

    def bookkeeping(self, entries: Sequence[Write]) -> set[Write]:
        """Those on which no file depends until a later epoch. They are no points for a cut."""


@dataclass(frozen=True)
class Epoch:
    """The writes between two flushes, just before the second."""

    start: int  # the entries before this one are safe
    writes: Sequence[Write]  # those that show in files
    answered: int  # requests, by its end
    follows_write_back: bool  # it begins from the state between two of the subject's calls


@dataclass(frozen=True)
class Recording:
    """The log of one run. The subject started at the entry `start`."""

    entries: Sequence[Write]
    start: int
    marks: Sequence[DiskMark]

    def epochs(self, layout: Layout) -> Iterator[Epoch]:
        """Those in which a file could change, and then an empty one that follows every write."""
        start, answered, follows_write_back = self.start, 0, False
        writes: list[Write] = []
        bookkeeping = layout.bookkeeping(self.entries)
        for position, item in self._timeline():
            is_settled = isinstance(item, DiskMark) and item.is_settled
            is_flush = isinstance(item, Write) and not item.size
            if is_settled or is_flush or not layout.has_cache:
                if writes:
                    yield Epoch(start, writes, answered, follows_write_back)
                    writes, follows_write_back = [], False
                start = position
                follows_write_back |= is_settled
            if isinstance(item, DiskMark):
                answered = item.answered
            elif item.size and item not in bookkeeping:
                writes.append(item)
        if writes:
            yield Epoch(start, writes, answered, follows_write_back)
        yield Epoch(len(self.entries), [], answered, follows_write_back=True)

    def _timeline(self) -> list[tuple[int, DiskMark | Write]]:
        """Each with the number of entries before it. A mark precedes the entry at its place."""
        items: list[tuple[int, DiskMark | Write]] = [
            (mark.index_size // LINE_SIZE, mark) for mark in self.marks
        ]
        items += enumerate(self.entries[self.start :], self.start)
        return sorted(items, key=lambda item: item[0])
