"""Adds up the samples of a profile's runs, by function."""

from collections import Counter, defaultdict
from typing import NamedTuple

from hilbench._probe.sampling import Place, SampleLog, Sampling
from hilbench._record.profile import Function
from hilbench._subject.profiling.naming import Namer

Callers = tuple[Function, ...]  # the outermost first


class Spot(NamedTuple):
    """Where time is spent."""

    process: str  # its name
    function: Function | None  # None while exec has not yet reached the program
    in_kernel: bool  # on that function's behalf


class Tally:
    """The samples so far. Nothing of a stack's memory is kept."""

    def __init__(self, namer: Namer) -> None:
        self.namer = namer
        self.seconds: dict[Spot, float] = defaultdict(float)  # a period for each sample
        self.callers: dict[Spot, Counter[Callers]] = defaultdict(Counter)
        self.sample_count = 0
        self.stack_count = 0
        self.sees_kernel = True
        self.lost = 0
        self.size = 0  # bytes that the probe sent
        self.was_throttled = False
        self.was_cut_short = False

    def add(self, log: SampleLog, sampling: Sampling) -> None:
        """Takes in one run."""
        for place, count in log.places.items():
            self.seconds[self._spot(place)] += count * sampling.period
            self.sample_count += count
        for sample in log.stacks(sampling.machine):
            self.callers[self._spot(sample.place)][self.namer.callers_of(sample)] += sample.weight
            self.stack_count += 1
        assert log.totals
        self.sees_kernel = log.totals.sees_kernel
        self.lost += log.totals.lost
        self.size += log.totals.size
        self.was_throttled |= log.totals.throttles > 0
        self.was_cut_short |= log.totals.is_cut_short

    def _spot(self, place: Place) -> Spot:
        space, address, in_kernel = place
        function = None if address is None else self.namer.function_at(space, address)
        return Spot(space.name, function, in_kernel)
