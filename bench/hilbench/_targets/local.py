"""This machine."""

import contextlib
import platform
import socket
import tempfile
from collections.abc import Iterator
from pathlib import Path

from hilbench._probe.client import Probe
from hilbench._probe.link import Link
from hilbench._probe.program import probe_program
from hilbench._targets.base import Target
from hilbench._targets.discovery import arch_of
from hilbench_base.architectures import Arch
from hilbench_base.processes import start_program, wait_or_kill

_CLEANUP_TIMEOUT = 30  # seconds


class LocalTarget(Target):
    """The host itself, with a new probe for each session."""

    name = "local"
    clock = "host"

    def __init__(self) -> None:
        self.workdirs = ["/var/tmp", tempfile.gettempdir()]

    def arch(self) -> Arch:
        return arch_of(platform.machine())

    @contextlib.contextmanager
    def connect(self, logs: Path) -> Iterator[Probe]:
        program = probe_program(self.arch())
        ours, theirs = socket.socketpair()
        with theirs:
            # The probe must outlive the bench, so it has a session of its own and is not tied to
            # its parent. Ctrl-C or a kill reaches it as the end of its stream, and it cleans up.
            process = start_program([program], stdin=theirs, stdout=theirs, start_new_session=True)
        try:
            with ours, contextlib.closing(Probe(Link(ours), store_files=False)) as probe:
                yield probe
        finally:
            wait_or_kill(process, _CLEANUP_TIMEOUT)
