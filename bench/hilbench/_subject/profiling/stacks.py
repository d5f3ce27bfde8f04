"""Divides each function's time among its callers, within the size that a record allows."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from itertools import pairwise

from hilbench._record.profile import Function, Stack
from hilbench._subject.profiling.naming import UNKNOWN
from hilbench._subject.profiling.tally import Callers, Spot

KERNEL = Function("[kernel]")
OTHER_CALLERS = Function("[other callers]")  # that were not sampled, or not kept
OMITTED = Function("[omitted calls]")

MOST_STACKS = 1000  # with their callers
MOST_LEAVES = 2000
MOST_DEPTH = 48
_DIGITS = 7

Calls = tuple[Function, ...]  # the process first, and last the function that took the time


def divide_among_callers(
    seconds: Mapping[Spot, float], callers: Mapping[Spot, Counter[Callers]]
) -> dict[Calls, float]:
    """A function with no stack of its own takes the callers that it has in others' stacks."""
    in_passing: dict[tuple[str, Function | None], Counter[Callers]] = defaultdict(Counter)
    for spot, chains in callers.items():
        for chain, weight in chains.items():
            for depth, function in enumerate((*chain, spot.function)):
                in_passing[spot.process, function][chain[:depth]] += weight

    stacks: dict[Calls, float] = defaultdict(float)
    for spot, time in seconds.items():
        process, leaf = Function(spot.process), (KERNEL,) if spot.in_kernel else ()
        if spot.function is None:
            stacks[process, *leaf] += time
            continue
        chains = callers.get(spot) or in_passing.get(spot[:2]) or Counter([(OTHER_CALLERS,)])
        total = chains.total()
        for chain, weight in chains.items():
            stacks[_shortened((process, *chain, spot.function, *leaf))] += time * weight / total
    return stacks


def _shortened(calls: Calls) -> Calls:
    """Unknown functions that call each other within one module count as one."""
    pairs = pairwise(calls[1:])
    calls = (
        *calls[:2],
        *(call for before, call in pairs if call != before or call.name != UNKNOWN),
    )
    if len(calls) <= MOST_DEPTH:
        return calls
    half = MOST_DEPTH // 2
    return (*calls[: half - 1], OMITTED, *calls[-half:])


def for_record(stacks: Mapping[Calls, float]) -> tuple[list[Function], list[Stack]]:
    """The smallest stacks lose their callers, and the smallest functions their names."""
    kept: dict[Calls, float] = defaultdict(float)
    for calls, seconds in _bounded(stacks):
        kept[calls] += seconds
    indices: dict[Function, int] = {}
    listed = []
    for calls, seconds in sorted(kept.items()):
        if seconds > 0:
            numbers = tuple(indices.setdefault(function, len(indices)) for function in calls)
            listed.append(Stack(numbers, float(f"{seconds:.{_DIGITS}g}")))
    return list(indices), listed


def _bounded(stacks: Mapping[Calls, float]) -> Iterator[tuple[Calls, float]]:
    leaves: dict[tuple[Function, Function], float] = defaultdict(float)
    for calls, seconds in stacks.items():
        leaves[calls[0], calls[-1]] += seconds
    named = set(sorted(leaves, key=lambda leaf: -leaves[leaf])[:MOST_LEAVES])

    for rank, (calls, seconds) in enumerate(sorted(stacks.items(), key=lambda item: -item[1])):
        process, leaf = calls[0], calls[-1]
        if (process, leaf) not in named:
            yield (Function("[other processes and functions]"), Function(UNKNOWN)), seconds
        elif rank < MOST_STACKS or len(calls) == 2:
            yield calls, seconds
        else:
            yield (process, OTHER_CALLERS, leaf), seconds
