"""What a history has to say: what is failing, what stepped and what crept."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Literal

from hilbench._judging.movements import Movement
from hilbench._record import Change
from hilbench._reports.history.series import Series
from hilbench._reports.history.tracks import Build
from hilbench._reports.phrases import ChangeCells, change_cells, describe_band

Kind = Literal["failing", "error", "incomplete", "step", "creep", "unconfirmed"]


@dataclass(frozen=True, eq=False)
class MovedFigure:
    """One figure's part in a finding."""

    series: Series
    movement: Movement
    notes: list[str]

    @property
    def is_worse(self) -> bool:
        return self.series.is_worse(self.movement.after - self.movement.before)

    @property
    def cells(self) -> ChangeCells:
        figure = self.series.latest.measurement
        before, after = self.movement.before, self.movement.after
        if all(isinstance(point.typical.value, int) for point in self.series.points):
            before, after = round(before), round(after)
        change = Change(
            scenario=self.series.scenario,
            unit=figure.unit,
            old=before,
            new=after,
            verdict="unproven",
            self_reported=figure.self_reported,
        )
        return change_cells(change)

    @property
    def marks(self) -> str:
        """What must stand beside the figures. A band is that of the later build."""
        figure = self.series.points[self.movement.end].typical.measurement
        marks = self.series.marks
        return f"{marks}, band {describe_band(figure)}" if figure.band else marks


@dataclass(frozen=True)
class Finding:
    """One thing that happened on one track."""

    kind: Kind
    heading: str
    builds: list[Build]  # those that it names
    figures: list[MovedFigure] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    @property
    def is_worse(self) -> bool:
        return any(figure.is_worse for figure in self.figures)


def listed(items: Iterable[str]) -> str:
    *others, last = dict.fromkeys(items)
    return f"{', '.join(others)} and {last}" if others else last
