"""The samples of a profile: the step that asks for them, and the events that bring them.

The probe's side is profile.c, perf_rings.c and perf_records.c.
"""

import struct
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from hilbench._probe.messages import MalformedMessage
from hilbench._probe.script import Script
from hilbench._probe.words import text
from hilbench._symbols.machines import AARCH64, ARM, Machine
from hilbench._symbols.memory import Region
from hilbench._symbols.registers import Registers

_CHUNK_SIZE = 64  # bytes of a stack
_CHUNK = struct.Struct(f"<Q{_CHUNK_SIZE}s")
_PLACE = struct.Struct("<QIHH")
_REGISTER = struct.Struct("<Q")
_LARGEST_STACK = 1 << 16  # bytes; the kernel allows no more
_ABI_32 = 1  # perf's mark on the registers of a 32-bit thread
_ANONYMOUS = "//anon"  # perf's name for memory with no file


class Sampling(NamedTuple):
    """How one run is sampled. Periods are in seconds of the subject's CPU time."""

    machine: Machine  # the kernel's
    budget: int  # bytes that the probe may send
    period: float = 0  # of addresses. With none, a simulated board counts its blocks of code
    stack_period: float = 0
    stack_size: int = 0  # bytes
    stride: int = 1  # one stack in so many is sent
    round: int = 0  # each has slightly different periods

    def prepare(self, script: Script) -> None:
        """Adds the step, which must come before the subject starts."""
        machine = self.machine
        numbers = {name: number for number, name in machine.in_samples.items()}
        script.add(
            "profile",
            round(self.period * 1e9),
            round(self.stack_period * 1e9),
            self.stack_size,
            sum(1 << number for number in numbers.values()),
            numbers[machine.names[machine.pc]],
            numbers[machine.names[machine.sp]],
            self.stride,
            self.budget,
            self.round,
        )


@dataclass(frozen=True, eq=False)
class Space:
    """A process's name and its regions of code, until either changes."""

    name: str
    regions: tuple[Region, ...] = ()  # in order of address

    def with_region(self, new: Region) -> "Space":
        """The kernel does not say what is unmapped, so a region lasts until another covers it."""
        regions = [new]
        for old in self.regions:
            if old.end <= new.start or old.start >= new.end:
                regions.append(old)
                continue
            if old.start < new.start:
                regions.append(old._replace(end=new.start))
            if old.end > new.end:
                regions.append(old._replace(start=new.end, offset=old.offset + new.end - old.start))
        return Space(self.name, tuple(sorted(regions)))


_UNKNOWN_SPACE = Space("[unknown]")  # of a process whose start was lost


class Place(NamedTuple):
    """Where a sample fell."""

    space: Space
    address: int | None  # in user code; None while exec has not yet reached the new program
    in_kernel: bool


class StackSample(NamedTuple):
    """What is needed to find one sample's callers."""

    place: Place
    weight: int  # the samples that it stands for
    registers: Registers
    stack_pointer: int
    stack: bytes  # from there up


class Totals(NamedTuple):
    """How the sampling went."""

    sees_kernel: bool
    lost: int  # records for which a ring had no room
    throttles: int  # times that the kernel held the sampling back
    size: int  # bytes that were sent
    is_cut_short: bool  # by the budget, or by a full ring


class _SentStack(NamedTuple):
    """The fields of the event `sampled-stack`."""

    place: Place
    weight: int
    registers: bytes  # after a word for their ABI
    size: int
    chunks: bytes


def _unsigned(number: int) -> int:
    return number % (1 << 64)


def _unpack(layout: struct.Struct, data: bytes) -> list[tuple[Any, ...]]:
    if len(data) % layout.size:
        raise MalformedMessage("a list of samples ends in part of one")
    return list(layout.iter_unpack(data))


def _registers_of(place: Place, words: list[int], machine: Machine) -> tuple[Registers, int]:
    """A sample's registers, and its stack pointer."""
    assert place.address is not None
    abi, *words = words
    values = dict(zip(machine.in_samples.values(), words, strict=True))
    if abi == _ABI_32 and machine is AARCH64:  # an ARMv7 thread has the lower halves of the first
        machine = ARM
        values = {name: words[number] & 0xFFFFFFFF for number, name in ARM.in_samples.items()}
    values[machine.names[machine.pc]] = place.address
    return Registers(machine.name, values), values[machine.names[machine.sp]]


