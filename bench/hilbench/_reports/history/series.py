"""Each figure of a track, build by build, and how it moved."""

import functools
import itertools
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import median_high, median_low
from typing import NamedTuple

from hilbench._judging.likeness import clock_of
from hilbench._judging.movements import Movement, find_movements
from hilbench._judging.movements.scale import Scale, scale_of
from hilbench._record import Measurement, ScenarioResult
from hilbench._reports.basis import basis_of
from hilbench._reports.history.runs import Run, changed_scenario, changed_surroundings
from hilbench._reports.history.tracks import Track
from hilbench._reports.page.glossary import requirement_title
from hilbench._reports.requirements import measurement_row
from hilbench._reports.verdicts import ShownVerdict, measurement_verdict


class Reading(NamedTuple):
    """A sound figure, from one run."""

    value: float
    measurement: Measurement
    result: ScenarioResult
    run: Run

    @property
    def verdict(self) -> ShownVerdict:
        return measurement_verdict(self.result, self.measurement)


@dataclass(frozen=True)
class Point:
    """A figure in one build."""

    position: int  # of the build, in its track
    readings: list[Reading]  # oldest first

    @functools.cached_property
    def typical(self) -> Reading:
        """The median one. Of two in the middle it is the worse."""
        middle = median_high if self.readings[0].measurement.better == "lower" else median_low
        value = middle(reading.value for reading in self.readings)
        return next(reading for reading in reversed(self.readings) if reading.value == value)

    @property
    def limit(self) -> float | None:
        return self.readings[-1].measurement.limit

    @property
    def verdict(self) -> ShownVerdict:
        has_failed = any(reading.verdict == "fail" for reading in self.readings)
        return "fail" if has_failed else self.typical.verdict


@dataclass(eq=False)
class Series:
    """One figure of one scenario. A build with no sound value for it has no point."""

    scenario: str
    name: str
    points: list[Point]
    changes: dict[int, list[str]]  # by a point's index: what else differs from the point before
    scale: Scale
    movements: list[Movement]  # with indices among the points

    @property
    def latest(self) -> Reading:
        return self.points[-1].typical

    @property
    def title(self) -> str:
        latest = self.latest
        return requirement_title(measurement_row(latest.run.record, latest.result, self.name))

    @functools.cached_property
    def marks(self) -> str:
        """Such as "emulated". It carries that of any run in which it had one."""
        by_nature = {point.typical.run.record.target.emulated: point for point in self.points}
        marks = [
            basis_of(point.typical.run.record.target, point.typical.result, self.name).provenance
            for point in by_nature.values()
        ]
        return max(marks, key=len)

    def is_worse(self, change: float) -> bool:
        return (change > 0) == (self.latest.measurement.better == "lower")

    @property
    def has_worsened(self) -> bool:
        """Whether its steps and creeps leave it worse. One that was undone does not."""
        sizes = [each.after - each.before for each in self.movements if each.kind != "unconfirmed"]
        if not sizes:
            return False
        return self.is_worse(sum(sizes)) and abs(sum(sizes)) > min(map(abs, sizes)) / 2


def _figure_key(result: ScenarioResult, name: str) -> tuple[object, ...]:
    """Figures of one name are one series only if they are the same kind of number."""
    figure = result.measurements[name]
    report = figure.self_reported
    origin = report and (report.statistic, report.unit)
    return result.name, name, figure.unit, figure.better, figure.depends_on_clock, origin


def find_series(track: Track) -> list[Series]:
    readings: dict[tuple[object, ...], dict[int, list[Reading]]] = defaultdict(dict)
    for position, build in enumerate(track.builds):
        for run in build.runs:
            for result in filter(run.is_sound, run.record.scenarios):
                for name, figure in result.measurements.items():
                    if figure.value is not None:
                        by_build = readings[_figure_key(result, name)]
                        reading = Reading(figure.value, figure, result, run)
                        by_build.setdefault(position, []).append(reading)
    differences = _Differences()
    found = [
        _series(str(key[1]), [Point(*item) for item in by_build.items()], differences)
        for key, by_build in readings.items()
    ]
    order = {scenario: place for place, scenario in enumerate(track.scenarios)}
    return sorted(found, key=lambda series: order[series.scenario])


class _Differences(dict[tuple[Run, Run, str], list[str]]):
    """What differs around two runs of a scenario. All its figures ask the same."""

    def __missing__(self, key: tuple[Run, Run, str]) -> list[str]:
        old, new, scenario = key
        self[key] = [*changed_scenario(old, new, scenario), *changed_surroundings(old, new)]
        return self[key]


def _series(name: str, points: Sequence[Point], differences: _Differences) -> Series:
    latest = points[-1].typical
    scenario = latest.result.name
    changes = {}
    for index, (old, new) in enumerate(itertools.pairwise(points), 1):
        if changed := differences[old.readings[0].run, new.readings[0].run, scenario]:
            changes[index] = changed
    values = [point.typical.value for point in points]
    clock = clock_of(latest.run.record.target, latest.measurement)
    scale = scale_of(latest.measurement, clock, values)
    return Series(scenario, name, list(points), changes, scale, find_movements(values, scale))
