"""Registers and memory that the probe captured at a crash or a hang (snapshot.c)."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from hilbench._probe.words import text
from hilbench._record.backtrace import Thread
from hilbench._symbols.memory import Memory, Region

_MAPS_LINE = re.compile(r"^([0-9a-f]+)-([0-9a-f]+) (\S{4}) ([0-9a-f]+) \S+ \d+ *(.*)$", re.M)


class CapturedThread(NamedTuple):
    """One thread of a snapshot."""

    tid: int
    name: str
    state: str  # its letter in /proc, before the probe stopped it
    call: str  # its line of /proc/PID/syscall, as it was then
    descriptor: str  # what that call's first argument names, if it is a descriptor
    registers: bytes  # as NT_PRSTATUS has them; empty if it could not be stopped
    float_registers: bytes  # only for a core


@dataclass
class Snapshot:
    """One process. At a crash, the thread that faulted comes first."""

    process: int
    regions: list[Region]
    auxv: bytes
    threads: list[CapturedThread] = field(default_factory=list)
    pieces: dict[int, bytes] = field(default_factory=dict)  # of its memory, by address

    @property
    def memory(self) -> Memory:
        return Memory(self.regions, self.pieces)


def parse_maps(maps: str) -> list[Region]:
    return [
        Region(int(start, 16), int(end, 16), access, int(offset, 16), path)
        for start, end, access, offset, path in _MAPS_LINE.findall(maps)
    ]


@dataclass
class Snapshots:
    """The part of a trace that holds them."""

    hang: list[Snapshot] = field(default_factory=list)  # one for each process
    core: Snapshot | None = None
    limits: list[str] = field(default_factory=list)  # sentences on what was left out
    # Gives the threads of `hang`, for as long as the session lasts. A Debugger sets it.
    unwind_hang: Callable[[], list[Thread]] = list
    _crash: Snapshot | None = None  # for the `crash` event that follows
    _latest: Snapshot = field(default_factory=lambda: Snapshot(0, [], b""))

    def add(self, name: str, event: dict[str, Any]) -> bool:
        """Takes in an event, if it is about a snapshot."""
        match name:
            case "snapshot":
                self._begin(event)
            case "thread":
                self._latest.threads.append(CapturedThread(**event))
            case "memory":
                address = event["address"] % (1 << 64)  # it is sent as a signed number
                self._latest.pieces[address] = event["data"]
            case "snapshot-limit":
                self.limits.append(event["problem"])
            case _:
                return False
        return True

    def take_crash(self) -> Snapshot | None:
        snapshot, self._crash = self._crash, None
        return snapshot

    def _begin(self, event: dict[str, Any]) -> None:
        regions = parse_maps(text(event["maps"]))
        self._latest = snapshot = Snapshot(event["process"], regions, event["auxv"])
        match event["purpose"]:
            case "crash":
                self._crash = snapshot
            case "hang":  # of an open job, only the latest is kept
                self.hang[:] = [snapshot]
            case "same-hang":
                self.hang.append(snapshot)
            case _:
                self.core = snapshot
