"""Several runs' requirements in one table, and where the runs disagree."""

import functools
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from hilbench._comparison import THRESHOLDS, is_timing
from hilbench._record import Record
from hilbench._reports.requirements import Requirement, requirements
from hilbench._significance import MEMORY_NOISE


class Camp(NamedTuple):
    verdict: str
    figures: str
    runs: list[int]


@dataclass(frozen=True)
class Row:
    cells: list[Requirement | None]  # one for each run

    @property
    def given(self) -> list[Requirement]:
        return [cell for cell in self.cells if cell]

    @property
    def limit(self) -> str | None:
        """None if the runs were held to different limits."""
        limits = {cell.measurement.limit if cell.measurement else cell.limit for cell in self.given}
        return self.given[0].limit if len(limits) == 1 else None

    @functools.cached_property
    def camps(self) -> list[Camp]:
        """The runs that came out alike. More than one camp is a disagreement."""
        cells = {run: cell for run, cell in enumerate(self.cells) if cell}
        camps: list[list[int]] = []
        for run in sorted(cells, key=lambda run: (cells[run].verdict, _value(cells[run]), cells[run].figure)):
            if camps and _agree(cells[camps[-1][0]], cells[run]):
                camps[-1].append(run)
            else:
                camps.append([run])
        ends = [(cells[camp[0]], cells[camp[-1]], sorted(camp)) for camp in camps]
        return [
            Camp(low.verdict, " to ".join(dict.fromkeys([low.figure, high.figure])), runs) for low, high, runs in ends
        ]


def _value(cell: Requirement) -> float:
    return (cell.measurement and cell.measurement.value) or 0


def _agree(low: Requirement, high: Requirement) -> bool:
    if low.verdict != high.verdict or not low.measurement:
        return (low.verdict, low.figure) == (high.verdict, high.figure)
    # One target is expected to be faster than another, but not to need more memory or to give other answers.
    if is_timing(low.name, low.measurement):
        return True
    unit = low.measurement.unit
    return _value(high) - _value(low) <= max(abs(_value(low)) * THRESHOLDS[unit], MEMORY_NOISE * (unit == "bytes"))


def side_by_side(records: Sequence[Record]) -> list[Row]:
    runs = [{(row.scenario, row.name): row for row in requirements(record)} for record in records]
    order = {name: None for run in runs for name, _ in run}
    places = {name: place for place, name in enumerate(order)}
    keys = sorted({key: None for run in runs for key in run}, key=lambda key: places[key[0]])
    for record, run in zip(records, runs, strict=True):
        # Where one run broke down, the others show that they did not.
        for result in record.scenarios:
            has_run = result.verdict in ("pass", "fail")
            plain = Requirement("", result.name, "completion", "pass" if has_run else result.verdict)
            run.setdefault((result.name, "completion"), plain)
    return [Row([run.get(key) for run in runs]) for key in keys]
