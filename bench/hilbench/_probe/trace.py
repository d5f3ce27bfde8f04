"""What the probe saw of one run, put together from its events."""

import os
from dataclasses import dataclass, field
from typing import Any

from hilbench._probe.crash import crash_from_event
from hilbench._probe.disk_use import DiskUse
from hilbench._probe.files import SentFiles
from hilbench._probe.kernel_features import absence_of
from hilbench._probe.life import Life
from hilbench._probe.messages import MalformedMessage, decode_event
from hilbench._probe.readings import (
    Activity,
    Conditions,
    Effects,
    FileAccess,
    MemoryDoubt,
    MemoryUsage,
    Output,
    Pause,
    Pool,
    Read,
    RecordedReply,
    Resources,
    SchedulerTimes,
    SeenCrash,
    StrayLine,
    TracingCost,
    Unanswered,
    Wait,
)
from hilbench._probe.sampling import SampleLog
from hilbench._probe.snapshots import Snapshots
from hilbench._probe.stamps import StampLog, Work
from hilbench._probe.survey import Survey
from hilbench._probe.words import text
from hilbench._record.crash import Crash
from hilbench._record.details import MappingUse

_STREAMS = ("stdout", "stderr", "channel")
_FEW_STOPS = 12  # as many as starting and exiting take
_SMALL_SHARE = 0.005  # of its time, which stops may take without making that time untrue
_UNKNOWN = -1  # a figure that the kernel cannot give


def _spent(event: dict[str, Any]) -> SchedulerTimes:
    return SchedulerTimes(event["cpu"], event["queued"], event["stalled"], event["turns"])


def _unknown_as_none(event: dict[str, Any]) -> dict[str, Any]:
    return {name: None if value == _UNKNOWN else value for name, value in event.items()}


