"""Where a board keeps a subject's root from one session to the next."""

import contextlib
import logging

from hilbench._probe.client import Probe
from hilbench._probe.link import LinkError
from hilbench._probe.roots import Root, clear_shelf
from hilbench._targets.connector import Connector
from hilbench._targets.root_disk import ROOT_DEVICE, root_disk, root_drive
from hilbench._transports.machine import CARD_PLACE, QemuTransport
from hilbench_base.errors import BenchError

_log = logging.getLogger("hilbench")
_WORTH_A_BOOT = 1 << 20  # bytes; a smaller root crosses an emulated UART sooner


class BoardRoot:
    """On a disk, if the bench starts the machine and can give it one; or else on the shelf."""

    def __init__(self, name: str, connector: Connector, cache_size: int) -> None:
        self._name = name
        self._connector = connector
        self._cache_size = cache_size
        self._root: Root | None = None
        self._attached: tuple[QemuTransport, str] | None = None  # with the root's folder
        self._disk_has_failed = False
        self._uses_shelf = False

    def expect(self, root: Root | None) -> None:
        self._root = root
        if root and 0 < self._cache_size < root.tree.size and not self._machine():
            _log.info(
                "%s: the root is larger than the board's `cache`, so each run sends it again",
                self._name,
            )

    def attach_disk(self) -> None:
        """Before a session. A machine that runs without the root's disk is switched off."""
        root, machine = self._root, self._machine()
        if not root or not machine or self._attached == (machine, root.folder):
            return
        if machine.has_our_card:
            machine.card = root_disk(root)
        else:
            machine.first_options = ["-drive", root_drive(root), "-device", ROOT_DEVICE]
        self._attached = (machine, root.folder)
        self._connector.disconnect()

    def bring(self, probe: Probe) -> None:
        """Links the root's place into a new work folder."""
        if self._root and not self._use_disk(self._root, probe):
            self._uses_shelf = True
            self._root.use_shelf(probe)

    def clear(self) -> None:
        """Before the connection is closed. If the link is gone, the probe does it instead."""
        used_shelf, self._uses_shelf = self._uses_shelf, False
        if not used_shelf or not self._connector.is_connected:
            return
        connection = self._connector.connection()
        with contextlib.suppress(BenchError):
            connection.probe.reset()
            connection.probe.open_workdir([connection.workdir])
            clear_shelf(connection.probe)

    def _machine(self) -> QemuTransport | None:
        """The machine, if this root goes to it on a disk."""
        if not self._root or self._root.tree.size < _WORTH_A_BOOT or self._disk_has_failed:
            return None
        transport = self._connector.wiring().transport
        if not isinstance(transport, QemuTransport):
            return None
        return transport if transport.has_our_card or transport.takes_virtio_disk else None

    def _use_disk(self, root: Root, probe: Probe) -> bool:
        """A user's kernel may lack the driver, and a user's login the right to mount."""
        machine = self._machine()
        if not machine or self._attached != (machine, root.folder):
            return False
        beside_workdir = f"{self._connector.connection().workdir}/hilbench-disk"
        try:
            root.use_disk(probe, CARD_PLACE if machine.has_our_card else beside_workdir)
        except LinkError:
            raise
        except BenchError as error:
            _log.info("%s: %s, so the root is sent instead", self._name, error)
            self._disk_has_failed = True
        return not self._disk_has_failed
