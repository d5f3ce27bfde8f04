"""The profile of a simulated board: the `simulate` section of a lab file."""

from operator import attrgetter
from typing import TYPE_CHECKING, Annotated, Any, Literal

from pydantic import AfterValidator, Field, model_validator

from hilbench._record.simulation import FigureUnit, ProfileFigure, Simulation
from hilbench._targets.simulated.cpus import CPUS
from hilbench._targets.simulated.inheritance import complete_profile, complete_storage
from hilbench._targets.simulated.shipped import BOARD_WITH_GUESSED_MEMORY, STORAGE
from hilbench_base.architectures import GUEST_RAM, Linux
from hilbench_base.config import NestedError, Section, any_case, comma_separated
from hilbench_base.fields import between
from hilbench_base.units import parse_capacity, parse_frequency, parse_quantity, parse_speed

_LONGEST_SOURCE = 2000  # characters
_UNITS: dict[str, FigureUnit] = {
    "clock": "Hz",
    "l2": "bytes",
    "memory_latency": "s",
    "memory_read": "bytes/s",
    "memory_write": "bytes/s",
    "ram": "bytes",
    "storage.read": "bytes/s",
    "storage.write": "bytes/s",
    "storage.request": "s",
    "storage.write_request": "s",
}

if TYPE_CHECKING:
    _CpuName = str
    _FigureName = str
else:
    _CpuName = Literal[tuple(CPUS)]
    _FigureName = Literal[tuple(_UNITS)]


def _parse_time(text: str) -> float:
    return parse_quantity(text, "s")


def _check_power_of_two(size: int) -> int:
    if size.bit_count() != 1:
        raise ValueError("must be 128 KiB, 256 KiB, 512 KiB or 1 MiB")
    return size


_MemorySpeed = Annotated[int, between(parse_speed, "50 MB/s", "20 GB/s")]
_StorageSpeed = Annotated[int, between(parse_speed, "10 kB/s", "4 GB/s")]
_Source = Annotated[str, Field(max_length=_LONGEST_SOURCE)]


class Storage(Section):
    """A board's storage. A request takes a fixed time, and its bytes at `read` or `write`."""

    like: str | None = None  # the shipped profile that gives what this one does not
    read: _StorageSpeed
    write: _StorageSpeed
    request: Annotated[float, between(_parse_time, "0 s", "100 ms")]
    write_request: Annotated[float, between(_parse_time, "0 s", "1 s")]  # also of a flush
    source: _Source = ""

    @model_validator(mode="before")
    @classmethod
    def _inherit(cls, data: Any) -> Any:
        return complete_storage(data)


class Profile(Section):
    """A simulated board. docs/simulation.md says what each figure means."""

    like: str | None = None  # the board that gives what this one does not
    cpu: Annotated[_CpuName, any_case]
    clock: Annotated[int, between(parse_frequency, "50 MHz", "2.5 GHz")]
    l2: Annotated[
        int, between(parse_capacity, "128 KiB", "1 MiB"), AfterValidator(_check_power_of_two)
    ]
    memory_latency: Annotated[float, between(_parse_time, "30 ns", "2000 ns")]
    memory_read: _MemorySpeed
    memory_write: _MemorySpeed
    ram: Annotated[int, between(parse_capacity, *GUEST_RAM)] = 512 << 20
    linux: Annotated[Linux | None, any_case] = None
    storage: Storage = Storage.model_validate({})
    measured: Annotated[list[Annotated[_FigureName, any_case]], comma_separated] = Field(
        default_factory=list
    )
    source: _Source = ""

    @model_validator(mode="before")
    @classmethod
    def _inherit(cls, data: Any) -> Any:
        section = complete_profile(data, {})
        if not isinstance(section, dict):
            return section
        if "cores" in section:
            raise NestedError(("cores",), "a simulated board has one core; remove it")
        fields = cls.model_fields
        missing = [key for key in fields if fields[key].is_required() and key not in section]
        if missing and section.keys() <= fields.keys():
            raise ValueError(f"needs {', '.join(missing)}, or else `like`, as in like: sim-h3")
        return section

    def describe(self) -> Simulation:
        typical = self._typical_figures()
        figures = {
            name: ProfileFigure(
                value=attrgetter(name)(self),
                unit=unit,
                is_measured=name in self.measured,
                is_typical=name in typical and name not in self.measured,
            )
            for name, unit in _UNITS.items()
        }
        shipped = (name for name in STORAGE if self.storage == Storage.model_validate(name))
        return Simulation(
            cpu=self.cpu,
            figures=figures,
            source=self.source,
            storage=next(shipped, ""),
            storage_source=self.storage.source,
        )

    def _typical_figures(self) -> set[str]:
        """Those that it has from a shipped storage, or from the guesses at an i.MX6ULL's memory."""
        typical = Profile.model_validate(
            {"like": BOARD_WITH_GUESSED_MEMORY, "storage": self.storage.like or {}}
        )
        prefixes = ("memory_", "storage.") if self.storage.like else ("memory_",)
        names = (name for name in _UNITS if name.startswith(prefixes))
        return {name for name in names if attrgetter(name)(self) == attrgetter(name)(typical)}
