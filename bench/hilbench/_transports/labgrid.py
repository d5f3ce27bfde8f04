"""A labgrid environment or acquired place.

labgrid supplies the address, the console and the power switch, and nothing else.
"""

import contextlib
import dataclasses
import functools
import logging
import os
import shlex
import tempfile
import threading
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Annotated, Any, Literal, Self

import pexpect
import yaml
from pydantic import model_validator

from hilbench._probe.link import LinkError, Stream
from hilbench._transports.base import Attempt, Transport, Wiring
from hilbench._transports.console import Console
from hilbench._transports.network_console import NetworkConsole
from hilbench._transports.password import SettingsWithPassword
from hilbench._transports.serial import SerialTransport
from hilbench._transports.shell import Shell
from hilbench._transports.ssh.settings import Ssh, transport_to
from hilbench_base.config import FilePath, any_case, suggest
from hilbench_base.errors import BenchError, HilbenchError, UsageError
from hilbench_base.extras import explain_missing_extras

_log = logging.getLogger("hilbench")
_LABGRID_LOCK = threading.RLock()  # labgrid keeps one stack of steps for all threads
# Drivers differ on whether a size is the least or the most, and on whether a timeout is in s or
# in ms, so both are small.
_READ_SIZE = 4096
_READ_TIMEOUT = 0.002
_LONGEST_POLL_INTERVAL = 0.05  # seconds
_NEEDED_FOR_VIA = {"ssh": "NetworkService", "serial": "console", None: "NetworkService or console"}


class Labgrid(SettingsWithPassword):
    """A target in a labgrid environment file, or a place that has been acquired."""

    list_order = 30

    env: FilePath | None = None
    role: str = "main"
    place: str | None = None
    coordinator: str | None = None
    state: str | None = None
    via: Annotated[Literal["ssh", "serial"] | None, any_case] = None
    user: str | None = None

    @staticmethod
    def parse_short_form(text: str) -> dict[str, Any]:
        return {"env": text}

    @model_validator(mode="after")
    def _check_one_source(self) -> Self:
        if bool(self.env) == bool(self.place):
            raise ValueError("needs either env or place")
        return self

    @contextlib.contextmanager
    def wiring(self) -> Iterator[Wiring]:
        environment = self._load_environment()
        try:
            with _calling_labgrid(BenchError):
                if self.coordinator:
                    environment.config.set_option("coordinator_address", self.coordinator)
                target = environment.get_target(self.role)
                if not target:
                    roles = suggest(self.role, environment.config.get_targets())
                    raise UsageError(f"{self.env} has no role {self.role!r}; {roles}")
                wiring = _LabgridBoard(self, target).wiring()
            yield wiring
        finally:
            with contextlib.suppress(BenchError), _calling_labgrid(BenchError):
                environment.cleanup()

    def _load_environment(self) -> Any:
        """labgrid reads an environment only from a file, so one is written for a place."""
        with explain_missing_extras():
            from labgrid import Environment
        with (
            tempfile.NamedTemporaryFile("w", suffix=".yaml") as place_file,
            _calling_labgrid(UsageError),
        ):
            place = {"resources": {"RemotePlace": {"name": self.place}}}
            yaml.safe_dump({"targets": {self.role: place}}, place_file)
            return Environment(str(self.env or place_file.name))


@contextlib.contextmanager
def _calling_labgrid(error_class: type[HilbenchError]) -> Iterator[None]:
    """Turns whatever its drivers raise, plain Exception included, into `error_class`."""
    try:
        with _LABGRID_LOCK:
            yield
    except HilbenchError:
        raise
    except Exception as error:
        if hasattr(error, "cmd"):  # its message quotes the command line, which may hold a password
            raise error_class("labgrid: a command failed") from None
        cause = getattr(error, "msg", None) or error or type(error).__name__
        raise error_class(f"labgrid: {cause}") from None


