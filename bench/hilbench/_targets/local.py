"""This machine."""

import contextlib
import platform
import socket
import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path

from hilbench._probe.client import Probe
from hilbench._probe.link import Link
from hilbench._probe.program import probe_program
from hilbench._targets.base import Target
from hilbench._targets.discovery import arch_of
from hilbench_base.architectures import Arch


class LocalTarget(Target):
    name = "local"
    clock = "host"

    def __init__(self) -> None:
        self.workdirs = ["/var/tmp", tempfile.gettempdir()]

    def arch(self) -> Arch:
        return arch_of(platform.machine())

    @contextlib.contextmanager
    def connect(self, logs: Path) -> Iterator[Probe]:
        ours, theirs = socket.socketpair()
        with theirs:
            # In a session of its own, Ctrl-C reaches it only as the end of its stream, and it then cleans up.
            program = probe_program(self.arch())
            process = subprocess.Popen(
                [program], stdin=theirs.fileno(), stdout=theirs.fileno(), start_new_session=True
            )
        try:
            with ours, contextlib.closing(Probe(Link(ours), is_near=True)) as probe:
                yield probe
        finally:
            try:
                process.wait(30)
            except subprocess.TimeoutExpired:
                process.kill()
