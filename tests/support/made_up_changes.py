"""Pairs of runs with invented profiles, for tests of how a change is explained."""

from collections import Counter

from hilbench._record.profile import Function, Profile, Stack
from hilbench._results.comparison import compare
from support import made_up

MS = 1e-3


def profile(milliseconds, sample_count=100_000, rng=None):
    """Keys are names in my-app, or pairs of a name and a module. With `rng` it is sampled."""
    functions = [
        Function(*key) if type(key) is tuple else Function(key, "my-app") for key in milliseconds
    ]
    times = [time * MS for time in milliseconds.values()]
    if rng:
        hits = Counter(rng.choices(range(len(times)), times, k=sample_count))
        times = [hits[index] * sum(times) / sample_count for index in range(len(times))]
    return Profile(
        per="start",
        source="made up",
        sample_count=sample_count,
        functions=[Function("my-app"), *functions],
        stacks=[Stack((0, index + 1), time) for index, time in enumerate(times) if time],
    )


def profiled_run(milliseconds, asleep=0, samples=None, clock="instructions", **sampling):
    """A start takes the time of its functions, and of its sleep."""
    result = made_up.startup(samples or [(sum(milliseconds.values()) + asleep) * MS] * 20)
    result.details.profile = profile(milliseconds, **sampling)
    return made_up.record(result, clock=clock)


def held_to(old, new):
    """The new record, as if it had been run with the old one as its baseline."""
    new.baseline = compare(old, new)
    new.verdict, new.reason = made_up.run_verdict(new)
    return new
