"""One run against another. A regression is a change that is both sound and larger than its threshold."""

from collections.abc import Iterator, Sequence
from pathlib import PurePosixPath
from typing import Any

from hilbench._findings import stolen_from
from hilbench._kinds import kinds
from hilbench._record import Change, Comparison, Measurement, Record, ScenarioResult, Unit
from hilbench._significance import Difference, Figure
from hilbench._target_info import Clock, TargetInfo
from hilbench_toolchain._errors import UsageError
from hilbench_toolchain._units import parse_quantity

ALPHA = 0.05  # shared among all the figures of one comparison
TIME_THRESHOLDS: dict[Clock, float] = {"instructions": 0.005, "board": 0.1, "host": 0.25}
THRESHOLDS: dict[Unit, float] = {"bytes": 0.05, "ratio": 0.01, "count": 0.1}

_LIKENESS = ("clock", "name", "emulated", "arch", "model", "cores", "cpu_features")
_HARMLESS_SETTINGS = {"runs", "timeout", "expect"}
_JUDGED = ("pass", "fail")
_MASKED = "time lost to other work may hide a regression"
_SWUNG = "a slowdown is no larger than the swings within the runs"


def parse_threshold(text: str | None) -> float | None:
    try:
        return None if text is None else parse_quantity(text, "ratio")
    except ValueError as error:
        raise UsageError(f"the threshold {error}") from None


def pair_up(old: Sequence[Record], new: Sequence[Record]) -> list[tuple[Record, Record]]:
    """Two single runs make a pair whatever their targets. Labs are paired by the targets' names."""
    old, new = (sorted(records, key=lambda record: record.target.name) for records in (old, new))
    before, after = ([record.target.name for record in records] for records in (old, new))
    if max(len(old), len(new)) > 1 and (before != after or len(set(after)) < len(after)):
        raise UsageError(f"cannot pair the runs on {', '.join(before)} with those on {', '.join(after)}; name two runs")
    return list(zip(old, new, strict=True))


def unlikeness(old: TargetInfo, new: TargetInfo) -> list[str]:
    return [
        "the CPU features differ" if key == "cpu_features" else f"{key} was {getattr(old, key)}, is {getattr(new, key)}"
        for key in _LIKENESS
        if getattr(old, key) != getattr(new, key)
    ]


def is_timing(name: str, measurement: Measurement) -> bool:
    """Whether it means something else on another clock."""
    return measurement.unit == "s" or "instructions" in name or name in ("throughput", "latency_drift")


def compare(old: Record, new: Record, threshold: float | None = None) -> Comparison:
    comparison = Comparison(started=old.started, threshold=threshold, notes=list(_circumstances(old, new)))
    earlier = {result.name: result for result in old.scenarios}
    pairs = []
    for after in new.scenarios:
        before = earlier.pop(after.name, None)
        if before is None or before.kind != after.kind or before.verdict not in _JUDGED:
            comparison.notes.append(f"{after.name} is not compared: the earlier run has no result for it")
        elif after.verdict not in _JUDGED:
            comparison.gaps.append(f"{after.name} is not compared: it has no result now ({after.reason})")
        else:
            pairs.append((before, after))
    comparison.notes += [f"{name} is not compared: it is not in the new run" for name in earlier]

    series = {(after.name, _series(after, name)) for _, after in pairs for name in after.measurements}
    for before, after in pairs:
        altered = _altered(_settings(old, before), _settings(new, after))
        if altered:
            comparison.notes.append(f"{after.name} was not run alike: it differs in {', '.join(altered)}")
        comparison.changes += _breakdown(before, after)
        for name, taken in after.measurements.items():
            if old.target.clock == new.target.clock or not is_timing(name, taken):
                allowed = _default_threshold(name, taken, new.target.clock) if threshold is None else threshold
                rule = allowed, ALPHA / len(series)
                comparison.changes += _change(before, after, name, new.target.clock, *rule, same_cases=not altered)
        if (before.verdict, after.verdict) == ("pass", "fail"):
            comparison.notes.append(f"{after.name} passed, and now fails: {after.reason}")
    doubts = {change.scenario: change.basis for change in comparison.changes if change.basis in (_MASKED, _SWUNG)}
    for name, doubt in doubts.items():
        if name not in comparison.regressed:
            comparison.gaps.append(f"in {name}, {doubt}; compare two undisturbed runs")
    if not comparison.changes:
        comparison.gaps.append("the two runs have no result in common")
    return comparison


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
    return sorted(key for key in old.keys() & new.keys() - _HARMLESS_SETTINGS if old[key] != new[key])


