"""What the report shows of one scenario. It goes by what the result holds, so an unknown kind shows too."""

from collections.abc import Iterator
from pathlib import PurePosixPath
from statistics import median

from hilbench._record import PYTHON_KIND, Measurement, Record, ScenarioResult
from hilbench._record.details import MappingUse
from hilbench._reports.basis import emulation_of_times
from hilbench._reports.page import charts
from hilbench._reports.page.charts import Line
from hilbench._reports.page.crashes import crash_tables
from hilbench._reports.page.glossary import DISTRIBUTIONS, KINDS, RESOURCES, requirement_title
from hilbench._reports.page.tiles import (
    FEWEST_CHARTED,
    MOST_ROWS,
    Chart,
    Gauge,
    Table,
    Tile,
    as_text,
    gauge,
    log,
)
from hilbench._reports.phrases import counted
from hilbench._reports.requirements import measurement_row
from hilbench_base.units import format_quantity

_PROJECTION = 72 * 3600
_LEAST_MEMORY_SPAN = 256 << 10
_UNSHOWN_SETTINGS = (
    "ready",
    "ignore",
    "error_reply",
    "exit_codes",
    "timeout",
    "answer",
    "expect",
    "fault",
    "folder",
)
_USUAL_SETTINGS = (("framing", "line"), ("line_end", "lf"), ("repeat", 1), ("k", 5))
_FAULT_SETTINGS = ("file", "cap")  # the fault's description gives them


def _size(value: float) -> str:
    return format_quantity(value, "bytes")


def interval(taken: Measurement) -> str:
    return " to ".join(format_quantity(end, taken.unit) for end in taken.interval or ())


def _marked(title: str, emulation: str) -> str:
    return f"{title} ({emulation})" if emulation else title


def _summed(mappings: list[MappingUse]) -> MappingUse:
    return MappingUse(
        name=f"{len(mappings):,} more",
        access="",
        size=sum(mapping.size for mapping in mappings),
        rss=sum(mapping.rss for mapping in mappings),
        pss=sum(mapping.pss for mapping in mappings),
        anonymous=sum(mapping.anonymous for mapping in mappings),
    )


