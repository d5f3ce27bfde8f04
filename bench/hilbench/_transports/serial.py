"""A board's console as the way in: a tty, a TCP port such as ser2net's, or a command."""

import contextlib
import fcntl
import os
import re
import socket
import termios
import tty
from collections.abc import Iterator
from pathlib import Path
from typing import Any, Self

import pexpect
from pydantic import Field, PrivateAttr, ValidationInfo, field_validator, model_validator

from hilbench._probe.link import SERIAL, BoardBusy, LinkError, Stream
from hilbench._transports.base import Attempt, Transport, Wiring
from hilbench._transports.console import Line
from hilbench._transports.login import Login
from hilbench._transports.password import WithPassword
from hilbench._transports.shell import Shell
from hilbench._transports.streams import FileStream, tcp
from hilbench_base.config import FilePath
from hilbench_base.errors import BenchError
from hilbench_base.fields import Text
from hilbench_base.processes import die_with_parent


class SerialTransport(Transport):
    kind = "serial"

    def __init__(self, line: Line, address: str, user: str, password: str | None) -> None:
        self.address = address
        self._line, self._user, self._password = line, user, password

    @contextlib.contextmanager
    def shell(self, attempt: Attempt) -> Iterator[Shell]:
        with self._line() as stream:
            shell = Shell(stream, SERIAL)
            Login(shell, attempt, self._user, self._password).run(booting=False)
            yield shell


class Serial(WithPassword):
    device: FilePath | None = None
    baud: int = 115200
    host: Text | None = None
    port: int | None = Field(default=None, ge=1, le=65535)
    command: Text | None = None
    user: Text = "root"
    _folder: Path = PrivateAttr()

    @model_validator(mode="before")
    @classmethod
    def _short_form(cls, data: Any) -> Any:
        if not isinstance(data, str):
            return data
        found = re.fullmatch(r"\[?([^/]+?)\]?:([0-9]+)", data)
        return {"host": found[1], "port": found[2]} if found else {"device": data}

    @field_validator("baud")
    @classmethod
    def _known_rate(cls, baud: int) -> int:
        if baud < 9600 or not hasattr(termios, f"B{baud}"):
            raise ValueError("must be a standard rate of 9600 or more, such as 115200 or 1500000")
        return baud

    @model_validator(mode="after")
    def _one_line(self, info: ValidationInfo) -> Self:
        if sum(map(bool, (self.device, self.host, self.command))) != 1 or bool(self.host) != bool(
            self.port
        ):
            raise ValueError("needs a device, or a host and a port, or a command")
        self._folder = (info.context or {}).get("folder", Path())
        return self

    @contextlib.contextmanager
    def wiring(self) -> Iterator[Wiring]:
        address = (
            str(self.device.resolve())
            if self.device
            else self.command or f"{self.host}:{self.port}"
        )
        yield Wiring(SerialTransport(self.line, address, self.user, self.read_password()))

    def line(self) -> contextlib.AbstractContextManager[Stream]:
        if self.device:
            return _device(self.device, self.baud)
        if self.command:
            return _command(self.command, self._folder)
        assert self.host
        assert self.port
        try:
            return tcp(self.host, self.port, 10)
        except socket.gaierror as error:
            raise BenchError(str(error)) from None


@contextlib.contextmanager
def _device(path: Path, baud: int) -> Iterator[Stream]:
    try:
        fd = os.open(path, os.O_RDWR | os.O_NOCTTY | os.O_NONBLOCK)
    except PermissionError:
        raise BenchError(
            f"no permission to open {path}; join its group, which is usually dialout"
        ) from None
    except OSError as error:  # a board's own USB port is gone while it boots
        raise LinkError(f"cannot open {path}: {error.strerror}") from None
    try:
        if not os.isatty(fd):
            raise BenchError(f"{path} is not a serial device")
        try:
            fcntl.flock(fd, fcntl.LOCK_EX | fcntl.LOCK_NB)  # as picocom and tio do
        except BlockingIOError:
            raise BoardBusy(f"another program that has {path} open") from None
        speed, characters = getattr(termios, f"B{baud}"), termios.tcgetattr(fd)[-1]
        characters[termios.VMIN], characters[termios.VTIME] = 1, 0
        # Without HUPCL, closing it leaves DTR alone, which some adapters wire to reset.
        control = termios.CS8 | termios.CREAD | termios.CLOCAL
        termios.tcsetattr(fd, termios.TCSAFLUSH, [0, 0, control, 0, speed, speed, characters])
        yield FileStream(fd)
    except termios.error as error:
        raise LinkError(f"cannot set up {path}: {error.args[-1]}") from None
    finally:
        os.close(fd)


@contextlib.contextmanager
def _command(command: str, folder: Path) -> Iterator[Stream]:
    """On a terminal of its own, which console programs insist on."""
    child = pexpect.spawn("sh", ["-c", command], cwd=str(folder), preexec_fn=die_with_parent())
    try:
        tty.setraw(child.child_fd)
        yield FileStream(child.child_fd)
    finally:
        child.close(force=True)
