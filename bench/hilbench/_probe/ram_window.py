"""The host's side of ram_window.c: a buffer of the probe's, found in an emulated board's RAM."""

import errno
import os
import secrets
from collections.abc import Callable, Iterator

from hilbench_base.errors import BenchError

# As ram_window.c has them.
_BLOCK_SIZE = 4096  # bytes
_BLOCKS = 64
_KEY_SIZE = 16  # bytes

WINDOW_SIZE = _BLOCKS * _BLOCK_SIZE


class WindowError(BenchError):
    """The window is of no use, so files must cross the link."""


class RamWindow:
    """Writes to the probe's buffer, and to no other part of the RAM."""

    def __init__(self, ram: int, open_on_probe: Callable[[bytes], object]) -> None:
        """`ram` is a descriptor of the file that holds the RAM. `open_on_probe` is given a key."""
        key = secrets.token_bytes(_KEY_SIZE)
        open_on_probe(key)
        self._ram = ram
        inverted = bytes(byte ^ 0xFF for byte in key)
        self._marks = [inverted + bytes([number]) for number in range(_BLOCKS)]
        try:
            self._offsets = self._find_blocks()
        except OSError as error:
            raise WindowError(f"its RAM cannot be read ({error.strerror})") from None

    def write(self, data: bytes) -> None:
        """At most WINDOW_SIZE bytes. The probe must take them before any more are written."""
        try:
            for number, start in enumerate(range(0, len(data), _BLOCK_SIZE)):
                offset = self._offsets[number]
                if self._mark_at(offset) != self._marks[number]:
                    raise WindowError("the probe's buffer is no longer where it was in its RAM")
                os.pwrite(self._ram, data[start : start + _BLOCK_SIZE], offset)
        except OSError as error:
            raise WindowError(f"its RAM cannot be written ({error.strerror})") from None

    def _mark_at(self, offset: int) -> bytes:
        return os.pread(self._ram, len(self._marks[0]), offset)

    def _find_blocks(self) -> list[int]:
        found: dict[bytes, list[int]] = {mark: [] for mark in self._marks}
        for offset in _used_blocks(self._ram):
            if (mark := self._mark_at(offset)) in found:
                found[mark].append(offset)
        if any(len(offsets) != 1 for offsets in found.values()):
            raise WindowError("the probe's buffer cannot be found in its RAM")
        return [offset for (offset,) in found.values()]


def _used_blocks(ram: int) -> Iterator[int]:
    """Their offsets. RAM that the guest has never touched is a hole in the file."""
    end = 0
    while True:
        try:
            start = os.lseek(ram, end, os.SEEK_DATA)
        except OSError as error:
            if error.errno == errno.ENXIO:  # there are only holes from here on
                return
            raise
        end = os.lseek(ram, start, os.SEEK_HOLE)
        yield from range(start, end, _BLOCK_SIZE)
