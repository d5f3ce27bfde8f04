"""Own times on a simulated board, from the cycles that the simulator counts in each block of code.

Samples come by the instruction, so they would short-change code that waits for memory.
"""

import struct
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field

from hilbench._probe.program import probe_program
from hilbench._probe.sampling import Space
from hilbench._probe.script import Tracing
from hilbench._probe.stamps import BlockCount
from hilbench._probe.trace import Trace
from hilbench._subject.profiling.naming import Namer
from hilbench._subject.profiling.tally import Spot
from hilbench._subject.stolen_time import NANOSECONDS_PER_SECOND
from hilbench._subject.testbed import Testbed
from hilbench._symbols.memory import region_at

_PAGE_SIZE = 4096  # bytes, as in simulator_call.h
_PAGE = struct.Struct(f"<{_PAGE_SIZE // 8}Q")

_FilePage = tuple[str, int]  # a path, and an offset in it


def _page_sums(content: bytes) -> set[int]:
    padded = content + bytes(-len(content) % _PAGE_SIZE)
    return {sum(words) % (1 << 64) for words in _PAGE.iter_unpack(padded)}


@dataclass
class BlockTally:
    """The counts of the runs so far. The simulator knows no processes, only addresses."""

    testbed: Testbed
    namer: Namer
    # Of user code. A block has several spots if several files that are alike could have held it.
    cycles: Counter[tuple[Spot, ...]] = field(default_factory=Counter)
    instructions: int = 0  # of the same
    # For the subject and for all else.
    kernel_cycles: int = 0
    kernel_instructions: int = 0

    def add(self, trace: Trace) -> None:
        """Takes in the run that has just ended, while its files are still on the target."""
        assert trace.stamps
        assert self.testbed.target.arch
        *blocks, kernel = trace.stamps.take_block_counts()
        self.kernel_cycles += kernel.cycles
        self.kernel_instructions += kernel.instructions
        of_probe = _page_sums(probe_program(self.testbed.target.arch).read_bytes())
        pages: dict[tuple[int, int], list[BlockCount]] = defaultdict(list)
        for block in blocks:
            if block.page_sum not in of_probe:
                pages[block.address // _PAGE_SIZE * _PAGE_SIZE, block.page_sum].append(block)
        for page, spaces in self._owners(pages, trace.sampled.spaces).items():
            for block in pages[page]:
                spots = tuple(
                    Spot(space.name, self.namer.function_at(space, block.address), in_kernel=False)
                    for space in spaces
                )
                self.cycles[spots] += block.cycles
                self.instructions += block.instructions

    def seconds(
        self, count: int, cpu: float, most_in_kernel: float, sampled: Mapping[Spot, float]
    ) -> dict[Spot, float]:
        """For one of `count` starts or requests, which took `cpu` on the instruction clock.

        Samples say which process ran code that several share, and who called the kernel.
        """
        assert self.testbed.target.simulation
        cycle = 1 / float(self.testbed.target.simulation.figures["clock"].value)
        sharers: dict[object, dict[Spot, float]] = defaultdict(dict)
        for spot, seconds in sampled.items():
            sharers["kernel" if spot.in_kernel else spot.function][spot] = seconds

        times: dict[Spot, float] = defaultdict(float)

        def divide(seconds: float, shares: Mapping[Spot, float]) -> None:
            total = sum(shares.values())
            for spot, share in shares.items():
                times[spot] += seconds * share / total

        for spots, cycles in self.cycles.items():
            shares = {at: share for spot in spots for at, share in sharers[spot.function].items()}
            divide(cycles * cycle / count, shares or {spots[0]: 1})
        in_kernel = cpu * NANOSECONDS_PER_SECOND - self.instructions / count
        if times and in_kernel > 0 and self.kernel_instructions:
            busiest = max(times, key=lambda spot: times[spot])
            callers = sharers.get("kernel") or {Spot(busiest.process, None, in_kernel=True): 1}
            estimate = in_kernel * self.kernel_cycles / self.kernel_instructions * cycle
            divide(min(estimate, most_in_kernel), callers)
        return times

    def _owners(
        self, pages: Iterable[tuple[int, int]], spaces: Iterable[Space]
    ) -> dict[tuple[int, int], list[Space]]:
        """The processes for each address and sum of a page, unless that is not the subject's.

        Where two programs have code at one address, the sums of their files' pages tell which ran.
        """
        distinct = {space.regions: space for space in spaces}.values()
        choices = {page: _choices(page[0], distinct) for page in pages}
        in_doubt = {place for places in choices.values() if len(places) > 1 for place in places}
        sums = self._read_sums(sorted(in_doubt))
        owners = {}
        for page, places in choices.items():
            matching = [space for at, space in places.items() if sums.get(at) == page[1]]
            # Code that the process made itself has no file, and so a sum of 0.
            unread = [space for at, space in places.items() if not sums.get(at)]
            if places:
                owners[page] = matching or unread or list(places.values())
        return owners

    def _read_sums(self, places: Sequence[_FilePage]) -> dict[_FilePage, int]:
        if not places:
            return {}
        script = self.testbed.script(tracing=Tracing.OFF)
        for path, offset in places:
            script.add("sum-page", path, offset)
        return dict(zip(places, self.testbed.probe.run(script).sampled.page_sums, strict=False))


def _choices(address: int, spaces: Iterable[Space]) -> dict[_FilePage, Space]:
    """What each of the processes has mapped there."""
    choices: dict[_FilePage, Space] = {}
    for space in spaces:
        if region := region_at(address, space.regions):
            offset = region.offset + address - region.start if region.path else 0
            choices.setdefault((region.path, offset), space)
    return choices
