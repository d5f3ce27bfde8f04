"""A shell on an adb device."""

import contextlib
import dataclasses
import re
import time
from collections.abc import Iterator
from typing import Any

from hilbench._probe.link import RELIABLE, LinkError
from hilbench._transports.adb.devices import (
    NO_PERMISSIONS,
    READY,
    UNAUTHORISED,
    Device,
    choose_device,
    describe_problem,
    parse_devices,
)
from hilbench._transports.adb.server import AdbServer, NoAnswer, split_address
from hilbench._transports.adb.shell_protocol import ShellProtocolStream
from hilbench._transports.base import Attempt, Transport
from hilbench._transports.shell import LOOP, Shell
from hilbench_base.errors import BenchError
from hilbench_base.text import quote

# An old adbd has only a terminal to give. That loses nothing, and the probe makes it raw.
_TERMINAL = dataclasses.replace(RELIABLE, through_terminal=True)
_NEEDS_A_PERSON = (UNAUTHORISED, NO_PERMISSIONS)

# In seconds.
_SETTLING_TIME = 2  # a device that has just appeared may pass through those two states
_POLL_INTERVAL = 0.2
_STALE_LINK_TIMEOUT = 5  # for the connection on which the board was lost


class AdbTransport(Transport):
    """Finds the device anew for each shell, and connects to it if it is on the network."""

    kind = "adb"

    def __init__(self, server: AdbServer, serial: str | None) -> None:
        self.address = f"adb {server.name} {serial or ''}"
        self._server = server
        self._serial = serial
        self._reached: Device | None = None
        self._has_shell_v2 = False

    @contextlib.contextmanager
    def shell(self, attempt: Attempt) -> Iterator[Shell]:
        device = self._ready_device(attempt)
        timeout = attempt.timeout
        if self._reached == device and self._network_address:
            timeout = min(timeout, _STALE_LINK_TIMEOUT)
        with contextlib.ExitStack() as resources:
            try:
                shell = resources.enter_context(self._open_shell(device, timeout))
            except NoAnswer:
                # The server cannot tell that the far end of a connection has gone silent.
                self._disconnect(attempt.timeout)
                raise LinkError(
                    f"the adb device {device.name} does not answer; restart it, or its adbd"
                ) from None
            _check_is_shell(shell, device, attempt.timeout)
            self._reached = device
            yield shell

    def provenance(self) -> dict[str, Any]:
        device = self._reached
        if not device:
            return {}
        facts = {
            "serial": device.serial,
            "port": device.usb,
            "model": device.model,
            "server": self._server.name,
            "shell": "shell_v2" if self._has_shell_v2 else "terminal",
        }
        return {"adb": {key: value for key, value in facts.items() if value}}

    @property
    def _network_address(self) -> str | None:
        """What `adb connect` takes, if the device is on the network."""
        name = self._reached.place if self._reached else self._serial
        with contextlib.suppress(ValueError):
            if name and split_address(name):
                return name
        return None

    def _ready_device(self, attempt: Attempt) -> Device:
        self._connect(attempt.timeout)
        place = self._reached.place if self._reached else None
        settled_at = time.monotonic() + min(_SETTLING_TIME, attempt.timeout)
        while True:
            device = choose_device(self._devices(attempt.timeout), self._serial, place)
            if device.state == READY:
                return device
            if time.monotonic() >= settled_at:
                break
            time.sleep(_POLL_INTERVAL)
        if device.state in _NEEDS_A_PERSON and not attempt.was_reached:
            raise BenchError(describe_problem(device))
        raise LinkError(describe_problem(device))

    def _devices(self, timeout: float) -> list[Device]:
        return parse_devices(self._server.ask("host:devices-l", timeout))

    def _connect(self, timeout: float) -> None:
        """Has the server connect to a device on the network, unless it has a live connection."""
        address = self._network_address
        if not address:
            return
        states = [device.state for device in self._devices(timeout) if device.serial == address]
        if READY in states or UNAUTHORISED in states:
            return
        if states:
            self._disconnect(timeout)
        try:
            answer = self._server.ask(f"host:connect:{address}", timeout)
        except NoAnswer:
            answer = "timed out"
        if all(device.serial != address for device in self._devices(timeout)):
            raise LinkError(
                f"adb cannot connect to {address} ({quote(answer.rpartition(': ')[2])}); "
                "check that the board is up, and that its adbd listens on that port"
            )

    def _disconnect(self, timeout: float) -> None:
        if address := self._network_address:
            with contextlib.suppress(LinkError):  # it may have gone by itself
                self._server.ask(f"host:disconnect:{address}", timeout)

    @contextlib.contextmanager
    def _open_shell(self, device: Device, timeout: float) -> Iterator[Shell]:
        """The service `exec:` is of no use: old daemons lack it, and new ones give a terminal."""
        features = self._server.ask(f"host-transport-id:{device.transport_id}:features", timeout)
        self._has_shell_v2 = "shell_v2" in re.split(r"[,\s]", features)
        service = "shell,v2,raw:exec sh" if self._has_shell_v2 else f"shell:{LOOP}"
        with self._server.service(device.transport_id, service, timeout) as connection:
            if self._has_shell_v2:
                yield Shell(ShellProtocolStream(connection), RELIABLE)
            else:
                yield Shell(connection, _TERMINAL)


def _check_is_shell(shell: Shell, device: Device, timeout: float) -> None:
    """A vendor's adbd may run a program of its own instead, such as one that wants a password."""
    try:
        shell.ask("r=ok", timeout)
    except LinkError as error:
        said = [line for line in shell.unmatched_lines() if "r=ok" not in line]
        cause = f"it said {quote(said[-1])}; `adb shell` must give one" if said else error
        raise LinkError(f"the adb device {device.name} gave no shell: {cause}") from None
