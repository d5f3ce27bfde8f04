"""The steps of one run of a program.

They all go to the probe before the first is run, so the link's delay is never in a figure.
"""

import enum
from collections.abc import Mapping, Sequence

from hilbench._probe.patterns import to_posix
from hilbench._probe.words import Word

_LOG_SIZE = 16 << 10  # bytes kept of the start of each output
LONGEST_REPEATED_REQUEST = 1 << 10  # bytes; a longer one is in the script only once


def _nanoseconds(seconds: float) -> int:
    return round(seconds * 1e9)


def _assignments(environment: Mapping[str, str]) -> list[str]:
    return [f"{name}={value}" for name, value in environment.items()]


class Tracing(enum.Enum):
    """Whether a run is traced. That shows crashes and system calls, but slows the subject."""

    OFF = enum.auto()
    ON = enum.auto()
    # For a subject that is known to meet its deadlines untraced: its stops stretch them freely.
    PATIENT = enum.auto()


class Script:
    """A list of steps for the probe.

    A step is declared, with its fields, by STEP(...) in the C file that implements it. `add` takes
    any step by name. The other methods are shorthand for those in common use.
    """

    def __init__(
        self,
        folder: str,
        timeout: float,
        keep: int | None = None,
        *,
        virtual: bool = False,
        tracing: Tracing = Tracing.ON,
    ) -> None:
        """Begins a script that runs in `folder`.

        `timeout` applies to each step. The first `keep` bytes of each output come back, and its
        end. `virtual` says that the target is on the instruction clock.
        """
        self.timeout = timeout
        self.virtual = virtual
        self.keeps_requests = True  # the long ones, on the target, in case they are asked again
        self.steps: list[list[Word]] = []
        self._kept_requests: dict[bytes, int] = {}
        self.add("enter", folder, _nanoseconds(timeout), keep or _LOG_SIZE, virtual)
        if tracing == Tracing.OFF:
            self.add("untraced")
        if tracing == Tracing.PATIENT:
            self.add("be-patient")

    def add(self, name: str, *fields: Word) -> None:
        """Adds a step. The probe runs no script with a step that is unknown or malformed.

        Give an int for a `number`, a bool for a `flag`, a str for a `text`, a list of str for
        `texts`, and bytes for `bytes`.
        """
        self.steps.append([name, *fields])

    @property
    def longest_silence(self) -> float:
        """The host's own deadline: a step, stretched by sampling, then the wait for it to die."""
        return 5 * self.timeout + 90

    def notice_escape(self) -> None:
        """End the run if the subject makes a process that cannot be traced."""
        self.add("notice-escape")

    def patterns(self, ready: str | None, ignore: str | None, reply_end: str | None = None) -> None:
        """Set the patterns for its ready line, lines that are not replies, and last lines."""
        for name, pattern in (("ready", ready), ("ignore", ignore), ("reply-end", reply_end)):
            if pattern is not None:
                self.add(f"{name}-pattern", *to_posix(pattern))

    def expect_file(self, path: str) -> None:
        """It is not ready until this file exists."""
        self.add("expect-file", path)

    def expect_socket(self, path_or_port: str) -> None:
        """It is not ready until this socket takes a connection."""
        self.add("expect-socket", path_or_port)

    def use_terminal(self) -> None:
        """Make its standard output a terminal."""
        self.add("use-terminal")

    def measure_memory(self, *, in_detail: bool = False, halt_at_ready: bool = False) -> None:
        """Find its peak memory.

        `halt_at_ready` keeps it from running past its ready line, at the price of a stop at each
        line that it prints.
        """
        self.add("measure-memory", in_detail, halt_at_ready)

    def follow_files(self, *, list_them: bool = False) -> None:
        """Follow the files that it opens for writing, and memory that it need not map."""
        self.add("follow-files", list_them)

    def follow_effects(self) -> None:
        """Note whether it changes anything besides its own processes."""
        self.add("follow-effects")

    def measure_time(self) -> None:
        """Give CPU time and time lost to others with each time stamp."""
        self.add("measure-time")

    def evict(self, paths: Sequence[str], *, required: bool = True) -> None:
        """Drop files from the page cache. A folder stands for all that is in it."""
        self.add("evict", required, *paths)

    def truncate(self, path: str) -> None:
        """Cut a file to half its size."""
        self.add("truncate", path)

    def corrupt(self, path: str, seed: int, count: int) -> None:
        """Change `count` bytes, spread over the whole file."""
        self.add("corrupt", path, seed, count)

    def bad_block(
        self, image: str, path: str, offset: int, image_offset: int, *, armed: bool
    ) -> None:
        """Serve `path` from a disk image on which, if armed, one block cannot be read."""
        self.add("bad-block", image, path, offset, image_offset, armed)

    def strict_alignment(self) -> None:
        """Make misaligned accesses raise SIGBUS."""
        self.add("strict-alignment")

    def cap(self, size: int) -> None:
        """Limit its memory to `size` bytes."""
        self.add("cap", size)

    def tmpfs(self, folder: str, *, full: bool) -> None:
        """Put a tmpfs in a folder's place."""
        self.add("tmpfs", folder, full)

    def watch_file(self, path: str) -> None:
        """Note the parts of a file that it reads, maps and touches."""
        self.add("watch-file", path)

    def watch_folder(self, path: str) -> None:
        """Note the room that it takes in a folder."""
        self.add("watch-folder", path)

    def watch_input(self) -> None:
        """Note whether it reads its standard input."""
        self.add("watch-input")

    def cut_when_mapped(self, size: int) -> None:
        """Cut the watched file to `size` as soon as more of it is mapped."""
        self.add("cut-when-mapped", size)

    def strike(self, offset: int) -> None:
        """Note whether the watched file is mapped and copied from `offset` on.

        This goes just before the step that damages that part.
        """
        self.add("strike", offset)

    def spawn(self, argv: Sequence[str], environment: Mapping[str, str]) -> None:
        self.add("spawn", argv, _assignments(environment))

    def run(
        self,
        argv: Sequence[str],
        environment: Mapping[str, str],
        stdin: bytes,
        exit_codes: Sequence[int],
    ) -> None:
        """Run one process, whose whole output is a reply if it exits with one of those codes."""
        self.add("run", argv, _assignments(environment), stdin, bytes(exit_codes))

    def feed(self, stdin: bytes) -> None:
        """Give it all of its input."""
        self.add("feed", stdin)

    def await_ready(self, *, or_listening: bool = False) -> None:
        """Wait until it is ready or, with `or_listening`, waits for input."""
        self.add("listening" if or_listening else "ready")

    def settle(self) -> None:
        """Wait, briefly, until every thread sleeps."""
        self.add("settle")

    def await_listener(self) -> None:
        """Wait, for up to a second, until it waits for input."""
        self.add("await-listener")

    def ask(self, request: bytes) -> None:
        """Send a request that is already framed, and wait for its reply."""
        if len(request) <= LONGEST_REPEATED_REQUEST or not self.keeps_requests:
            self.add("ask", request)
            return
        if request not in self._kept_requests:
            self._kept_requests[request] = len(self._kept_requests)
            self.add("keep-request", request)
        self.add("ask-kept", self._kept_requests[request])

    def ask_together(
        self, requests: Sequence[bytes], clients: int, warmup: int, count: int
    ) -> None:
        """Ask `count` round and round, with one in flight for each client.

        The list begins again after the first `warmup`.
        """
        self.add("ask-together", clients, warmup, count, *requests)

    def soak(
        self, requests: Sequence[bytes], count: int, duration: float, interval: float, windows: int
    ) -> None:
        """Ask round and round, for `count` or else `duration`; sample memory after each window."""
        self.add("soak", count, _nanoseconds(duration), _nanoseconds(interval), windows, *requests)

    def sample(self) -> None:
        """Settle, and read its memory."""
        self.add("sample")

    def count_activity(self) -> None:
        """Read its totals of page faults and allocation calls."""
        self.add("activity")

    def check_alive(self) -> None:
        """Note whether any of its threads is left."""
        self.add("alive")

    def await_exit(self) -> None:
        """Close its input; the first process must then end."""
        self.add("wait")

    def linger(self, quiet: float, longest: float) -> None:
        """Let it finish what it is doing.

        That is until it ends, waits with no timer, is all but still for `quiet`, or `longest` has
        passed.
        """
        self.add("linger", _nanoseconds(quiet), _nanoseconds(longest))

    def stop(self, after_input: float, after_signal: float) -> None:
        """End it as an init system would.

        Close its input, wait `after_input` if it reads that, send SIGTERM, wait `after_signal`,
        and send SIGKILL.
        """
        self.add("stop", _nanoseconds(after_input), _nanoseconds(after_signal))
