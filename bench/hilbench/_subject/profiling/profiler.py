"""Repeats a workload until there are enough samples, and makes a profile of them."""

import time
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import NamedTuple

from hilbench._probe.sampling import Sampling
from hilbench._record.profile import Profile
from hilbench._record.simulation import TimeSpent
from hilbench._subject.profiling.blocks import BlockTally
from hilbench._subject.profiling.naming import Namer
from hilbench._subject.profiling.plan import MOST_RUNS, Plan, effort_for
from hilbench._subject.profiling.stacks import divide_among_callers, for_record
from hilbench._subject.profiling.tally import Spot, Tally
from hilbench._subject.profiling.workloads import NoProfile, Workload
from hilbench._subject.testbed import Testbed
from hilbench._symbols.machines import machine_of_arch
from hilbench_base.units import format_quantity

_COUNTED_STARTS = 3
# Of the samples that were wanted.
_ENOUGH_SAMPLES = 0.9
_FEW_SAMPLES = 0.25
_MORE_RUNS = 4  # times those that were planned: an emulator on a busy host misses most periods
_NOTABLE_LOSS = 0.01  # of the samples
_NOTABLE_WAIT = 0.2  # of the time
_NOTABLE_FUNCTION = 0.005  # of the time
_CLOCK_TICKS = 0.02  # seconds: one each for user and system time
_CLOCKS = {
    "instructions": "the instruction clock",
    "host": "the host's clock",
    "board": "the target's clock",
}


class _OwnTimes(NamedTuple):
    """The seconds in each spot for one mean start or request, and how they were found."""

    seconds: Mapping[Spot, float]
    source: str
    sample_count: int


def take_profile(
    testbed: Testbed, workload: Workload, time_spent: Mapping[str, TimeSpent]
) -> Profile:
    """`time_spent` is that of the measured runs. It raises NoProfile, or whatever a run raises."""
    # The kernel numbers the registers of a sample, whatever the subject's architecture.
    machine = machine_of_arch(testbed.target.kernel_arch or testbed.target.arch)
    if machine is None:
        raise NoProfile(f"the bench cannot sample programs on {testbed.target.arch}")
    namer = Namer(testbed.symbols)
    effort = effort_for(testbed, has_clients=workload.overlaps)
    plan = Plan(effort, machine, workload.cpu * workload.count)
    sampler = _Sampler(testbed, workload, plan, namer)
    if testbed.target.simulation:
        own = sampler.count_cycles(time_spent[workload.series].in_kernel)
    else:
        own = sampler.sample_time()
    functions, stacks = for_record(divide_among_callers(own.seconds, sampler.tally.callers))
    if not stacks:
        raise NoProfile(f"the subject took too little CPU time for each {workload.per} to sample")
    profile = Profile(
        per=workload.per,
        source=own.source,
        sample_count=own.sample_count,
        functions=functions,
        stacks=stacks,
    )
    least = _NOTABLE_FUNCTION * profile.seconds
    notable = [function for function, seconds in profile.own_seconds().items() if seconds >= least]
    profile.notes = [*sampler.notes(profile.seconds), *namer.notes(notable)]
    return profile


