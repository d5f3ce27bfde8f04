"""A board's console as the way in: a tty, a TCP port such as ser2net's, or a command."""

import contextlib
import fcntl
import os
import re
import termios
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import Field, PrivateAttr, ValidationInfo, field_validator, model_validator

from hilbench._probe.link import SERIAL, BoardBusy, LinkError, Stream
from hilbench._transports.base import Attempt, Transport, Wiring
from hilbench._transports.console import Console
from hilbench._transports.login import Login
from hilbench._transports.network_console import NetworkConsole, Protocol
from hilbench._transports.password import SettingsWithPassword
from hilbench._transports.shell import Shell
from hilbench._transports.streams import FileStream, on_terminal
from hilbench_base.config import FilePath, NestedError, any_case
from hilbench_base.errors import BenchError
from hilbench_base.fields import Text
from hilbench_base.processes import busiest_process

_SLOWEST_BAUD = 9600
_URL = re.compile(r"(\w+)://(.*)", re.DOTALL)
# "socket" is pyserial's name for a raw port.
_PROTOCOL_OF_SCHEME = {"rfc2217": "rfc2217", "telnet": "telnet", "socket": "raw"}
_TELNET_PORT = "23"


def _parse_console_url(scheme: str, rest: str) -> dict[str, Any]:
    """No message repeats the URL, since it may hold a password."""
    protocol = _PROTOCOL_OF_SCHEME.get(scheme.lower())
    if not protocol:
        raise ValueError("a console's URL must begin with rfc2217://, telnet:// or socket://")
    address = re.fullmatch(r"(\[[\w:.%]+\]|[\w.-]+)(?::([0-9]+))?/?", rest)
    port = address and (address[2] or (protocol == "telnet" and _TELNET_PORT))
    if not address or not port:
        raise ValueError(
            f"a console's URL must be {scheme}://HOST:PORT, with nothing more; "
            "user, password_env and baud are keys of their own"
        )
    return {"protocol": protocol, "host": address[1].strip("[]"), "port": port}


class Serial(SettingsWithPassword):
    """A console: a tty, a port of a console server, or a command that provides one."""

    list_order = 20

    device: FilePath | None = None
    baud: int = 115200
    host: Text | None = None
    port: int | None = Field(default=None, ge=1, le=65535)
    protocol: Annotated[Protocol, any_case] = "raw"
    command: Text | None = None
    user: Text = "root"
    _lab_folder: Path = PrivateAttr()

    @classmethod
    def takes_url(cls, url: str) -> bool:
        return url.lower().startswith(tuple(f"{scheme}://" for scheme in _PROTOCOL_OF_SCHEME))

    @classmethod
    def parse_url(cls, url: str) -> dict[str, Any]:
        return cls.parse_short_form(url)

    @staticmethod
    def parse_short_form(text: str) -> dict[str, Any]:
        """A URL, or HOST:PORT, or the path of a device."""
        if url := _URL.fullmatch(text.strip()):
            return _parse_console_url(*url.groups())
        if address := re.fullmatch(r"\[?([^/]+?)\]?:([0-9]+)", text):
            return {"host": address[1], "port": address[2]}
        return {"device": text}

    @model_validator(mode="before")
    @classmethod
    def _expand_url(cls, data: Any) -> Any:
        """A URL may stand for the device, as it does in pyserial."""
        device = data.get("device") if isinstance(data, dict) else None
        if not isinstance(device, str) or not _URL.fullmatch(device):
            return data
        try:
            keys = cls.parse_short_form(device)
        except ValueError as error:
            raise NestedError(("device",), str(error)) from None
        for key in sorted(keys.keys() & data.keys()):
            raise NestedError((key,), "cannot go with a URL; remove it")
        return {key: value for key, value in data.items() if key != "device"} | keys

    @field_validator("baud")
    @classmethod
    def _check_baud(cls, baud: int) -> int:
        if baud < _SLOWEST_BAUD or not hasattr(termios, f"B{baud}"):
            raise ValueError(
                f"must be a standard rate of {_SLOWEST_BAUD} or more, such as 115200 or 1500000"
            )
        return baud

    @model_validator(mode="after")
    def _check_one_console(self, info: ValidationInfo) -> Self:
        given = [value for value in (self.device, self.host, self.command) if value]
        if len(given) != 1 or bool(self.host) != bool(self.port):
            raise ValueError("needs a device, or a host and a port, or a command")
        if self.host and "://" in self.host:
            raise NestedError(("host",), "cannot be a URL; give that as `device`")
        if "protocol" in self.model_fields_set and not self.host:
            raise NestedError(("protocol",), "is only for a host and a port; remove it")
        if self.protocol == "telnet" and "baud" in self.model_fields_set:
            raise NestedError(("baud",), "cannot be set over telnet; remove it, or use rfc2217")
        self._lab_folder = (info.context or {}).get("folder", Path())
        return self

    @contextlib.contextmanager
    def wiring(self) -> Iterator[Wiring]:
        password = self.read_password()
        yield Wiring(SerialTransport(self.console(), self._address(), self.user, password))

    def console(self) -> Console:
        if self.device:
            return _DeviceConsole(self.device, self.baud)
        if self.command:
            return _CommandConsole(self.command, self._lab_folder)
        assert self.host
        assert self.port
        baud = self.baud if "baud" in self.model_fields_set else None
        return NetworkConsole(self.host, self.port, self.protocol, baud)

    def _address(self) -> str:
        if self.device:
            return str(self.device.resolve())
        return self.command or f"{self.host}:{self.port}"


