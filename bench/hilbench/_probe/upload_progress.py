"""Progress lines for an upload, with the time left. A short upload shows none."""

import logging
import math
import time
from collections.abc import Callable
from dataclasses import dataclass

from hilbench_base.text import printable
from hilbench_base.units import format_quantity

_log = logging.getLogger("hilbench")

# In seconds.
_FIRST_LINE_AFTER = 3
_LINE_INTERVAL = 10


@dataclass
class _Work:
    """Bytes that were dealt with in one way, and the seconds that they took."""

    size: int = 0
    seconds: float = 0


class UploadProgress:
    """Counts the `total` bytes of `what`, such as "the probe", from the moment that it is made."""

    def __init__(self, what: str, total: int, clock: Callable[[], float] = time.monotonic) -> None:
        self._what = printable(what)
        self._total = total
        self._clock = clock
        self._sent = _Work()
        self._reused = _Work()
        self._counted_at = clock()
        self._next_line_at = self._counted_at + _FIRST_LINE_AFTER

    def sent(self, size: int) -> None:
        """So many more bytes have crossed the link."""
        self._count(self._sent, size)

    def reused(self, size: int) -> None:
        """So many more were on the target already. They say nothing of the link's speed."""
        self._count(self._reused, size)

    def send_again(self, size: int) -> None:
        """So many of those that were sent were lost, and the rest will go by a slower way."""
        self._reused.size += self._sent.size - size
        self._sent = _Work()
        self._counted_at = self._clock()

    def _count(self, work: _Work, size: int) -> None:
        now = self._clock()
        work.size += size
        work.seconds += now - self._counted_at
        self._counted_at = now
        done = self._sent.size + self._reused.size
        if now < self._next_line_at or done >= self._total or not work.size:
            return
        self._next_line_at = now + _LINE_INTERVAL
        _log.info(
            "sending %s: %s of %s, about %s left",
            self._what,
            format_quantity(done, "bytes", 3),
            format_quantity(self._total, "bytes", 3),
            _rough_time((self._total - done) * work.seconds / work.size),
        )


def _rough_time(seconds: float) -> str:
    if seconds < 90:
        return f"{math.ceil(seconds)} s"
    if seconds < 90 * 60:
        return f"{seconds / 60:.0f} min"
    return f"{seconds / 3600:.1f} h"
