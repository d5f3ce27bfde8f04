"""What a transport is.

It raises LinkError where trying again may help, as on a board that is booting, and BenchError where it will not.
"""

import abc
from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import Any

from hilbench._transports.console import ConsoleLog, Line
from hilbench._transports.shell import Shell


@dataclass(frozen=True)
class Attempt:
    seconds: float
    console: ConsoleLog
    holder: str  # this run, as a probe names it to others
    may_displace: Callable[[str], bool]  # whether the probe of that holder may be ended
    was_reached: bool  # earlier in this run


class Transport(abc.ABC):
    kind: str
    address: str | None  # runs on this host take turns by it
    boots = False  # whether each shell is on a machine that is started for it

    @abc.abstractmethod
    def shell(self, attempt: Attempt) -> AbstractContextManager[Shell]: ...

    def provenance(self) -> dict[str, Any]:
        return {}


@dataclass
class Wiring:
    """All that connects the host to one board."""

    transport: Transport
    console: Line | None = None  # beside the transport
    power_cycle: Callable[[], None] | None = None
