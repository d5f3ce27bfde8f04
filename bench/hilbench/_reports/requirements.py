"""A record as a list of what was required of the subject, and how each requirement came out."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from hilbench._record import Measurement, Record, ScenarioResult, ScenarioVerdict, Verdict
from hilbench._reports.words import figure_and_limit, margin

_WORST_FIRST: tuple[Verdict, ...] = ("fail", "error", "incomplete", "pass")


@dataclass(frozen=True)
class Requirement:
    id: str
    scenario: str
    name: str  # a measurement's, `outcome`, or `completion`
    verdict: ScenarioVerdict
    limit: str = ""
    figure: str = ""
    margin: str = ""
    measurement: Measurement | None = None


def overall(records: Sequence[Record]) -> Verdict:
    return min((record.verdict for record in records), key=_WORST_FIRST.index)


def standing(result: ScenarioResult, taken: Measurement) -> ScenarioVerdict | None:
    """A measurement's verdict as it may be shown. A figure from a scenario that was cut short proves nothing."""
    if result.verdict in ("error", "skipped"):
        return result.verdict
    return taken.verdict or (None if taken.limit is None else result.verdict)


def requirements(record: Record) -> list[Requirement]:
    return [row for result in record.scenarios for row in _of_scenario(result, record.report.requirements)]


def _of_scenario(result: ScenarioResult, ids: dict[str, str]) -> Iterator[Requirement]:
    shared = ids.get(result.name, "")
    rows = []
    for name, taken in result.measurements.items():
        if taken.limit is not None:
            figure, limit = figure_and_limit(taken)
            verdict, identifier = standing(result, taken) or result.verdict, ids.get(f"{result.name}.{name}", shared)
            room = margin(taken) if verdict in ("pass", "fail") else ""
            rows.append(Requirement(identifier, result.name, name, verdict, limit, figure, room, taken))
    if result.expect:
        is_met = result.verdict == "fail" and result.outcome in result.expect
        limit, figure = ", ".join(result.expect), result.outcome or "none"
        rows.append(Requirement(shared, result.name, "outcome", "pass" if is_met else result.verdict, limit, figure))
    # A subject can crash within all its limits, and a scenario need have none.
    if result.verdict not in (row.verdict for row in rows):
        yield Requirement(shared, result.name, "completion", result.verdict)
    yield from rows
