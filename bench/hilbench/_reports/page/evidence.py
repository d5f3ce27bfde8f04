"""What the report shows of one scenario. It goes by what the result holds, so an unknown kind shows too."""

import functools
from collections.abc import Iterator
from pathlib import PurePosixPath
from statistics import median
from typing import Any, NamedTuple

from pydantic import TypeAdapter, ValidationError

from hilbench._record import Measurement, ScenarioResult
from hilbench._reports.page import charts
from hilbench._reports.page.charts import Line
from hilbench._reports.page.glossary import DISTRIBUTIONS, KINDS, label
from hilbench._reports.page.tiles import FEWEST_CHARTED, MOST_ROWS, Chart, Gauge, Table, Tile, as_text, gauge, log
from hilbench_toolchain._units import format_quantity

_PROJECTION = 72 * 3600
_LEAST_MEMORY_SPAN = 256 << 10
_UNSHOWN_SETTINGS = ("ready", "ignore", "error_reply", "exit_codes", "timeout", "answer", "expect", "fault", "folder")
_USUAL_SETTINGS = (("framing", "line"), ("line_end", "lf"), ("repeat", 1), ("k", 5))


class _Mapping(NamedTuple):
    name: str
    access: str
    size: int
    rss: int
    pss: int
    anonymous: int


class _Confusion(NamedTuple):
    expected: str
    answer: str | None
    count: int  # type: ignore[assignment]


class _Trial(NamedTuple):
    cap: int
    works: bool


_adapter = functools.cache(TypeAdapter)


def _size(value: float) -> str:
    return format_quantity(value, "bytes")


def interval(taken: Measurement) -> str:
    return " to ".join(format_quantity(end, taken.unit) for end in taken.interval or ())


