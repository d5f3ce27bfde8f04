"""Cutting a board's real power in the middle of a session, and carrying the session on."""

import contextlib
import threading
from collections.abc import Callable

from hilbench._probe.client import Probe
from hilbench._probe.link import LinkError
from hilbench._probe.power import PowerSwitch
from hilbench._targets.connection import Connection
from hilbench._targets.connector import Connector
from hilbench._targets.power import Power
from hilbench_base.errors import BenchError

_NOT_THE_SUBJECT = "which is not the subject's failure"


class _TimedSwitchOff:
    """Runs the `off` command in a thread, and keeps the board off for the pause."""

    def __init__(self, power: Power, delay: float, when_off: Callable[[], object]) -> None:
        self.has_begun = threading.Event()
        self.error: BenchError | None = None
        self._is_cancelled = threading.Event()
        self._thread = threading.Thread(target=self._run, args=[power, delay, when_off])
        self._thread.start()

    def _run(self, power: Power, delay: float, when_off: Callable[[], object]) -> None:
        if self._is_cancelled.wait(delay):
            return
        self.has_begun.set()
        try:
            power.switch_off()
        except BenchError as error:
            self.error = error
        finally:
            when_off()

    def wait(self) -> None:
        """The command has a deadline of its own."""
        self._thread.join()

    def cancel(self) -> None:
        """If it has begun, this waits for it."""
        self._is_cancelled.set()
        self.wait()


class BoardSwitch(PowerSwitch):
    """The `power` commands of a board.

    The lock on this host is held throughout. The one on the board goes with its probe, and the next
    connection takes it again.
    """

    def __init__(
        self, power: Power, connector: Connector, prepare: Callable[[Probe], object]
    ) -> None:
        """`prepare` gives a probe in another work folder what the session's first one had."""
        self._power = power
        self._connector = connector
        self._prepare = prepare

    def keep_work_folder(self) -> None:
        connection = self._connector.connection()
        connection.probe.open_lasting_workdir(connection.workdir, resume=False)
        self._prepare(connection.probe)

    def cut_during(self, work: Callable[[Callable[[], bool]], object], delay: float) -> Probe:
        before = self._connector.connection()
        self._work_until_off(before.probe, work, delay)
        try:
            after = self._connector.await_boot()
        except BenchError as error:
            raise BenchError(
                f"the board did not come back after a power cut, {_NOT_THE_SUBJECT}; one of its"
                f" file systems may not have mounted, so see its console ({error})"
            ) from None
        if after.boot_id == before.boot_id:
            raise BenchError("the board did not restart, so its `power` commands cut nothing")
        self._resume(before, after)
        return after.probe

    def _work_until_off(
        self, probe: Probe, work: Callable[[Callable[[], bool]], object], delay: float
    ) -> None:
        """The link is given up only once the board is off, or its probe would clean up.

        It is given up before the board is on, since a boot loader would take a frame for a key.
        """
        log = self._connector.console_log
        switching = _TimedSwitchOff(self._power, delay, lambda: log.raise_alarm("the power is off"))
        try:
            work(switching.has_begun.is_set)
            switching.wait()
        except LinkError:
            if not switching.has_begun.is_set():
                raise
        finally:
            switching.cancel()
            if switching.has_begun.is_set():
                try:
                    with contextlib.suppress(LinkError):
                        probe.ping()  # which fails, so that closing waits for no answer
                    self._connector.disconnect()
                finally:  # not even Ctrl-C leaves it off
                    self._power.switch_on()
        if switching.error:
            raise switching.error

    def _resume(self, before: Connection, after: Connection) -> None:
        try:
            after.probe.open_lasting_workdir(before.workdir, resume=True)
        except LinkError:
            raise
        except BenchError as error:
            raise BenchError(
                f"the file system of {before.workdir} did not mount as it was after a power cut,"
                f" {_NOT_THE_SUBJECT}; or else another run took the board meanwhile ({error})"
            ) from None
        self._prepare(after.probe)