class _DriverStream:
    """A Stream over one of labgrid's console drivers."""

    def __init__(self, driver: Any) -> None:
        self._driver = driver
        self._timeout = 0.0

    def settimeout(self, seconds: float) -> None:
        self._timeout = seconds

    def sendall(self, data: bytes) -> None:
        with _calling_labgrid(LinkError):
            self._driver.write(data)

    def recv(self, size: int) -> bytes:
        started = time.monotonic()
        while True:
            with _calling_labgrid(LinkError), contextlib.suppress(pexpect.TIMEOUT):
                if data := self._driver.read(size=_READ_SIZE, timeout=_READ_TIMEOUT):
                    return bytes(data)
            waited = time.monotonic() - started
            if waited >= self._timeout:
                raise TimeoutError
            time.sleep(min(waited / 4, _LONGEST_POLL_INTERVAL))


class _DriverConsole(Console):
    """One of labgrid's console drivers."""

    def __init__(self, target: Any, driver: Any, *, is_power_switch: bool) -> None:
        self._target = target
        self._driver = driver
        self._is_power_switch = is_power_switch

    @contextlib.contextmanager
    def open(self) -> Iterator[Stream]:
        with _calling_labgrid(LinkError):
            self._target.activate(self._driver)
        try:
            yield _DriverStream(self._driver)
        except LinkError:
            # The next `open` then starts afresh. A power switch, as QEMUDriver is, would go off.
            if not self._is_power_switch:
                with contextlib.suppress(LinkError), _calling_labgrid(LinkError):
                    self._target.deactivate(self._driver)
            raise


class _LabgridTransport(Transport):
    """The bench's own SSH or serial transport, to a board that labgrid describes."""

    def __init__(self, inner: Transport, qemu_driver: Any) -> None:
        self.kind = f"labgrid, {inner.kind}"
        self.address = inner.address
        self.console = inner.console
        self._inner = inner
        self._qemu_driver = qemu_driver

    def shell(self, attempt: Attempt) -> AbstractContextManager[Shell]:
        return self._inner.shell(attempt)

    def emulator_pid(self) -> int | None:
        # QEMUDriver has no public name for its process, which is a new one after a power cycle.
        process = getattr(self._qemu_driver, "_child", None)
        return process.pid if process else None


