"""A labgrid environment or acquired place. labgrid supplies the address, the console and the power; nothing else."""

import contextlib
import dataclasses
import os
import shlex
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Annotated, Any, Literal, Self

import pexpect
import yaml
from pydantic import model_validator

from hilbench._probe.link import LinkError, Stream
from hilbench._transports.base import Transport, Wiring
from hilbench._transports.console import Line
from hilbench._transports.password import WithPassword
from hilbench._transports.serial import SerialTransport
from hilbench._transports.ssh import Ssh, transport_to
from hilbench_base.config import FilePath, any_case, suggest
from hilbench_base.errors import BenchError, HilbenchError, UsageError
from hilbench_base.extras import naming_extras

_ONE_AT_A_TIME = threading.RLock()  # labgrid keeps one stack of steps for all threads


class Labgrid(WithPassword):
    env: FilePath | None = None
    role: str = "main"
    place: str | None = None
    coordinator: str | None = None
    state: str | None = None
    via: Annotated[Literal["ssh", "serial"] | None, any_case] = None
    user: str | None = None

    @model_validator(mode="before")
    @classmethod
    def _short_form(cls, data: Any) -> Any:
        return {"env": data} if isinstance(data, str) else data

    @model_validator(mode="after")
    def _one_source(self) -> Self:
        if bool(self.env) == bool(self.place):
            raise ValueError("needs either env or place")
        return self

    @contextlib.contextmanager
    def wiring(self) -> Iterator[Wiring]:
        with naming_extras():
            from labgrid import Environment
        with (
            tempfile.NamedTemporaryFile("w", suffix=".yaml") as made_up,
            _calling_labgrid(UsageError),
        ):
            place = {"resources": {"RemotePlace": {"name": self.place}}}
            yaml.safe_dump({"targets": {self.role: place}}, made_up)
            environment = Environment(str(self.env or made_up.name))
        try:
            with _calling_labgrid(BenchError):
                if self.coordinator:
                    environment.config.set_option("coordinator_address", self.coordinator)
                if not (target := environment.get_target(self.role)):
                    roles = suggest(self.role, environment.config.get_targets())
                    raise UsageError(f"{self.env} has no role {self.role!r}; {roles}")
                wiring = _Board(self, target).wiring()
            yield wiring
        finally:
            with contextlib.suppress(BenchError), _calling_labgrid(BenchError):
                environment.cleanup()


@contextlib.contextmanager
def _calling_labgrid(failure: type[HilbenchError]) -> Iterator[None]:
    """Its drivers raise anything, plain Exception included."""
    try:
        with _ONE_AT_A_TIME:
            yield
    except HilbenchError:
        raise
    except Exception as error:
        # That of a failed command quotes the command line, which may hold a password.
        said = "a command failed" if hasattr(error, "cmd") else getattr(error, "msg", None) or error
        raise failure(f"labgrid: {said or type(error).__name__}") from None


class _Console:
    def __init__(self, driver: Any) -> None:
        self._driver = driver
        self._timeout = 0.0

    def settimeout(self, seconds: float) -> None:
        self._timeout = seconds

    def sendall(self, data: bytes) -> None:
        with _calling_labgrid(LinkError):
            self._driver.write(data)

    def recv(self, size: int) -> bytes:
        """Drivers differ on whether a size is the least or the most, and a timeout in s or ms, so both are small."""
        started = time.monotonic()
        while True:
            with _calling_labgrid(LinkError), contextlib.suppress(pexpect.TIMEOUT):
                if data := self._driver.read(size=4096, timeout=0.002):
                    return bytes(data)
            if (waited := time.monotonic() - started) >= self._timeout:
                raise TimeoutError
            time.sleep(min(waited / 4, 0.05))


