"""Says what lies behind a scenario's changes: once for its times, its memory and its answers."""

from collections.abc import Iterator, Sequence
from pathlib import PurePosixPath
from statistics import fmean, median

from hilbench._judging.attribution.functions import attribute_to_functions, cpu_seconds
from hilbench._judging.thresholds import TIME_THRESHOLDS
from hilbench._record import Change
from hilbench._record.explanation import Caveat, Explanation
from hilbench._results.scenario_comparison import ScenarioPair

_PROFILED_KINDS = ("startup", "latency")
# The first of these that a scenario has is the time of what its profile is for. With several
# clients a latency includes waiting for the others, and the interval between replies does not.
_PROFILED_SERIES = ("reply_interval", "latency", "startup")
_MOST_TELLING_FIRST = ("regression", "improvement", "unproven", "unchanged")


def explain(pair: ScenarioPair, changes: Sequence[Change]) -> Iterator[Explanation]:
    """A change that is not proven is explained only if there is something to list."""
    figures = [change for change in changes if change.measurement in pair.new.measurements]
    # Among equals the first stands for the rest, and a kind gives its median first.
    figures.sort(key=lambda change: _MOST_TELLING_FIRST.index(change.verdict))
    for applies, explain_change in ((_is_time, _explain_time),):
        change = next((change for change in figures if applies(pair, change)), None)
        if change is None:
            continue
        explanation = explain_change(pair, change)
        is_proven = change.verdict in ("regression", "improvement")
        if is_proven or explanation.contributions or explanation.cases:
            yield explanation


def _name(change: Change) -> str:
    assert change.measurement is not None
    return change.measurement


def _difference(change: Change) -> float:
    assert change.old is not None
    assert change.new is not None
    return change.new - change.old


def _programs(pair: ScenarioPair) -> tuple[str, str] | None:
    old, new = pair.old_record.subject.files, pair.new_record.subject.files
    if not (old and new):
        return None
    return PurePosixPath(old[0].name).name, PurePosixPath(new[0].name).name


def _is_time(pair: ScenarioPair, change: Change) -> bool:
    measurement = pair.new.measurements[_name(change)]
    is_speed = measurement.unit == "s" or measurement.nature in ("time", "rate", "instructions")
    return is_speed and change.verdict != "unchanged" and pair.new.kind in _PROFILED_KINDS


def _explain_time(pair: ScenarioPair, change: Change) -> Explanation:
    explanation = Explanation(scenario=change.scenario, measurement=_name(change), by="function")
    old, new = pair.old.details.profile, pair.new.details.profile
    if not (old and new):
        lacking: dict[Caveat, bool] = {"old_has_no_profile": not old, "new_has_no_profile": not new}
        explanation.caveats = [caveat for caveat, holds in lacking.items() if holds]
        return explanation

    measurement = pair.new.measurements[_name(change)]
    slower = _difference(change) * (1 if measurement.better == "lower" else -1)
    before, after = _timed_samples(pair, measurement.series)
    measured = fmean(after) - fmean(before)
    if measurement.nature == "instructions":
        # A count is steady where the time may not be, so it is turned into CPU time.
        before, after = _samples(pair, [measurement.series])
        measured = cpu_seconds(old) * (fmean(after) / fmean(before) - 1) if any(before) else 0
    if measured * slower <= 0:
        explanation.caveats = ["mean_did_not_move"]
        return explanation

    steadiness = min(change.threshold, TIME_THRESHOLDS[pair.new_record.target.clock])
    found = attribute_to_functions(
        old, new, measured, steadiness=steadiness, programs=_programs(pair)
    )
    explanation = explanation.model_copy(update={"per": new.per, **found._asdict()})
    has_same_median = abs(median(after) - median(before)) <= steadiness * median(before)
    if has_same_median and not measurement.self_reported:
        explanation.caveats.insert(0, "only_in_tail")
    return explanation


def _timed_samples(
    pair: ScenarioPair, series: str | None
) -> tuple[Sequence[float], Sequence[float]]:
    return _samples(pair, [series] if series == "first_reply" else _PROFILED_SERIES)


def _samples(
    pair: ScenarioPair, names: Sequence[str | None]
) -> tuple[Sequence[float], Sequence[float]]:
    """Of the first of these series that both runs have."""
    for name in names:
        if name and pair.old.samples.get(name) and pair.new.samples.get(name):
            return pair.old.samples[name], pair.new.samples[name]
    return [0], [0]