class _Sampler:
    """The runs of one profile."""

    def __init__(self, testbed: Testbed, workload: Workload, plan: Plan, namer: Namer) -> None:
        self.tally = Tally(namer)
        self._testbed = testbed
        self._workload = workload
        self._plan = plan
        self._count = 0  # of the starts or requests that were sampled
        self._has_children = False

    def sample_time(self) -> _OwnTimes:
        self._sample()
        tally, cpu = self.tally, self._workload.cpu
        sampled = sum(tally.seconds.values())
        mean = sampled / self._count  # with the cost of sampling
        if self._has_children and not self._testbed.counts_instructions:
            # The kernel gives the time of children that have ended only in whole ticks.
            most = min(cpu + _CLOCK_TICKS / self._workload.count, self._workload.elapsed)
            cpu = max(cpu, min(mean, most))
        total = cpu if tally.sees_kernel else min(cpu, mean)
        seconds = {spot: time / sampled * total for spot, time in tally.seconds.items()}
        period = format_quantity(self._plan.period, "s", 2)
        target = self._testbed.target
        source = f"perf events, every {period} of CPU time on {_CLOCKS[target.clock]}"
        if target.emulated:
            source += " (emulated)"
        return _OwnTimes(seconds, source, tally.sample_count)

    def count_cycles(self, most_in_kernel: float) -> _OwnTimes:
        """Sampling disturbs the caches, so the runs in which cycles are counted have none."""
        workload = self._workload
        blocks = BlockTally(self._testbed, self.tally.namer)
        counting = Sampling(self._plan.machine, self._plan.effort.link_budget)
        deadline = time.monotonic() + self._plan.effort.host_time
        count = 0
        while not count or (count < _COUNTED_STARTS and time.monotonic() < deadline):
            blocks.add(workload.run(counting, 1, "profiling: counting cycles"))
            count += workload.count
        self._sample()
        source = "the simulator's count of every cycle, on the simulated board's clock"
        seconds = blocks.seconds(count, workload.cpu, most_in_kernel, self.tally.seconds)
        return _OwnTimes(seconds, source, max(blocks.instructions, 1))

    def _sample(self) -> None:
        tally, workload, effort = self.tally, self._workload, self._plan.effort
        self._plan = self._plan.stretched(workload.longest_stretch(effort.link_budget // 4))
        deadline = time.monotonic() + effort.host_time
        runs = 0
        while True:
            stretch = self._plan.stretch
            sampling = self._plan.sampling(runs, tally.stack_count, tally.size)
            progress = f"profiling: {tally.sample_count:,} of {effort.samples:,} samples"
            trace = workload.run(sampling, stretch, progress)
            if stretch > 1 and not runs and workload.drift(trace) > effort.tolerance:
                self._plan = replace(self._plan, stretch=1)
                continue
            tally.add(trace.sampled, sampling)
            self._count += workload.count * stretch
            self._has_children |= len(trace.sampled.spaces) > 1
            runs += 1
            has_enough = tally.sample_count >= _ENOUGH_SAMPLES * effort.samples
            is_spent = time.monotonic() > deadline or tally.size > effort.link_budget / 2
            if has_enough or is_spent or runs >= min(_MORE_RUNS * self._plan.runs, MOST_RUNS):
                return

    def notes(self, seconds: float) -> Iterator[str]:
        """What a reader should know of a profile that adds up to `seconds`."""
        tally, workload = self.tally, self._workload
        if not tally.sees_kernel:
            yield (
                "Time in the kernel is left out, since the target forbids sampling it; log in as"
                " root, or run `sysctl kernel.perf_event_paranoid=1` there."
            )
        cpu = seconds if tally.sees_kernel else max(seconds, workload.cpu)
        if (rest := workload.elapsed - cpu) > _NOTABLE_WAIT * workload.elapsed:
            yield _describe_wait(workload, rest)
        if tally.lost > _NOTABLE_LOSS * tally.sample_count:
            yield (
                f"The target lost {tally.lost:,} samples, as the probe could not keep up, so the"
                " shares may be off; log in as root, or stop other work there."
            )
        if tally.was_throttled:
            yield (
                "The kernel held the sampling back, so the shares may be off; raise"
                " kernel.perf_event_max_sample_rate on the target."
            )
        if tally.was_cut_short:
            yield "Sampling stopped in mid-run, as the probe or its link could take no more."
        is_counted = self._testbed.target.simulation is not None
        if tally.sample_count < _FEW_SAMPLES * self._plan.effort.samples and not is_counted:
            advice = "; raise `repeat` to get more" if workload.per == "request" else ""
            yield f"There was time for only {tally.sample_count:,} samples{advice}."


def _describe_wait(workload: Workload, seconds: float) -> str:
    whole = "time from one reply to the next" if workload.overlaps else f"mean {workload.per}"
    return (
        f"{seconds / workload.elapsed:.0%} of the {whole} ({format_quantity(seconds, 's', 3)} of"
        f" {format_quantity(workload.elapsed, 's', 3)}) is not the subject's CPU time, and is not"
        " in the profile: it slept, or waited for storage, a core or the bench."
    )
