"""Judges a record again from its raw samples, by the rules that judged it first, and says where it differs."""

import contextlib
import math
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from hilbench._judging.findings import Findings, Metric
from hilbench._judging.judge import Criteria, judge, python_criteria, run_verdict
from hilbench._record import PYTHON_KIND, RULES, Measurement, Record, ScenarioResult
from hilbench._record.details import Interruption
from hilbench._results.record_files import DamagedRecord, read_record
from hilbench._scenarios.kinds import kinds

_UNJUDGEABLE = (ArithmeticError, AttributeError, LookupError, TypeError, ValueError)


def read_record_to_show(path: Path) -> Record:
    """No report may say pass above a scenario that did not."""
    record = read_record(path)
    verdict, _ = run_verdict(record)
    if record.verdict == "pass" != verdict:
        raise DamagedRecord(path, f"its verdict is pass, but its scenarios give {verdict}")
    if record.rules == 1:
        _count_samples(record)
    return record


def _count_samples(record: Record) -> None:
    """Under rules 1 a measurement did not say what lay behind it, but the samples are there to tell."""
    for result in record.scenarios:
        if result.kind in unknown_kinds(record):
            continue
        with contextlib.suppress(*_UNJUDGEABLE):  # `verify` is what reports that
            for name, again in _judged_again(result, record.rules).measurements.items():
                if taken := result.measurements.get(name):
                    taken.sample_count, taken.percentile = again.sample_count, again.percentile
                    taken.warmup = again.warmup


def interrupted(result: ScenarioResult, trouble: Interruption) -> ScenarioResult:
    """The result of a Python test whose set-up or tear-down went wrong."""
    details = result.details.model_copy(update={"interruption": trouble})
    again = _judged_again(result.model_copy(update={"details": details}), RULES)
    again.duration = result.duration
    return again


def unknown_kinds(record: Record) -> set[str]:
    return {result.kind for result in record.scenarios} - {*kinds(), PYTHON_KIND}


def disagreements(record: Record) -> Iterator[str]:
    for result in record.scenarios:
        try:
            yield from (
                f"{result.name}: {problem}" for problem in _of_scenario(result, record.rules)
            )
        except _UNJUDGEABLE as error:
            yield f"{result.name}: cannot be judged from what is recorded ({error!r})"
    if record.rules == 1 and any(map(_is_from_later_rules, record.scenarios)):
        yield "it claims rules 1, but holds what only later rules record"
    verdict, _ = run_verdict(record)
    if verdict != record.verdict:
        yield f"the run's verdict is recorded as {record.verdict}, but its scenarios give {verdict}"


def _is_from_later_rules(result: ScenarioResult) -> bool:
    is_counted = any(taken.sample_count is not None for taken in result.measurements.values())
    return is_counted or bool(
        result.launch or result.details.interruption or result.details.exposure
    )


def _of_scenario(result: ScenarioResult, rules: int) -> Iterator[str]:
    again = _judged_again(result, rules)
    is_known = result.kind in (*kinds(), PYTHON_KIND)
    for name, taken in result.measurements.items():
        redone = again.measurements.get(name)
        if redone is None or not _is_same(taken.value, redone.value):
            yield f"{name} is recorded as {taken.value}, but the samples give {redone and redone.value}"
        elif (taken.verdict, taken.unit, taken.better) != (
            redone.verdict,
            redone.unit,
            redone.better,
        ):
            yield f"{name} is recorded as {_summary(taken)}, but the samples give {_summary(redone)}"
        elif not is_known:
            continue
        elif taken.interval and not all(
            map(_is_same, taken.interval, redone.interval or (None, None))
        ):
            yield f"{name}'s interval is recorded as {taken.interval}, but the samples give {redone.interval}"
        elif rules >= 2 and (taken.sample_count, taken.warmup) != (
            redone.sample_count,
            redone.warmup,
        ):
            yield f"{name}'s number of samples or its warm-up is not what the samples give"
    if rules >= 2:
        derived = result.samples if result.kind == PYTHON_KIND else again.measurements
        yield from (
            f"{name} has samples, but is not recorded"
            for name in derived
            if name not in result.measurements
        )
    if (rules >= 2 or _is_repeatable_under_rules_1(result)) and result.verdict != again.verdict:
        yield f"the verdict is recorded as {result.verdict}, but the samples give {again.verdict}"


def _is_repeatable_under_rules_1(result: ScenarioResult) -> bool:
    """A skip, a board's error or a failed assertion left only its reason behind."""
    if result.verdict == "pass" or not result.reason or result.details.failure:
        return True
    return result.verdict == "fail" and result.kind in kinds()


def _is_same(recorded: float | None, redone: float | None) -> bool:
    return (
        recorded is redone
        if recorded is None or redone is None
        else math.isclose(recorded, redone, rel_tol=1e-9)
    )


def _summary(taken: Measurement) -> str:
    return f"{taken.verdict or 'no verdict'} ({taken.unit}, {taken.better} is better)"


def _judged_again(result: ScenarioResult, rules: int) -> ScenarioResult:
    limits = {
        name: taken.limit for name, taken in result.measurements.items() if taken.limit is not None
    }
    findings = Findings(result.samples, {}, result.details, result.outcome)
    if result.kind in kinds():
        fields: dict[str, Any] = result.settings | {
            "name": result.name,
            "kind": result.kind,
            "limits": limits,
        }
        criteria = kinds()[result.kind].model_construct(**fields).criteria()
        if criteria.expect != result.expect:
            raise ValueError("the expected outcomes are not those of its settings")
        return judge(criteria, findings, rules)

    # A Python test's figure is its worst sample. That of a kind which is not installed can only be taken as it is.
    metrics = {
        name: Metric(taken.unit, name, min if taken.better == "higher" else max, taken.better)
        for name, taken in result.measurements.items()
    }
    if result.kind == PYTHON_KIND:
        return judge(python_criteria(result.name, metrics, limits), findings, rules)
    findings.samples = {
        name: [each.value] for name, each in result.measurements.items() if each.value is not None
    }
    return judge(
        Criteria(result.name, result.kind, metrics, limits, result.expect), findings, rules
    )
