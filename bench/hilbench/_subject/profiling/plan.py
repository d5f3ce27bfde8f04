"""How finely and for how long to sample, by the target's clock and its link."""

import math
from dataclasses import dataclass, replace

from hilbench._probe.sampling import Sampling
from hilbench._subject.testbed import Testbed
from hilbench._symbols.machines import Machine

MOST_RUNS = 1000
# A run that could be stretched is still made a few times, each with other periods and addresses.
_FEWEST_STRETCHED_RUNS = 4
# The first runs bring more than their share of stacks, since time may run out.
_RUNS_FOR_THE_STACKS = 20
_FASTEST_STACKS = 2  # periods of the address samples
_RATE_LIMIT = "/proc/sys/kernel/perf_event_max_sample_rate"
_HEADROOM = 1.12  # the probe shortens a period by up to a tenth


@dataclass(frozen=True)
class Effort:
    """What a profile aims for, and may cost. Times are in seconds."""

    samples: int  # of addresses, which give each function's own time
    shortest_period: float
    stacks: int = 3000  # which divide that time among the function's callers
    # A process that is shorter than the period gives no stack, so the probe takes more than it
    # sends.
    longest_stack_period: float = 1e-3
    shortest_stack_period: float = 0
    stack_size: int = 32 << 10  # bytes
    host_time: float = 30  # after which no further run is begun
    link_budget: int = 32 << 20  # bytes
    # By this fraction, added rounds of requests may differ from the measured ones.
    tolerance: float = 0.25


EFFORTS = {
    # A change of 1% then stands out from a function that takes half of the time.
    "instructions": Effort(
        200_000, 10e-6 * _HEADROOM, longest_stack_period=200e-6, host_time=60, tolerance=0.03
    ),
    # The simulator gives the own times, and samples only divide them.
    "simulated": Effort(6000, 20e-6, longest_stack_period=200e-6, host_time=10, tolerance=0.1),
    "real": Effort(20_000, 100e-6),
    "emulated": Effort(10_000, 500e-6, longest_stack_period=2e-3),  # interrupts are dear
}


# Several clients run at the subject's priority, so the probe may wait for its turn to empty a ring.
# The CPU time of their requests also varies with how those happen to overlap.
_CLIENTS_STACK_PERIOD = 250e-6
_CLIENTS_TOLERANCE = 0.15


def effort_for(testbed: Testbed, *, has_clients: bool) -> Effort:
    target = testbed.target
    if target.counts_instructions:
        effort = EFFORTS[target.clock]
    else:
        effort = EFFORTS["emulated" if target.emulated else "real"]
    if has_clients:
        tolerance = max(effort.tolerance, _CLIENTS_TOLERANCE)
        effort = replace(effort, shortest_stack_period=_CLIENTS_STACK_PERIOD, tolerance=tolerance)
    if testbed.probe.has_slow_link:
        effort = replace(effort, samples=5000, stacks=200, stack_size=8192, link_budget=256 << 10)
    # The kernel lowers its limit when sampling takes it long, and holds back a timer that beats it.
    rate = (testbed.probe.read(_RATE_LIMIT) or "").strip()
    if rate.isdecimal() and int(rate):
        return replace(effort, shortest_period=max(effort.shortest_period, _HEADROOM / int(rate)))
    return effort


@dataclass(frozen=True)
class Plan:
    """The sampling of runs that are all alike."""

    effort: Effort
    machine: Machine
    cpu: float  # seconds that one run takes, before it is stretched
    stretch: int = 1

    @property
    def period(self) -> float:
        return max(self.effort.shortest_period, self.cpu * self.stretch / self.effort.samples)

    @property
    def runs(self) -> int:
        """As many as would give the samples that are wanted."""
        samples = max(self.cpu * self.stretch / self.period, 1)
        return math.ceil(round(self.effort.samples / samples, 3))

    def stretched(self, most: int) -> "Plan":
        return replace(self, stretch=min(math.ceil(self.runs / _FEWEST_STRETCHED_RUNS), most))

    def sampling(self, run: int, stacks_so_far: int, sent_so_far: int) -> Sampling:
        effort = self.effort
        lacking = effort.stacks - stacks_so_far
        runs_left = min(max(self.runs - run, 1), _RUNS_FOR_THE_STACKS)
        stacks = max(lacking / runs_left, effort.stacks / self.runs)
        shortest = max(effort.shortest_stack_period, _FASTEST_STACKS * self.period)
        spacing = max(self.cpu * self.stretch / stacks, shortest)
        stride = min(math.ceil(spacing / effort.longest_stack_period), int(spacing / shortest))
        return Sampling(
            self.machine,
            effort.link_budget - sent_so_far,
            self.period,
            spacing / stride,
            effort.stack_size,
            stride,
            run,
        )
