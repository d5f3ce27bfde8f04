"""The one place that sets a verdict. It is pure, so that `hilbench verify` can repeat it from a record alone."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass

from hilbench._judging.findings import Findings, Metric, Objection, stolen_from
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
from hilbench_base.units import format_apart, format_quantity

_GRAVEST_FIRST: tuple[ScenarioVerdict, ...] = ("fail", "error", "skipped")
_LEAST_TIME = 1e-9
NOTHING_COMPARED = (
    "there was no result to compare with the control's; add `requests`, have the subject print its result, or correct"
    " `answer`"
)


@dataclass(frozen=True)
class Criteria:
    """What a scenario is judged by."""

    name: str
    kind: str
    metrics: Mapping[str, Metric]
    limits: Mapping[str, float]
    expect: list[Outcome] | None = None
    objections: Callable[[Findings], Iterable[Objection]] = (
        lambda _: ()
    )  # the kind's own; they must be pure too


def python_criteria(
    name: str, metrics: Mapping[str, Metric], limits: Mapping[str, float]
) -> Criteria:
    """A Python test's assertions are its expectation, provided that it did something for them to be about."""

    def objections(findings: Findings) -> Iterator[Objection]:
        if not (findings.details.runs or limits or findings.details.unproven):
            yield Objection(
                "skipped",
                "the test ran nothing on the target; call hil_target.run or hil_target.exec",
            )

    return Criteria(name, PYTHON_KIND, metrics, limits, objections=objections)


def _is_within(value: float, limit: float, metric: Metric) -> bool:
    return value >= limit if metric.better == "higher" else value <= limit


def _measure(metric: Metric, limit: float | None, findings: Findings) -> Measurement:
    samples, *also = (findings.samples.get(series, []) for series in (metric.samples, *metric.also))
    taken = Measurement(
        value=metric.statistic(samples, *also) if samples else None,
        unit=metric.unit,
        limit=limit,
        better=metric.better,
        source=findings.sources.get(metric.samples, ""),
        sample_count=len(samples),
        series=metric.samples,
        nature="time" if metric.unit == "s" else metric.nature,
        percentile=metric.percentile,
        is_median=metric.is_median,
    )
    if taken.value is None:
        return taken
    taken.interval = metric.interval(samples, *also) if metric.interval else None
    if limit is None:
        return taken
    ends = taken.interval if metric.is_projected and taken.interval else [taken.value]
    within = [_is_within(end, limit, metric) for end in ends]
    if all(within):
        taken.verdict = "pass"
    elif not any(within):
        taken.verdict = "fail"
    slowest_warmup = max(findings.samples.get(metric.warmup or "", []), default=None)
    if slowest_warmup is not None and not _is_within(slowest_warmup, limit, metric):
        taken.warmup = slowest_warmup
    return taken


def _describe_breach(name: str, value: float, limit: float, metric: Metric) -> str:
    figure, bound = format_apart(value, limit, metric.unit)
    return f"{name} is {figure}, {'under' if metric.better == 'higher' else 'over'} the limit of {bound}"


def _objection_to_the_limit(
    name: str, metric: Metric, limit: float, findings: Findings
) -> Objection | None:
    """Rules 2: a limit that even an empty program breaks here says nothing of the subject."""
    overhead = findings.details.overhead
    if not (metric.is_timed and overhead) or _is_within(
        best := metric.statistic([overhead.seconds]), limit, metric
    ):
        return None
    breach = _describe_breach(name, best, limit, metric)
    return Objection(
        "error",
        f"for the bench's own empty program {breach}; raise it, or use a faster target",
        name,
    )


def _objection_to_the_figure(
    name: str, metric: Metric, taken: Measurement, findings: Findings
) -> Objection | None:
    if taken.limit is None or taken.verdict == "pass":
        return None
    if taken.value is None:
        if why := findings.details.lacking.get(metric.samples):
            return Objection("skipped", f"{name} cannot be measured: {why}", name)
        return Objection("error", f"{name} could not be measured", name)
    if taken.verdict is None:
        span = " to ".join(format_quantity(end, taken.unit) for end in taken.interval or ())
        return Objection(
            "skipped",
            f"{name} is from {span}, either side of the limit; a longer run would tell",
            name,
        )
    breach = _describe_breach(name, taken.value, taken.limit, metric)
    if stolen := findings.samples.get(stolen_from(metric.samples)):
        samples = findings.samples[metric.samples]
        own = metric.statistic(
            [max(took - lost, _LEAST_TIME) for took, lost in zip(samples, stolen, strict=True)]
        )
        if own is not None and _is_within(own, taken.limit, metric):
            causes = " and ".join(findings.details.disturbances or ["time was lost to other work"])
            reason = f"{breach}, but {causes}, which may account for it; run it again undisturbed"
            return Objection("error", reason, name)
    return Objection("fail", breach, name)


