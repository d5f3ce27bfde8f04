"""The steps of one run of a program. They all go to the probe first, so the link is never in a figure."""

from collections.abc import Mapping, Sequence
from typing import Literal

from hilbench._probe.patterns import to_posix
from hilbench._probe.words import Word

_LOG_SIZE = 16 << 10


def _nanoseconds(seconds: float) -> int:
    return round(seconds * 1e9)


def _assignments(environment: Mapping[str, str]) -> list[str]:
    return [f"{name}={value}" for name, value in environment.items()]


class Script:
    def __init__(self, folder: str, timeout: float, keep: int | None = None, *, virtual: bool = False) -> None:
        """`timeout` applies to each step. The first `keep` bytes of each output come back, and its end.

        `virtual` says that the target is on the instruction clock.
        """
        self.timeout, self.virtual = timeout, virtual
        self.steps: list[list[Word]] = [["enter", folder, _nanoseconds(timeout), keep or _LOG_SIZE, virtual]]

    @property
    def longest_silence(self) -> float:
        """The host's own deadline: a step, stretched by sampling, then the wait for it to die."""
        return 5 * self.timeout + 90

    def patterns(self, ready: str | None, ignore: str | None) -> None:
        for step, pattern in (("ready-pattern", ready), ("ignore-pattern", ignore)):
            if pattern is not None:
                self.steps.append([step, *to_posix(pattern)])

    def expect_file(self, path: str) -> None:
        self.steps.append(["expect-file", path])

    def expect_socket(self, path_or_port: str) -> None:
        self.steps.append(["expect-socket", path_or_port])

    def use(self, what: Literal["terminal", "socket", "lengths"]) -> None:
        self.steps.append([f"use-{what}", True])

    def use_serial(self, link: str) -> None:
        self.steps.append(["use-serial", link])

    def measure_memory(self, *, in_detail: bool = False) -> None:
        self.steps.append(["measure-memory", in_detail])

    def measure_time(self) -> None:
        self.steps.append(["measure-time"])

    def evict(self, paths: Sequence[str], *, required: bool = True) -> None:
        self.steps.append(["evict", required, *paths])

    def truncate(self, path: str) -> None:
        self.steps.append(["truncate", path])

    def corrupt(self, path: str, seed: int, count: int) -> None:
        self.steps.append(["corrupt", path, seed, count])

    def bad_block(self, image: str, path: str, offset: int, image_offset: int, *, armed: bool) -> None:
        self.steps.append(["bad-block", image, path, offset, image_offset, armed])

    def strict_alignment(self) -> None:
        self.steps.append(["strict-alignment"])

    def cap(self, size: int) -> None:
        self.steps.append(["cap", size])

    def tmpfs(self, folder: str, *, full: bool) -> None:
        self.steps.append(["tmpfs", folder, full])

    def watch(self, path: str) -> None:
        self.steps.append(["watch", path])

    def spawn(self, argv: Sequence[str], environment: Mapping[str, str]) -> None:
        self.steps.append(["spawn", argv, _assignments(environment)])

    def run(self, argv: Sequence[str], environment: Mapping[str, str], stdin: bytes, exit_codes: Sequence[int]) -> None:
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

    def ask(self, request: bytes) -> None:
        self.steps.append(["ask", request])

    def soak(self, requests: Sequence[bytes], count: int, duration: float, interval: float, windows: int) -> None:
        """Asks them round and round, for `count` or else `duration`, and samples memory as each window ends."""
        self.steps.append(["soak", count, _nanoseconds(duration), _nanoseconds(interval), windows, *requests])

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

    def linger(self, quiet: float, longest: float, *, close_input: bool = True) -> None:
        """Let it run until it ends, has been idle for `quiet`, or `longest` has passed."""
        self.steps.append(["linger", close_input, _nanoseconds(quiet), _nanoseconds(longest)])
