"""One stay on a board: its probe started, its lock taken and its work folder chosen."""

import contextlib
import dataclasses
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from hilbench._probe.client import FreeSpace, Probe
from hilbench._probe.link import Link, LinkError
from hilbench._probe.program import probe_program
from hilbench._targets.board_probe import BoardProbe
from hilbench._targets.bootstrap import no_work_folder, start_probe
from hilbench._targets.lab import BoardSettings
from hilbench._targets.locks import BoardLock
from hilbench._transports.base import Attempt, Transport
from hilbench_base.architectures import Arch
from hilbench_base.cache import file_sha256
from hilbench_base.errors import BenchError
from hilbench_base.units import format_quantity

_LEAST_ROOM, _AMPLE_ROOM = 1 << 20, 64 << 20


@dataclass(frozen=True)
class Connection:
    probe: BoardProbe
    arch: Arch
    workdir: str
    boot_id: str | None


@contextlib.contextmanager
def connection(
    transport: Transport, attempt: Attempt, settings: BoardSettings, turn: BoardLock
) -> Iterator[Connection]:
    console, silence = attempt.console, settings.timeouts.link
    with transport.shell(attempt) as shell:
        shell.terms = dataclasses.replace(shell.terms, deadline=silence, lease=2 * silence)
        try:
            arch, folders = start_probe(shell, settings.arch, settings.workdir, sudo=settings.sudo)
        except BenchError as error:
            if not isinstance(
                error, LinkError
            ):  # or it may be a login or a boot loader that listens by now
                shell.leave_loop()
            raise
        console.forget()
        link = Link(
            shell.stream, shell.terms, console.add_line, owner=turn.holder, alarm=console.alarm
        )
        probe = BoardProbe(link)
        with contextlib.closing(probe):
            turn.on_board(probe)
            workdir, room = _choose_workdir(probe, folders)
            probe.open_workdir([workdir])
            in_memory = int(probe.describe()["ram"]) // 16
            probe.use_cache(min(settings.cache, in_memory) if room.in_memory else settings.cache)
            probe.keep_itself(file_sha256(probe_program(arch)))
            probe.reset()
            yield Connection(probe, arch, workdir, probe.read("/proc/sys/kernel/random/boot_id"))


def _choose_workdir(probe: Probe, folders: Sequence[str]) -> tuple[str, FreeSpace]:
    """Every one is tried, since that also undoes and removes whatever a dead probe left in it."""
    usable, causes = [], []
    for folder in folders:
        try:
            room = probe.try_workdir(folder)
        except LinkError:
            raise
        except BenchError as error:
            causes.append(str(error).removeprefix("no usable work folder (").removesuffix(")"))
            continue
        if room.free is not None and room.free < _LEAST_ROOM:
            causes.append(f"{folder} has {format_quantity(room.free, 'bytes')} free")
        else:
            usable.append((folder, room))
    if not usable:
        raise no_work_folder(causes)
    # Enough room matters most. Then a disk, since only there can a start be cold.
    return max(
        usable,
        key=lambda found: (min(found[1].free or _AMPLE_ROOM, _AMPLE_ROOM), not found[1].in_memory),
    )
