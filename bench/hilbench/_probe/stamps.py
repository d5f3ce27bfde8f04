"""What a simulated board had done at each of the probe's time stamps, and in each block of code."""

import bisect
import os
import struct
from pathlib import Path
from typing import NamedTuple

from hilbench_base.errors import BenchError

_NANOSECONDS_PER_SECOND = 1e9
_ROUNDING = 16  # nanoseconds that a time may lose as a float, a year into a soak


class Work(NamedTuple):
    """What a simulated board did between two moments.

    All but `instructions` are in the board's seconds, and add up to the time that passed.
    """

    # In the pipeline outside the kernel, by the kind of instruction.
    integer: float = 0
    neon: float = 0  # on integers, with the loads, stores and moves of NEON and VFP
    floating: float = 0
    # Waiting, outside the kernel.
    cache: float = 0
    memory: float = 0
    kernel_pipeline: float = 0
    kernel_cache: float = 0
    kernel_memory: float = 0
    storage_read: float = 0
    storage_write: float = 0
    sleep: float = 0
    instructions: int = 0  # of every process and of the kernel

    @property
    def seconds(self) -> float:
        return sum(self[:-1])


# The board's time, and then the totals in Work's order. simulator/clock.c writes it.
_STAMP = struct.Struct(f"={1 + len(Work._fields)}q")


class BlockCount(NamedTuple):
    """The runs of one block of code, during a profile. simulator/block_counts.c writes it."""

    address: int  # or KERNEL, for all of the kernel's blocks
    page_sum: int  # of the page that it is in; see simulator_call.h
    instructions: int
    cycles: int


KERNEL = 0
_BLOCK_COUNT = struct.Struct("=4Q")


def block_log_beside(stamps: Path) -> Path:
    return stamps.with_name("blocks")


class StampLog:
    """The simulator's log of stamps, which grows while its guest runs."""

    def __init__(self, path: Path) -> None:
        self._file = path.open("rb", buffering=0)
        self._block_log = block_log_beside(path)

    def work_between(self, start: int, end: int) -> Work:
        """Both are the board's time in nanoseconds, as the probe's events give it."""
        *times, instructions = (
            after - before for before, after in zip(self._at(start), self._at(end), strict=True)
        )
        return Work._make([*(time / _NANOSECONDS_PER_SECOND for time in times), instructions])

    def take_block_counts(self) -> list[BlockCount]:
        """Those of the profile that has just ended. The kernel's comes last."""
        log = self._block_log.read_bytes()
        self._block_log.write_bytes(b"")
        is_whole = len(log) % _BLOCK_COUNT.size == 0
        counts = list(map(BlockCount._make, _BLOCK_COUNT.iter_unpack(log))) if is_whole else []
        if not counts or counts[-1].address != KERNEL:
            raise BenchError("the simulator's log is cut off; is the host's temporary folder full?")
        return counts

    def close(self) -> None:
        self._file.close()

    def _at(self, time: int) -> tuple[int, ...]:
        count = os.fstat(self._file.fileno()).st_size // _STAMP.size
        earliest = time - _ROUNDING
        index = bisect.bisect_left(range(count), earliest, key=lambda index: self._read(index)[0])
        if index == count or self._read(index)[0] > time + _ROUNDING:
            raise BenchError(f"the simulator has no stamp for the time {time}")
        return self._read(index)[1:]

    def _read(self, index: int) -> tuple[int, ...]:
        return _STAMP.unpack(os.pread(self._file.fileno(), _STAMP.size, index * _STAMP.size))
