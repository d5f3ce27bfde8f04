"""adb, over USB or TCP. The bench talks to the adb server, which holds the devices and the keys."""

from hilbench._transports.adb.settings import Adb

TRANSPORTS = {"adb": Adb}
