"""What the probe saw of one run. Times are seconds since exec, on the target's own clock."""

import os
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from hilbench._crash import Crash
from hilbench._probe.crash import crash_from_event, signal_name
from hilbench._probe.words import text


class Spent(NamedTuple):
    """Nanoseconds that the subject ran, that it waited for a core, and that the machine stood still."""

    cpu: int = 0
    queued: int = 0
    stalled: int = 0
    turns: int = 0  # times that it was given a core, or 0 if the kernel does not count them

    def since(self, earlier: "Spent") -> "Spent":
        return Spent(*(now - then for now, then in zip(self, earlier, strict=True)))


class Reply(NamedTuple):
    asked: float
    answered: float
    text: str
    spent: Spent  # since exec


class Usage(NamedTuple):
    time: float
    rss: int
    pss: int
    anonymous: int
    shared: int
    swapped: int
    source: str

    @property
    def held(self) -> int:
        """What cannot be dropped and read again from a file."""
        return self.anonymous + self.shared + self.swapped


class Activity(NamedTuple):
    minor_faults: int
    major_faults: int
    allocation_calls: int


class Pool(NamedTuple):
    name: str
    size: int
    resident: int


class Mapped(NamedTuple):
    name: str
    access: str
    size: int
    rss: int
    pss: int
    anonymous: int


class Conditions(NamedTuple):
    others: int  # nanoseconds of CPU time that anything but the subject has used
    steal: int  # and that a hypervisor has taken
    is_parallel: int  # whether the subject has had several threads at once
    millidegrees: int
    is_cooling: int
    allowed_khz: int
    top_khz: int


class Output(NamedTuple):
    total: int = 0
    head: bytes = b""
    tail: bytes = b""

    @property
    def is_whole(self) -> bool:
        return self.total == len(self.head) + len(self.tail)

    @property
    def content(self) -> bytes:
        missing = self.total - len(self.head) - len(self.tail)
        return self.head + (b"\n[%d bytes left out]\n" % missing if missing else b"") + self.tail


def _rows(words: list[bytes], width: int) -> Iterator[list[bytes]]:
    return (words[at : at + width] for at in range(0, len(words), width))


@dataclass
class Trace:
    """Whoever watches a long run may take items out of the lists, which keeps the host's memory bounded."""

    ready: float | None = None
    spent_at_ready: Spent = Spent()  # noqa: RUF009
    replies: list[Reply] = field(default_factory=list)
    answered: int = 0
    conditions: list[Conditions] = field(default_factory=list)

    samples: list[Usage] = field(default_factory=list)
    peak: Usage | None = None
    peak_is_exact: bool = False
    activity: list[Activity] = field(default_factory=list)
    pools: list[Pool] = field(default_factory=list)
    pools_source: str = ""
    mappings: list[Mapped] = field(default_factory=list)
    timeline: list[tuple[float, int, int]] = field(default_factory=list)

    stdout: Output = field(default_factory=Output)
    stderr: Output = field(default_factory=Output)
    channel: Output = field(default_factory=Output)  # the socket or the serial line
    kernel: list[str] = field(default_factory=list)
    ended: float | None = None  # None if the probe had to end the first process
    spent_at_end: Spent = Spent()  # noqa: RUF009
    status: int | None = None
    crash: Crash | None = None
    error: str | None = None  # the bench's or the board's trouble, never the subject's
    marks: set[str] = field(default_factory=set)  # the events that carry nothing but their name
    _start: int | None = None
    _signals: dict[str, Crash] = field(default_factory=dict)

    @property
    def complete(self) -> bool:
        return "end" in self.marks

    @property
    def outputs(self) -> dict[str, Output]:
        """Those that hold anything."""
        named = {"stdout": self.stdout, "stderr": self.stderr, "channel": self.channel}
        return {name: output for name, output in named.items() if output.total}

    @property
    def exit_code(self) -> int | None:
        return os.WEXITSTATUS(self.status) if self.status is not None and os.WIFEXITED(self.status) else None

    @property
    def exit_signal(self) -> int | None:
        return os.WTERMSIG(self.status) if self.status is not None and os.WIFSIGNALED(self.status) else None

    def add(self, event: list[bytes]) -> None:
        match event:
            case [b"start", time]:  # once for each process, where each request has its own
                self._start = int(time) if self._start is None else self._start
                self.ended = self.status = None
            case [b"ready", time, *spent]:
                self.ready, self.spent_at_ready = self._seconds(time), Spent(*map(int, spent))
            case [b"reply", asked, answered, line, *spent]:
                times = self._seconds(asked), self._seconds(answered)
                self.replies.append(Reply(*times, text(line), Spent(*map(int, spent))))
                self.answered += 1
            case [b"conditions", *numbers]:
                self.conditions.append(Conditions(*map(int, numbers)))
            case [b"stdout" | b"stderr" | b"channel" as stream, total, head, tail]:
                setattr(self, stream.decode(), Output(int(total), head, tail))
            case [b"kernel", line]:
                self.kernel.append(text(line))
            case [b"exit", time, status, *spent]:
                self.ended, self.status, self.spent_at_end = self._seconds(time), int(status), Spent(*map(int, spent))
            case [b"signal", *facts]:
                crash = crash_from_event(*facts)
                self._signals.setdefault(crash.signal, crash)
            case [b"crash", number, is_root]:
                name = signal_name(int(number))
                self.crash = replace(self._signals.get(name, Crash(name)), in_child=is_root != b"1")
            case [b"error", message]:
                self.error = self.error or text(message)
            case _:
                self._add_memory(event)

    def _add_memory(self, event: list[bytes]) -> None:
        match event:
            case [b"sample", *usage]:
                self.samples.append(self._usage(usage))
            case [b"peak", exact, *usage]:
                self.peak, self.peak_is_exact = self._usage(usage), exact == b"1"
            case [b"activity", *numbers]:
                self.activity.append(Activity(*map(int, numbers)))
            case [b"pool", name, size, resident]:
                self.pools.append(Pool(text(name), int(size), int(resident)))
            case [b"pools", source]:
                self.pools_source = text(source)
            case [b"mappings", *words]:
                rows = _rows(words, len(Mapped._fields))
                self.mappings = [Mapped(text(name), text(access), *map(int, sizes)) for name, access, *sizes in rows]
            case [b"timeline", *words]:
                self.timeline = [(self._seconds(time), int(rss), int(own)) for time, rss, own in _rows(words, 3)]
            case [mark, *_]:
                self.marks.add(text(mark))

    def _seconds(self, time: bytes) -> float:
        return (int(time) - (self._start or 0)) / 1e9

    def _usage(self, fields: list[bytes]) -> Usage:
        rss, pss, anonymous, shared, swapped = map(int, fields[1:-1])
        return Usage(self._seconds(fields[0]), rss, pss, anonymous, shared, swapped, text(fields[-1]))
