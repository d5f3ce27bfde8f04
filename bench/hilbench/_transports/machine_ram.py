"""A QEMU machine's RAM as a file that the bench can open, to send files by it.

The guest sees the same machine either way: it gains no device, and no way to reach the host.
"""

import contextlib
import os
import re
from collections.abc import Sequence
from pathlib import Path

from hilbench._probe.ram_window import WindowError
from hilbench_base.architectures import Arch
from hilbench_base.processes import ProgramTimeout, run_program
from hilbench_images.qemu import qemu_program

_BACKEND = "memory-backend-memfd"  # QEMU names the file after it too
_RAM_OPTION = re.compile(
    r"^--?(m|mem-path|numa|readconfig|incoming|loadvm)$|\b(memory[-_]backend|memory\.size)"
)
_TIMEOUT = 30  # seconds


def option_about_ram(options: Sequence[str]) -> str | None:
    """The first of a user's options with which `sharing_options` might clash."""
    return next((option for option in options if _RAM_OPTION.search(option)), None)


def sharing_options(size: int) -> list[str]:
    backend = f"{_BACKEND},id=hilbench-ram,size={size},share=on"
    return ["-object", backend, "-machine", "memory-backend=hilbench-ram"]


def default_ram_size(arch: Arch, machine: str) -> int:
    """The bytes that QEMU gives that machine when it is not told, or 0 if it does not say."""
    options = ["-M", machine, "-S", "-no-user-config", "-nodefaults", "-display", "none"]
    command = [qemu_program(arch), *options, "-monitor", "stdio"]
    try:
        answer = run_program(command, _TIMEOUT, stdin=b"info memory_size_summary\nquit\n").stdout
    except ProgramTimeout:
        return 0
    size = re.search(r"base memory: (\d+)", answer)
    return int(size[1]) if size else 0


def open_ram(qemu_pid: int) -> int:
    """A descriptor of the RAM of a QEMU that was started with `sharing_options`."""
    try:
        for path in Path(f"/proc/{qemu_pid}/fd").iterdir():
            with contextlib.suppress(FileNotFoundError):  # QEMU has just closed that one
                if str(path.readlink()).startswith(f"/memfd:{_BACKEND}"):
                    return os.open(path, os.O_RDWR)
    except OSError as error:
        raise WindowError(f"QEMU's RAM cannot be opened ({error.strerror})") from None
    raise WindowError("QEMU's RAM is not to be found; is QEMU started through a script?")
