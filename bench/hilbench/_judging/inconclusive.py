"""Changes for the worse that are not significant, and yet too large to pass as noise.

A test that finds nothing may only have lacked the power. These rules look at the size of the effect
alone: they are one-sided, and have no p-value. None of them makes a regression. They make the
comparison incomplete, so that a run with too few samples cannot pass for that reason.

Each rule returns the reason that the user is shown, or None. Those that look at single samples take
stolen time off the new run.
"""

from statistics import median

from hilbench._judging.contrast import Contrast

# Factors by which the new run is worse than the old.
_HOST_DRIFT_FACTOR = 2  # as far as a shared host's speed was seen to drift
_HOST_CHANCE_FACTOR = 1.5  # as far as a few samples on such a host may lie apart by chance
_TAIL_FACTOR = 5  # well beyond that drift
_WORST_SAMPLE_FACTOR = 10  # wider still, since the worst sample is the noisiest statistic

_FEW_SAMPLES = 3  # one or two may have met a stall
_MANY_SAMPLES = 10  # enough for a steady median
_LONGEST_STALL = 0.05  # seconds, in one sample, that the bench may fail to count as stolen
_LARGE_RATIO_CHANGE = 0.1  # ten percentage points
_RATIO_DIGITS = 9  # so that 1.0 - 0.9 is not less than 0.1
_FEWEST_EVENTS = 5  # a count that was near 0 is multiplied by a chance event or two


def why_inconclusive(contrast: Contrast) -> str | None:
    """Why a worsening that exceeds its threshold, but is not significant, cannot be passed."""
    return _large_effect(contrast) or _newly_broken_limit(contrast)


def _large_effect(contrast: Contrast) -> str | None:
    """The decision table. The first row that fits decides."""
    measurement = contrast.measurement
    if contrast.is_within_noise_floor:
        return None
    if measurement.nature == "drift":
        return _steeper_drift(contrast)
    if measurement.unit == "ratio" and round(contrast.size, _RATIO_DIGITS) >= _LARGE_RATIO_CHANGE:
        return "it is worse by 10 points or more"
    if measurement.unit == "bytes" and measurement.interval:
        return None  # a projection, which from a short run is mostly noise
    if contrast.counts_events and contrast.size < _FEWEST_EVENTS:
        return None

    old = contrast.old.per_sample_values()
    new = contrast.new.per_sample_values(net=True)
    return (
        _worse_median(contrast, old, new)
        or _complete_separation(contrast, old, new)
        or _heavier_tail(contrast, old, new)
        or _worse_extreme(contrast, old, new)
    )


def _steeper_drift(contrast: Contrast) -> str | None:
    """Does the new run slow down, from its start to its end, five times as much as the old?

    A drift is near 0 when all is well, so the factors 1 + drift are compared. An old run that sped
    up counts as a steady one.
    """
    old_slowdown = 1 + max(contrast.old.value, 0)
    new_slowdown = 1 + contrast.new.value
    if new_slowdown >= _TAIL_FACTOR * old_slowdown:
        return f"it slows down {_TAIL_FACTOR} times as much as it did, or more"
    return None


def _worse_median(contrast: Contrast, old: list[float], new: list[float]) -> str | None:
    """Is the median twice as bad or, where both runs have many samples, 1.5 times?"""
    if contrast.is_worse_by_factor(median(old), median(new), _HOST_DRIFT_FACTOR):
        return "the typical sample is at least twice as bad"
    if min(len(old), len(new)) < _MANY_SAMPLES:
        return None
    if contrast.is_worse_by_factor(median(old), median(new), _HOST_CHANCE_FACTOR):
        return "the typical sample is at least half as bad again"
    return None


def _complete_separation(contrast: Contrast, old: list[float], new: list[float]) -> str | None:
    """Is the best new sample worse than the worst old one by the threshold?

    On the host's clock, the gap must also be more than a few samples there may have by chance.
    """
    if min(len(old), len(new)) < _FEW_SAMPLES:
        return None
    factor = 1 + contrast.threshold
    if contrast.clock == "host":
        factor = max(factor, _HOST_CHANCE_FACTOR)
    old_worst, new_best = old[-1], new[0]
    if contrast.is_worse_by_factor(old_worst, new_best, factor):
        return "every sample is worse than every earlier one"
    return None


def _heavier_tail(contrast: Contrast, old: list[float], new: list[float]) -> str | None:
    """Are many more samples five times as bad as the old figure?

    The number of such outliers varies from run to run, so it must double and grow by a few more.
    """

    def count_outliers(values: list[float]) -> int:
        level = contrast.old.value
        return sum(contrast.is_worse_by_factor(level, value, _TAIL_FACTOR) for value in values)

    outliers = count_outliers(new)
    if outliers >= 2 * count_outliers(old) + _FEW_SAMPLES:
        return f"{outliers:,} samples are at least {_TAIL_FACTOR} times as bad"
    return None


def _worse_extreme(contrast: Contrast, old: list[float], new: list[float]) -> str | None:
    """Is the worst sample ten times as bad as the old worst, by more than one stall explains?"""
    old_worst, new_worst = old[-1], new[-1]
    if contrast.measurement.unit == "s" and abs(new_worst - old_worst) <= _LONGEST_STALL:
        return None
    if contrast.is_worse_by_factor(old_worst, new_worst, _WORST_SAMPLE_FACTOR):
        return f"the worst sample is at least {_WORST_SAMPLE_FACTOR} times as bad"
    return None


def _newly_broken_limit(contrast: Contrast) -> str | None:
    """Did the figure meet its limit in the old run, and break it in the new one?"""
    if contrast.old.measurement.verdict == "pass" and contrast.new.measurement.verdict == "fail":
        return "it now breaks its limit"
    return None