class Evidence:
    """One scenario's measurements, charts, tables, logs and notes."""

    def __init__(self, record: Record, result: ScenarioResult) -> None:
        self.result, self._details = result, result.details
        self._emulation = emulation_of_times(record.target)
        self.rows = {name: measurement_row(record, result, name) for name in result.measurements}
        self.notes = list(self._notes())
        self.tiles: list[Tile] = [
            *self._distributions(),
            *self._memory_over_time(),
            *self._mappings(),
            *self._soak(),
            *self._confusions(),
            *self._trials(),
            *crash_tables(result.details, record.rules),
            *self._facts(),
            *self._logs(),
        ]

    @property
    def settings(self) -> str:
        unshown = (
            (*_UNSHOWN_SETTINGS, *_FAULT_SETTINGS)
            if "fault" in self.result.settings
            else _UNSHOWN_SETTINGS
        )
        shown = {
            key.replace("_", " "): PurePosixPath(value).name
            if str(value).startswith("/")
            else value
            for key, value in self.result.settings.items()
            if key not in unshown and value is not False and value not in (None, "", [], {})
            if (key, value) not in _USUAL_SETTINGS
            or (key == "k" and "top_k" in self.result.measurements)
        }
        return " · ".join(f"{key}: {as_text(value)}" for key, value in shown.items())

    @property
    def sources(self) -> dict[str, list[str]]:
        """The titles of the measurements that came from each."""
        sources: dict[str, list[str]] = {}
        for name, taken in self.result.measurements.items():
            if taken.source and taken.value is not None:
                sources.setdefault(taken.source, []).append(requirement_title(self.rows[name]))
        return sources

    def _notes(self) -> Iterator[str]:
        """A scenario's reason gives only its gravest objections, so the lesser ones are told here."""
        details = self._details
        yield from details.notes
        if details.disturbances:
            yield f"Some samples were disturbed: {'; '.join(details.disturbances)}."
        objections = [*details.unproven, *details.lacking.values()]
        if details.interruption:
            objections.append(details.interruption.reason)
        yield from (
            f"Also: {objection}." for objection in objections if objection not in self.result.reason
        )

    def _limit(self, name: str) -> float | None:
        return self.result.measurements[name].limit if name in self.result.measurements else None

    def _spreads(self) -> Iterator[tuple[str, list[float], list[str]]]:
        """Each series whose spread matters: its title, its samples, and the measurements to set against it."""
        taken = {
            name: each for name, each in self.result.measurements.items() if each.value is not None
        }
        for series, samples in self.result.samples.items():
            if series in DISTRIBUTIONS and "elapsed" not in self.result.samples:
                title, unit, prefix = DISTRIBUTIONS[series]
                names = [
                    name for name in taken if name.startswith(prefix) and taken[name].unit == unit
                ]
            elif series in taken and (
                self.result.kind == PYTHON_KIND or self.result.kind not in KINDS
            ):
                title, names = requirement_title(self.rows[series]), [series]
            else:
                continue
            if names and len(samples) > 1:
                yield (
                    title,
                    samples,
                    [name for name in names if taken[name].limit is not None] or names[:1],
                )

    @property
    def gauges(self) -> Iterator[Gauge]:
        spreads = {name: samples for _, samples, names in self._spreads() for name in names}
        for name, taken in self.result.measurements.items():
            is_estimate = taken.interval and (taken.limit is not None or taken.unit == "ratio")
            if taken.value is not None and (name in spreads or is_estimate):
                row = self.rows[name]
                yield gauge(
                    _marked(requirement_title(row), row.basis.emulation),
                    taken,
                    spreads.get(name, ()),
                )

    def _distributions(self) -> Iterator[Chart]:
        for title, samples, (name, *_) in self._spreads():
            if len(samples) >= FEWEST_CHARTED:
                taken = self.result.measurements[name]
                picture = charts.histogram(samples, taken.unit, taken.limit)
                yield Chart(_marked(title, self.rows[name].basis.emulation), picture)

    def _memory_over_time(self) -> Iterator[Tile]:
        timeline = self._details.timeline
        if len(timeline) >= FEWEST_CHARTED:
            lines = [
                Line("resident", [(time, rss) for time, rss, _ in timeline]),
                Line("anonymous", [(time, own) for time, _, own in timeline]),
            ]
            yield Chart(
                "Memory over time", charts.timeline(lines, "bytes", self._limit("peak_rss"))
            )
        elif timeline:
            rows = [
                (format_quantity(time, "s"), _size(rss), _size(own)) for time, rss, own in timeline
            ]
            yield Table("Memory over time", ("Since exec", "Resident", "Anonymous"), rows, (1, 2))

    def _mappings(self) -> Iterator[Table]:
        mappings = sorted(
            (each for each in self._details.mappings if each.rss > 0), key=lambda each: -each.rss
        )
        if not mappings:
            return
        if rest := mappings[MOST_ROWS:]:
            mappings[MOST_ROWS:] = [_summed(rest)]
        total = sum(each.rss for each in mappings)
        yield Table(
            "Resident memory by mapping",
            ("Mapping", "Access", "Size", "Resident", "Anonymous"),
            [
                (
                    PurePosixPath(each.name).name or "anonymous",
                    each.access,
                    *map(_size, (each.size, each.rss, each.anonymous)),
                )
                for each in mappings
            ],
            (2, 3, 4),
            [round(100 * each.rss / total, 1) for each in mappings],
        )

    def _over_time(self, series: str) -> list[tuple[float, float]]:
        """A soak's series that runs parallel to `elapsed`."""
        elapsed, values = (
            self.result.samples.get("elapsed", []),
            self.result.samples.get(series, []),
        )
        return list(zip(elapsed, values, strict=True)) if len(elapsed) == len(values) > 1 else []

    def _soak_span(self, seconds: float) -> str:
        span = format_quantity(seconds, "s")
        if self._details.virtual:
            span += " of virtual time"
        if self._details.requests:
            span += f", {counted(self._details.requests, 'request')}"
        return span

    def _soak(self) -> Iterator[Chart]:
        elapsed = self.result.samples.get("elapsed", [])
        if held := self._over_time("held"):
            lines = [Line("held", held)]
            if (growth := self.result.measurements.get("growth_72h")) and growth.value is not None:
                slope = growth.value / _PROJECTION
                start = median(value - slope * time for time, value in held)
                lines.append(
                    Line(
                        "trend",
                        [(time, start + slope * time) for time in (elapsed[0], elapsed[-1])],
                        True,
                    )
                )
            title = f"Memory held over {self._soak_span(self._details.duration or elapsed[-1])}"
            yield Chart(title, charts.timeline(lines, "bytes", least_span=_LEAST_MEMORY_SPAN))
        if len(elapsed) > 1 and len(latency := self.result.samples.get("latency", [])) > 1:
            # Its windows are spread evenly over the same stretch.
            times = [
                elapsed[index * (len(elapsed) - 1) // (len(latency) - 1)]
                for index in range(len(latency))
            ]
            line = Line("median of each window", list(zip(times, latency, strict=True)))
            yield Chart(
                _marked("Latency over the same time", self._emulation), charts.timeline([line], "s")
            )
        for series, (title, unit) in RESOURCES.items():
            points = self._over_time(series)
            if len({value for _, value in points}) > 1:
                least_span = _LEAST_MEMORY_SPAN if unit == "bytes" else None
                yield Chart(
                    title,
                    charts.timeline([Line("in each window", points)], unit, least_span=least_span),
                )

    def _confusions(self) -> Iterator[Table]:
        if confusions := self._details.confusions[:MOST_ROWS]:
            rows = [
                (each.expected, each.answer or "(none)", f"{each.count:,}") for each in confusions
            ]
            yield Table("Most frequent confusions", ("Expected", "Answered", "Cases"), rows, (2,))

    def _trials(self) -> Iterator[Table]:
        if trials := sorted(
            self._details.trials, key=lambda trial: (trial.cap, trial.works), reverse=True
        ):
            rows = [
                (_size(trial.cap), "works" if trial.works else "does not work") for trial in trials
            ]
            yield Table("Memory caps tried", ("Cap", "The subject"), rows)

    def _facts(self) -> Iterator[Table]:
        details, rows = self._details, []
        if details.runs:
            rows.append(("Runs of a program", f"{details.runs:,}"))
        if details.hottest_celsius is not None:
            rows.append(("Hottest sensor", f"{details.hottest_celsius:g} °C"))
        if details.duration is not None and not self._over_time(
            "held"
        ):  # or else its chart's title says so
            rows.append(("The soak lasted", self._soak_span(details.duration)))
        if rows:
            yield Table("Details", (), rows)

    def _logs(self) -> Iterator[Tile]:
        for stream, text in self._details.excerpt.items():
            if text.strip():
                yield log(f"The end of {stream}", text)
        if self._details.kernel:
            yield log("Kernel messages", "\n".join(self._details.kernel))
