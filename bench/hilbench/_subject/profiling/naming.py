"""From the addresses in samples to functions."""

from collections.abc import Sequence

from hilbench._probe.sampling import Space, StackSample
from hilbench._record.profile import Function
from hilbench._symbols.memory import Memory, Region, region_at
from hilbench._symbols.symbols import Symbols

UNKNOWN = "[unknown]"
_LONGEST_NAME = 400  # characters
_MOST_NOTES = 6


class Namer:
    """Names addresses and unwinds stacks, in any of the subject's processes."""

    def __init__(self, symbols: Symbols) -> None:
        self._symbols = symbols
        # By path and offset in that file, which stay the same when a process is laid out anew.
        self._known: dict[tuple[str, int], Function] = {}
        self._unnamed: dict[Function, tuple[int, Sequence[Region]]] = {}  # a place in each

    def function_at(self, space: Space, address: int) -> Function:
        region = region_at(address, space.regions)
        if region is None:
            return Function(UNKNOWN)
        if not region.path:
            return Function("[generated code]")
        key = region.path, region.offset + address - region.start
        if key not in self._known:
            self._known[key] = self._look_up(address, space.regions)
        return self._known[key]

    def callers_of(self, sample: StackSample) -> tuple[Function, ...]:
        """The outermost first."""
        space = sample.place.space
        memory = Memory(space.regions, {sample.stack_pointer: sample.stack})
        chain = self._symbols.call_chain(sample.registers, memory)
        return tuple(self.function_at(space, caller) for caller in reversed(chain[1:]))

    def notes(self, functions: Sequence[Function]) -> list[str]:
        """Why those among them that have no name lack it."""
        places = [self._unnamed[function] for function in functions if function in self._unnamed]
        notes = (note for at, regions in places for note in self._symbols.notes(regions, [at]))
        return list(dict.fromkeys(notes))[:_MOST_NOTES]

    def _look_up(self, address: int, regions: Sequence[Region]) -> Function:
        frame = self._symbols.function_at(address, regions)
        module = frame.module or ""
        if frame.function:
            return Function(frame.function[:_LONGEST_NAME], module)
        # Unwind tables may still show where it starts. If so, a neighbour has the same offset.
        has_start = any(
            self._symbols.function_at(address + step, regions) == frame for step in (1, -1)
        )
        function = Function(frame.place if has_start else UNKNOWN, module)
        self._unnamed[function] = address, regions
        return function
