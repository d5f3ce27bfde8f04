"""The one place that sets a verdict, on a scenario and on a run.

A scenario passes if nothing objects to it. Otherwise it takes the gravest verdict among the
objections. All of this is pure, so that `hilbench verify` can repeat it from a record alone.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass

from hilbench._judging.findings import Findings, Metric, Objection
from hilbench._judging.measurements import measure, objection_to_figure, objection_to_limit
from hilbench._record import (
    PYTHON_KIND,
    RULES,
    Measurement,
    Outcome,
    Record,
    ScenarioResult,
    ScenarioVerdict,
    Verdict,
)
from hilbench._record.details import Details

_GRAVEST_FIRST: tuple[ScenarioVerdict, ...] = ("fail", "error", "skipped")
NOTHING_COMPARED = (
    "there was no result to compare with the control's; add `requests`, have the subject print its"
    " result, or correct `answer`"
)


@dataclass(frozen=True)
class Criteria:
    """What a scenario is judged by."""

    name: str
    kind: str
    metrics: Mapping[str, Metric]
    limits: Mapping[str, float]
    expect: list[Outcome] | None = None
    # The kind's own objections. They must be pure too.
    objections: Callable[[Findings], Iterable[Objection]] = lambda _: ()


def python_criteria(
    name: str, metrics: Mapping[str, Metric], limits: Mapping[str, float]
) -> Criteria:
    """A Python test's assertions are its expectation, if it did something for them to be about."""

    def objections(findings: Findings) -> Iterator[Objection]:
        if not (findings.details.runs or limits or findings.details.unproven):
            reason = "the test ran nothing on the target; call hil_target.run or hil_target.exec"
            yield Objection("skipped", reason)

    return Criteria(name, PYTHON_KIND, metrics, limits, objections=objections)


def judge(criteria: Criteria, findings: Findings, rules: int = RULES) -> ScenarioResult:
    """A scenario's result.

    `rules` is the edition that first judged a record which is being judged again.
    docs/reports.md says how the editions differ.
    """
    details = findings.details
    measurements = _measurements(criteria, findings)
    objections = list(_objections(criteria, findings, measurements, rules))
    for objection in objections:
        if objection.measurement in measurements:
            is_failure = objection.verdict == "fail"
            measurements[objection.measurement].verdict = "fail" if is_failure else None
    if rules >= 2:
        _withdraw_unearned_verdicts(measurements.values(), details)

    # In a scenario that was cut short, a broken limit proves nothing. The subject's failure does.
    if details.interruption and not details.failure:
        objections = [Objection(details.interruption.verdict, details.interruption.reason)]
    verdict = _gravest(objections)
    reasons = [objection.reason for objection in objections if objection.verdict == verdict]
    if verdict == "fail" and details.diagnosis and not criteria.expect:
        reasons.append(details.diagnosis)

    return ScenarioResult(
        name=criteria.name,
        kind=criteria.kind,
        verdict=verdict,
        reason="; ".join(reasons),
        outcome=findings.outcome,
        expect=criteria.expect,
        measurements=measurements,
        samples=findings.samples,
        details=details.model_copy(update={"lacking": _lacking_with_limits(criteria, details)}),
    )


def _measurements(criteria: Criteria, findings: Findings) -> dict[str, Measurement]:
    """Those that have a value or a limit."""
    measurements = {}
    for name, metric in criteria.metrics.items():
        measurement = measure(metric, criteria.limits.get(name), findings)
        if measurement.value is not None or measurement.limit is not None:
            measurements[name] = measurement
    return measurements


def _objections(
    criteria: Criteria, findings: Findings, measurements: Mapping[str, Measurement], rules: int
) -> Iterator[Objection]:
    details = findings.details
    if details.failure:
        yield Objection("fail", details.failure)
    if criteria.expect:
        yield from _objections_to_outcome(criteria.expect, findings, rules)
    for name, measurement in measurements.items():
        metric = criteria.metrics[name]
        objection = None
        if rules >= 2 and measurement.limit is not None:
            objection = objection_to_limit(name, metric, measurement.limit, findings)
        if not objection:
            objection = objection_to_figure(name, metric, measurement, findings)
        if objection:
            yield objection
    for reason in details.unproven:
        yield Objection("skipped", reason)
    if rules >= 2:
        yield from criteria.objections(findings)


def _objections_to_outcome(
    allowed: Sequence[Outcome], findings: Findings, rules: int
) -> Iterator[Objection]:
    """To survive, a subject must have met the fault, and have given a result to compare."""
    outcome, exposure = findings.outcome, findings.details.exposure
    if not outcome:
        yield Objection("error", "the outcome could not be told")
    elif outcome == "survives" and rules >= 2 and not exposure:
        yield Objection("error", "the record holds no evidence that the fault was met")
    elif outcome == "survives" and exposure and not exposure.met:
        yield Objection("skipped", f"the fault was not exercised: {exposure.how}")
    elif outcome == "survives" and exposure and not exposure.compared:
        yield Objection("skipped", NOTHING_COMPARED)
    elif outcome not in allowed:
        diagnosis = findings.details.diagnosis
        yield Objection("fail", f"{diagnosis} (outcome: {outcome}; allowed: {', '.join(allowed)})")


def _withdraw_unearned_verdicts(measurements: Iterable[Measurement], details: Details) -> None:
    """A figure passes only in a sound scenario, and fails only in one that ran to its end."""
    is_unsound = bool(details.failure or details.unproven)
    for measurement in measurements:
        if details.interruption or (is_unsound and measurement.verdict == "pass"):
            measurement.verdict = None


def _gravest(objections: Sequence[Objection]) -> ScenarioVerdict:
    for verdict in _GRAVEST_FIRST:
        if any(objection.verdict == verdict for objection in objections):
            return verdict
    return "pass"


def _lacking_with_limits(criteria: Criteria, details: Details) -> dict[str, str]:
    """A series that could not be had is worth recording only if a limit asked for it."""
    limited = {
        metric.samples for name, metric in criteria.metrics.items() if name in criteria.limits
    }
    return {series: why for series, why in details.lacking.items() if series in limited}


def has_requirement(result: ScenarioResult) -> bool:
    """Whether the scenario was held to anything: a limit, an outcome, or a test's assertions."""
    has_limit = any(measurement.limit is not None for measurement in result.measurements.values())
    has_assertions = result.kind == PYTHON_KIND and bool(result.details.runs)
    return has_limit or bool(result.expect) or has_assertions


def run_verdict(record: Record) -> tuple[Verdict, str]:
    """The verdict on a whole run, and its reason."""

    def names_with(verdict: ScenarioVerdict) -> str:
        return ", ".join(result.name for result in record.scenarios if result.verdict == verdict)

    if failed := names_with("fail"):
        return "fail", f"failed: {failed}"
    if record.baseline and record.baseline.regressed:
        return "fail", f"regressed against the baseline: {', '.join(record.baseline.regressed)}"
    if record.error:
        return "error", record.error
    if in_error := names_with("error"):
        return "error", f"the bench or the board failed in: {in_error}"
    if not record.finished:
        return "incomplete", "the run did not finish"
    if skipped := names_with("skipped"):
        return "incomplete", f"skipped: {skipped}"
    if record.baseline and record.baseline.gaps:
        return "incomplete", record.baseline.gaps[0]
    if not record.baseline and not any(map(has_requirement, record.scenarios)):
        return "incomplete", "no scenario has a limit or an expectation, so nothing was judged"
    return "pass", ""
