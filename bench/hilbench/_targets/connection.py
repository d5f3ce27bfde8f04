"""One connection to a board: its probe started, its lock taken and its work folder chosen."""

import contextlib
import dataclasses
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from hilbench._probe.client import FreeSpace, Probe
from hilbench._probe.link import Link, LinkError
from hilbench._probe.program import probe_program
from hilbench._targets.bootstrap import no_work_folder, start_probe
from hilbench._targets.lab import BoardSettings
from hilbench._targets.locks import BoardLock
from hilbench._transports.base import Attempt, Transport
from hilbench._transports.machine import QemuTransport
from hilbench_base.architectures import Arch
from hilbench_base.cache import file_sha256
from hilbench_base.errors import BenchError
from hilbench_base.units import format_quantity

# Bytes free in a work folder.
_LEAST_SPACE = 1 << 20
_AMPLE_SPACE = 64 << 20
_RAM_PER_CACHE_BYTE = 16  # a cache that is in memory takes at most a sixteenth of it


@dataclass(frozen=True)
class Connection:
    """A running probe on a board that this run holds."""

    probe: Probe
    arch: Arch
    workdir: str  # the folder in which each session makes its own
    boot_id: str | None  # tells a reboot from a lost link


@contextlib.contextmanager
def open_connection(
    transport: Transport, attempt: Attempt, settings: BoardSettings, lock: BoardLock
) -> Iterator[Connection]:
    with transport.shell(attempt) as shell:
        silence = settings.timeouts.link
        shell.settings = dataclasses.replace(shell.settings, deadline=silence, lease=2 * silence)
        try:
            arch, folders = start_probe(shell, settings.arch, settings.workdir, sudo=settings.sudo)
        except LinkError:
            raise  # and type nothing more, since a login or a boot loader may be listening by now
        except BenchError:
            shell.leave_loop()
            raise
        log = attempt.console_log
        log.clear_alarm()
        link = Link(shell.stream, shell.settings, log.add_line, owner=lock.holder, alarm=log.alarm)
        with contextlib.closing(Probe(link)) as probe:
            lock.on_board(probe)
            if isinstance(transport, QemuTransport):
                probe.use_ram(transport.ram)
            workdir, space = _choose_workdir(probe, folders)
            probe.open_workdir([workdir])
            probe.use_cache(_cache_capacity(probe, settings.cache, space))
            probe.cache_own_binary(file_sha256(probe_program(arch)))
            probe.reset()
            yield Connection(probe, arch, workdir, probe.read("/proc/sys/kernel/random/boot_id"))


def _cache_capacity(probe: Probe, wanted: int, space: FreeSpace) -> int:
    if not space.in_memory:
        return wanted
    return min(wanted, int(probe.describe()["ram"]) // _RAM_PER_CACHE_BYTE)


def _choose_workdir(probe: Probe, folders: Sequence[str]) -> tuple[str, FreeSpace]:
    """Every one is tried, since that also undoes and removes whatever a dead probe left in it."""
    usable: dict[str, FreeSpace] = {}
    causes = []
    for folder in folders:
        try:
            space = probe.try_workdir(folder)
        except LinkError:
            raise
        except BenchError as error:
            causes.append(str(error).removeprefix("no usable work folder (").removesuffix(")"))
            continue
        if space.free is not None and space.free < _LEAST_SPACE:
            causes.append(f"{folder} has {format_quantity(space.free, 'bytes')} free")
        else:
            usable[folder] = space
    if not usable:
        raise no_work_folder(causes)
    best = max(usable, key=lambda folder: _preference(usable[folder]))
    return best, usable[best]


def _preference(space: FreeSpace) -> tuple[int, bool]:
    """Enough space matters most. Then a disk, since only there can a start be cold."""
    useful_space = _AMPLE_SPACE if space.free is None else min(space.free, _AMPLE_SPACE)
    return useful_space, not space.in_memory
