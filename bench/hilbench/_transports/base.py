"""What a transport is, and what it declares about itself to the lab file.

A transport raises LinkError where trying again may help, as on a board that is booting, and
BenchError where it will not.
"""

import abc
from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import Any, ClassVar

from pydantic import model_validator

from hilbench._transports.console import Console, ConsoleLog
from hilbench._transports.shell import Shell
from hilbench_base.architectures import Arch, Guest
from hilbench_base.config import Section


@dataclass(frozen=True)
class Attempt:
    """One try at getting a shell."""

    timeout: float  # seconds
    console_log: ConsoleLog
    holder: str  # this run, as a probe names it to others
    may_displace: Callable[[str], bool]  # whether the probe of that holder may be ended
    was_reached: bool  # earlier in this run


class Transport(abc.ABC):
    """A way to a POSIX shell on one board."""

    kind: str  # as the record's provenance names it
    address: str | None  # runs on this host take turns by it
    boots = False  # whether each shell is on a machine that is started for it
    console: Console | None = None  # the one that it logs in on, if it does

    @abc.abstractmethod
    def shell(self, attempt: Attempt) -> AbstractContextManager[Shell]:
        """A shell that is ready for commands. It is asked for again after a lost link."""

    def provenance(self) -> dict[str, Any]:
        """What to add to the record about how the board was reached."""
        return {}

    def emulator_pid(self) -> int | None:
        """The process on this host that it knows to be emulating the board now."""
        return None


@dataclass
class Wiring:
    """All that connects the host to one board."""

    transport: Transport
    side_console: Console | None = None  # beside the transport, and only read
    power_cycle: Callable[[], None] | None = None


class TransportSettings(Section):
    """A transport's section of a board in the lab file."""

    # Messages and the schema list the transports by this number, the lowest first.
    list_order: ClassVar[int] = 100
    # With "ssh", `--target ssh://...` reaches a board that is in no lab file.
    url_scheme: ClassVar[str | None] = None
    # Whether a board may also have a section with a `console()`, which is then only read.
    accepts_side_console: ClassVar[bool] = False
    # Whether the bench itself starts the board, in QEMU. Such a board is emulated, is on the host's
    # clock, allows board-wide faults, is listed as "on demand", and refuses `physical` and `power`.
    starts_qemu: ClassVar[bool] = False
    # Targets that need no lab file: each name, and this section as a lab file would give it.
    built_in_targets: ClassVar[Mapping[str, Any]] = {}

    @abc.abstractmethod
    def wiring(self) -> AbstractContextManager[Wiring]:
        """Sets up what is held for a whole run. Logging in is left to the transport."""

    def own_guest(self) -> tuple[Arch, Guest] | None:
        """The bench's own guest that this section stands for, if it needs no login."""
        return None

    def console(self) -> Console | None:
        """The console that this section describes, if it can go beside another transport."""
        return None

    @staticmethod
    def parse_short_form(text: str) -> Any:
        """Override it to take text in place of the section: return the keys or raise ValueError."""
        return text

    @classmethod
    def has_short_form(cls) -> bool:
        return cls.parse_short_form is not TransportSettings.parse_short_form

    @classmethod
    def takes_url(cls, url: str) -> bool:
        """Whether that name of a target is a URL of this transport's."""
        return bool(cls.url_scheme) and url.lower().startswith(f"{cls.url_scheme}://")

    @classmethod
    def parse_url(cls, url: str) -> Any:
        """The keys that a URL stands for. By default, the short form follows the scheme."""
        return cls.parse_short_form(url.partition("://")[2])

    @model_validator(mode="before")
    @classmethod
    def _expand_short_form(cls, data: Any) -> Any:
        return cls.parse_short_form(data) if isinstance(data, str) else data
