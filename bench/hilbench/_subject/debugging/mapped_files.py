"""Finds the host's copy of a program or library that a process on the target has mapped."""

import logging
import time
from pathlib import Path, PurePosixPath

from hilbench._probe.client import Probe
from hilbench._probe.script import Script
from hilbench._probe.snapshots import Snapshot
from hilbench._probe.trace import Trace
from hilbench._record.target_info import TargetInfo
from hilbench._subject.payload import FOLDER, Payload
from hilbench_base.errors import BenchError
from hilbench_base.units import format_quantity

_log = logging.getLogger("hilbench")
_LARGEST_FETCH = 64 << 20  # bytes
_LARGEST_SERIAL_FETCH = 2 << 20  # three minutes at 115,200 baud, and enough for a C library
_FETCH_TIMEOUT = 60  # seconds
_PROGRESS_INTERVAL = 5  # seconds


class MappedFiles:
    """The subject's own files and its root are on the host. Any other is fetched from the target.

    That is how a backtrace gets through a board's own C library.
    """

    def __init__(self, probe: Probe, target: TargetInfo, payload: Payload) -> None:
        self._probe = probe
        self._target = target
        self._payload = payload
        self._heads: dict[str, bytes] = {}  # the first bytes of each file, as a process had them

    def learn_from(self, snapshot: Snapshot) -> None:
        for region in snapshot.regions:
            if region.offset == 0 and region.path.startswith("/"):
                head = snapshot.pieces.get(region.start, b"")
                if head.startswith(b"\x7fELF"):
                    self._heads[region.path] = head

    def find(self, path: str) -> Path | None:
        """None if there is no copy to be had."""
        name = path.removesuffix(" (deleted)")
        if not name.startswith("/"):
            return None
        head = self._heads.get(path, b"")
        # `setup`, or the subject itself, may have put another file in the place of ours.
        for copy in (self._own_copy(name), self._payload.fetched.get(name)):
            if copy and _begins_with(copy, head):
                return copy
        copy = self._fetch(name) if name == path else None
        return copy if copy and _begins_with(copy, head) else None

    def _own_copy(self, name: str) -> Path | None:
        parts = PurePosixPath(name).parts
        in_folder = ["/".join(parts[i + 1 :]) for i, part in enumerate(parts) if part == FOLDER]
        known = (each for each in (*in_folder, name) if self._payload.has(each))
        return next(map(self._payload.source, known), None)

    def _fetch(self, name: str) -> Path | None:
        shown_at = time.monotonic()

        def show_progress(trace: Trace) -> None:
            nonlocal shown_at
            if time.monotonic() - shown_at >= _PROGRESS_INTERVAL:
                shown_at = time.monotonic()
                size = format_quantity(trace.files.received, "bytes")
                _log.info("fetched %s of %r, for its symbols", size, name)

        script = Script(FOLDER, _FETCH_TIMEOUT, virtual=self._target.counts_instructions)
        largest = _LARGEST_SERIAL_FETCH if self._probe.has_slow_link else _LARGEST_FETCH
        self._payload.enter(script).add("fetch", largest, name)
        try:
            fetches = self._probe.run(script, show_progress).files.fetches
        except BenchError:  # a lost link shows at the next request
            return None
        content = fetches[0][0].content if fetches else None
        return None if content is None else self._payload.fetched.add(name, content)


def _begins_with(path: Path, head: bytes) -> bool:
    try:
        with path.open("rb") as file:
            start = file.read(len(head))
    except OSError:
        return False
    return start == head[: len(start)]  # memory goes on past the end of a tiny file
