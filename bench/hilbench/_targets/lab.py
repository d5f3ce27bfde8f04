"""The lab file: how each board is reached, and what may be done to it."""

import contextlib
import re
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from hilbench._targets.base import BoardWide
from hilbench._targets.power import Power
from hilbench._transports.base import Wiring
from hilbench._transports.labgrid import Labgrid
from hilbench._transports.machine import Machine
from hilbench._transports.serial import Serial
from hilbench._transports.ssh import Ssh
from hilbench_base.architectures import Arch
from hilbench_base.config import NestedError, Section, YamlDocument, any_case, one_or_many
from hilbench_base.fields import Timeout
from hilbench_base.units import parse_quantity


def _name(text: str) -> str:
    if not re.fullmatch(r"\w[\w .-]*", text):
        raise ValueError(f"{text!r} may hold only letters, digits, spaces, dots and dashes")
    return text


def _folder(path: str) -> str:
    if not path.startswith("/") or not path.isprintable() or len(path.encode()) > 200:
        raise ValueError("must be an absolute path on the board, of at most 200 bytes")
    return path


def _size(text: Any) -> int:
    return (
        0
        if str(text).lower() in ("0", "off", "no", "false")
        else int(parse_quantity(str(text), "bytes"))
    )


_split_at_commas = BeforeValidator(
    lambda value: re.findall(r"[^,\s][^,]*(?<!\s)", value) if isinstance(value, str) else value
)


class Timeouts(Section):
    connect: Timeout = 30  # for a board that should be up
    link: Timeout = 30  # of silence, after which the link is dead
    boot: Timeout = 120  # for a board to come back
    lock: Timeout = 3600  # for another run to end


class BoardSettings(Section):
    ssh: Ssh | None = None
    serial: Serial | None = None
    labgrid: Labgrid | None = None
    qemu: Machine | None = None
    power: Power | None = None
    tags: Annotated[list[Annotated[str, AfterValidator(_name)]], _split_at_commas] = Field(
        default_factory=list
    )
    allow: Annotated[list[Annotated[BoardWide, any_case]], _split_at_commas] = Field(
        default_factory=list
    )
    physical: bool = False
    sudo: bool = False
    arch: Annotated[Arch | None, any_case] = None
    workdir: Annotated[list[Annotated[str, AfterValidator(_folder)]], one_or_many] = Field(
        default_factory=list
    )
    cache: Annotated[int, BeforeValidator(_size)] = 128 << 20
    timeouts: Timeouts = Timeouts()

    @model_validator(mode="after")
    def _one_way_in(self) -> Self:
        ways = [way for way in ("ssh", "serial", "labgrid", "qemu") if getattr(self, way)]
        if not ways:
            raise ValueError("needs one of ssh, serial, labgrid and qemu")
        if len(ways) > 1 and ways != ["ssh", "serial"]:
            raise NestedError((ways[-1],), f"cannot go with {ways[0]}; keep one")
        if self.qemu and (self.physical or self.power):
            raise NestedError(
                ("physical" if self.physical else "power",), "cannot go with qemu; remove it"
            )
        return self

    @contextlib.contextmanager
    def wiring(self) -> Iterator[Wiring]:
        way = self.ssh or self.serial or self.labgrid or self.qemu
        assert way
        with way.wiring() as wiring:
            if self.ssh and self.serial:
                wiring.console = self.serial.line
            if self.power:
                wiring.power_cycle = self.power.power_cycle
            yield wiring


class Lab(Section):
    targets: dict[str, BoardSettings] = Field(min_length=1)


def load_lab(path: Path, built_in: Collection[str]) -> dict[str, BoardSettings]:
    document = YamlDocument(path)
    boards = document.parse(Lab).targets
    for name, board in boards.items():
        try:
            if _name(name) in built_in:
                raise ValueError("is the name of a built-in target; choose another")
        except ValueError as error:
            raise document.error(("targets", name), str(error)) from None
        if clash := next((tag for tag in board.tags if tag in boards or tag in built_in), None):
            raise document.error(
                ("targets", name, "tags"), f"{clash!r} is also the name of a target; choose another"
            )
    return boards
