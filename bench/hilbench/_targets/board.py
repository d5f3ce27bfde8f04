"""A target that is reached through a shell. It is held from first use until `close`, and brought back if it is lost."""

import contextlib
import functools
import logging
import time
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import tenacity

from hilbench._probe.client import Probe
from hilbench._probe.link import BoardBusy, LinkError
from hilbench._probe.space import free_space, space_taken
from hilbench._record.target_info import TargetInfo
from hilbench._targets.base import BOARD_WIDE, OUR_QEMU, Target
from hilbench._targets.connection import Connection, connection
from hilbench._targets.lab import BoardSettings
from hilbench._targets.locks import BoardLock, LockTimeout
from hilbench._transports.base import Attempt, Wiring
from hilbench._transports.console import ConsoleLog, watching
from hilbench_base.architectures import Arch
from hilbench_base.errors import BenchError

_log = logging.getLogger("hilbench")
_GLANCE = 10
_SPARE_ROOM = 1 << 20  # for folders, and for what the subject writes


class BoardTarget(Target):
    def __init__(self, name: str, settings: BoardSettings) -> None:
        self.name = name
        self.physical = settings.physical
        self.allowed = BOARD_WIDE if settings.qemu else settings.allow
        if settings.qemu:
            self.emulator, self.clock = OUR_QEMU, "host"
        self._settings, self._timeouts = settings, settings.timeouts
        self._console = ConsoleLog()
        self._held = contextlib.ExitStack()  # for the whole run
        self._linked = contextlib.ExitStack()  # until the link is lost
        self._wiring: Wiring | None = None
        self._connection: Connection | None = None
        self._arch = settings.arch
        self._was_reached = False
        self._is_short_of_room = False
        self._patience_for_turn = self._timeouts.lock

    @functools.cached_property
    def _turn(self) -> BoardLock:
        """Not made before it is needed, since it names the process, which may be forked by then."""
        return BoardLock(self.name, self._patience_for_turn)

    def open(self) -> None:
        try:
            self._connected()
        except BenchError as error:
            raise BenchError(f"{self.name}: {error}") from None

    def arch(self) -> Arch:
        assert self._arch, "the board has not been opened"
        return self._arch

    @contextlib.contextmanager
    def connect(self, logs: Path) -> Iterator[Probe]:
        with self._console.written_to(logs / "console.log"):
            current = self._checked()
            self.workdirs = [current.workdir]
            if self._is_short_of_room:  # the probe may be a new one, after a lost link
                current.probe.stop_storing()
            try:
                try:
                    yield current.probe
                except KeyboardInterrupt:
                    self.close()
                    raise
                finally:
                    if self._connection:
                        current.probe.reset()
            except LinkError as error:
                raise LinkError(self._recover(current, error)) from None

    def make_space(self, probe: Probe, sizes: Sequence[tuple[str, int]]) -> None:
        current, free = self._connected(), free_space(probe)
        placed = space_taken(probe, (size for _, size in sizes))
        if free is None or 2 * placed + _SPARE_ROOM <= free or placed > free + self._settings.cache:
            return
        to_store = (
            size for sha256, size in set(sizes) if not current.probe.has_stored(sha256, size)
        )
        if placed + space_taken(probe, to_store) + _SPARE_ROOM <= free:
            return
        _log.info(
            "%s: its work folder is short of room, so files are sent each time and none is kept",
            self.name,
        )
        self._is_short_of_room = True
        current.probe.stop_storing()
        probe.use_cache(0)
        probe.open_workdir(self.workdirs)

    def describe(self, probe: Probe) -> TargetInfo:
        found = super().describe(probe)
        found.capabilities += ["reset"] * bool(self._wired().power_cycle)
        return found

    def provenance(self) -> dict[str, Any]:
        transport = self._wired().transport
        return {
            "transport": transport.kind,
            "workdir": self._connected().workdir,
            **transport.provenance(),
        }

    def state(self) -> str:
        if self._settings.qemu:
            return "on demand"
        self._patience_for_turn = 0
        try:
            current = self._reach(min(_GLANCE, self._timeouts.connect), retry=False)
        except LockTimeout as held:
            return f"held by {held.holder}"
        found = self.describe(current.probe)
        return (
            f"free: {', '.join(filter(None, [found.model, current.arch, f'Linux {found.kernel}']))}"
        )

    def close(self) -> None:
        with self._held:
            self._wiring = None
            self._disconnect()

    def _disconnect(self) -> None:
        self._connection = None
        self._linked.close()

    def _wired(self) -> Wiring:
        if not self._wiring:
            with contextlib.ExitStack() as held:
                wiring = held.enter_context(self._settings.wiring())
                if wiring.transport.address:
                    held.enter_context(self._turn.on_host(wiring.transport.address))
                if wiring.console:
                    held.enter_context(watching(wiring.console, self._console, self.name))
                self._wiring, self._held = wiring, held.pop_all()
        return self._wiring

    def _connected(self) -> Connection:
        return self._connection or self._bring_up(self._timeouts.connect)[0]

    def _checked(self) -> Connection:
        """Trouble between two scenarios has harmed neither."""
        if current := self._connection:
            try:
                current.probe.ping()
            except LinkError as error:
                _log.info("%s: %s", self.name, story := self._recover(current, error))
                if not self._connection:
                    raise LinkError(story) from None
        return self._connected()

    def _recover(self, lost: Connection, error: LinkError) -> str:
        """Gets the board back if it can, and says what happened to it."""
        _log.info("%s: %s; reconnecting", self.name, error)
        panic, wiring = self._console.panic, self._wired()
        self._disconnect()
        try:
            found, cycled = self._bring_up(
                0 if panic and wiring.power_cycle else self._timeouts.boot
            )
        except BenchError as why:
            cause = panic or self._console.panic or f"the board stopped answering ({error})"
            return f"{cause}, and it has not come back: {why}"
        if wiring.transport.boots:
            return f"{panic or error}; it was started again"
        if found.boot_id == lost.boot_id and not cycled:
            return f"the link was lost while the board stayed up ({error}); it was reconnected"
        panic = panic or self._console.earlier_panic
        if cycled:
            return f"{panic or f'the board stopped answering ({error})'}; it was power-cycled"
        return f"{panic or 'the board rebooted'}; it was reconnected"

    def _bring_up(self, patience: float) -> tuple[Connection, bool]:
        """Also says whether that took a power cycle."""
        wiring = self._wired()
        if patience:
            try:
                return self._reach(patience), False
            except LinkError:
                if not wiring.power_cycle:
                    raise
        assert wiring.power_cycle
        _log.info("%s: switching it off and on", self.name)
        wiring.power_cycle()
        return self._reach(self._timeouts.boot), True

    def _reach(self, patience: float, *, retry: bool = True) -> Connection:
        transport, turn = self._wired().transport, self._turn
        if transport.boots:
            patience, retry = self._timeouts.boot, False
        started = time.monotonic()

        def left() -> float:  # the run before ours may have left the board rebooting
            return max(started + patience, turn.last_wait + self._timeouts.boot) - time.monotonic()

        def attempt() -> Connection:
            while True:
                seconds = left() if transport.boots else min(max(left(), 1), self._timeouts.link)
                this = Attempt(
                    seconds, self._console, turn.holder, turn.may_displace, self._was_reached
                )
                try:
                    return self._linked.enter_context(
                        connection(transport, this, self._settings, turn)
                    )
                except BoardBusy as busy:
                    turn.wait_for(busy.holder)

        def announce(state: tenacity.RetryCallState) -> None:
            if state.attempt_number == 1 and state.outcome:
                _log.info(
                    "%s: %s; trying for up to %.0f s", self.name, state.outcome.exception(), left()
                )

        self._connection = tenacity.Retrying(
            retry=tenacity.retry_if_exception_type(LinkError),
            stop=lambda _: not retry or left() <= 0,
            wait=tenacity.wait_exponential(0.25, max=2),
            before_sleep=announce,
            reraise=True,
        )(attempt)
        self._arch, self._was_reached = self._connection.arch, True
        return self._connection
