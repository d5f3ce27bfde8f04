"""Processes on the host that must not outlive the bench."""

import contextlib
import ctypes
import os
import signal
import subprocess
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from hilbench_toolchain._errors import BenchError

_PR_SET_PDEATHSIG = 1


def die_with_parent() -> Callable[[], None]:
    """Returns what a child must call. The kernel then kills it when the thread that started it ends."""
    parent, prctl = os.getpid(), ctypes.CDLL(None).prctl

    def in_child() -> None:
        prctl(_PR_SET_PDEATHSIG, signal.SIGKILL, 0, 0, 0)
        if os.getppid() != parent:
            os._exit(1)

    return in_child


@contextlib.contextmanager
def helper(command: Sequence[str], **options: Any) -> Iterator["subprocess.Popen[bytes]"]:
    """In a session of its own, so that Ctrl-C leaves it running for as long as the bench needs it to clean up."""
    try:
        process = subprocess.Popen(command, start_new_session=True, preexec_fn=die_with_parent(), **options)
    except OSError as error:
        raise BenchError(f"cannot run {command[0]}: {error.strerror}") from None
    with process:
        try:
            yield process
        finally:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
