"""The parts of a trace.

Unless a class says otherwise, times are seconds since exec on the target's own clock, and sizes are
bytes.
"""

from dataclasses import dataclass, field
from typing import NamedTuple

from hilbench._probe.snapshots import Snapshot
from hilbench._record.crash import Crash


class SchedulerTimes(NamedTuple):
    """Where the subject's time went, in nanoseconds."""

    cpu: int = 0  # it ran
    queued: int = 0  # it waited for a core; if the kernel lacks schedstats, other work ran
    stalled: int = 0  # the whole machine stood still
    wakeups: int = 0  # times that it was given a core, or 0 if the kernel does not count them

    def since(self, earlier: "SchedulerTimes") -> "SchedulerTimes":
        return SchedulerTimes(
            *(max(now - then, 0) for now, then in zip(self, earlier, strict=True))
        )


class RecordedReply(NamedTuple):
    """The answer to one request."""

    asked: float
    answered: float
    text: str
    spent: SchedulerTimes  # since exec
    # Since the request, if the reply is empty or ends at `reply_end` on standard output. If the
    # reply is a file, standard output follows.
    stderr: str = ""
    number: int = 0  # its request's place among all that were sent, from 0
    data: bytes = b""  # of which `text` is the decoded form
    status: int | None = None  # HTTP's
    is_error: bool = False  # its protocol says so
    # In seconds from its request.
    first_byte: float = 0
    first_body_byte: float = 0
    longest_gap: float = 0  # between two of its parts


class Unanswered(NamedTuple):
    """How far the subject got with a request that it did not answer."""

    number: int  # among all that were sent, from 0
    has_begun: bool
    was_closed: bool  # the subject closed the connection
    text: str  # the end of what had come


class StrayLine(NamedTuple):
    """A line on the reply stream that is no banner and no reply, and is not ignored."""

    text: str
    replies_before: int
    is_farewell: bool  # printed on being told to end, by a subject that was waiting for input


class SeenCrash(NamedTuple):
    """A crash, and how much each stream had carried when its signal came."""

    crash: Crash
    printed: dict[str, int]
    snapshot: Snapshot | None = None  # of its thread, until that has been made into a backtrace


class MemoryUsage(NamedTuple):
    """The memory of the whole tree at one moment. A part that the kernel does not give is None."""

    time: float
    rss: int
    pss: int | None
    anonymous: int | None
    shared: int | None
    swapped: int | None
    source: str

    @property
    def held(self) -> int | None:
        """What cannot be dropped and read again from a file."""
        if self.anonymous is None or self.shared is None or self.swapped is None:
            return None
        return self.anonymous + self.shared + self.swapped


class MemoryDoubt(NamedTuple):
    """The most by which any reading of a run may be wrong, on a kernel that hides pages."""

    repeated: int = 0  # may have counted once for each process that shares them
    lag: int = 0  # of the kernel's counters of anonymous and shared memory, either way
    file_lag: int = 0  # of its counter of mapped files


class Resources(NamedTuple):
    """What else the tree holds at that moment."""

    descriptors: int | None
    tasks: int  # threads, zombies included
    address_space: int | None
    disk: int


class Activity(NamedTuple):
    """Totals since exec."""

    minor_faults: int | None
    major_faults: int | None
    allocation_calls: int


class Pool(NamedTuple):
    """A writable mapping, at ready."""

    name: str
    size: int
    resident: int


class Conditions(NamedTuple):
    """The state of the target while something is timed."""

    others: int  # nanoseconds of CPU time that anything but the subject has used
    steal: int  # and that a hypervisor has taken
    is_parallel: bool  # whether the subject has had several threads at once
    millidegrees: int
    is_cooling: bool
    allowed_khz: int
    top_khz: int


class Output(NamedTuple):
    """The start and the end of one stream."""

    total: int = 0
    head: bytes = b""
    tail: bytes = b""
    at_request: int = 0  # how much had come when the last request was sent

    @property
    def is_whole(self) -> bool:
        return self.total == len(self.head) + len(self.tail)

    @property
    def content(self) -> bytes:
        """All that was kept, with a note in place of what was not."""
        if self.is_whole:
            return self.head + self.tail
        missing = self.total - len(self.head) - len(self.tail)
        return self.head + b"\n[%d bytes left out]\n" % missing + self.tail

    def lines_since(self, offset: int) -> list[str]:
        """The lines from that byte on that were kept and are not blank."""
        tail_start = self.total - len(self.tail)
        tail = self.tail[max(offset - tail_start, 0) :]
        gap = b"" if self.is_whole else b"\n"
        kept = self.head[offset:] + gap + tail
        return [line for line in kept.decode(errors="replace").splitlines() if line.strip()]


class TracingCost(NamedTuple):
    """What being traced did to the subject. Times are in nanoseconds."""

    stops: int = 0
    held: int = 0
    held_alone: int = 0  # the part of that in which no other thread of it could run
    ignored_signals: int = 0  # each may have interrupted a wait
    uses_ptrace: bool = False  # which cannot work under a tracer
    # It made a process that cannot be traced, as LeakSanitizer does, and the run ended there.
    escaped: bool = False


class Pause(NamedTuple):
    """How things stand when an open job has run a batch of steps."""

    time: float
    held: float  # seconds for which tracing held the subject during that batch
    is_over: bool  # nothing is left of the subject, or it has failed
    signalled: float | None  # when a step of that batch sent it a signal
    ended: float | None  # when its first process did, by whatever cause
    status: int | None  # of that process, as waitpid gives it


class Wait(NamedTuple):
    """A wait for the subject of a simulated board, which may have gone past its timeout."""

    start: float
    end: float
    timeout: float
    gave_up: bool  # what was awaited never came
    excused: float = 0  # seconds by which the probe's own work extends the timeout
    was_slowed: bool = False  # if it was late, its stops may be why


class Effects(NamedTuple):
    """What a program changed besides its own processes."""

    inside: bool  # it wrote to files in its own folder
    outside: bool  # it may have changed anything else


class Read(NamedTuple):
    """Bytes of the watched file that the subject asked for."""

    start: int
    end: int
    after_strike: bool


@dataclass
class FileAccess:
    """What the subject did with the watched file, folder or input."""

    reads: list[Read] = field(default_factory=list)
    mapped: bool = False
    touched: bool = False  # a page that was not there, so that it took SIGBUS
    mapped_at_strike: bool = False  # these two are of the part that was then damaged
    copied_at_strike: bool = False
    room_used: int = 0
    read_input: bool = False
