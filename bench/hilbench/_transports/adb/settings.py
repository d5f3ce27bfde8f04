"""The `adb` section of a board in the lab file."""

import contextlib
import os
import re
from collections.abc import Iterator
from typing import Annotated, Any

from pydantic import AfterValidator

from hilbench._transports.adb.server import AdbServer, split_address
from hilbench._transports.adb.transport import AdbTransport
from hilbench._transports.base import TransportSettings, Wiring
from hilbench_base.errors import UsageError

_LONGEST_SERIAL = 255  # characters
_DEVICE_PORT = 5555


def _check_serial(text: str) -> str:
    """An IP address is given the port that `adb connect` would try."""
    if not text or not text.isprintable() or len(text) > _LONGEST_SERIAL:
        raise ValueError("must be a serial that `adb devices` lists, or HOST:PORT, or usb:PATH")
    if "@" in text:
        raise ValueError("adb has no user or password; give only the serial, or HOST:PORT")
    if re.fullmatch(r"[0-9]+(\.[0-9]+){3}|\[[^]]+\]", text):
        return f"{text}:{_DEVICE_PORT}"
    split_address(text)
    return text


def _check_server(text: str) -> str:
    if not split_address(text):
        raise ValueError("must be HOST:PORT, such as 127.0.0.1:5037")
    return text


class Adb(TransportSettings):
    """A device that an adb server can reach. With no serial, it is the only one."""

    list_order = 25
    url_scheme = "adb"
    accepts_side_console = True

    serial: Annotated[str, AfterValidator(_check_serial)] | None = None
    server: Annotated[str, AfterValidator(_check_server)] | None = None

    @staticmethod
    def parse_short_form(text: str) -> dict[str, Any]:
        serial = re.sub("^adb://", "", text.strip(), flags=re.IGNORECASE).rstrip("/")
        return {"serial": serial} if serial else {}

    @contextlib.contextmanager
    def wiring(self) -> Iterator[Wiring]:
        address = split_address(self.server) if self.server else None
        server = AdbServer(address) if address else AdbServer.from_environment()
        yield Wiring(AdbTransport(server, self.serial or _serial_from_environment()))


def _serial_from_environment() -> str | None:
    serial = os.environ.get("ANDROID_SERIAL")
    try:
        return _check_serial(serial) if serial else None
    except ValueError as error:
        raise UsageError(f"$ANDROID_SERIAL: {error}") from None