class SerialTransport(Transport):
    """Logs in on a console."""

    kind = "serial"
    console: Console

    def __init__(self, console: Console, address: str, user: str, password: str | None) -> None:
        self.console = console
        self.address = address
        self._user = user
        self._password = password

    @contextlib.contextmanager
    def shell(self, attempt: Attempt) -> Iterator[Shell]:
        with self.console.open() as stream:
            shell = Shell(stream, SERIAL)
            Login(shell, attempt, self._user, self._password).run(booting=False)
            yield shell


class _DeviceConsole(Console):
    """A serial device on this host."""

    def __init__(self, path: Path, baud: int) -> None:
        self._path = path
        self._baud = baud

    @contextlib.contextmanager
    def open(self) -> Iterator[Stream]:
        try:
            fd = os.open(self._path, os.O_RDWR | os.O_NOCTTY | os.O_NONBLOCK)
        except PermissionError:
            raise BenchError(
                f"no permission to open {self._path}; join its group, which is usually dialout"
            ) from None
        except OSError as error:  # a board's own USB port is gone while it boots
            raise LinkError(f"cannot open {self._path}: {error.strerror}") from None
        try:
            if not os.isatty(fd):
                raise BenchError(f"{self._path} is not a serial device")
            self._lock(fd)
            self._set_raw_8n1(fd)
            yield FileStream(fd)
        finally:
            os.close(fd)

    def _lock(self, fd: int) -> None:
        try:
            fcntl.flock(fd, fcntl.LOCK_EX | fcntl.LOCK_NB)  # as picocom and tio do
        except BlockingIOError:
            raise BoardBusy(f"another program that has {self._path} open") from None

    def _set_raw_8n1(self, fd: int) -> None:
        speed = getattr(termios, f"B{self._baud}")
        iflag = oflag = lflag = 0
        # Without HUPCL, closing it leaves DTR alone, which some adapters wire to reset.
        cflag = termios.CS8 | termios.CREAD | termios.CLOCAL
        try:
            characters = termios.tcgetattr(fd)[-1]
            characters[termios.VMIN] = 1
            characters[termios.VTIME] = 0
            attributes = [iflag, oflag, cflag, lflag, speed, speed, characters]
            termios.tcsetattr(fd, termios.TCSAFLUSH, attributes)
        except termios.error as error:
            raise LinkError(f"cannot set up {self._path}: {error.args[-1]}") from None


class _CommandConsole(Console):
    """A shell command. It runs on a terminal of its own, which console programs insist on."""

    def __init__(self, command: str, folder: Path) -> None:
        self._command = command
        self._folder = folder
        self._shell_pid: int | None = None

    @contextlib.contextmanager
    def open(self) -> Iterator[Stream]:
        with on_terminal(["sh", "-c", self._command], self._folder) as (stream, pid):
            self._shell_pid = pid
            try:
                yield stream
            finally:
                self._shell_pid = None

    def program_pid(self) -> int | None:
        """The shell, and any wrapper script, may only be waiting for the program that they ran."""
        shell_pid = self._shell_pid
        return busiest_process(shell_pid) if shell_pid else None


TRANSPORTS = {"serial": Serial}
