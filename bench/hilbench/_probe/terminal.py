"""The user's terminal, joined to a shell that the probe runs."""

import contextlib
import os
import select
import shutil
import sys
import termios
import tty
from collections.abc import Iterator

from hilbench._probe.client import Probe

_END_OF_INPUT = b"\nexit\n"
_IDLE = 0.1


@contextlib.contextmanager
def _raw(fd: int) -> Iterator[None]:
    cooked = termios.tcgetattr(fd)
    tty.setraw(fd, termios.TCSADRAIN)
    try:
        yield
    finally:
        termios.tcsetattr(fd, termios.TCSADRAIN, cooked)


def interact(probe: Probe) -> int:
    """Returns the shell's exit code."""
    keyboard = sys.stdin.fileno()
    is_terminal = os.isatty(keyboard)
    probe.open_terminal(os.environ.get("TERM", "vt100") if is_terminal else "dumb")
    inputs, keys, shown = [keyboard], b"", b""
    with _raw(keyboard) if is_terminal else contextlib.nullcontext():
        while True:
            if not keys and select.select(inputs, [], [], 0 if shown else _IDLE)[0]:
                keys = os.read(keyboard, 512)
                if not keys:
                    inputs, keys = [], _END_OF_INPUT
            taken, shown, code = probe.type(keys, *shutil.get_terminal_size())
            keys = keys[taken:]
            sys.stdout.buffer.write(shown)
            sys.stdout.buffer.flush()
            if code is not None:
                return code
