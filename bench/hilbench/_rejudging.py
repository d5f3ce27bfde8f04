"""Judges a record again from its raw samples, by the rules that judged it first, and says where it differs."""

import math
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from hilbench._findings import Findings, Metric
from hilbench._judge import judge, measure, run_verdict
from hilbench._kinds import kinds
from hilbench._record import Measurement, Record, ScenarioResult
from hilbench._record_files import DamagedRecord, read_record

PYTHON_KIND = "python"


def read_record_to_show(path: Path) -> Record:
    """No report may say pass above a scenario that did not."""
    record = read_record(path)
    verdict, _ = run_verdict(record)
    if record.verdict == "pass" != verdict:
        raise DamagedRecord(path, f"its verdict is pass, but its scenarios give {verdict}")
    return record


def unknown_kinds(record: Record) -> set[str]:
    return {result.kind for result in record.scenarios} - {*kinds(), PYTHON_KIND}


def disagreements(record: Record) -> Iterator[str]:
    for result in record.scenarios:
        try:
            yield from (f"{result.name}: {problem}" for problem in _of_scenario(result))
        except (ArithmeticError, AttributeError, LookupError, TypeError, ValueError) as error:
            yield f"{result.name}: cannot be judged from what is recorded ({error!r})"
    verdict, _ = run_verdict(record)
    if verdict != record.verdict:
        yield f"the run's verdict is recorded as {record.verdict}, but its scenarios give {verdict}"


def _of_scenario(result: ScenarioResult) -> Iterator[str]:
    again = _by_its_kind(result) if result.kind in kinds() else _by_its_measurements(result)
    for name, taken in result.measurements.items():
        redone = again.measurements.get(name)
        if redone is None or not _is_same(taken.value, redone.value):
            yield f"{name} is recorded as {taken.value}, but the samples give {redone and redone.value}"
        elif (taken.verdict, taken.unit, taken.better) != (redone.verdict, redone.unit, redone.better):
            yield f"{name} is recorded as {_summary(taken)}, but the samples give {_summary(redone)}"
        elif taken.interval and not all(map(_is_same, taken.interval, redone.interval or (None, None))):
            yield f"{name}'s interval is recorded as {taken.interval}, but the samples give {redone.interval}"
    # A skip or a board's error leaves no sample behind, so such a verdict can only be asked for its reason.
    if result.verdict != again.verdict and (result.verdict == "pass" or not result.reason):
        yield f"the verdict is recorded as {result.verdict}, but the samples give {again.verdict}"


def _is_same(recorded: float | None, redone: float | None) -> bool:
    return recorded is redone if recorded is None or redone is None else math.isclose(recorded, redone, rel_tol=1e-9)


def _summary(taken: Measurement) -> str:
    return f"{taken.verdict or 'no verdict'} ({taken.unit}, {taken.better} is better)"


def _by_its_kind(result: ScenarioResult) -> ScenarioResult:
    limits = {name: taken.limit for name, taken in result.measurements.items() if taken.limit is not None}
    fields: dict[str, Any] = result.settings | {"name": result.name, "kind": result.kind, "limits": limits}
    scenario = kinds()[result.kind].model_construct(**fields)
    with warnings.catch_warnings(action="ignore"):  # the settings are JSON by now, so a path is only text
        findings = Findings(result.samples, {}, result.details, result.outcome, result.details.get("failure"))
        again = judge(scenario, findings)
    if again.expect != result.expect:
        raise ValueError("the expected outcomes are not those of its settings")
    return again


def _by_its_measurements(result: ScenarioResult) -> ScenarioResult:
    """A Python test's figure is its worst sample. That of a kind which is not installed can only be taken as it is."""
    measurements = {}
    for name, taken in result.measurements.items():
        as_recorded = [] if taken.value is None else [taken.value]
        samples = result.samples.get(name, []) if result.kind == PYTHON_KIND else as_recorded
        worst = min if taken.better == "higher" else max
        measurements[name] = measure(Metric(taken.unit, name, worst, taken.better), samples, taken.limit)
    is_met = all(taken.limit is None or taken.verdict == "pass" for taken in measurements.values())
    is_met &= not result.expect or result.outcome in result.expect
    return result.model_copy(update={"measurements": measurements, "verdict": "pass" if is_met else "fail"})
