"""Joins each figure of a recorded scenario to its samples and its metric, for a comparison."""

from hilbench._judging.contrast import Estimate
from hilbench._judging.findings import Findings, Metric, stolen_from
from hilbench._judging.measurements import measure
from hilbench._record import Measurement, ScenarioResult
from hilbench._results.rebuilding import recorded_metrics
from hilbench._scenarios.kinds import kinds


def comparison_metrics(result: ScenarioResult) -> dict[str, Metric]:
    """The figures that its kind compares between runs without recording them."""
    kind = kinds().get(result.kind)
    return kind.comparison_metrics if kind else {}


def metric_of(result: ScenarioResult, name: str) -> Metric | None:
    """None for a figure of a Python test, or of a kind that is not installed."""
    return comparison_metrics(result).get(name) or recorded_metrics(result).get(name)


def measured_series(result: ScenarioResult) -> set[str]:
    """The names of the series that its recorded measurements are computed from."""
    series = set()
    for name in result.measurements:
        metric = metric_of(result, name)
        series.add(metric.samples if metric else name)
    return series


def estimates_of(result: ScenarioResult) -> dict[str, Estimate]:
    """Every figure that has a value, by name: the recorded ones, then the comparison metrics."""
    measurements = dict(result.measurements)
    for name, metric in comparison_metrics(result).items():
        if result.samples.get(metric.samples):
            measurements[name] = measure(metric, None, Findings(result.samples))
    return {
        name: _estimate(result, name, measurement.value, measurement)
        for name, measurement in measurements.items()
        if measurement.value is not None
    }


def _estimate(
    result: ScenarioResult, name: str, value: float, measurement: Measurement
) -> Estimate:
    metric = metric_of(result, name)
    if metric is None:
        # A Python test's figure is the worst of the samples that it gave under that name.
        worst = min if measurement.better == "higher" else max
        return Estimate(value, measurement, result.samples.get(name, []), worst)
    # Sizes and drifts are read off a whole run, and a block of it says nothing about them.
    is_estimable_from_block = measurement.depends_on_clock and measurement.nature != "drift"
    if measurement.self_reported:  # each sample is then a figure in its own right
        is_estimable_from_block = True
    return Estimate(
        value,
        measurement,
        samples=result.samples.get(metric.samples, []),
        statistic=metric.statistic if is_estimable_from_block else None,
        stolen=result.samples.get(stolen_from(metric.samples), []),
        is_error_rate=metric.is_error_rate,
    )
