"""Getting a connection to a board, and getting it back: retries, locks and power cycles."""

import contextlib
import functools
import logging
import time

import tenacity

from hilbench._probe.link import BoardBusy, LinkError
from hilbench._targets.connection import Connection, open_connection
from hilbench._targets.lab import BoardSettings
from hilbench._targets.locks import BoardLock
from hilbench._transports.base import Attempt, Wiring
from hilbench._transports.console import ConsoleLog, watching
from hilbench_base.architectures import Arch
from hilbench_base.errors import BenchError

_log = logging.getLogger("hilbench")

# In seconds.
_QUICK_CONNECT_TIMEOUT = 10
_SHORTEST_ATTEMPT = 1
_FIRST_RETRY_DELAY = 0.25
_LONGEST_RETRY_DELAY = 2


class Connector:
    """Holds a board's wiring until `close`, and a connection to it until the link is lost."""

    def __init__(self, name: str, settings: BoardSettings) -> None:
        self.console_log = ConsoleLog()
        self.arch: Arch | None = settings.arch  # or as the board gives it, once it is reached
        self._name = name
        self._settings = settings
        self._timeouts = settings.timeouts
        self._lock_timeout = settings.timeouts.lock
        self._wiring: Wiring | None = None
        self._wiring_resources = contextlib.ExitStack()
        self._connection: Connection | None = None
        self._connection_resources = contextlib.ExitStack()
        self._was_reached = False

    @functools.cached_property
    def _lock(self) -> BoardLock:
        """Made when it is first needed, since it names the process, which may be forked by then."""
        return BoardLock(self._name, self._lock_timeout)

    @property
    def is_connected(self) -> bool:
        return self._connection is not None

    def wiring(self) -> Wiring:
        """The first call takes the board's lock on this host, and starts logging a side console."""
        if not self._wiring:
            with contextlib.ExitStack() as resources:
                wiring = resources.enter_context(self._settings.wiring())
                if wiring.transport.address:
                    resources.enter_context(self._lock.on_host(wiring.transport.address))
                if wiring.side_console:
                    watcher = watching(wiring.side_console, self.console_log, self._name)
                    resources.enter_context(watcher)
                self._wiring = wiring
                self._wiring_resources = resources.pop_all()
        return self._wiring

    def connection(self) -> Connection:
        """The present one, or else a new one."""
        if self._connection:
            return self._connection
        connection, _ = self._connect_or_power_cycle(self._timeouts.connect)
        return connection

    def live_connection(self) -> Connection:
        """One whose probe answers now.

        Trouble between two scenarios has harmed neither, so it is only logged if the board returns.
        """
        if connection := self._connection:
            try:
                connection.probe.ping()
            except LinkError as error:
                explanation = self.recover(connection, error)
                _log.info("%s: %s", self._name, explanation)
                if not self.is_connected:
                    raise LinkError(explanation) from None
        return self.connection()

    def connect_without_waiting(self) -> Connection:
        """One short attempt, with no power cycle. Raises LockTimeout if the board is held."""
        self._lock_timeout = 0
        return self._connect(min(_QUICK_CONNECT_TIMEOUT, self._timeouts.connect), retry=False)

    def await_boot(self) -> Connection:
        """A connection to a board that has just been switched on. It is not power-cycled again."""
        self.console_log.boot.switched_on()
        return self._connect(self._timeouts.boot)

    def recover(self, lost: Connection, error: LinkError) -> str:
        """Gets the board back if it can, and says what happened to it."""
        _log.info("%s: %s; reconnecting", self._name, error)
        panic = self.console_log.panic
        wiring = self.wiring()
        no_answer = f"the board stopped answering ({error})"
        self.disconnect()
        try:
            if panic and wiring.power_cycle:  # there is nothing to wait for
                connection, was_power_cycled = self._power_cycle(), True
            else:
                connection, was_power_cycled = self._connect_or_power_cycle(self._timeouts.boot)
        except BenchError as failure:
            cause = panic or self.console_log.panic or no_answer
            return f"{cause}, and it has not come back: {failure}"

        if wiring.transport.boots:
            return f"{panic or error}; it was started again"
        panic = panic or self.console_log.earlier_panic
        if was_power_cycled:
            return f"{panic or no_answer}; it was power-cycled"
        if connection.boot_id == lost.boot_id:
            return f"the link was lost while the board stayed up ({error}); it was reconnected"
        return f"{panic or 'the board rebooted'}; it was reconnected"

    def close(self) -> None:
        with self._wiring_resources:
            self._wiring = None
            self.disconnect()

    def disconnect(self) -> None:
        """A machine that the bench started is switched off, and the next connection boots it."""
        self._connection = None
        self._connection_resources.close()

    def _connect_or_power_cycle(self, timeout: float) -> tuple[Connection, bool]:
        """A connection, and whether it took a power cycle."""
        wiring = self.wiring()
        try:
            return self._connect(timeout), False
        except LinkError:
            if not wiring.power_cycle:
                raise
        return self._power_cycle(), True

    def _power_cycle(self) -> Connection:
        power_cycle = self.wiring().power_cycle
        assert power_cycle
        _log.info("%s: switching it off and on", self._name)
        power_cycle()
        return self.await_boot()

    def _connect(self, timeout: float, *, retry: bool = True) -> Connection:
        """Tries for `timeout` seconds. Time spent waiting for another run's lock does not count."""
        transport = self.wiring().transport
        if transport.boots:
            timeout = self._timeouts.boot
            retry = False
        deadline = time.monotonic() + timeout

        def time_left() -> float:
            # The run that held the lock before ours may have left the board rebooting.
            after_waiting = self._lock.last_waited_at + self._timeouts.boot
            return max(deadline, after_waiting) - time.monotonic()

        def connect_when_free() -> Connection:
            while True:
                try:
                    return self._attempt(time_left())
                except BoardBusy as busy:
                    self._lock.wait_for(busy.holder)

        def log_first_failure(state: tenacity.RetryCallState) -> None:
            if state.attempt_number == 1 and state.outcome:
                error = state.outcome.exception()
                _log.info("%s: %s; trying for up to %.0f s", self._name, error, time_left())

        retrying = tenacity.Retrying(
            retry=tenacity.retry_if_exception_type(LinkError),
            stop=lambda _: not retry or time_left() <= 0,
            wait=tenacity.wait_exponential(_FIRST_RETRY_DELAY, max=_LONGEST_RETRY_DELAY),
            before_sleep=log_first_failure,
            reraise=True,
        )
        self._connection = retrying(connect_when_free)
        self.arch = self._connection.arch
        self._was_reached = True
        return self._connection

    def _attempt(self, time_left: float) -> Connection:
        transport = self.wiring().transport
        timeout = time_left
        if not transport.boots:
            timeout = min(max(time_left, _SHORTEST_ATTEMPT), self._timeouts.link)
        attempt = Attempt(
            timeout=timeout,
            console_log=self.console_log,
            holder=self._lock.holder,
            may_displace=self._lock.may_displace,
            was_reached=self._was_reached,
        )
        connection = open_connection(transport, attempt, self._settings, self._lock)
        return self._connection_resources.enter_context(connection)
