"""Programs on the host. Every one that the bench runs is started by `start_program`."""

import contextlib
import ctypes
import os
import shutil
import signal
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from hilbench_base.errors import BenchError

Command = Sequence[str | Path]
Process = subprocess.Popen[bytes]

_PR_SET_PDEATHSIG = 1
_PROGRESS_INTERVAL = 3  # seconds
_QUOTED_STDERR_LINES = 12


class ProgramTimeout(BenchError):
    """A program on the host was killed at its deadline."""


class ProgramResult(NamedTuple):
    """How a program ended. An output that was sent elsewhere is empty."""

    exit_code: int
    stdout: str
    stderr: str


class HostTimes(NamedTuple):
    """The nanoseconds for which a process's threads have run, and have waited for a core."""

    running: int
    waiting: int


def find_program(name: str, package: str) -> str:
    """Its path. If it is missing, the error names the Debian package that has it."""
    # Debian keeps mke2fs in sbin, which is not on an ordinary user's PATH.
    path = shutil.which(name, path=os.pathsep.join([*os.get_exec_path(), "/usr/sbin", "/sbin"]))
    if not path:
        raise BenchError(f"{name} is not installed; run: sudo apt-get install {package}")
    return path


def die_with_parent() -> Callable[[], None]:
    """Returns what a child must call, to be killed when the thread that started it ends."""
    parent = os.getpid()
    prctl = ctypes.CDLL(None).prctl

    def in_child() -> None:
        prctl(_PR_SET_PDEATHSIG, signal.SIGKILL, 0, 0, 0)
        if os.getppid() != parent:  # it died before the request was made
            os._exit(1)

    return in_child


def start_program(command: Command, **options: Any) -> Process:
    """Takes the options of `subprocess.Popen`. The caller must see that the program ends."""
    try:
        return subprocess.Popen(command, **options)
    except OSError as error:
        raise BenchError(f"cannot run {command[0]}: {error.strerror}") from None


def wait_or_kill(process: Process, timeout: float) -> bool:
    """Whether it ended within `timeout` seconds. If not it is killed, but its children are not."""
    try:
        process.wait(timeout)
    except subprocess.TimeoutExpired:
        return False
    finally:
        process.kill()
        process.wait()
    return True


def _kill_group(process: Process) -> None:
    with contextlib.suppress(ProcessLookupError):
        os.killpg(process.pid, signal.SIGKILL)


@contextlib.contextmanager
def background_program(command: Command, **options: Any) -> Iterator[Process]:
    """A program that is killed, with its children, when the block ends or the bench dies.

    It has a session of its own, so Ctrl-C leaves it running while the bench needs it to clean up.
    """
    process = start_program(
        command, start_new_session=True, preexec_fn=die_with_parent(), **options
    )
    with process:
        try:
            yield process
        finally:
            _kill_group(process)


def run_program(
    command: Command,
    timeout: float,
    *,
    name: str | None = None,
    stdin: bytes = b"",
    while_waiting: Callable[[], object] | None = None,
    **options: Any,
) -> ProgramResult:
    """Runs a program to its end, or kills it after `timeout` seconds and raises ProgramTimeout.

    `name` is what that error calls it. `while_waiting` is called every few seconds, to show
    progress. Other options go to `subprocess.Popen`. With `start_new_session`, a program that is
    killed takes its children with it; one that ends by itself may leave a daemon behind.
    """
    deadline = time.monotonic() + timeout
    outputs = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with (
        _input_holding(stdin) as input_file,
        start_program(command, stdin=input_file, **(outputs | options)) as process,
    ):
        try:
            while (left := deadline - time.monotonic()) > 0:
                wait = min(left, _PROGRESS_INTERVAL) if while_waiting else left
                with contextlib.suppress(subprocess.TimeoutExpired):
                    printed = process.communicate(timeout=wait)
                    stdout, stderr = ((data or b"").decode(errors="replace") for data in printed)
                    return ProgramResult(process.returncode, stdout, stderr)
                if while_waiting:
                    while_waiting()
            name = name or Path(command[0]).name
            raise ProgramTimeout(f"{name} did not finish within {timeout:g} s")
        except BaseException:
            if options.get("start_new_session"):
                _kill_group(process)
            process.kill()
            raise


@contextlib.contextmanager
def _input_holding(content: bytes) -> Iterator[int]:
    """A program's input. Unlike a pipe, it need not be fed while the program runs."""
    if not content:
        yield subprocess.DEVNULL
        return
    with tempfile.TemporaryFile() as file:
        file.write(content)
        file.seek(0)
        yield file.fileno()


def tool_output(name: str, package: str, arguments: Sequence[str], timeout: float = 60) -> str:
    """What a program from a Debian package prints. Its failure is a bench error."""
    result = run_program([find_program(name, package), *arguments], timeout)
    if result.exit_code:
        last_lines = result.stderr.splitlines()[-_QUOTED_STDERR_LINES:]
        raise BenchError(f"{name} failed:\n" + "\n".join(last_lines))
    return result.stdout


def host_times(pid: int) -> HostTimes:
    """Summed over the threads that the process has now."""
    running = waiting = 0
    with contextlib.suppress(OSError):  # the process may have ended
        for thread in Path(f"/proc/{pid}/task").iterdir():
            with contextlib.suppress(OSError):  # and so may a thread
                on_core, in_queue, _ = map(int, (thread / "schedstat").read_text().split())
                running += on_core
                waiting += in_queue
    return HostTimes(running, waiting)


def process_name(pid: int) -> str:
    """Empty if the process has ended."""
    try:
        return Path(f"/proc/{pid}/comm").read_text(errors="replace").strip()
    except OSError:
        return ""


def busiest_process(pid: int) -> int:
    """Of a process and its descendants, the one that has used the most CPU time."""
    return max(_process_tree(pid), key=lambda member: host_times(member).running)


def _process_tree(pid: int) -> list[int]:
    tree = [pid]
    with contextlib.suppress(OSError):  # a process may end at any time
        for children in Path(f"/proc/{pid}/task").glob("*/children"):
            for child in children.read_text().split():
                tree += _process_tree(int(child))
    return tree
