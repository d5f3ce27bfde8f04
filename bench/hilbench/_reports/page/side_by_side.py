"""Several runs' requirements in one table, and where the runs disagree."""

import functools
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from hilbench._judging.thresholds import MEMORY_NOISE, THRESHOLDS
from hilbench._record import Record, ScenarioResult
from hilbench._reports.page.glossary import label, requirement_title
from hilbench._reports.requirements import Requirement, measurement_row, requirements
from hilbench._reports.standing import Standing


class Camp(NamedTuple):
    """Runs in which a requirement came out alike."""

    verdict: str
    figures: str
    runs: list[int]


@dataclass(frozen=True)
class Row:
    """One requirement, across the runs."""

    cells: list[Requirement | None]  # one for each run

    @property
    def given(self) -> list[Requirement]:
        return [cell for cell in self.cells if cell]

    @property
    def title(self) -> str:
        """The runs may have had different faults, or too few samples in some. Their cells then say so."""
        titles = {requirement_title(cell) for cell in self.given}
        return titles.pop() if len(titles) == 1 else label(self.given[0].name)

    @property
    def limit(self) -> str | None:
        """None if the runs were held to different limits."""
        limits = {cell.measurement.limit if cell.measurement else cell.limit for cell in self.given}
        if len(limits) > 1:
            return None
        return next((cell.limit for cell in self.given if cell.limit), "")

    @functools.cached_property
    def camps(self) -> list[Camp]:
        """The runs that came out alike. More than one camp is a disagreement."""
        cells = {run: cell for run, cell in enumerate(self.cells) if cell}
        camps: list[list[int]] = []
        for run in sorted(
            cells, key=lambda run: (cells[run].verdict, _value(cells[run]), cells[run].figure)
        ):
            if camps and _agree(cells[camps[-1][0]], cells[run]):
                camps[-1].append(run)
            else:
                camps.append([run])
        ends = [(cells[camp[0]], cells[camp[-1]], sorted(camp)) for camp in camps]
        return [
            Camp(low.verdict, " to ".join(dict.fromkeys([low.figure, high.figure])), runs)
            for low, high, runs in ends
        ]


def _value(cell: Requirement) -> float:
    return (cell.measurement and cell.measurement.value) or 0


def _agree(low: Requirement, high: Requirement) -> bool:
    if low.verdict != high.verdict or not low.measurement:
        return (low.verdict, low.figure) == (high.verdict, high.figure)
    # One target is expected to be faster than another, but not to need more memory or to give other answers.
    if low.measurement.depends_on_clock:
        return True
    unit = low.measurement.unit
    noise = MEMORY_NOISE if unit == "bytes" else 0
    return _value(high) - _value(low) <= max(abs(_value(low)) * THRESHOLDS[unit], noise)


def _completion(result: ScenarioResult) -> Standing:
    """Of a scenario in which the subject did not break down. A fault may still have ended it."""
    if result.verdict in ("error", "skipped"):
        return result.verdict
    return "pass" if result.outcome in (None, "survives") else "unjudged"


def side_by_side(records: Sequence[Record]) -> list[Row]:
    runs = [{(row.scenario, row.name): row for row in requirements(record)} for record in records]
    order = {name: None for run in runs for name, _ in run}
    places = {name: place for place, name in enumerate(order)}
    keys = sorted({key: None for run in runs for key in run}, key=lambda key: places[key[0]])
    rose = {
        key
        for run in runs
        for key, row in run.items()
        if row.measurement and row.measurement.limit is None
    }
    # Where one run broke down, or a figure with no limit rose steadily, the others show how they did.
    for record, run in zip(records, runs, strict=True):
        for result in record.scenarios:
            run.setdefault(
                (result.name, "completion"),
                Requirement("", result, "completion", _completion(result)),
            )
            for name in result.measurements:
                if (result.name, name) in rose:
                    run.setdefault((result.name, name), measurement_row(record, result, name))
    return [Row([run.get(key) for run in runs]) for key in keys]
