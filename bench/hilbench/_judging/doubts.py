"""Changes for the worse that no test proves, and that are too large to be passed as noise."""

from statistics import median

from hilbench._judging.significance import Difference
from hilbench._record.target_info import Clock

_TYPICAL_FACTOR = 2  # as far as a shared host's speed was seen to drift
_HOST_MARGIN = 0.5  # by which a few samples on such a host may lie apart by chance
_TAIL_FACTOR = 5
_STALL_FACTOR = 10
_LONGEST_STALL = (
    0.05  # in seconds, of one sample, that the bench may fail to put down to other work
)
_FEW, _MANY = 3, 10
_SHARE = 0.1
_FEW_EVENTS = 5


def doubt(difference: Difference, clock: Clock, *, is_drift: bool) -> str | None:
    """Why that difference cannot be passed, if it cannot."""
    old, new = difference.old, difference.new
    if not (difference.is_worse and difference.is_large) or difference.is_within_noise:
        return None
    if is_drift:
        has_slowed = 1 + new.value >= _TAIL_FACTOR * (1 + max(old.value, 0))
        return (
            f"it slows down {_TAIL_FACTOR} times as much as it did, or more" if has_slowed else None
        )
    if new.measurement.unit == "ratio" and round(abs(new.value - old.value), 9) >= _SHARE:
        return "it is worse by 10 points or more"
    is_projected = (
        new.measurement.unit == "bytes" and new.measurement.interval
    )  # from noise, if the run is short
    if is_projected or _is_a_few_events(difference):
        return None
    return _doubt_of_the_samples(
        difference, _HOST_MARGIN if clock == "host" else 0
    ) or _doubt_of_the_tail(difference)


def _is_a_few_events(difference: Difference) -> bool:
    old, new = difference.old.value, difference.new.value
    return (
        difference.new.measurement.unit == "count"
        and type(old) is type(new) is int
        and abs(new - old) < _FEW_EVENTS
    )


def _doubt_of_the_samples(difference: Difference, margin: float) -> str | None:
    old, new = difference.old.ranked(), difference.new.ranked(own=True)
    if difference.is_worse_by(median(old), median(new), _TYPICAL_FACTOR):
        return "the typical sample is at least twice as bad"
    if min(len(old), len(new)) >= _MANY and difference.is_worse_by(
        median(old), median(new), 1 + _HOST_MARGIN
    ):
        return "the typical sample is at least half as bad again"
    factor = 1 + max(margin, difference.threshold)
    if min(len(old), len(new)) >= _FEW and difference.is_worse_by(old[-1], new[0], factor):
        return "every sample is worse than every earlier one"
    return None


def _doubt_of_the_tail(difference: Difference) -> str | None:
    old, new = difference.old.ranked(), difference.new.ranked(own=True)
    level = difference.old.value
    before, after = (
        sum(difference.is_worse_by(level, each, _TAIL_FACTOR) for each in run) for run in (old, new)
    )
    if after >= 2 * before + _FEW:
        return f"{after:,} samples are at least {_TAIL_FACTOR} times as bad"
    could_be_a_stall = (
        difference.new.measurement.unit == "s" and abs(new[-1] - old[-1]) <= _LONGEST_STALL
    )
    if difference.is_worse_by(old[-1], new[-1], _STALL_FACTOR) and not could_be_a_stall:
        return f"the worst sample is at least {_STALL_FACTOR} times as bad"
    return None
