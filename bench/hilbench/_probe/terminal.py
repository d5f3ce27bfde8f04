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
_IDLE_INTERVAL = 0.1  # seconds between exchanges while nothing is typed or printed
_READ_SIZE = 512  # bytes


@contextlib.contextmanager
def _raw_mode(fd: int) -> Iterator[None]:
    cooked = termios.tcgetattr(fd)
    tty.setraw(fd, termios.TCSADRAIN)
    try:
        yield
    finally:
        termios.tcsetattr(fd, termios.TCSADRAIN, cooked)


def interact(probe: Probe) -> int:
    """Opens a shell for the user, and returns its exit code."""
    keyboard = sys.stdin.fileno()
    if not os.isatty(keyboard):
        probe.open_terminal("dumb")
        return _relay(probe, keyboard)
    probe.open_terminal(os.environ.get("TERM", "vt100"))
    with _raw_mode(keyboard):
        return _relay(probe, keyboard)


def _relay(probe: Probe, keyboard: int) -> int:
    open_inputs = [keyboard]
    keys = b""
    timeout = _IDLE_INTERVAL
    while True:
        if not keys and select.select(open_inputs, [], [], timeout)[0]:
            keys = os.read(keyboard, _READ_SIZE)
            if not keys:
                open_inputs.clear()
                keys = _END_OF_INPUT
        update = probe.send_keys(keys, *shutil.get_terminal_size())
        keys = keys[update.keys_taken :]
        sys.stdout.buffer.write(update.output)
        sys.stdout.buffer.flush()
        if update.exit_code is not None:
            return update.exit_code
        timeout = 0 if update.output else _IDLE_INTERVAL
