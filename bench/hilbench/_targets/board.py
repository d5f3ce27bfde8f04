"""A target that is reached through a shell. It is held from first use until `close`."""

import contextlib
import functools
import logging
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from hilbench._probe.client import Probe
from hilbench._probe.link import LinkError
from hilbench._probe.roots import Root
from hilbench._probe.space import free_space, space_taken
from hilbench._record.target_info import TargetInfo
from hilbench._targets.base import (
    BOARD_WIDE_FAULTS,
    ON_DEMAND,
    STARTED_IN_QEMU,
    Reconnected,
    Target,
)
from hilbench._targets.board_root import BoardRoot
from hilbench._targets.connection import Connection
from hilbench._targets.connector import Connector
from hilbench._targets.lab import BoardSettings
from hilbench._targets.locks import LockTimeout
from hilbench._targets.power_switch import BoardSwitch
from hilbench._transports.machine import SOC_ARCH, Machine
from hilbench_base.architectures import ARCHITECTURES, Arch
from hilbench_base.errors import BenchError
from hilbench_base.processes import process_name
from hilbench_images.qemu import qemu_program

_log = logging.getLogger("hilbench")
_SPARE_SPACE = 1 << 20  # bytes, for folders and for what the subject writes


class BoardTarget(Target):
    """A board, real or emulated. One probe serves every session, and is reset after each."""

    def __init__(self, name: str, settings: BoardSettings) -> None:
        self.name = name
        self.physical = settings.physical
        self.allowed_faults = settings.allow
        if settings.transport.starts_qemu:
            self.allowed_faults = BOARD_WIDE_FAULTS
            self.emulator = STARTED_IN_QEMU
            self.clock = "host"
        self._settings = settings
        transport = settings.transport
        self._boots_our_image = isinstance(transport, Machine) and transport.has_our_card
        self._connector = Connector(name, settings)
        self._is_short_of_space = False
        self._was_found_emulated = False
        self._root = BoardRoot(name, self._connector, settings.cache)
        self._root_folder: str | None = None
        self._connection: Connection | None = None  # of the latest session

    def open(self) -> None:
        try:
            if self._boots_our_image:  # its boot waits for a session, by when a root is known
                self._connector.wiring()
                qemu_program(self.arch())
            else:
                self._connector.connection()
        except BenchError as error:
            raise BenchError(f"{self.name}: {error}") from None

    def arch(self) -> Arch:
        if self._boots_our_image:
            return SOC_ARCH
        assert self._connector.arch, "the board has not been opened"
        return self._connector.arch

    def subject_archs(self) -> list[Arch]:
        archs = super().subject_archs()
        return archs[::-1] if len(archs) > 1 and self._presents_itself_as_32_bit else archs

    @functools.cached_property
    def _presents_itself_as_32_bit(self) -> bool:
        compat = ARCHITECTURES[self.arch()].compat
        machine = self._connector.connection().probe.describe()["machine"]
        return compat is not None and machine == compat.uname_machine

    def emulator_pid(self) -> int | None:
        """The emulator that the transport knows of, or else the program behind the console.

        That program counts if it is QEMU, or once `describe` has found the board to be emulated.
        """
        if not self._connector.is_connected:
            return None
        wiring = self._connector.wiring()
        if pid := wiring.transport.emulator_pid():
            return pid
        console = wiring.transport.console or wiring.side_console
        pid = console.program_pid() if console else None
        if pid and (self._was_found_emulated or "qemu" in process_name(pid)):
            return pid
        return None

    @contextlib.contextmanager
    def connect(self, logs: Path) -> Iterator[Probe]:
        with self._connector.console_log.written_to(logs / "console.log"):
            self._root.attach_disk()
            connection = self._connector.live_connection()
            self.workdirs = [connection.workdir]
            if self._is_short_of_space:  # the probe may be a new one, after a lost link
                connection.probe.stop_storing()
            try:
                with self._reset_afterwards():
                    if connection is not self._connection:
                        connection.probe.drop_lasting_workdir(connection.workdir)
                    self._connection = connection
                    yield connection.probe
            except LinkError as error:
                if self._connector.is_connected:  # anew, if the session has cut the power
                    connection = self._connector.connection()
                what_happened = self._connector.recover(connection, error)
                if self._connector.is_connected:
                    raise Reconnected(what_happened) from None
                raise LinkError(what_happened) from None

    @contextlib.contextmanager
    def _reset_afterwards(self) -> Iterator[None]:
        try:
            yield
        except KeyboardInterrupt:
            self.close()
            raise
        finally:
            if self._connector.is_connected:
                self._connector.connection().probe.reset()

    def _check_is_up(self, probe: Probe) -> None:
        """A power cut replaces the probe, and raises if the board does not come back."""
        if self._connector.is_connected:
            self._connector.connection().probe.ping()

    def power_cut_means(self) -> BoardSwitch | None:
        power = self._settings.power
        if not power or "power-cut" not in self._settings.allow:
            return None
        return BoardSwitch(power, self._connector, self._prepare_again)

    def _prepare_again(self, probe: Probe) -> None:
        """For a session that goes on in another work folder, or with another probe."""
        if self._is_short_of_space:
            probe.stop_storing()
        if self._root_folder:
            probe.remove(self._root_folder)  # a link to where an earlier probe kept it
        self._bring_root(probe)

    def make_space(self, probe: Probe, sizes: Sequence[tuple[str, int]]) -> None:
        if not self._needs_cache_space(probe, sizes):
            return
        _log.info(
            "%s: its work folder is short of room, so files are sent each time and none is kept",
            self.name,
        )
        self._is_short_of_space = True
        probe.stop_storing()
        probe.use_cache(0)
        probe.open_workdir(self.workdirs)
        self._bring_root(probe)

    def expect_root(self, root: Root | None) -> None:
        self._root.expect(root)
        self._root_folder = root.folder if root else None

    def _bring_root(self, probe: Probe) -> None:
        self._root.bring(probe)

    def _needs_cache_space(self, probe: Probe, sizes: Sequence[tuple[str, int]]) -> bool:
        """Whether the files cannot fit beside their stored copies, but might fit without any."""
        free = free_space(probe)
        if free is None:
            return False
        placed = space_taken(probe, [size for _, size in sizes])
        if 2 * placed + _SPARE_SPACE <= free:
            return False
        if placed > free + self._settings.cache:  # emptying the cache would not be enough
            return False
        not_stored = [size for sha256, size in set(sizes) if not probe.has_stored(sha256, size)]
        return placed + space_taken(probe, not_stored) + _SPARE_SPACE > free

    def describe(self, probe: Probe) -> TargetInfo:
        info = super().describe(probe)
        if self._connector.wiring().power_cycle:
            info.capabilities.append("reset")
        self._was_found_emulated = bool(info.emulated)
        return info

    def provenance(self) -> dict[str, Any]:
        transport = self._connector.wiring().transport
        return {
            "transport": transport.kind,
            "workdir": self._connector.connection().workdir,
            **transport.provenance(),
        }

    def state(self) -> str:
        if self._settings.transport.starts_qemu:
            return ON_DEMAND
        try:
            connection = self._connector.connect_without_waiting()
        except LockTimeout as timeout:
            return f"held by {timeout.holder}"
        info = self.describe(connection.probe)
        system = f"{connection.arch}, Linux {info.kernel}"
        return f"free: {info.model}, {system}" if info.model else f"free: {system}"

    def close(self) -> None:
        try:
            self._root.clear()
        finally:
            self._connector.close()
