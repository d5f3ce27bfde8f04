"""A record as a list of what was required of the subject, and how each requirement came out."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from hilbench._record import Measurement, Record, ScenarioResult, Verdict
from hilbench._reports.basis import Basis, basis_of
from hilbench._reports.phrases import figure_and_limit, margin
from hilbench._reports.standing import (
    Standing,
    broke_down,
    measurement_standing,
    outcome_standing,
    scenario_standing,
)

_WORST_FIRST: tuple[Verdict, ...] = ("fail", "error", "incomplete", "pass")


@dataclass(frozen=True)
class Requirement:
    """One row of a report. A scenario that requires nothing has one too, whose verdict is `unlimited`."""

    id: str
    result: ScenarioResult
    name: str  # a measurement's, `outcome`, or `completion`
    verdict: Standing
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
        return self.name == "outcome" and not self.measurement

    @property
    def is_completion(self) -> bool:
        return self.name == "completion" and not self.measurement


def overall(records: Sequence[Record]) -> Verdict:
    return min((record.verdict for record in records), key=_WORST_FIRST.index)


def requirements(record: Record) -> list[Requirement]:
    return [row for result in record.scenarios for row in scenario_rows(record, result)]


def measurement_row(record: Record, result: ScenarioResult, name: str) -> Requirement:
    ids, taken = record.report.requirements, result.measurements[name]
    identifier = ids.get(f"{result.name}.{name}", ids.get(result.name, ""))
    verdict = measurement_standing(result, taken)
    figure, limit = figure_and_limit(taken)
    room = margin(taken) if verdict in ("pass", "fail") else ""
    basis = basis_of(record.target, result, name)
    return Requirement(identifier, result, name, verdict, limit, figure, room, taken, basis)


def scenario_rows(
    record: Record, result: ScenarioResult, *, every_figure: bool = False
) -> Iterator[Requirement]:
    """A figure with no limit is no requirement unless it failed, and is left out unless `every_figure` is set."""
    identifier = record.report.requirements.get(result.name, "")
    rows = [
        measurement_row(record, result, name)
        for name, taken in result.measurements.items()
        if every_figure or taken.limit is not None or taken.verdict == "fail"
    ]
    if result.expect:
        allowed, outcome = ", ".join(result.expect), result.outcome or "none"
        rows.append(
            Requirement(identifier, result, "outcome", outcome_standing(result), allowed, outcome)
        )
    # A subject can break down within all its limits, and a scenario need have none.
    verdict = scenario_standing(result)
    if broke_down(result) or verdict not in (row.verdict for row in rows if row.limit):
        yield Requirement(identifier, result, "completion", verdict)
    yield from rows