def _breakdown(before: ScenarioResult, after: ScenarioResult) -> Iterator[Change]:
    """A crash or a forbidden outcome needs no statistics. A limit that is just missed does, and is left to them."""

    def broke(result: ScenarioResult) -> bool:
        verdicts = [taken.verdict for taken in result.measurements.values() if taken.limit is not None]
        return result.verdict == "fail" and ("fail" not in verdicts or None in verdicts)

    if broke(after) and not broke(before):
        yield Change(scenario=after.name, verdict="regression", basis=after.reason)
    elif broke(before) and not broke(after):
        yield Change(scenario=after.name, verdict="improvement", basis=f"before, {before.reason}")
    elif after.expect or not after.measurements:
        outcomes = f"{before.outcome or before.verdict}, then {after.outcome or after.verdict}"
        yield Change(scenario=after.name, verdict="unchanged", basis=outcomes)


def _default_threshold(name: str, taken: Measurement, clock: Clock) -> float:
    return TIME_THRESHOLDS[clock] if is_timing(name, taken) else THRESHOLDS[taken.unit]


def _series(result: ScenarioResult, name: str) -> str:
    metric = kinds()[result.kind].metrics.get(name) if result.kind in kinds() else None
    return metric.samples if metric else name


def _figure(result: ScenarioResult, name: str) -> Figure | None:
    taken = result.measurements.get(name)
    if taken is None or taken.value is None:
        return None
    samples = result.samples.get(_series(result, name), [])
    metric = kinds()[result.kind].metrics.get(name) if result.kind in kinds() else None
    if metric is None:
        return Figure(taken.value, taken, samples, min if taken.better == "higher" else max)
    # Sizes and drifts are read off a whole run, and a stretch of it says nothing about them.
    is_local = is_timing(name, taken) and name != "latency_drift"
    stolen = result.samples.get(stolen_from(metric.samples), [])
    return Figure(taken.value, taken, samples, metric.statistic if is_local else None, stolen)


def _change(
    before: ScenarioResult,
    after: ScenarioResult,
    name: str,
    clock: Clock,
    threshold: float,
    alpha: float,
    *,
    same_cases: bool,
) -> Iterator[Change]:
    old, new = _figure(before, name), _figure(after, name)
    if not old or not new or old.measurement.unit != new.measurement.unit:
        return
    unit = new.measurement.unit
    change = Change(
        scenario=after.name,
        measurement=name,
        unit=unit,
        old=old.value,
        new=new.value,
        threshold=threshold,
        verdict="unchanged",
    )
    is_paired = _series(after, name) == "request_instructions" or (unit == "ratio" and same_cases)
    difference = Difference(
        old,
        new,
        counts_instructions=clock == "instructions" and (unit == "s" or "instructions" in name),
        is_paired=is_paired and len(old.samples) == len(new.samples) > 0,
        threshold=threshold,
        alpha=alpha,
    )
    if difference.is_large:
        is_sound, change.basis = difference.weigh()
        change.verdict = "unproven" if not is_sound else "regression" if difference.is_worse else "improvement"
    if change.verdict == "regression" and clock == "host" and new.statistic and is_timing(name, new.measurement):
        if difference.is_within_the_swing():
            change.verdict, change.basis = "unproven", _SWUNG
    elif change.verdict in ("unchanged", "unproven") and difference.may_hide_a_regression():
        change.verdict, change.basis = "unproven", _MASKED
    yield change
