"""From samples and limits to verdicts. Pure: nothing here reads a file, a clock or a target."""

from collections.abc import Iterator, Sequence

from hilbench._findings import Findings, Metric, stolen_from
from hilbench._kinds.base import Scenario
from hilbench._record import Measurement, Record, ScenarioResult, ScenarioVerdict, Verdict
from hilbench_toolchain._units import format_apart, format_quantity

_GRAVEST_FIRST: tuple[ScenarioVerdict, ...] = ("fail", "error", "skipped")
_LEAST_TIME = 1e-9

Objection = tuple[ScenarioVerdict, str]


def _is_within(value: float, limit: float, metric: Metric) -> bool:
    return value >= limit if metric.better == "higher" else value <= limit


def measure(
    metric: Metric, samples: Sequence[float], limit: float | None, source: str = "", *also: Sequence[float]
) -> Measurement:
    value = metric.statistic(samples, *also) if samples else None
    taken = Measurement(value=value, unit=metric.unit, limit=limit, better=metric.better, source=source)
    if value is None:
        return taken
    taken.interval = metric.interval(samples, *also) if metric.interval else None
    if limit is not None:
        ends = taken.interval if metric.is_projected and taken.interval else [value]
        within = [_is_within(end, limit, metric) for end in ends]
        taken.verdict = "pass" if all(within) else None if any(within) else "fail"
    return taken


def describe_breach(name: str, taken: Measurement) -> str:
    assert taken.value is not None
    assert taken.limit is not None
    value, limit = format_apart(taken.value, taken.limit, taken.unit)
    return f"{name} is {value}, {'under' if taken.better == 'higher' else 'over'} the limit of {limit}"


def _weigh(name: str, metric: Metric, limit: float | None, findings: Findings) -> tuple[Measurement, Objection | None]:
    samples, *also = (findings.samples.get(series, []) for series in (metric.samples, *metric.also))
    taken = measure(metric, samples, limit, findings.sources.get(metric.samples, ""), *also)
    if limit is None or taken.verdict == "pass":
        return taken, None
    if taken.value is None:
        if why := findings.details.get("lacking", {}).get(metric.samples):
            return taken, ("skipped", f"{name} cannot be measured: {why}")
        return taken, ("error", f"{name} could not be measured")
    if taken.verdict is None:
        span = " to ".join(format_quantity(end, taken.unit) for end in taken.interval or ())
        return taken, ("skipped", f"{name} is from {span}, either side of the limit; a longer run would tell")
    if stolen := findings.samples.get(stolen_from(metric.samples)):
        own = metric.statistic([max(took - lost, _LEAST_TIME) for took, lost in zip(samples, stolen, strict=True)])
        if own is not None and _is_within(own, limit, metric):
            breach, taken.verdict = describe_breach(name, taken), None
            causes = " and ".join(findings.details.get("disturbances", ["time was lost to other work"]))
            return taken, ("error", f"{breach}, but {causes}, which may account for it; run it again undisturbed")
    return taken, ("fail", describe_breach(name, taken))


def _either(words: Sequence[str]) -> str:
    return " or ".join(filter(None, [", ".join(words[:-1]), words[-1]]))


def _objections_to_the_run(scenario: Scenario, findings: Findings) -> Iterator[Objection]:
    expect = scenario.expected_outcomes()
    if findings.failure:
        yield "fail", findings.failure
    if expect and not findings.outcome:
        yield "error", "the outcome could not be told"
    elif expect and findings.outcome not in expect:
        yield "fail", f"the outcome is {findings.outcome}, not {_either(expect)}: {findings.details['diagnosis']}"


def judge(scenario: Scenario, findings: Findings) -> ScenarioResult:
    measurements, objections = {}, list(_objections_to_the_run(scenario, findings))
    for name, metric in scenario.metrics.items():
        taken, objection = _weigh(name, metric, scenario.limits.get(name), findings)
        if taken.limit is not None or taken.value is not None:
            measurements[name] = taken
        if objection:
            objections.append(objection)
    verdict: ScenarioVerdict = next((each for each in _GRAVEST_FIRST if each in dict(objections)), "pass")
    limited = {scenario.metrics[name].samples for name in scenario.limits if name in scenario.metrics}
    lacking = {series: why for series, why in findings.details.get("lacking", {}).items() if series in limited}
    details = findings.details | {"lacking": lacking, "failure": findings.failure}
    return ScenarioResult(
        name=scenario.name,
        kind=scenario.kind,
        verdict=verdict,
        reason="; ".join(why for gravity, why in objections if gravity == verdict),
        outcome=findings.outcome,
        expect=scenario.expected_outcomes(),
        measurements=measurements,
        samples=findings.samples,
        details={key: value for key, value in details.items() if value or key not in ("lacking", "failure")},
        # Commands and variables stay out of the record, since they may hold passwords.
        settings=scenario.model_dump(
            mode="json", exclude={"name", "kind", "limits", "args", "env", "setup", "teardown", "request_format"}
        ),
    )


def planned(scenario: Scenario, verdict: ScenarioVerdict, reason: str) -> ScenarioResult:
    """The scenario with its requirements and nothing measured."""
    return judge(scenario, Findings()).model_copy(update={"verdict": verdict, "reason": reason})


def _has_requirement(result: ScenarioResult) -> bool:
    """A Python test's assertions are its expectation, provided that it ran something on the target."""
    has_limit = any(taken.limit is not None for taken in result.measurements.values())
    return has_limit or bool(result.expect) or (result.kind == "python" and bool(result.details.get("runs")))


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
    if not record.baseline and not any(map(_has_requirement, record.scenarios)):
        return "incomplete", "no scenario has a limit or an expectation, so nothing was judged"
    return "pass", ""