@dataclass
class Trace:
    """The results of one script. Times are seconds since the first exec.

    Whoever watches a long run may take items out of the lists, which keeps the host's memory
    bounded.
    """

    ready_time: float | None = None
    spent_at_ready: SchedulerTimes = SchedulerTimes()  # noqa: RUF009
    replies: list[RecordedReply] = field(default_factory=list)
    reply_count: int = 0  # the count of replies, with any that were taken out of the list
    unanswered: list[Unanswered] = field(default_factory=list)
    resent_count: int = 0  # of requests whose connection closed with no reply
    was_mid_reply: bool = False  # at the step that checked it, a reply had begun and not ended
    banner_lines: int = 0  # on the reply stream, between readiness and the first request
    strays: list[StrayLine] = field(default_factory=list)
    soak_completed: bool = False  # a soak reached its end
    alive: bool = False  # at the step that checked it
    pause: Pause | None = None  # of an open job, after its latest batch

    exit_time: float | None = None  # None if the probe had to end the first process
    spent_at_end: SchedulerTimes = SchedulerTimes()  # noqa: RUF009
    status: int | None = None  # as waitpid gives it
    stopped_by: int | None = None  # the last signal that it took to stop it in good order
    stop_span: tuple[float, float] | None = None  # from SIGTERM to its end, or else to SIGKILL
    crashes: list[SeenCrash] = field(default_factory=list)
    snapshots: Snapshots = field(default_factory=Snapshots)
    oom_killed: bool = False
    unexplained_kill: bool = False  # a child died of SIGKILL, and the kernel does not say whose
    timed_out: bool = False  # it missed a deadline
    long_waits: list[Wait] = field(default_factory=list)  # on a simulated board, until judged
    lateness: str | None = None  # how it met a wait there, and yet missed the deadline
    listening_at_timeout: bool = False
    slowed_by_tracing: bool = False  # and its stops may be why
    too_many_tasks: bool = False  # it had too many threads
    reply_too_long: bool = False  # a reply was too long
    bad_reply: str | None = None  # how one broke its protocol, as a phrase about the subject

    conditions: list[Conditions] = field(default_factory=list)
    has_coarse_counts: bool = False  # its children's CPU time is known only to a clock tick
    tracing: TracingCost = TracingCost()  # noqa: RUF009
    effects: Effects | None = None

    samples: list[MemoryUsage] = field(default_factory=list)
    resources: list[Resources] = field(default_factory=list)
    peak: MemoryUsage | None = None
    memory_doubt: MemoryDoubt = MemoryDoubt()  # noqa: RUF009
    activity: list[Activity] = field(default_factory=list)
    pools: list[Pool] = field(default_factory=list)
    pools_source: str = ""
    mappings: list[MappingUse] = field(default_factory=list)
    timeline: list[tuple[float, int, int]] = field(default_factory=list)  # time, rss, anonymous
    files_written: list[str] = field(default_factory=list)  # files on disk
    files: SentFiles = field(default_factory=SentFiles)
    disk_use: DiskUse = field(default_factory=DiskUse)  # for a power cut
    life: Life = field(default_factory=Life)
    survey: Survey = field(default_factory=Survey)
    sampled: SampleLog = field(default_factory=SampleLog)  # for a profile

    armed: bool = False  # the fault was shown to be in place
    eviction_failed: bool = False  # a file could not be evicted
    file_access: FileAccess = field(default_factory=FileAccess)

    stdout: Output = field(default_factory=Output)
    stderr: Output = field(default_factory=Output)
    channel: Output = field(default_factory=Output)  # the socket or the serial line
    transcript: list[bytes] = field(default_factory=list)  # all that it printed, if asked for
    transcript_has_gap: bool = False
    kernel_log: list[str] = field(default_factory=list)

    kernel_lacks: set[str] = field(default_factory=set)  # names in kernel_features.py
    skip_reason: str | None = None  # what the target lacks
    error: str | None = None  # the bench's or the board's trouble, never the subject's
    complete: bool = False  # the last event has come
    stamps: StampLog | None = None  # of a simulated board, while its session lasts
    _start: int | None = None
    _suspected: list[SeenCrash] = field(default_factory=list)

    @property
    def outputs(self) -> dict[str, Output]:
        """The streams that carried anything, by name."""
        named = dict(zip(_STREAMS, (self.stdout, self.stderr, self.channel), strict=True))
        return {name: output for name, output in named.items() if output.total}

    @property
    def exit_code(self) -> int | None:
        if self.status is None or not os.WIFEXITED(self.status):
            return None
        return os.WEXITSTATUS(self.status)

    @property
    def exit_signal(self) -> int | None:
        if self.status is None or not os.WIFSIGNALED(self.status):
            return None
        return os.WTERMSIG(self.status)

    @property
    def all_crashes(self) -> list[Crash]:
        return [seen.crash for seen in self.crashes]

    @property
    def was_held_up(self) -> bool:
        """Whether its stops took enough of its time to make that time untrue."""
        duration = self.exit_time
        if duration is None:
            duration = max((reply.answered for reply in self.replies), default=0)
        if not duration or self.tracing.stops <= _FEW_STOPS:
            return False
        return self.tracing.held / 1e9 > _SMALL_SHARE * duration

    def work_between(self, start: float, end: float) -> Work | None:
        """What a simulated board did between two times of this trace. None on any other target."""
        if not self.stamps:
            return None
        origin = self._start or 0
        return self.stamps.work_between(origin + round(start * 1e9), origin + round(end * 1e9))

    def add(self, message: bytes) -> None:
        """Takes in one event of messages.h."""
        name, event = decode_event(message)
        own = (self._add_progress, self._add_ending, self._add_measurement, self._add_fault)
        parts = (self.files, self.life, self.survey, self.snapshots, self.sampled, self.disk_use)
        for add in (*own, *(part.add for part in parts)):
            if add(name, event):
                return
        raise MalformedMessage(f"the bench does not know the event {name!r}")

    def _add_progress(self, name: str, event: dict[str, Any]) -> bool:
        match name:
            case "reply":
                self.replies.append(self._reply(event))
                self.reply_count += 1
            case "unanswered":
                event["text"] = text(event["text"])
                self.unanswered.append(Unanswered(**event))
            case "resent":
                self.resent_count += 1
            case "mid-reply":
                self.was_mid_reply = True
            case "start":  # once for each process, where each request has its own
                if self._start is None:
                    self._start = event["time"]
                self.exit_time = self.status = None
            case "ready":
                self.ready_time = self._seconds(event["time"])
                self.spent_at_ready = _spent(event)
            case "stray":
                self.strays.append(
                    StrayLine(text(event["text"]), self.reply_count, event["is_farewell"])
                )
            case "banner":
                self.banner_lines = event["lines"]
            case "output" if event["stream"] in _STREAMS:
                setattr(self, event.pop("stream"), Output(**event))
            case "transcript":
                self.transcript += [event[stream] for stream in _STREAMS if event[stream]]
                self.transcript_has_gap = event["has_gap"]
            case "kernel":
                self.kernel_log.append(text(event["line"]))
            case "soaked":
                self.soak_completed = True
            case "alive":
                self.alive = True
            case "paused":
                self.pause = self._pause(event)
            case "beat":
                pass
            case _:
                return False
        return True

    def _add_ending(self, name: str, event: dict[str, Any]) -> bool:
        match name:
            case "exit":
                self.exit_time = self._seconds(event["time"])
                self.status = event["status"]
                self.spent_at_end = _spent(event)
            case "stopped":
                self.stopped_by = event["signal"]
                self.stop_span = (self._seconds(event["start"]), self._seconds(event["end"]))
            case "crash":
                printed = {stream: event[stream] for stream in _STREAMS}
                seen = SeenCrash(crash_from_event(event), printed, self.snapshots.take_crash())
                if event["is_sure"]:
                    self.crashes.append(seen)
                else:
                    self._suspected.append(seen)
            case "oom":
                self.oom_killed = True
            case "unexplained-kill":
                self.unexplained_kill = True
            case "late":
                self.timed_out = True
                self.listening_at_timeout = event["is_listening"]
            case "long-wait":
                self.long_waits.append(self._wait(event))
            case "slowed":
                self.slowed_by_tracing = True
            case "too-many-tasks":
                self.too_many_tasks = True
            case "overlong":
                self.reply_too_long = True
            case "bad-reply":
                self.bad_reply = event["problem"]
            case "unable":
                self.skip_reason = self.skip_reason or event["reason"]
            case "unable-without":
                self.skip_reason = self.skip_reason or absence_of(event["feature"])
            case "lacks":
                self.kernel_lacks.add(event["feature"])
            case "error":
                self.error = self.error or event["reason"]
            case "end":
                self.complete = True
                self._confirm_suspected_crash()
            case _:
                return False
        return True

    def _add_measurement(self, name: str, event: dict[str, Any]) -> bool:
        match name:
            case "conditions":
                self.conditions.append(Conditions(**event))
            case "coarse-count":
                self.has_coarse_counts = True
            case "tracing":
                self.tracing = TracingCost(**event)
            case "effects":
                self.effects = Effects(**event)
            case "sample":
                self.samples.append(self._usage(event))
            case "peak":
                self.peak = self._usage(event)
            case "memory-doubt":
                self.memory_doubt = MemoryDoubt(**event)
            case "resources":
                self.resources.append(Resources(**_unknown_as_none(event)))
            case "activity":
                self.activity.append(Activity(**_unknown_as_none(event)))
            case "pool":
                self.pools.append(Pool(**event))
            case "pools":
                self.pools_source = event["source"]
            case "mapping":
                self.mappings.append(MappingUse(**event))
            case "timeline":
                self.timeline.append(
                    (self._seconds(event["time"]), event["rss"], event["anonymous"])
                )
            case "wrote":
                self.files_written.append(event["path"])
            case _:
                return False
        return True

    def _add_fault(self, name: str, event: dict[str, Any]) -> bool:
        contact = self.file_access
        match name:
            case "armed":
                self.armed = True
            case "cached":
                self.eviction_failed = True
            case "read":
                contact.reads.append(Read(**event))
            case "read-input":
                contact.read_input = True
            case "mapped":
                contact.mapped = True
            case "touched":
                contact.touched = True
            case "struck":
                contact.mapped_at_strike = event["is_mapped"]
                contact.copied_at_strike = event["is_copied"]
            case "room-used":
                contact.room_used = event["size"]
            case _:
                return False
        return True

    def printed_after(self, seen: SeenCrash) -> list[str]:
        """The lines, on any stream, that followed the signal of that crash."""
        return [
            line
            for name, output in self.outputs.items()
            for line in output.lines_since(seen.printed[name])
        ]

    def _confirm_suspected_crash(self) -> None:
        """Decides on a process that worked on between a fault and a bad exit.

        It has crashed if it names the signal, as Go does.
        """
        named = [
            seen
            for seen in self._suspected
            if seen.crash.signal in "\n".join(self.printed_after(seen))
        ]
        if named and not self.crashes:
            self.crashes.append(max(named, key=lambda seen: sum(seen.printed.values())))

    def _seconds(self, time: int) -> float:
        return (time - (self._start or 0)) / 1e9

    def _reply(self, event: dict[str, Any]) -> RecordedReply:
        data, asked = event["data"], event["asked"]
        return RecordedReply(
            asked=self._seconds(asked),
            answered=self._seconds(event["answered"]),
            text=data.hex() if event["is_binary"] else text(data),
            spent=_spent(event),
            stderr=text(event["stderr"]),
            number=event["number"],
            data=data,
            status=event["status"] or None,
            is_error=event["is_error"],
            first_byte=(event["first_byte"] - asked) / 1e9,
            first_body_byte=(event["first_of_text"] - asked) / 1e9,
            longest_gap=event["longest_gap"] / 1e9,
        )

    def _wait(self, event: dict[str, Any]) -> Wait:
        return Wait(
            start=self._seconds(event["start"]),
            end=self._seconds(event["end"]),
            timeout=event["timeout"] / 1e9,
            gave_up=event["gave_up"],
            excused=event["excused"] / 1e9,
            was_slowed=event["was_slowed"],
        )

    def _pause(self, event: dict[str, Any]) -> Pause:
        return Pause(
            time=self._seconds(event["time"]),
            held=event["held"] / 1e9,
            is_over=event["is_over"],
            signalled=self._seconds(event["signalled"]) if event["signalled"] else None,
            ended=self._seconds(event["ended"]) if event["ended"] else None,
            status=event["status"] if event["ended"] else None,
        )

    def _usage(self, event: dict[str, Any]) -> MemoryUsage:
        usage = MemoryUsage(**_unknown_as_none(event))
        return usage._replace(time=self._seconds(event["time"]), rss=max(event["rss"], 0))
