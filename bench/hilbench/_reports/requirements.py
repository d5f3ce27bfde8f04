"""A record as a list of what was required of the subject, and how each requirement came out."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from hilbench._record import Measurement, Record, ScenarioResult
from hilbench._reports.basis import Basis, basis_of
from hilbench._reports.phrases import figure_and_limit, margin
from hilbench._reports.verdicts import (
    ShownVerdict,
    broke_down,
    measurement_verdict,
    outcome_verdict,
    scenario_verdict,
)

# The names of the two requirements that are not measurements.
OUTCOME = "outcome"
COMPLETION = "completion"


@dataclass(frozen=True)
class Requirement:
    """One row of a report. A scenario that requires nothing has one too, which is `unlimited`."""

    id: str  # from the suite's `report` section
    result: ScenarioResult
    name: str  # a measurement's, OUTCOME or COMPLETION
    verdict: ShownVerdict
    limit: str = ""
    figure: str = ""
    margin: str = ""
    measurement: Measurement | None = None
    basis: Basis = field(default_factory=Basis)

    @property
    def scenario(self) -> str:
        return self.result.name

    @property
    def is_outcome(self) -> bool:
        return self.name == OUTCOME and not self.measurement

    @property
    def is_completion(self) -> bool:
        return self.name == COMPLETION and not self.measurement


def requirements(record: Record) -> list[Requirement]:
    return [row for result in record.scenarios for row in scenario_rows(record, result)]


def requirement_id(record: Record, result: ScenarioResult, name: str) -> str:
    """The id that the suite gives a measurement, or else the one that it gives the scenario."""
    ids = record.report.requirements
    return ids.get(f"{result.name}.{name}", ids.get(result.name, ""))


def measurement_row(record: Record, result: ScenarioResult, name: str) -> Requirement:
    measurement = result.measurements[name]
    verdict = measurement_verdict(result, measurement)
    figure, limit = figure_and_limit(measurement)
    return Requirement(
        id=requirement_id(record, result, name),
        result=result,
        name=name,
        verdict=verdict,
        limit=limit,
        figure=figure,
        margin=margin(measurement) if verdict in ("pass", "fail") else "",
        measurement=measurement,
        basis=basis_of(record.target, result, name),
    )


def scenario_rows(
    record: Record, result: ScenarioResult, *, every_figure: bool = False
) -> Iterator[Requirement]:
    """A scenario's requirements.

    A figure with no limit is one only if it failed. `every_figure` gives rows for the others too.
    """
    scenario_id = record.report.requirements.get(result.name, "")
    rows = [
        measurement_row(record, result, name)
        for name, measurement in result.measurements.items()
        if every_figure or measurement.limit is not None or measurement.verdict == "fail"
    ]
    if result.expect:
        outcome_row = Requirement(
            id=scenario_id,
            result=result,
            name=OUTCOME,
            verdict=outcome_verdict(result),
            limit=", ".join(result.expect),
            figure=result.outcome or "none",
        )
        rows.append(outcome_row)
    # A subject can break down within all its limits, and a scenario need have none.
    verdict = scenario_verdict(result)
    is_shown_by_a_row = any(row.limit and row.verdict == verdict for row in rows)
    if broke_down(result) or not is_shown_by_a_row:
        yield Requirement(scenario_id, result, COMPLETION, verdict)
    yield from rows