class _Board:
    def __init__(self, settings: Labgrid, target: Any) -> None:
        self._settings, self._target = settings, target

    def wiring(self) -> Wiring:
        from labgrid.driver import ManualPowerDriver, QEMUDriver
        from labgrid.protocol import ConsoleProtocol, PowerProtocol

        if self._settings.place:
            self._add_drivers()
        console, power = self._driver(ConsoleProtocol), self._driver(PowerProtocol)
        if isinstance(power, ManualPowerDriver):  # which would wait for a person
            power = None
        if self._settings.state:
            self._target.get_strategy().transition(self._settings.state)
        elif isinstance(power, QEMUDriver):  # which has no console until it runs
            self._target.activate(power)
            power.on()

        @contextlib.contextmanager
        def line() -> Iterator[Stream]:
            with _calling_labgrid(LinkError):
                self._target.activate(console)
            try:
                yield _Console(console)
            except LinkError:
                if console is not power:  # so that it is opened anew
                    with contextlib.suppress(LinkError), _calling_labgrid(LinkError):
                        self._target.deactivate(console)
                raise

        wiring = Wiring(
            self._transport(line if console else None),
            None,
            self._power_cycle(power) if power else None,
        )
        if console and not isinstance(wiring.transport, SerialTransport):
            wiring.console = line
        wiring.transport.kind = f"labgrid, {wiring.transport.kind}"
        return wiring

    def _driver(self, kind: Any) -> Any:
        from labgrid.exceptions import NoDriverFoundError

        try:
            return self._target.get_driver(kind, activate=False)
        except NoDriverFoundError:
            if any(
                isinstance(driver, kind) for driver in self._target.drivers
            ):  # several, and none preferred
                raise
            return None

    def _add_drivers(self) -> None:
        """A place has only resources. Of labgrid's own drivers, the first that binds to one of them is used."""
        from labgrid import driver, target_factory
        from labgrid.binding import BindingError
        from labgrid.exceptions import NoSupplierFoundError
        from labgrid.protocol import PowerProtocol

        switches = [
            kind for kind in target_factory.drivers.values() if issubclass(kind, PowerProtocol)
        ]
        for choices in (
            [driver.SerialDriver],
            [kind for kind in switches if getattr(kind, "bindings", None)],
        ):
            for kind in choices:
                with contextlib.suppress(NoSupplierFoundError, BindingError, TypeError):
                    kind(self._target, name=None)
                    break

    def _power_cycle(self, power: Any) -> Callable[[], None]:
        def cycle() -> None:
            with _calling_labgrid(BenchError):
                if self._settings.state:
                    self._target.get_strategy().transition("off")
                    self._target.get_strategy().transition(self._settings.state)
                else:
                    self._target.activate(power)
                    power.cycle()

        return cycle

    def _transport(self, line: Line | None) -> Transport:
        from labgrid.driver import ShellDriver, SSHDriver
        from labgrid.resource import NetworkService
        from labgrid.util.proxy import proxymanager

        settings = self._settings
        ssh, shell, password = (
            self._driver(SSHDriver),
            self._driver(ShellDriver),
            settings.read_password(),
        )
        services = (each for each in self._target.resources if isinstance(each, NetworkService))
        service = ssh.networkservice if ssh else next(services, None)
        if service and settings.via != "serial":
            host, _, interface = service.address.partition("%")
            proxy = proxymanager.get_command(service, host, service.port, interface or None)
            key = ssh and ssh.keyfile and Path(self._target.env.config.resolve_path(ssh.keyfile))
            user = settings.user or (ssh and ssh.username) or service.username
            # As labgrid's own driver does, it reads no ssh config and checks no host key.
            hop = Ssh(
                host=service.address,
                port=service.port,
                user=user,
                key=key or None,
                config=Path(os.devnull),
                host_key="any",
            ).resolve()
            password = next(
                (each for each in (password, ssh and ssh.password) if each is not None),
                service.password,
            )
            return transport_to(
                dataclasses.replace(
                    hop, password=password, proxy_command=proxy and shlex.join(proxy)
                )
            )
        if not line or settings.via == "ssh":
            wanted = {
                "ssh": "NetworkService",
                "serial": "console",
                None: "NetworkService or console",
            }[settings.via]
            raise UsageError(
                f"labgrid has no {wanted} for {settings.place or settings.role}; add one"
            )
        user = settings.user or (shell.username if shell else "root")
        address = settings.place or f"{settings.env} {settings.role}"
        return SerialTransport(
            line, address, user, shell.password if shell and password is None else password
        )
