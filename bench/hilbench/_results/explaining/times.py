"""Explains a change in a time, a rate or an instruction count by the two runs' profiles."""

from collections.abc import Sequence
from statistics import fmean, median

from hilbench._judging.attribution.functions import attribute_to_functions, cpu_seconds
from hilbench._judging.thresholds import TIME_THRESHOLDS
from hilbench._record.explanation import Explanation
from hilbench._results.explaining.figure import Figure

_PROFILED_KINDS = ("startup", "latency")
# The first of these that a scenario has is the time of what its profile is for. With several
# clients a latency includes waiting for the others, and the interval between replies does not.
_PROFILED_SERIES = ("reply_interval", "latency", "startup")


def applies_to(figure: Figure) -> bool:
    measurement = figure.measurement
    is_speed = measurement.unit == "s" or measurement.nature in ("time", "rate", "instructions")
    return is_speed and figure.pair.new.kind in _PROFILED_KINDS


def explain(figure: Figure) -> Explanation:
    explanation = figure.explanation("function")
    old, new = figure.pair.old.details.profile, figure.pair.new.details.profile
    if not old:
        explanation.caveats.append("old_has_no_profile")
    if not new:
        explanation.caveats.append("new_has_no_profile")
    if not (old and new):
        return explanation

    before, after = _samples(figure)
    measured = fmean(after) - fmean(before)
    if figure.measurement.nature == "instructions" and any(before):
        # A count is steady where the time may not be, so it is turned into CPU time.
        measured *= cpu_seconds(old) / fmean(before)
    if measured * figure.worsening <= 0:
        explanation.caveats.append("mean_did_not_move")
        return explanation

    clock = figure.pair.new_record.target.clock
    steadiness = min(figure.change.threshold, TIME_THRESHOLDS[clock])
    found = attribute_to_functions(
        old, new, measured, steadiness=steadiness, programs=figure.programs
    )
    explanation = explanation.model_copy(update={"per": new.per, **found._asdict()})
    has_same_median = abs(median(after) - median(before)) <= steadiness * median(before)
    if has_same_median and _is_of_tail(figure):
        explanation.caveats.insert(0, "only_in_tail")
    return explanation


def _is_of_tail(figure: Figure) -> bool:
    """Whether it is computed from the samples that the profile is of, and so from their tail."""
    measurement = figure.measurement
    is_own = measurement.series in (*_PROFILED_SERIES, "first_reply")
    return is_own or measurement.nature == "instructions"


def _samples(figure: Figure) -> tuple[Sequence[float], Sequence[float]]:
    """Each run's times or counts for the work that its profile is of."""
    old, new = figure.pair.old.samples, figure.pair.new.samples
    series = figure.measurement.series or ""
    is_own_series = series == "first_reply" or figure.measurement.nature == "instructions"
    for name in [series] if is_own_series else _PROFILED_SERIES:
        if old.get(name) and new.get(name):
            return old[name], new[name]
    return [0], [0]
