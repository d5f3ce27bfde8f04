"""Whether the difference between two runs' figures is more than their noise."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import zip_longest
from statistics import median, quantiles
from typing import NamedTuple

from hilbench._judging.thresholds import MEMORY_NOISE
from hilbench._record import Measurement

_MOST_BLOCKS = 20
_MOST_SWING = (
    1.0  # a shared host was seen to run at half its best speed, with nothing waiting for a core
)
# How far figures that have no spread of their own were seen to differ between runs of one subject, with room to spare.
_INSTRUCTION_NOISE = 20_000
_BEYOND_NOISE = 10  # a factor by which no two runs of one subject differ
_FEWEST_SAMPLES = 3


class Evidence(NamedTuple):
    """Whether a difference is more than noise, and what says so."""

    is_sound: bool
    basis: str


@dataclass(frozen=True)
class Figure:
    """A measurement in one run, with what lies behind it."""

    value: float
    measurement: Measurement
    samples: Sequence[float]
    statistic: (
        Callable[[Sequence[float]], float] | None
    )  # None unless any stretch of the samples estimates the value
    stolen: Sequence[float] = ()  # of each sample, by other work

    def own_samples(self) -> list[float]:
        return [
            max(took - lost, 1e-9)
            for took, lost in zip_longest(self.samples, self.stolen, fillvalue=0.0)
        ]

    def ranked(self, *, own: bool = False) -> list[float]:
        """What each sample alone would make the figure, best first. `own` takes off the time that was stolen."""
        if not (self.statistic and self.samples):
            return [self.value]
        samples = self.own_samples() if own and self.stolen else self.samples
        try:
            values = [float(self.statistic([each])) for each in samples]
        except (
            ArithmeticError,
            TypeError,
            ValueError,
        ):  # a statistic, such as a spread, that needs several samples
            return [self.value]
        return sorted(values, reverse=self.measurement.better == "higher")

    def swing(self) -> float:
        """By how much the slowest stretch of the run is slower than the fastest."""
        levels = [
            median(block)
            for block in _split(self.samples, min(_MOST_BLOCKS, len(self.samples) // 3))
        ]
        return max(levels) / min(levels) - 1 if levels and min(levels) > 0 else 0

    def is_disturbed(self, threshold: float) -> bool:
        lost = sum(self.stolen)
        return lost > 0 and lost > (sum(self.samples) - lost) * threshold

    def own_blocks(self, count: int, threshold: float) -> list[Sequence[float]]:
        """Stretches of the run, less the time that was stolen.

        Some losses are known only on average. Where they pass the threshold, a stretch's slow samples may be just the
        unlucky ones, so its best stands for it.
        """
        pairs = zip(_split(self.samples, count), _split(self.own_samples(), count), strict=True)
        return [
            [min(block)] if sum(whole) > sum(block) * (1 + threshold) else block
            for whole, block in pairs
        ]


@dataclass(frozen=True)
class Difference:
    """One figure in two runs."""

    old: Figure
    new: Figure
    counts_instructions: bool  # as a count, or as a time on the instruction clock
    is_paired: bool  # the nth sample of each comes from the same request or case
    threshold: float
    alpha: float

    @property
    def _direction(self) -> int:
        return 1 if self.new.value > self.old.value else -1

    @property
    def _size(self) -> float:
        return abs(self.new.value - self.old.value)

    @property
    def is_large(self) -> bool:
        return self._size > abs(self.old.value) * self.threshold

    @property
    def is_worse(self) -> bool:
        return (self.new.value > self.old.value) == (self.new.measurement.better == "lower")

    @property
    def _instruction_noise(self) -> float:
        return _INSTRUCTION_NOISE * (1e-9 if self.new.measurement.unit == "s" else 1)

    @property
    def is_within_noise(self) -> bool:
        """That of a figure which has no spread of its own."""
        if self.counts_instructions:
            return self._size <= self._instruction_noise
        return self.new.measurement.unit == "bytes" and self._size <= MEMORY_NOISE

    def is_worse_by(self, old: float, new: float, factor: float) -> bool:
        low, high = (old, new) if self.new.measurement.better == "lower" else (new, old)
        return high > low and high - low >= abs(low) * (factor - 1)

    def weigh(self) -> Evidence:
        evidence = self._by_its_own_test()
        if not evidence.is_sound and self._is_beyond_any_noise():
            return Evidence(
                True, f"three quarters of the samples or more are {_BEYOND_NOISE} times as bad"
            )
        return evidence

    def _is_beyond_any_noise(self) -> bool:
        """A rank test sees only order, so a few samples never satisfy it, however far apart they are."""
        if self.is_within_noise or not self.is_worse:
            return False
        old, new = self.old.ranked(), self.new.ranked(own=True)
        upper_quartile, lower_quartile = old[-1 - len(old) // 4], new[len(new) // 4]
        is_apart = upper_quartile > 0 and self.is_worse_by(
            upper_quartile, lower_quartile, _BEYOND_NOISE
        )
        return is_apart and len(new) >= _FEWEST_SAMPLES

    def _by_its_own_test(self) -> Evidence:
        unit = self.new.measurement.unit
        if unit == "ratio" and all(
            run.samples and set(run.samples) <= {0, 1} for run in (self.old, self.new)
        ):
            return self._pairs() if self.is_paired else self._proportions()
        if self.counts_instructions and (evidence := self._instructions()):
            return evidence
        if unit == "bytes" and self._size <= MEMORY_NOISE:
            return Evidence(False, f"within the {MEMORY_NOISE >> 10} KiB by which runs differ")
        if self.new.statistic and min(len(self.old.samples), len(self.new.samples)) > 1:
            return self._blocks(self.new.statistic)
        if (before := self.old.measurement.interval) and (after := self.new.measurement.interval):
            apart = before[1] < after[0] or after[1] < before[0]
            return Evidence(apart, f"the 95% intervals {'are apart' if apart else 'overlap'}")
        if unit == "bytes":
            return Evidence(True, f"beyond the {MEMORY_NOISE >> 10} KiB by which runs differ")
        if unit == "count" and all(type(run.value) is int for run in (self.old, self.new)):
            larger, smaller = sorted(
                (max(int(run.value), 0) for run in (self.old, self.new)), reverse=True
            )
            return self._tested("counts of events", _binomial_tail(larger, smaller))
        return Evidence(False, "one sample cannot show it")

    def may_hide_a_regression(self) -> bool:
        """Whether one shows if the new run is not excused its heavy losses to other work, or the old run is."""
        old, new, views = self.old, self.new, []
        if self.counts_instructions or not old.statistic:
            return False
        if new.is_disturbed(self.threshold):
            views.append(replace(self, new=replace(new, stolen=())))
        if old.is_disturbed(self.threshold):
            own = old.own_samples()
            views.append(
                replace(self, old=replace(old, value=old.statistic(own), samples=own, stolen=()))
            )
        return any(view.is_worse and view.is_large and view.weigh().is_sound for view in views)

    def is_within_the_swing(self) -> bool:
        """A host whose speed swings within a run may have swung between the two, and further than a short run shows."""
        wider = replace(self, threshold=_MOST_SWING)
        is_swinging = min(max(self.old.swing(), self.new.swing()), _MOST_SWING) > self.threshold
        return is_swinging and not (wider.is_large and wider.weigh().is_sound)

    def _tested(self, test: str, p: float) -> Evidence:
        return Evidence(p < self.alpha, f"{test}, p = {p:.1g}")

    def _instructions(self) -> Evidence | None:
        """Instructions repeat, so a few samples are enough. A wait for the host does not, and then this is None."""
        noise = self._instruction_noise
        runs = [run.samples or [run.value] for run in (self.old, self.new)]
        is_steady = all(max(run) - min(run) <= max(noise, min(run) / 1000) for run in runs)
        is_steady &= self.new.measurement.unit != "s" or min(map(len, runs)) > 1
        if self._size > max(noise, self.old.value / 1000) and (is_steady or self.is_paired):
            return Evidence(
                True, f"beyond the {_INSTRUCTION_NOISE:,} instructions by which runs differ"
            )
        return self._pairs() if self.is_paired else None

    def _pairs(self) -> Evidence:
        """The sign test, which for right and wrong answers is McNemar's."""
        # A pair must move by the threshold to count for it, or a trifle in most would vouch for an outlier in one.
        pairs = zip(self.old.samples, self.new.samples, strict=True)
        moved = [
            (new - old) * self._direction > old * self.threshold for old, new in pairs if new != old
        ]
        test = f"{sum(moved):,} of {len(self.old.samples):,} pairs moved that way"
        return self._tested(test, _binomial_tail(sum(moved), len(moved) - sum(moved)))

    def _proportions(self) -> Evidence:
        from numpy import array
        from scipy.stats import fisher_exact

        table = [
            [int(sum(run.samples)), len(run.samples) - int(sum(run.samples))]
            for run in (self.new, self.old)
        ]
        side = fisher_exact(array(table), alternative="greater" if self._direction > 0 else "less")
        return self._tested("Fisher's exact test", float(side.pvalue))

    def _blocks(self, statistic: Callable[[Sequence[float]], float]) -> Evidence:
        """Neighbouring samples share the host's mood, so each stretch of a run counts once, however long it is."""
        from scipy.stats import mannwhitneyu

        count = min(_MOST_BLOCKS, len(self.old.samples), len(self.new.samples))
        slower = self.new if self.is_worse else self.old
        old, new = (
            [self._direction * statistic(block) for block in blocks]
            for blocks in (
                run.own_blocks(count, self.threshold)
                if run is slower
                else _split(run.samples, count)
                for run in (self.old, self.new)
            )
        )
        # Whole runs also differ by chance. The spread within a run is the only measure of that which two runs give.
        (old_low, _, old_high), (new_low, _, new_high) = (
            quantiles(run, method="inclusive") for run in (old, new)
        )
        if new_low <= old_high:
            return Evidence(False, "the interquartile ranges overlap")
        if median(new) - median(old) <= abs(median(old)) * self.threshold:
            return Evidence(False, "it rests on a few samples")
        # Disturbance only adds time, so a real change also shows between the two runs' best stretches.
        best = min if (self.new.measurement.better == "lower") == (self._direction > 0) else max
        scatter = min(old_high - old_low, new_high - new_low) / 2
        if best(new) - best(old) <= abs(best(old)) * self.threshold + scatter:
            return Evidence(False, "at their best, the runs are alike")
        return self._tested(
            "rank test", float(mannwhitneyu(new, old, alternative="greater").pvalue)
        )


def _split(samples: Sequence[float], count: int) -> list[Sequence[float]]:
    return [
        samples[len(samples) * block // count : len(samples) * (block + 1) // count]
        for block in range(count)
    ]


def _binomial_tail(heads: int, tails: int) -> float:
    """The chance of at least that many heads from a fair coin."""
    from scipy.special import bdtrc

    return float(bdtrc(heads - 1, heads + tails, 0.5)) if heads else 1