def _either(words: Sequence[str]) -> str:
    return " or ".join(filter(None, [", ".join(words[:-1]), words[-1]]))


def _objections_to_the_outcome(
    expect: Sequence[Outcome], findings: Findings, rules: int
) -> Iterator[Objection]:
    outcome, exposure = findings.outcome, findings.details.exposure
    if not outcome:
        yield Objection("error", "the outcome could not be told")
    elif outcome == "survives" and rules >= 2 and not exposure:
        yield Objection("error", "the record holds no evidence that the fault was met")
    elif outcome == "survives" and exposure and not exposure.met:
        yield Objection("skipped", f"the fault was not exercised: {exposure.how}")
    elif outcome == "survives" and exposure and not exposure.compared:
        yield Objection("skipped", NOTHING_COMPARED)
    elif outcome not in expect:
        yield Objection(
            "fail", f"the outcome is {outcome}, not {_either(expect)}: {findings.details.diagnosis}"
        )


def _objections(
    criteria: Criteria, findings: Findings, measurements: Mapping[str, Measurement], rules: int
) -> Iterator[Objection]:
    details = findings.details
    if details.failure:
        yield Objection("fail", details.failure)
    if criteria.expect:
        yield from _objections_to_the_outcome(criteria.expect, findings, rules)
    for name, taken in measurements.items():
        metric, objection = criteria.metrics[name], None
        if taken.limit is not None and rules >= 2:
            objection = _objection_to_the_limit(name, metric, taken.limit, findings)
        if objection := objection or _objection_to_the_figure(name, metric, taken, findings):
            yield objection
    for reason in details.unproven:
        yield Objection("skipped", reason)
    if rules >= 2:
        yield from criteria.objections(findings)


def judge(criteria: Criteria, findings: Findings, rules: int = RULES) -> ScenarioResult:
    """`rules` are those of a record that is being judged again. docs/reports.md says how they differ."""
    details = findings.details
    measured = {
        name: _measure(each, criteria.limits.get(name), findings)
        for name, each in criteria.metrics.items()
    }
    measurements = {
        name: each
        for name, each in measured.items()
        if each.limit is not None or each.value is not None
    }
    objections = list(_objections(criteria, findings, measurements, rules))
    for objection in objections:
        if objection.measurement in measurements:
            measurements[objection.measurement].verdict = (
                "fail" if objection.verdict == "fail" else None
            )

    # A limit broken by the samples of a scenario that was cut short proves nothing. A breakdown does.
    if details.interruption and not details.failure:
        objections = [Objection(details.interruption.verdict, details.interruption.reason)]
    verdicts = {objection.verdict for objection in objections}
    verdict = next((each for each in _GRAVEST_FIRST if each in verdicts), "pass")
    reasons = [objection.reason for objection in objections if objection.verdict == verdict]
    if verdict == "fail" and details.diagnosis and not criteria.expect:
        reasons.append(details.diagnosis)
    for taken in measurements.values() if rules >= 2 else ():
        if details.interruption or (
            taken.verdict == "pass" and (details.failure or details.unproven)
        ):
            taken.verdict = None

    limited = {
        criteria.metrics[name].samples for name in criteria.limits if name in criteria.metrics
    }
    lacking = {series: why for series, why in details.lacking.items() if series in limited}
    return ScenarioResult(
        name=criteria.name,
        kind=criteria.kind,
        verdict=verdict,
        reason="; ".join(reasons),
        outcome=findings.outcome,
        expect=criteria.expect,
        measurements=measurements,
        samples=findings.samples,
        details=details.model_copy(update={"lacking": lacking}),
    )


def has_requirement(result: ScenarioResult) -> bool:
    has_limit = any(taken.limit is not None for taken in result.measurements.values())
    return (
        has_limit
        or bool(result.expect)
        or (result.kind == PYTHON_KIND and bool(result.details.runs))
    )


def run_verdict(record: Record) -> tuple[Verdict, str]:
    def named(verdict: ScenarioVerdict) -> str:
        return ", ".join(result.name for result in record.scenarios if result.verdict == verdict)

    if failed := named("fail"):
        return "fail", f"failed: {failed}"
    if record.baseline and record.baseline.regressed:
        return "fail", f"regressed against the baseline: {', '.join(record.baseline.regressed)}"
    if record.error or named("error"):
        return "error", record.error or f"the bench or the board failed in: {named('error')}"
    if not record.finished:
        return "incomplete", "the run did not finish"
    if skipped := named("skipped"):
        return "incomplete", f"skipped: {skipped}"
    if record.baseline and record.baseline.gaps:
        return "incomplete", record.baseline.gaps[0]
    if not record.baseline and not any(map(has_requirement, record.scenarios)):
        return "incomplete", "no scenario has a limit or an expectation, so nothing was judged"
    return "pass", ""