class _LabgridBoard:
    """Makes a Wiring of the drivers and resources of a labgrid target."""

    def __init__(self, settings: Labgrid, target: Any) -> None:
        self._settings = settings
        self._target = target

    def wiring(self) -> Wiring:
        from labgrid.driver import ManualPowerDriver, QEMUDriver
        from labgrid.protocol import ConsoleProtocol, PowerProtocol

        if self._settings.place:
            self._add_drivers()
        console_driver = self._find_driver(ConsoleProtocol)
        power = self._find_driver(PowerProtocol)
        if isinstance(power, ManualPowerDriver):  # which would wait for a person
            power = None
        if self._settings.state:
            self._target.get_strategy().transition(self._settings.state)
        elif isinstance(power, QEMUDriver):  # which has no console until it runs
            self._target.activate(power)
            power.on()

        console = self._telnet_console()
        if console_driver:
            is_power_switch = console_driver is power
            console = _DriverConsole(self._target, console_driver, is_power_switch=is_power_switch)
        transport = self._choose_transport(console)
        wiring = Wiring(_LabgridTransport(transport, self._first_driver(QEMUDriver)))
        if not transport.console:
            wiring.side_console = console
        elif getattr(console_driver, "txdelay", 0):
            _log.warning(
                "labgrid's txdelay lets only %.0f bytes a second through; "
                "the bench sends lost bytes again, so try without it",
                getattr(console_driver, "txchunk", 1) / console_driver.txdelay,
            )
        if power:
            wiring.power_cycle = functools.partial(self._power_cycle, power)
        return wiring

    def _telnet_port(self) -> Any:
        """labgrid has drivers for raw ports and for RFC 2217, but none for plain telnet."""
        from labgrid.resource import NetworkSerialPort

        port = _first_instance(self._target.resources, NetworkSerialPort)
        return port if port and port.protocol == "telnet" else None

    def _telnet_console(self) -> Console | None:
        from labgrid.util.proxy import proxymanager

        if not (resource := self._telnet_port()):
            return None
        host, port = proxymanager.get_host_and_port(resource)
        return NetworkConsole(host, port, "telnet", None)

    def _find_driver(self, protocol: Any) -> Any:
        """The driver that labgrid prefers, or None if there is none."""
        from labgrid.exceptions import NoDriverFoundError

        try:
            return self._target.get_driver(protocol, activate=False)
        except NoDriverFoundError:
            if self._first_driver(protocol):  # there are several, and none is preferred
                raise
            return None

    def _first_driver(self, protocol: Any) -> Any:
        return _first_instance(self._target.drivers, protocol)

    def _add_drivers(self) -> None:
        """Gives a place, which has only resources, a console driver and a power driver."""
        from labgrid import target_factory
        from labgrid.driver import SerialDriver
        from labgrid.protocol import PowerProtocol

        power_drivers = [
            driver_class
            for driver_class in target_factory.drivers.values()
            if issubclass(driver_class, PowerProtocol) and getattr(driver_class, "bindings", None)
        ]
        if not self._telnet_port():
            self._add_first_that_binds([SerialDriver])
        self._add_first_that_binds(power_drivers)

    def _add_first_that_binds(self, driver_classes: list[Any]) -> None:
        from labgrid.binding import BindingError
        from labgrid.exceptions import NoSupplierFoundError

        for driver_class in driver_classes:
            with contextlib.suppress(NoSupplierFoundError, BindingError, TypeError):
                driver_class(self._target, name=None)
                return

    def _power_cycle(self, power: Any) -> None:
        with _calling_labgrid(BenchError):
            if self._settings.state:
                self._target.get_strategy().transition("off")
                self._target.get_strategy().transition(self._settings.state)
            else:
                self._target.activate(power)
                power.cycle()

    def _choose_transport(self, console: Console | None) -> Transport:
        from labgrid.driver import ShellDriver, SSHDriver
        from labgrid.resource import NetworkService

        settings = self._settings
        ssh_driver = self._find_driver(SSHDriver)
        shell_driver = self._find_driver(ShellDriver)
        password = settings.read_password()
        if ssh_driver:
            service = ssh_driver.networkservice
        else:
            service = _first_instance(self._target.resources, NetworkService)

        if service and settings.via != "serial":
            return self._ssh_transport(service, ssh_driver, password)
        if console and settings.via != "ssh":
            return self._serial_transport(console, shell_driver, password)
        needed = _NEEDED_FOR_VIA[settings.via]
        raise UsageError(f"labgrid has no {needed} for {settings.place or settings.role}; add one")

    def _ssh_transport(self, service: Any, driver: Any, password: str | None) -> Transport:
        """The lab file's user and password come first, then the driver's, then the service's."""
        from labgrid.util.proxy import proxymanager

        user = self._settings.user
        key = None
        if driver:
            user = user or driver.username
            if password is None:
                password = driver.password
            if driver.keyfile:
                key = Path(self._target.env.config.resolve_path(driver.keyfile))
        if password is None:
            password = service.password

        host, _, interface = service.address.partition("%")
        proxy = proxymanager.get_command(service, host, service.port, interface or None)
        proxy_command = shlex.join(proxy) if proxy else None
        # As labgrid's own driver does, it reads no ssh config and checks no host key.
        hop = Ssh(
            host=service.address,
            port=service.port,
            user=user or service.username,
            key=key,
            config=Path(os.devnull),
            host_key="any",
        ).resolve()
        return transport_to(
            dataclasses.replace(hop, password=password, proxy_command=proxy_command)
        )

    def _serial_transport(self, console: Console, driver: Any, password: str | None) -> Transport:
        settings = self._settings
        default_user = driver.username if driver else "root"
        if driver and password is None:
            password = driver.password
        address = settings.place or f"{settings.env} {settings.role}"
        return SerialTransport(console, address, settings.user or default_user, password)


def _first_instance(candidates: list[Any], wanted: type) -> Any:
    return next((candidate for candidate in candidates if isinstance(candidate, wanted)), None)


TRANSPORTS = {"labgrid": Labgrid}
