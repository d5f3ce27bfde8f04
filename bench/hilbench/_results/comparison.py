"""One run against another. A regression is a change that is both sound and larger than its threshold."""

import functools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import PurePosixPath
from statistics import median
from typing import Any

from hilbench._judging.breakdowns import change_in_outcome, has_broken_down, records_crashes
from hilbench._judging.doubts import doubt
from hilbench._judging.findings import Metric, stolen_from
from hilbench._judging.significance import Difference, Figure
from hilbench._judging.thresholds import ALPHA, THRESHOLDS, TIME_THRESHOLDS
from hilbench._record import Better, Change, Comparison, Measurement, Record, ScenarioResult, Unit
from hilbench._record.target_info import Clock, TargetInfo
from hilbench._scenarios.kinds import kinds
from hilbench_base.errors import UsageError
from hilbench_base.units import parse_quantity

_LIKENESS = ("clock", "name", "emulated", "arch", "model", "cores", "cpu_features")
_HARMLESS_SETTINGS = {"runs", "timeout", "expect"}
_JUDGED = ("pass", "fail")
_MASKED = "time lost to other work may hide a regression"
_SWUNG = "the host's speed swung within the runs, and could account for a slowdown"
_LAUNCH = {"arguments": "arguments", "environment": "environment", "setup": "set-up"}
# A soak measures only how its latency drifts, so one that is slower from start to end would look the same.
_SOAK_LATENCY = "latency_median"
_SOAK_METRIC = Metric("s", "latency", median)
_SOAK_THRESHOLD = 1.0  # its samples are rough, and a finer question is one for a latency scenario


def parse_threshold(text: str | None) -> float | None:
    try:
        return None if text is None else parse_quantity(text, "ratio")
    except ValueError as error:
        raise UsageError(f"the threshold {error}") from None


def pair_up(old: Sequence[Record], new: Sequence[Record]) -> list[tuple[Record, Record | None]]:
    """Two single runs make a pair whatever their targets. Labs are paired by name; None is a lacking target."""
    if len(old) == len(new) == 1:
        return [(old[0], new[0])]
    before, after = ({record.target.name: record for record in records} for records in (old, new))
    if len(before) < len(old) or len(after) < len(new) or after.keys() - before.keys():
        theirs, ours = (
            ", ".join(sorted(record.target.name for record in records)) for records in (old, new)
        )
        raise UsageError(f"cannot pair the runs on {theirs} with those on {ours}; name two runs")
    return [(before[name], after.get(name)) for name in sorted(before)]


def unlikeness(old: TargetInfo, new: TargetInfo) -> list[str]:
    return [
        "the CPU features differ"
        if key == "cpu_features"
        else f"{key} was {getattr(old, key)}, is {getattr(new, key)}"
        for key in _LIKENESS
        if getattr(old, key) != getattr(new, key)
    ]


def compare(old: Record, new: Record, threshold: float | None = None) -> Comparison:
    comparison = Comparison(
        started=old.started, threshold=threshold, notes=list(_circumstances(old, new))
    )
    pairs = _pair_scenarios(old, new, comparison)
    series = {
        (after.name, _series(after, name)) for _, after in pairs for name in after.measurements
    }
    for before, after in pairs:
        pair = _Pair(old, new, before, after, threshold, ALPHA / max(len(series), 1))
        pair.add_to(comparison)
    if any(bool(before.launch) != bool(after.launch) for before, after in pairs):
        comparison.notes.append(
            "one run is too old to say whether the subject was started alike in both"
        )
    if new.error or not new.finished:
        comparison.gaps.append(f"the new run is not whole: {new.error or 'it did not finish'}")
    if not comparison.changes:
        comparison.gaps.append("the two runs have no result in common")
    return comparison