@dataclass
class SampleLog:
    """The part of a trace that holds samples."""

    places: Counter[Place] = field(default_factory=Counter)
    spaces: list[Space] = field(default_factory=list)  # the last that each program had
    totals: Totals | None = None  # None unless the profile reached its end
    refusal: int | None = None  # the errno with which the kernel refused to sample
    page_sums: list[int] = field(default_factory=list)  # one for each step `sum-page`
    _stacks: list[_SentStack] = field(default_factory=list)
    _current: dict[int, Space] = field(default_factory=dict)  # by process
    _in_exec: set[int] = field(default_factory=set)  # processes

    def add(self, name: str, event: dict[str, Any]) -> bool:
        """Takes in an event, if it is about samples."""
        match name:
            case "sampling":  # the samples that would have shown the end of an exec were dropped
                self._in_exec.clear()
            case "sampled-exec":
                self._replace(event["process"], Space(text(event["name"])))
                self._in_exec.add(event["process"])
            case "sampled-fork":
                self._replace(event["process"], self._space_of(event["parent"]))
                self._in_exec.discard(event["process"])
            case "sampled-mapping":
                self._add_mapping(event)
            case "sampled-places":
                for address, process, user, kernel in _unpack(_PLACE, event["places"]):
                    self._add_place(process, address, user, kernel)
            case "sampled-stack":
                space, address = self._space_of(event.pop("process")), event.pop("address")
                place = Place(space, _unsigned(address), event.pop("in_kernel"))
                self._stacks.append(_SentStack(place, **event))
            case "sampled":
                self.totals = Totals(**event)
                self.spaces += self._current.values()
            case "not-sampled":
                self.refusal = event["errno"]
            case "page-sum":
                self.page_sums.append(_unsigned(event["sum"]))
            case _:
                return False
        return True

    def stacks(self, machine: Machine) -> Iterator[StackSample]:
        """Each is made whole as it is wanted. The probe sent only the chunks that had changed."""
        chunks: dict[int, bytes] = {}
        blank = bytes(_CHUNK_SIZE)
        for sent in self._stacks:
            words = [value for (value,) in _unpack(_REGISTER, sent.registers)]
            if len(words) != 1 + len(machine.in_samples) or not 0 <= sent.size <= _LARGEST_STACK:
                raise MalformedMessage("a sample has other registers or more stack than were asked")
            chunks.update(_unpack(_CHUNK, sent.chunks))
            registers, start = _registers_of(sent.place, words, machine)
            skipped = start % _CHUNK_SIZE
            addresses = range(start - skipped, start + sent.size, _CHUNK_SIZE)
            whole = b"".join([chunks.get(address, blank) for address in addresses])
            stack = whole[skipped:][: sent.size]
            yield StackSample(sent.place, sent.weight, registers, start, stack)

    def _space_of(self, process: int) -> Space:
        return self._current.get(process, _UNKNOWN_SPACE)

    def _replace(self, process: int, space: Space) -> None:
        if process in self._current:
            self.spaces.append(self._current[process])
        self._current[process] = space

    def _add_mapping(self, event: dict[str, Any]) -> None:
        start, path = _unsigned(event["start"]), text(event["path"])
        path = "" if path == _ANONYMOUS else path
        region = Region(start, start + event["size"], "r-xp", _unsigned(event["offset"]), path)
        self._current[event["process"]] = self._space_of(event["process"]).with_region(region)

    def _add_place(self, process: int, address: int, user: int, kernel: int) -> None:
        """Places come in the order in which each was first sampled."""
        space = self._space_of(process)
        if user:
            self._in_exec.discard(process)
            self.places[Place(space, address, in_kernel=False)] += user
        if kernel:
            # Until exec returns, the registers are still those of the program before.
            caller = None if process in self._in_exec else address
            self.places[Place(space, caller, in_kernel=True)] += kernel
