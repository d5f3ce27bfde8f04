"""The server's list of devices: which one is meant, and why it cannot be used."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from hilbench._probe.link import LinkError
from hilbench_base.errors import BenchError
from hilbench_base.text import printable

READY = "device"
UNAUTHORISED = "unauthorized"
NO_PERMISSIONS = "no permissions"

_MOST_LISTED = 8
_NOT_BOOTED = ("bootloader", "recovery", "rescue", "sideload")
_STATES = (
    *(READY, UNAUTHORISED, NO_PERMISSIONS, *_NOT_BOOTED),
    *("offline", "authorizing", "connecting", "detached", "host", "unknown"),
)
# A serial may hold spaces, and "no permissions" is followed by advice.
_LINE = re.compile(rf"(?P<serial>\S.*?)\s+(?P<state>{'|'.join(_STATES)})(?P<rest>[\s;].*|)")


class Device(NamedTuple):
    """A line of `adb devices -l`."""

    serial: str
    state: str
    transport_id: str  # the server's number for this connection to it
    usb: str | None  # its port, such as usb:1-2.3
    model: str | None

    @property
    def name(self) -> str:
        return printable(f"{self.serial} at {self.usb}" if self.usb else self.serial)

    @property
    def place(self) -> str:
        """What tells it from the others. Cheap boards of one make often share a serial."""
        return self.usb or self.serial


def parse_devices(listing: str) -> list[Device]:
    devices = []
    for line in listing.split("\n"):
        if not (match := _LINE.fullmatch(line)):
            continue
        facts = dict(re.findall(r" (\w+):(\S+)", match["rest"]))
        if "transport_id" not in facts:
            raise BenchError("the adb server is too old; run `adb kill-server`, and upgrade adb")
        usb = f"usb:{facts['usb']}" if "usb" in facts else None
        serial, state = match["serial"], match["state"]
        devices.append(Device(serial, state, facts["transport_id"], usb, facts.get("model")))
    return devices


def choose_device(devices: Sequence[Device], serial: str | None, place: str | None) -> Device:
    """The one with that serial or USB path, if one is given.

    `place` is where it was earlier in the run, so that no other stands in for it while it reboots.
    """
    matching = [
        device
        for device in devices
        if serial in (None, device.serial, device.usb) and place in (None, device.place)
    ]
    if not matching:
        raise LinkError(_describe_absence(devices, place or serial))
    if len(matching) == 1:
        return matching[0]
    if serial:
        ports = _listed([printable(device.place) for device in matching])
        raise BenchError(
            f"{len(matching)} adb devices have the serial {serial}; "
            f"give the port of one in its place: {ports}"
        )
    names = _listed([device.name for device in matching])
    raise BenchError(f"there are several adb devices ({names}); name one, as in adb://SERIAL")


def describe_problem(device: Device) -> str:
    """Why one that is not READY gives no shell, and the fix."""
    if device.state == UNAUTHORISED:
        problem = (
            "is unauthorised; accept the prompt on its screen, "
            "or add the server's ~/.android/adbkey.pub to its /data/misc/adb/adb_keys"
        )
    elif device.state == NO_PERMISSIONS:
        problem = (
            "cannot be opened, since this user has no permissions on USB; join the group plugdev, "
            "add a udev rule that gives it the device, and run `adb kill-server`"
        )
    elif device.state in _NOT_BOOTED:
        problem = f"is in {device.state} mode; boot its system, as with `adb reboot`"
    elif device.usb:
        problem = "is offline; run `adb reconnect offline`, plug it in again, or restart its adbd"
    else:
        problem = "is offline; check that the port is adbd's, and restart its adbd"
    return f"the adb device {device.name} {problem}"


def _describe_absence(devices: Sequence[Device], wanted: str | None) -> str:
    absence = f"there is no adb device {printable(wanted)}" if wanted else "there is no adb device"
    if devices:
        absence += f", only {_listed([device.name for device in devices])}"
    return f"{absence}; check its power, its cable and that adbd runs, or give its HOST:PORT"


def _listed(names: Sequence[str]) -> str:
    more = len(names) - _MOST_LISTED
    return ", ".join(names[:_MOST_LISTED]) + (f" and {more} more" if more > 0 else "")