class Evidence:
    def __init__(self, result: ScenarioResult) -> None:
        self.result = result
        self._details = result.details.model_dump(mode="json")
        self.notes: list[str] = self._take("notes", list[str]) or []
        self.diagnosis: str = self._take("diagnosis", str) or ""
        self._take("failure", str)  # the reason begins with it
        self._take("overhead", dict[str, float | None])  # a note gives it
        if disturbances := self._take("disturbances", list[str]):
            self.notes.append(f"Some samples were disturbed: {'; '.join(disturbances)}.")
        self.tiles: list[Tile] = [
            *self._distributions(),
            *self._memory(),
            *self._soak(),
            *self._confusions(),
            *self._trials(),
            *self._crash(),
        ]
        logs = list(self._logs())
        if rest := [
            (key.replace("_", " "), as_text(value)) for key, value in self._details.items() if value is not None
        ]:
            self.tiles.append(Table("Details", (), rest))
        self.tiles += logs

    @property
    def settings(self) -> str:
        shown = {
            key.replace("_", " "): PurePosixPath(value).name if str(value).startswith("/") else value
            for key, value in self.result.settings.items()
            if key not in _UNSHOWN_SETTINGS and value is not False and value not in (None, "", [], {})
            if (key, value) not in _USUAL_SETTINGS or (key == "k" and "top_k" in self.result.measurements)
        }
        return " · ".join(f"{key}: {as_text(value)}" for key, value in shown.items())

    @property
    def sources(self) -> dict[str, list[str]]:
        """The measurements that came from each."""
        sources: dict[str, list[str]] = {}
        for name, taken in self.result.measurements.items():
            if taken.source and taken.value is not None:
                sources.setdefault(taken.source, []).append(name)
        return sources

    def _take(self, key: str, shape: Any) -> Any:
        """A detail of the shape that we know. One of another shape stays, to be shown as it is."""
        try:
            value = _adapter(shape).validate_python(self._details[key])
        except (KeyError, ValidationError):
            return None
        del self._details[key]
        return value

    def _limit(self, name: str) -> float | None:
        return self.result.measurements[name].limit if name in self.result.measurements else None

    def _spreads(self) -> Iterator[tuple[str, list[float], list[str]]]:
        """Each series whose spread matters: its title, its samples, and the measurements to set against it."""
        taken = {name: each for name, each in self.result.measurements.items() if each.value is not None}
        for series, samples in self.result.samples.items():
            if series in DISTRIBUTIONS and "elapsed" not in self.result.samples:
                title, unit, prefix = DISTRIBUTIONS[series]
                names = [name for name in taken if name.startswith(prefix) and taken[name].unit == unit]
            elif series in taken and (self.result.kind == "python" or self.result.kind not in KINDS):
                title, names = label(series), [series]
            else:
                continue
            if names and len(samples) > 1:
                yield title, samples, [name for name in names if taken[name].limit is not None] or names[:1]

    @property
    def gauges(self) -> Iterator[Gauge]:
        spreads = {name: samples for _, samples, names in self._spreads() for name in names}
        for name, taken in self.result.measurements.items():
            is_estimate = taken.interval and (taken.limit is not None or taken.unit == "ratio")
            if taken.value is not None and (name in spreads or is_estimate):
                yield gauge(name, taken, spreads.get(name, ()))

    def _distributions(self) -> Iterator[Chart]:
        for title, samples, (name, *_) in self._spreads():
            if len(samples) >= FEWEST_CHARTED:
                taken = self.result.measurements[name]
                yield Chart(title, charts.histogram(samples, taken.unit, taken.limit))

    def _memory(self) -> Iterator[Tile]:
        if timeline := self._take("timeline", list[tuple[float, int, int]]):
            if len(timeline) < FEWEST_CHARTED:
                rows = [(format_quantity(time, "s"), _size(rss), _size(own)) for time, rss, own in timeline]
                yield Table("Memory over time", ("Since exec", "Resident", "Anonymous"), rows, (1, 2))
            else:
                lines = [
                    Line("resident", [(time, rss) for time, rss, _ in timeline]),
                    Line("anonymous", [(time, own) for time, _, own in timeline]),
                ]
                yield Chart("Memory over time", charts.timeline(lines, "bytes", self._limit("peak_rss")))
        if mappings := self._take("mappings", list[_Mapping]):
            mappings = sorted((mapping for mapping in mappings if mapping.rss > 0), key=lambda mapping: -mapping.rss)
            if rest := mappings[MOST_ROWS:]:
                totals = (sum(column) for column in list(zip(*rest, strict=True))[2:])
                mappings[MOST_ROWS:] = [_Mapping(f"{len(rest):,} more", "", *totals)]
            total = sum(mapping.rss for mapping in mappings)
            yield Table(
                "Resident memory by mapping",
                ("Mapping", "Access", "Size", "Resident", "Anonymous"),
                [
                    (PurePosixPath(name).name or "anonymous", access, _size(size), _size(rss), _size(own))
                    for name, access, size, rss, _, own in mappings
                ],
                (2, 3, 4),
                [round(100 * mapping.rss / total, 1) for mapping in mappings],
            )

    def _soak(self) -> Iterator[Tile]:
        samples = self.result.samples
        elapsed, held = samples.get("elapsed", []), samples.get("held", [])
        if len(elapsed) != len(held) or len(held) < 2:
            return
        clock = " of virtual time" if self._take("virtual", bool) else ""
        span = format_quantity(self._take("duration", float) or elapsed[-1], "s") + clock
        if requests := self._take("requests", int):
            span += f", {requests:,} requests"
        lines = [Line("held", list(zip(elapsed, held, strict=True)))]
        if (growth := self.result.measurements.get("growth_72h")) and growth.value is not None:
            slope = growth.value / _PROJECTION
            start = median(value - slope * time for time, value in lines[0].points)
            lines.append(Line("trend", [(time, start + slope * time) for time in (elapsed[0], elapsed[-1])], True))
        yield Chart(f"Memory held over {span}", charts.timeline(lines, "bytes", least_span=_LEAST_MEMORY_SPAN))
        if len(latency := samples.get("latency", [])) > 1:
            # Its windows are spread evenly over the same stretch.
            times = [elapsed[index * (len(elapsed) - 1) // (len(latency) - 1)] for index in range(len(latency))]
            line = Line("median of each window", list(zip(times, latency, strict=True)))
            yield Chart("Latency over the same time", charts.timeline([line], "s"))

    def _confusions(self) -> Iterator[Table]:
        if confusions := self._take("confusions", list[_Confusion]):
            rows = [(expected, answer or "(none)", f"{count:,}") for expected, answer, count in confusions[:MOST_ROWS]]
            yield Table("Most frequent confusions", ("Expected", "Answered", "Cases"), rows, (2,))

    def _trials(self) -> Iterator[Table]:
        if trials := self._take("trials", list[_Trial]):
            rows = [(_size(cap), "works" if works else "does not work") for cap, works in sorted(trials, reverse=True)]
            yield Table("Memory caps tried", ("Cap", "The subject"), rows)

    def _crash(self) -> Iterator[Table]:
        if crash := self._take("crash", dict[str, Any]):
            places = {key: f"{crash[key]:#x}" for key in ("address", "offset") if isinstance(crash.get(key), int)}
            rows = [(key, as_text(value)) for key, value in (crash | places).items() if value not in (None, False)]
            yield Table("The crash", (), rows)

    def _logs(self) -> Iterator[Tile]:
        for stream, text in (self._take("excerpt", dict[str, str]) or {}).items():
            if text.strip():
                yield log(f"The end of {stream}", text)
        if lines := self._take("kernel", list[str]):
            yield log("Kernel messages", "\n".join(lines))