def _pair_scenarios(
    old: Record, new: Record, comparison: Comparison
) -> list[tuple[ScenarioResult, ScenarioResult]]:
    """Those that both runs judged. Each of the others is a gap, unless it is new and has nothing to hide."""
    earlier = {result.name: result for result in old.scenarios if result.verdict in _JUDGED}
    erred = {result.name for result in old.scenarios if result.verdict == "error"}
    pairs = []
    for after in new.scenarios:
        before, not_compared = earlier.pop(after.name, None), f"{after.name} is not compared"
        is_new_error = after.verdict == "error" and after.name not in erred
        if before is None and (is_new_error or has_broken_down(after)):
            comparison.gaps.append(
                f"{not_compared}: the earlier run has no result for it, and now {after.reason}"
            )
        elif before is None:
            comparison.notes.append(f"{not_compared}: the earlier run has no result for it")
        elif before.kind != after.kind:
            comparison.gaps.append(
                f"{not_compared}: its kind was {before.kind}, and is {after.kind}"
            )
        elif after.verdict not in _JUDGED:
            comparison.gaps.append(f"{not_compared}: it has no result now ({after.reason})")
        else:
            pairs.append((before, after))
    for name in earlier:
        why = (
            "it was left out of the new run" if name in new.left_out else "it is not in the new run"
        )
        comparison.gaps.append(f"{name} is not compared: {why}")
    return pairs


def _circumstances(old: Record, new: Record) -> Iterator[str]:
    if unlike := unlikeness(old.target, new.target):
        yield f"the targets are unlike: {'; '.join(unlike)}"
    if old.target.clock != new.target.clock:
        yield "times are not compared, since the clocks differ"
    for what, before, after in (
        ("subject", old.subject.name, new.subject.name),
        ("kernel", old.target.kernel, new.target.kernel),
        ("emulator", old.target.provenance.get("qemu"), new.target.provenance.get("qemu")),
        ("bench", old.bench_version, new.bench_version),
    ):
        if before != after:
            yield f"the {what} was {before or 'none'}, and is {after or 'none'}"


def _settings(record: Record, result: ScenarioResult) -> dict[str, Any]:
    """A file stands for its content, so that moving the checkout alters nothing."""
    hashes = {file.name: file.sha256 for file in record.inputs}
    return {
        key: hashes.get(PurePosixPath(value).name, value) if isinstance(value, str) else value
        for key, value in result.settings.items()
    }


def _altered(old: dict[str, Any], new: dict[str, Any]) -> list[str]:
    return sorted(
        key for key in old.keys() & new.keys() - _HARMLESS_SETTINGS if old[key] != new[key]
    )


def _launched_differently(before: ScenarioResult, after: ScenarioResult) -> list[str]:
    if not (before.launch and after.launch):
        return []
    return [
        word
        for key, word in _LAUNCH.items()
        if getattr(before.launch, key) != getattr(after.launch, key)
    ]


def _default_threshold(name: str, taken: Measurement, clock: Clock) -> float:
    return TIME_THRESHOLDS[clock] if taken.depends_on_clock else THRESHOLDS[taken.unit]


def _metric(result: ScenarioResult, name: str) -> Metric | None:
    if (result.kind, name) == ("soak", _SOAK_LATENCY):
        return _SOAK_METRIC
    return kinds()[result.kind].metrics.get(name) if result.kind in kinds() else None


def _series(result: ScenarioResult, name: str) -> str:
    metric = _metric(result, name)
    return metric.samples if metric else name


def _figures(result: ScenarioResult) -> dict[str, Figure]:
    measurements = dict(result.measurements)
    if result.kind == "soak" and (latencies := result.samples.get(_SOAK_METRIC.samples)):
        measurements[_SOAK_LATENCY] = Measurement(value=median(latencies), unit="s")
    figures = {}
    for name, taken in measurements.items():
        if taken.value is None:
            continue
        samples, metric = result.samples.get(_series(result, name), []), _metric(result, name)
        if metric is None:
            figures[name] = Figure(
                taken.value, taken, samples, min if taken.better == "higher" else max
            )
            continue
        # Sizes and drifts are read off a whole run, and a stretch of it says nothing about them.
        is_local = taken.depends_on_clock and taken.nature != "drift"
        stolen = result.samples.get(stolen_from(metric.samples), [])
        figures[name] = Figure(
            taken.value, taken, samples, metric.statistic if is_local else None, stolen
        )
    return figures


