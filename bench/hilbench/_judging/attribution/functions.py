"""The functions that account for a change in time, as far as two sampled profiles can tell."""

import math
from dataclasses import dataclass
from statistics import NormalDist

from hilbench._judging.attribution.alignment import align
from hilbench._judging.attribution.shares import Attribution, Part, is_most_of, net_change, rank
from hilbench._judging.hypothesis_tests import bonferroni_level
from hilbench._judging.thresholds import ALPHA
from hilbench._record.explanation import UNNAMED, WHOLE_MODULE, Caveat
from hilbench._record.profile import Profile

_FEWEST_TESTED = 10  # samples; a function with fewer cannot stand out, so it is not a test


def cpu_seconds(profile: Profile) -> float:
    """Rounded once, so that every version of Python gives `verify` the same number."""
    return math.fsum(stack.seconds for stack in profile.stacks)


@dataclass(frozen=True)
class _Sampling:
    """How finely one profile was sampled."""

    seconds: float
    sample_count: int

    @property
    def step(self) -> float:
        """The seconds that one sample stands for."""
        return self.seconds / self.sample_count

    def variance(self, share: float, seconds: float) -> float:
        """Of a function's time: that of a binomial count, and one sample more for the rounding."""
        return seconds * self.step * (1 - share) + self.step * self.step


class _Noise:
    """How far a function's time may differ between two profiles by chance."""

    def __init__(self, old: Profile, new: Profile, parts: list[Part]) -> None:
        self._samplings = [_Sampling(cpu_seconds(each), each.sample_count) for each in (old, new)]
        self._longer = max(sampling.seconds for sampling in self._samplings)
        least = _FEWEST_TESTED * max(sampling.step for sampling in self._samplings)
        tests = sum(max(part.old, part.new) >= least for part in parts)
        self._deviations = -NormalDist().inv_cdf(bonferroni_level(ALPHA, tests) / 2)

    @property
    def of_whole(self) -> float:
        """Two standard deviations of the difference in all CPU time, if its count is Poisson's."""
        return 2 * math.sqrt(math.fsum(each.seconds * each.step for each in self._samplings))

    def of(self, part: Part) -> float:
        # Taking the larger time for the true one errs on the side of naming nothing.
        seconds = max(part.old, part.new)
        share = min(seconds / self._longer, 1)
        variance = math.fsum(sampling.variance(share, seconds) for sampling in self._samplings)
        return self._deviations * math.sqrt(variance)


def attribute_to_functions(
    old: Profile,
    new: Profile,
    measured: float,
    *,
    steadiness: float,
    programs: tuple[str, str] | None = None,
) -> Attribution:
    """Shares a change out among the functions whose own time moved by more than noise.

    Args:
        measured: By how many seconds the mean start or request changed in the timed runs.
        steadiness: The fraction by which the same work may differ between runs on this clock.
        programs: The name of the subject's file in each run.
    """
    before, after = align(old, new, programs)
    parts = [Part(*each, before.get(each, 0), after.get(each, 0)) for each in before | after]
    if not (parts and measured):
        return Attribution(measured, [], 0, ["not_cpu_time"])
    noise = _Noise(old, new, parts)
    moved = [
        part
        for part in parts
        if abs(part.new - part.old) > max(noise.of(part), steadiness * part.old)
    ]
    # CPU time can move further than the clock does: on several cores, or by the cost of sampling.
    in_profiles = net_change(parts)
    change = in_profiles if in_profiles / measured > 1 else measured
    contributions, omitted = rank(moved, change)

    caveats: list[Caveat] = []
    if not (contributions and is_most_of(net_change(moved), change)):
        could_hide = any(noise.of(part) > abs(change) / 2 for part in parts)
        if is_most_of(in_profiles, change):
            caveats.append("too_few_samples" if could_hide else "spread_out")
        else:
            is_by_chance = abs(change - in_profiles) <= noise.of_whole
            caveats.append("too_few_samples" if is_by_chance else "not_cpu_time")
    if any(each.name in (UNNAMED, WHOLE_MODULE) for each in contributions):
        caveats.append("no_symbols")
    return Attribution(change, contributions, omitted, caveats)
