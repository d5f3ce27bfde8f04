"""What the page shows of one scenario. It goes by what the result holds, so any kind shows."""

from collections.abc import Iterator
from typing import NamedTuple

from hilbench._record import PYTHON_KIND, Record, ScenarioResult
from hilbench._record.details import Details
from hilbench._reports.basis import emulation_of_times
from hilbench._reports.page import charts, memory, soak
from hilbench._reports.page.crashes import crash_notes, crash_tiles
from hilbench._reports.page.flame_graph import profile_tiles
from hilbench._reports.page.gauges import Gauge, gauge
from hilbench._reports.page.glossary import DISTRIBUTIONS, KINDS, requirement_title
from hilbench._reports.page.power_cuts import power_cut_tables
from hilbench._reports.page.settings import describe_settings
from hilbench._reports.page.tiles import (
    FEWEST_CHARTED,
    MOST_ROWS,
    Chart,
    Log,
    Table,
    Tile,
    log_tail,
    with_marks,
)
from hilbench._reports.page.values import value_tables
from hilbench._reports.phrases import describe_band, join_nonempty
from hilbench._reports.requirements import measurement_row


class _Distribution(NamedTuple):
    """A series whose spread is shown."""

    title: str
    samples: list[float]
    measurements: list[str]  # the names of those that are set against it


class ScenarioSection:
    """One scenario's measurements, charts, tables, logs and notes."""

    def __init__(self, record: Record, result: ScenarioResult) -> None:
        self.result = result
        self.settings = describe_settings(result)
        self.rows = {name: measurement_row(record, result, name) for name in result.measurements}
        self.notes = list(_notes(result))
        self._measured = {
            name: measurement
            for name, measurement in result.measurements.items()
            if measurement.value is not None
        }
        self.tiles: list[Tile] = [
            *crash_tiles(result.details, record.rules),
            *power_cut_tables(result.details),
            *self._histograms(),
            *memory.memory_over_time(result, record.target),
            *memory.memory_by_mapping(result.details),
            *soak.soak_charts(result, emulation_of_times(record.target)),
            *_confusions(result.details),
            *value_tables(result.details),
            *memory.caps_tried(result.details),
            *profile_tiles(result.details.profile, record.target),
            *_other_details(result),
            *_logs(result.details),
        ]

    @property
    def sources(self) -> dict[str, list[str]]:
        """The titles of the measurements that came from each."""
        sources: dict[str, list[str]] = {}
        for name, measurement in self._measured.items():
            if measurement.source:
                title = requirement_title(self.rows[name])
                sources.setdefault(measurement.source, []).append(title)
        return sources

    @property
    def gauges(self) -> Iterator[Gauge]:
        samples = {
            name: distribution.samples
            for distribution in self._distributions()
            for name in distribution.measurements
        }
        for name, measurement in self._measured.items():
            interval_matters = measurement.limit is not None or measurement.unit == "ratio"
            has_range = measurement.interval or measurement.band
            if name in samples or (has_range and interval_matters):
                row = self.rows[name]
                title = with_marks(requirement_title(row), row.basis.provenance)
                yield gauge(title, measurement, samples.get(name, ()))

    def _histograms(self) -> Iterator[Chart]:
        for distribution in self._distributions():
            if len(distribution.samples) >= FEWEST_CHARTED:
                name = distribution.measurements[0]
                measurement = self._measured[name]
                report = measurement.self_reported
                own_unit = report.unit if report else ""
                title = join_nonempty(", in ", distribution.title, own_unit)
                row = self.rows[name]
                title = with_marks(title, row.basis.provenance)
                picture = charts.histogram(
                    distribution.samples,
                    measurement.unit,
                    measurement.limit,
                    band=measurement.band,
                    has_own_unit=bool(own_unit),
                )
                note = ""
                if band := describe_band(measurement):
                    note = f"Shaded: the band of “{requirement_title(row)}”, {band}."
                yield Chart(title, picture, note)

    def _distributions(self) -> Iterator[_Distribution]:
        for series, samples in self.result.samples.items():
            title, names = self._title_and_measurements(series)
            if names and len(samples) > 1:
                limited = [name for name in names if self._measured[name].limit is not None]
                yield _Distribution(title, samples, limited or names[:1])

    def _title_and_measurements(self, series: str) -> tuple[str, list[str]]:
        """A series' title, and the measurements that lie on the same scale as its samples."""
        kind = self.result.kind
        names = [
            name for name, measurement in self._measured.items() if measurement.series == series
        ]
        if names and self._measured[names[0]].self_reported:
            has_spread = len(set(self.result.samples[series])) > 1
            return names[0], names if has_spread else []
        # A Python test's names mean what its author meant.
        if series in DISTRIBUTIONS and kind != PYTHON_KIND:
            title, unit = DISTRIBUTIONS[series]
            return title, [name for name in names if self._measured[name].unit == unit]
        if series in names and (kind == PYTHON_KIND or kind not in KINDS):
            return requirement_title(self.rows[series]), [series]
        return "", []


def _notes(result: ScenarioResult) -> Iterator[str]:
    details = result.details
    yield from details.notes
    yield from crash_notes(details)
    yield from details.profile.notes if details.profile else ()
    if details.disturbances:
        yield f"Some samples were disturbed: {'; '.join(details.disturbances)}."
    # A scenario's reason gives only its gravest objections, so the lesser ones are told here.
    objections = [*details.unproven, *details.lacking.values()]
    if details.interruption:
        objections.append(details.interruption.reason)
    for objection in objections:
        if objection not in result.reason:
            yield f"Also: {objection}."


def _confusions(details: Details) -> Iterator[Table]:
    rows = [
        (confusion.expected, confusion.answer or "(none)", f"{confusion.count:,}")
        for confusion in details.confusions[:MOST_ROWS]
    ]
    if rows:
        headings = ("Expected", "Answered", "Cases")
        yield Table("Most frequent confusions", headings, rows, number_columns=(2,))


def _other_details(result: ScenarioResult) -> Iterator[Table]:
    details = result.details
    rows = []
    if details.runs:
        rows.append(("Runs of a program", f"{details.runs:,}"))
    if details.hottest_celsius is not None:
        rows.append(("Hottest sensor", f"{details.hottest_celsius:g} °C"))
    if details.duration is not None and not soak.has_memory_chart(result):
        rows.append(("The soak lasted", soak.describe_duration(details, details.duration)))
    if rows:
        yield Table("Details", (), rows)


def _logs(details: Details) -> Iterator[Log]:
    for stream, text in details.excerpt.items():
        if text.strip():
            yield log_tail(f"The end of {stream}", text)
    if details.kernel:
        yield log_tail("Kernel messages", "\n".join(details.kernel))
