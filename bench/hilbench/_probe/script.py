"""The steps of one run of a program. They all go to the probe first, so the link is never in a figure."""

import enum
from collections.abc import Mapping, Sequence
from typing import Literal

from hilbench._probe.patterns import to_posix
from hilbench._probe.words import Word

_LOG_SIZE = 16 << 10


def _nanoseconds(seconds: float) -> int:
    return round(seconds * 1e9)


def _assignments(environment: Mapping[str, str]) -> list[str]:
    return [f"{name}={value}" for name, value in environment.items()]


class Tracing(enum.Enum):
    """Whether a run is traced, which shows every crash and lets calls be watched, but slows the subject."""

    OFF = enum.auto()
    ON = enum.auto()
    PATIENT = (
        enum.auto()
    )  # for a subject known to meet its deadlines untraced: its stops stretch them freely


class Script:
    """Each method adds one of the steps in messages.h."""

    def __init__(
        self,
        folder: str,
        timeout: float,
        keep: int | None = None,
        *,
        virtual: bool = False,
        tracing: Tracing = Tracing.ON,
    ) -> None:
        """`timeout` applies to each step. The first `keep` bytes of each output come back, and its end.

        `virtual` says that the target is on the instruction clock.
        """
        self.timeout, self.virtual = timeout, virtual
        self.steps: list[list[Word]] = [
            ["enter", folder, _nanoseconds(timeout), keep or _LOG_SIZE, virtual]
        ]
        if tracing == Tracing.OFF:
            self.steps.append(["untraced"])
        if tracing == Tracing.PATIENT:
            self.steps.append(["be-patient"])

    @property
    def longest_silence(self) -> float:
        """The host's own deadline: a step, stretched by sampling, then the wait for it to die."""
        return 5 * self.timeout + 90

    def notice_escape(self) -> None:
        """End the run if the subject makes a process that cannot be traced."""
        self.steps.append(["notice-escape"])

    def patterns(self, ready: str | None, ignore: str | None) -> None:
        for step, pattern in (("ready-pattern", ready), ("ignore-pattern", ignore)):
            if pattern is not None:
                self.steps.append([step, *to_posix(pattern)])

    def expect_file(self, path: str) -> None:
        self.steps.append(["expect-file", path])

    def expect_socket(self, path_or_port: str) -> None:
        self.steps.append(["expect-socket", path_or_port])

    def use(self, what: Literal["terminal", "socket", "lengths"]) -> None:
        self.steps.append([f"use-{what}"])

    def use_serial(self, link: str) -> None:
        self.steps.append(["use-serial", link])

    def measure_memory(self, *, in_detail: bool = False, halt_at_ready: bool = False) -> None:
        """`halt_at_ready` keeps it from running past its ready line, at the price of a stop at each that it prints."""
        self.steps.append(["measure-memory", in_detail, halt_at_ready])

    def follow_files(self, *, list_them: bool = False) -> None:
        """Those that it opens for writing, and other memory that it makes and need not map."""
        self.steps.append(["follow-files", list_them])

    def follow_effects(self) -> None:
        self.steps.append(["follow-effects"])

    def measure_time(self) -> None:
        self.steps.append(["measure-time"])

    def evict(self, paths: Sequence[str], *, required: bool = True) -> None:
        """From the page cache. A folder stands for all that is in it."""
        self.steps.append(["evict", required, *paths])

    def truncate(self, path: str) -> None:
        self.steps.append(["truncate", path])

    def corrupt(self, path: str, seed: int, count: int) -> None:
        self.steps.append(["corrupt", path, seed, count])

    def bad_block(
        self, image: str, path: str, offset: int, image_offset: int, *, armed: bool
    ) -> None:
        self.steps.append(["bad-block", image, path, offset, image_offset, armed])

    def strict_alignment(self) -> None:
        self.steps.append(["strict-alignment"])

    def cap(self, size: int) -> None:
        self.steps.append(["cap", size])

    def tmpfs(self, folder: str, *, full: bool) -> None:
        self.steps.append(["tmpfs", folder, full])

    def watch_file(self, path: str) -> None:
        """For the parts that the subject reads, maps and touches."""
        self.steps.append(["watch-file", path])

    def watch_folder(self, path: str) -> None:
        """For the room that the subject takes there."""
        self.steps.append(["watch-folder", path])

    def watch_input(self) -> None:
        self.steps.append(["watch-input"])

    def cut_when_mapped(self, size: int) -> None:
        """Cuts the watched file to `size` as soon as more of it is mapped."""
        self.steps.append(["cut-when-mapped", size])

    def strike(self, offset: int) -> None:
        """Notes whether the watched file is mapped and copied from `offset` on, just before that part is damaged."""
        self.steps.append(["strike", offset])

    def spawn(self, argv: Sequence[str], environment: Mapping[str, str]) -> None:
        self.steps.append(["spawn", argv, _assignments(environment)])

    def run(
        self,
        argv: Sequence[str],
        environment: Mapping[str, str],
        stdin: bytes,
        exit_codes: Sequence[int],
    ) -> None:
        """One process, whose whole output is a reply if it exits with one of those codes."""
        self.steps.append(["run", argv, _assignments(environment), stdin, bytes(exit_codes)])

    def feed(self, stdin: bytes) -> None:
        """All of its input."""
        self.steps.append(["feed", stdin])

    def await_ready(self, *, or_listening: bool = False) -> None:
        self.steps.append(["listening" if or_listening else "ready"])

    def settle(self) -> None:
        """Wait, briefly, until every thread sleeps."""
        self.steps.append(["settle"])

    def await_listener(self) -> None:
        """Wait, for up to a second, until it waits for input."""
        self.steps.append(["await-listener"])

    def ask(self, request: bytes) -> None:
        self.steps.append(["ask", request])

    def soak(
        self, requests: Sequence[bytes], count: int, duration: float, interval: float, windows: int
    ) -> None:
        """Asks them round and round, for `count` or else `duration`, and samples memory as each window ends."""
        self.steps.append(
            ["soak", count, _nanoseconds(duration), _nanoseconds(interval), windows, *requests]
        )

    def sample(self) -> None:
        """Settle, and read its memory."""
        self.steps.append(["sample"])

    def count_activity(self) -> None:
        self.steps.append(["activity"])

    def check_alive(self) -> None:
        self.steps.append(["alive"])

    def await_exit(self) -> None:
        """Close its input; the first process must then end."""
        self.steps.append(["wait"])

    def linger(self, quiet: float, longest: float) -> None:
        """Let it run until it ends, waits with no timer, is all but still for `quiet`, or `longest` has passed."""
        self.steps.append(["linger", _nanoseconds(quiet), _nanoseconds(longest)])

    def stop(self, after_input: float, after_signal: float) -> None:
        """Close its input, wait `after_input` if it reads that, send SIGTERM, wait `after_signal`, send SIGKILL."""
        self.steps.append(["stop", _nanoseconds(after_input), _nanoseconds(after_signal)])
