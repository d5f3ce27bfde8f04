"""The lab file: how each board is reached, and what may be done to it."""

import contextlib
import itertools
import re
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Self

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    create_model,
    model_validator,
)

from hilbench._targets.base import OptIn
from hilbench._targets.power import Power
from hilbench._targets.simulated.inheritance import complete_profile
from hilbench._targets.simulated.profile import Profile
from hilbench._transports import transports
from hilbench._transports.base import TransportSettings, Wiring
from hilbench_base.architectures import Arch
from hilbench_base.config import (
    NestedError,
    Section,
    YamlDocument,
    any_case,
    comma_separated,
    one_or_many,
)
from hilbench_base.fields import Timeout
from hilbench_base.units import parse_quantity

_LONGEST_WORKDIR = 200  # bytes
_DEFAULT_CACHE_SIZE = 512 << 20  # bytes


def _check_name(text: str) -> str:
    if not re.fullmatch(r"\w[\w .-]*", text):
        raise ValueError(f"{text!r} may hold only letters, digits, spaces, dots and dashes")
    return text


def _check_workdir(path: str) -> str:
    if not path.startswith("/") or not path.isprintable() or len(path.encode()) > _LONGEST_WORKDIR:
        raise ValueError(
            f"must be an absolute path on the board, of at most {_LONGEST_WORKDIR} bytes"
        )
    return path


def _parse_cache_size(text: Any) -> int:
    if str(text).lower() in ("0", "off", "no", "false"):
        return 0
    return int(parse_quantity(str(text), "bytes"))


_Tag = Annotated[str, AfterValidator(_check_name)]
_Tags = Annotated[list[_Tag], comma_separated]
_Faults = Annotated[list[Annotated[OptIn, any_case]], comma_separated]
_Workdirs = Annotated[list[Annotated[str, AfterValidator(_check_workdir)]], one_or_many]

# A section with an optional key for each transport.
if TYPE_CHECKING:
    _TransportSections = Section
else:
    _TransportSections = create_model(
        "_TransportSections",
        __base__=Section,
        **{key: (settings_class | None, None) for key, settings_class in transports().items()},
    )


class Timeouts(Section):
    """How long the bench waits for a board."""

    connect: Timeout = 30  # for a board that should be up
    link: Timeout = 30  # of silence, after which the link is dead
    boot: Timeout = 120  # for a board to come back
    lock: Timeout = 3600  # for another run to end


class BoardSettings(_TransportSections):
    """A board: the section of one transport and what may be done to it, or else a profile."""

    simulate: Profile | None = None
    power: Power | None = None
    tags: _Tags = Field(default_factory=list)
    allow: _Faults = Field(default_factory=list)
    physical: bool = False
    sudo: bool = False
    arch: Annotated[Arch | None, any_case] = None
    workdir: _Workdirs = Field(default_factory=list)
    cache: Annotated[int, BeforeValidator(_parse_cache_size)] = _DEFAULT_CACHE_SIZE
    timeouts: Timeouts = Timeouts()

    @model_validator(mode="after")
    def _check_transport(self) -> Self:
        keys = list(self._transport_sections())
        if self.simulate:
            return self._check_only_tags("simulate")
        if not keys:
            *others, last = [*transports(), "simulate"]
            raise ValueError(f"needs one of {', '.join(others)} and {last}")
        if len(keys) > 1 and not self._with_side_console():
            raise NestedError((keys[-1],), f"cannot go with {keys[0]}; keep one")
        if self.transport.starts_qemu:
            for key in ("physical", "power"):
                if getattr(self, key):
                    raise NestedError((key,), f"cannot go with {keys[0]}; remove it")
        if self.transport.own_guest():
            return self._check_only_tags(keys[0])
        if "power-cut" in self.allow and not self.power:
            raise NestedError(("allow",), "power-cut needs the board's `power` commands; add them")
        return self

    def _check_only_tags(self, section: str) -> Self:
        """The bench's own guest has no login, no power and no cache, and allows every fault."""
        for key in sorted(self.model_fields_set - {section, "tags"}):
            raise NestedError((key,), f"cannot go with {section}; remove it")
        return self

    @property
    def transport(self) -> TransportSettings:
        """The section through which the bench logs in."""
        if pair := self._with_side_console():
            return pair[0]
        (only,) = self._transport_sections().values()
        return only

    @contextlib.contextmanager
    def wiring(self) -> Iterator[Wiring]:
        with self.transport.wiring() as wiring:
            if pair := self._with_side_console():
                wiring.side_console = pair[1].console()
            if self.power:
                wiring.power_cycle = self.power.power_cycle
            yield wiring

    def _transport_sections(self) -> dict[str, TransportSettings]:
        """Those that are given, by key."""
        return {key: getattr(self, key) for key in transports() if getattr(self, key)}

    def _with_side_console(self) -> tuple[TransportSettings, TransportSettings] | None:
        """A transport's section and that of a console beside it, if just those two are given."""
        sections = self._transport_sections().values()
        if len(sections) == 2:
            for main, side in itertools.permutations(sections):
                if main.accepts_side_console and side.console():
                    return main, side
        return None


class Lab(Section):
    """A lab file: its boards, by name."""

    targets: dict[str, BoardSettings] = Field(min_length=1)

    @model_validator(mode="before")
    @classmethod
    def _inherit_profiles(cls, data: Any) -> Any:
        """A profile may be like another in the file."""
        if not isinstance(data, dict) or not isinstance(data.get("targets"), dict):
            return data
        boards = dict(data["targets"])
        profiles = {
            name: board["simulate"]
            for name, board in boards.items()
            if isinstance(board, dict) and "simulate" in board
        }
        for name, section in profiles.items():
            try:
                profile = complete_profile(section, profiles, [name])
            except NestedError as error:
                location = ("targets", name, "simulate", *error.location)
                raise NestedError(location, str(error)) from None
            boards[name] = boards[name] | {"simulate": profile}
        return data | {"targets": boards}


def load_lab(path: Path, built_in: Collection[str]) -> dict[str, BoardSettings]:
    """The boards by name. No name or tag may be among the names of the `built_in` targets."""
    document = YamlDocument(path)
    boards = document.parse(Lab).targets
    for name, board in boards.items():
        location = ("targets", name)
        try:
            _check_name(name)
        except ValueError as error:
            raise document.error(location, str(error)) from None
        if name in built_in:
            raise document.error(location, "is the name of a built-in target; choose another")
        for tag in board.tags:
            if tag in boards or tag in built_in:
                message = f"{tag!r} is also the name of a target; choose another"
                raise document.error((*location, "tags"), message)
    return boards