@dataclass(frozen=True)
class _Pair:
    """One scenario that both runs judged."""

    old: Record
    new: Record
    before: ScenarioResult
    after: ScenarioResult
    threshold: float | None
    alpha: float

    def add_to(self, comparison: Comparison) -> None:
        changes, gaps = self._compare_figures()
        if outcome := change_in_outcome(self.before, self.after, self.old.rules):
            changes.insert(0, outcome)
            if outcome.verdict == "unproven":
                gaps.insert(
                    0, f"{self.after.name} broke down in both runs, but not in the same way"
                )
        comparison.changes += changes
        if all(change.verdict != "regression" for change in changes):
            comparison.gaps += gaps
        comparison.notes += self._notes()

    @functools.cached_property
    def _altered_settings(self) -> list[str]:
        return _altered(_settings(self.old, self.before), _settings(self.new, self.after))

    def _notes(self) -> Iterator[str]:
        before, after = self.before, self.after
        if altered := [*_launched_differently(before, after), *self._altered_settings]:
            yield f"{after.name} was not run alike: it differs in {', '.join(altered)}"
        if (before.verdict, after.verdict) == ("pass", "fail"):
            yield f"{after.name} passed, and now fails: {after.reason}"
        if after.details.crash and not records_crashes(before, self.old.rules):
            yield f"{after.name} has a crash, which the earlier run could not record: {after.details.crash}"

    def _compare_figures(self) -> tuple[list[Change], list[str]]:
        """The changes, and the gaps."""
        changes, lacking, doubts = [], [], []
        figures = _figures(self.after)
        for name, old in _figures(self.before).items():
            if self.old.target.clock != self.new.target.clock and old.measurement.depends_on_clock:
                continue
            new = figures.get(name)
            if not new or _meaning(new.measurement) != _meaning(old.measurement):
                lacking.append(name)
                continue
            change, why = self._change(name, old, new)
            changes.append(change)
            if why:
                doubts.append(f"in {self.after.name}, {why}")
        gaps = doubts[:1]  # a scenario's figures share their samples, so one speaks for all
        if lacking:
            gaps.insert(0, f"in {self.after.name}, the new run lacks {', '.join(lacking)}")
        return changes, gaps

    def _change(self, name: str, old: Figure, new: Figure) -> tuple[Change, str | None]:
        """With the reason, if there is one, why it can be called neither a regression nor a pass."""
        clock, unit = self.new.target.clock, new.measurement.unit
        threshold = (
            _default_threshold(name, new.measurement, clock)
            if self.threshold is None
            else self.threshold
        )
        if _metric(self.after, name) is _SOAK_METRIC:
            old, threshold = replace(old, stolen=()), max(threshold, _SOAK_THRESHOLD)
        change = Change(
            scenario=self.after.name,
            measurement=name,
            unit=unit,
            old=old.value,
            new=new.value,
            threshold=threshold,
            verdict="unchanged",
        )
        has_same_cases = unit == "ratio" and not self._altered_settings
        metric = _metric(self.after, name)
        is_paired = bool(metric and metric.is_paired) or has_same_cases
        difference = Difference(
            old,
            new,
            counts_instructions=clock == "instructions"
            and (unit == "s" or new.measurement.nature == "instructions"),
            is_paired=is_paired and len(old.samples) == len(new.samples) > 0,
            threshold=threshold,
            alpha=self.alpha,
        )
        if difference.is_large:
            is_sound, change.basis = difference.weigh()
            change.verdict = "unproven"
            if is_sound:
                change.verdict = "regression" if difference.is_worse else "improvement"
        if disturbance := _disturbance(change, difference, clock):
            change.verdict, change.basis = "unproven", disturbance
            return change, f"{disturbance}; compare two undisturbed runs"
        if change.verdict != "unproven" or not difference.is_worse:
            return change, None
        why = doubt(difference, clock, is_drift=new.measurement.nature == "drift")
        if not why and (old.measurement.verdict, new.measurement.verdict) == ("pass", "fail"):
            why = "it now breaks its limit"
        return change, why and f"{name} may have regressed: {why}; take more samples"


def _meaning(taken: Measurement) -> tuple[Unit, Better]:
    return taken.unit, taken.better


def _disturbance(change: Change, difference: Difference, clock: Clock) -> str | None:
    """How the host or other work leaves the change in doubt, if it does."""
    if change.verdict == "regression":
        new = difference.new
        is_on_the_host = clock == "host" and new.statistic and new.measurement.depends_on_clock
        return _SWUNG if is_on_the_host and difference.is_within_the_swing() else None
    return (
        _MASKED if change.verdict != "improvement" and difference.may_hide_a_regression() else None
    )
