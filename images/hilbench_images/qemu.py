"""The one place that starts QEMU."""

import contextlib
import socket
import subprocess
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import IO, NamedTuple

from hilbench_base.architectures import EMULATIONS, Arch
from hilbench_base.processes import Process, background_program, find_program, tool_output


class Qemu(NamedTuple):
    """A running QEMU, and the host's end of each of its character devices, by id."""

    process: Process
    chardevs: dict[str, socket.socket]


def qemu_program(arch: Arch) -> str:
    """Its path. If it is missing, the error names the package to install."""
    emulation = EMULATIONS[arch]
    return find_program(emulation.program, emulation.package)


def qemu_version(arch: Arch) -> str:
    emulation = EMULATIONS[arch]
    return tool_output(emulation.program, emulation.package, ["--version"]).partition("\n")[0]


@contextlib.contextmanager
def running_qemu(
    arch: Arch,
    options: Sequence[str | Path],
    *,
    output: IO[bytes],
    chardevs: Sequence[str] = (),
    cwd: Path | None = None,
) -> Iterator[Qemu]:
    """Runs QEMU until the block ends, or until the thread that started it does.

    `options` may use a character device with each id in `chardevs`. These are inherited socket
    pairs, so there is no port to collide on, and no stale guest can answer in place of this one.
    QEMU's own messages go to `output`.
    """
    command = [qemu_program(arch), *options]
    host_ends = {}
    inherited = []
    with contextlib.ExitStack() as resources:
        # Our copies of QEMU's ends are closed once it has started, so that its exit reads as EOF.
        with contextlib.ExitStack() as qemu_ends:
            for name in chardevs:
                host_end, qemu_end = socket.socketpair()
                host_ends[name] = resources.enter_context(host_end)
                fd = qemu_ends.enter_context(qemu_end).fileno()
                inherited.append(fd)
                command += ["-chardev", f"socket,id={name},fd={fd}"]
            streams = {"stdin": subprocess.DEVNULL, "stdout": output, "stderr": output}
            process = resources.enter_context(
                background_program(command, cwd=cwd, pass_fds=inherited, **streams)
            )
        yield Qemu(process, host_ends)
