"""A recorded scenario as its kind again, which alone knows how its figures are computed."""

from typing import Any

from hilbench._judging.findings import Metric
from hilbench._record import ScenarioResult
from hilbench._scenarios.kinds import kinds
from hilbench._scenarios.kinds.base import Scenario

# What judging raises when a record's samples or settings are damaged.
UNJUDGEABLE = (ArithmeticError, AttributeError, LookupError, TypeError, ValueError)


def recorded_limits(result: ScenarioResult) -> dict[str, float]:
    return {
        name: measurement.limit
        for name, measurement in result.measurements.items()
        if measurement.limit is not None
    }


def rebuild_scenario(result: ScenarioResult) -> Scenario:
    """Its kind must be installed. Nothing is validated, since the files it names may be gone."""
    limits = recorded_limits(result)
    own_fields: dict[str, Any] = {"name": result.name, "kind": result.kind, "limits": limits}
    return kinds()[result.kind].model_construct(**(result.settings | own_fields))


def recorded_metrics(result: ScenarioResult) -> dict[str, Metric]:
    """Empty for a Python test, and for a kind that is not installed."""
    if result.kind not in kinds():
        return {}
    try:
        return rebuild_scenario(result).metric_table()
    except UNJUDGEABLE:  # `verify` is what reports that
        return dict(kinds()[result.kind].metrics)
