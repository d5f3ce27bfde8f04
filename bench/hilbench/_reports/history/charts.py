"""Where everything goes in a figure's chart. The template draws it.

A history may have hundreds of charts, whose builds need names and tool tips. So they are inline
SVG, and not pictures as in the report.
"""

import itertools
import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from hilbench._judging.movements import Movement
from hilbench._reports.history.series import Point, Series
from hilbench._reports.history.tracks import Track
from hilbench._reports.page.charts import axis_scale
from hilbench._reports.phrases import counted, figure_and_limit

_MOST_DOTS = 80  # builds; with more, only those that did not pass get a dot
_LONGEST_NAME = 19  # characters, on the axis
_CHARACTER_WIDTH = 7.6
_LEAST_REACH = 0.75  # thresholds on either side of the middle, so that a trifle looks like one
_LIMIT_REACH = 2  # times the range of the figures; a limit that is further would flatten them


class Frame(NamedTuple):
    """The size of a chart, and the edges of its plot."""

    width: int = 440
    height: int = 182
    left: int = 52
    right: int = 432
    top: int = 32
    bottom: int = 146
    above: int = 21  # the line of a limit that is off the scale
    below: int = 151
    gutter: int = 157  # the marks of builds with no sound figure


FRAME = Frame()


class Mark(NamedTuple):
    """Something at a place in a chart."""

    x: float
    y: float = 0
    text: str = ""
    kind: str = ""


def _path(places: Sequence[tuple[float, float]]) -> str:
    return "M" + "L".join(f"{x:.1f} {y:.1f}" for x, y in places) if places else ""


class Chart:
    """One series against its limit."""

    def __init__(self, track: Track, series: Series) -> None:
        self._track, self._series, self._points = track, series, series.points
        self._pitch = (FRAME.right - FRAME.left) / len(track.builds)
        self._low, self._high = self._range()
        figure = series.latest.measurement
        self._multiple, self.unit = axis_scale([self._low, self._high], figure.unit)
        if figure.unit == "count" and self._multiple == 1:
            self.unit = ""

    def _range(self) -> tuple[float, float]:
        values = [reading.value for point in self._points for reading in point.readings]
        values += [end for point in self._points for end in point.typical.measurement.band or ()]
        scale = self._series.scale
        (middle,) = scale.apply([(min(values) + max(values)) / 2])
        low = min(*values, scale.invert(middle - _LEAST_REACH))
        high = max(*values, scale.invert(middle + _LEAST_REACH))
        reach = _LIMIT_REACH * (high - low)
        limits = {point.limit for point in self._points if point.limit is not None}
        near = [limit for limit in limits if low - reach <= limit <= high + reach]
        low, high = min([low, *near]), max([high, *near])
        margin = 0.06 * (high - low) or abs(high)
        return low - margin, high + margin

    def _x(self, position: float) -> float:
        return round(FRAME.left + (position + 0.5) * self._pitch, 1)

    def _y(self, value: float) -> float:
        share = (value - self._low) / (self._high - self._low)
        if not 0 <= share <= 1:
            return FRAME.above if share > 1 else FRAME.below
        return round(FRAME.bottom - share * (FRAME.bottom - FRAME.top), 1)

    @property
    def ticks(self) -> Iterator[Mark]:
        low, high = self._low / self._multiple, self._high / self._multiple
        power = math.floor(math.log10((high - low) / 4))
        step = next(
            each * 10.0**power for each in (1, 2, 5, 10) if (high - low) / 4.9 < each * 10.0**power
        )
        decimals = max(-math.floor(math.log10(step) + 1e-9), 0)
        is_never_negative = all(point.typical.value >= 0 for point in self._points)
        for count in range(math.ceil(low / step), math.floor(high / step) + 1):
            if count >= 0 or not is_never_negative:
                text = f"{count * step:,.{decimals}f}".replace("-", "−")
                yield Mark(0, self._y(count * step * self._multiple), text)

    @property
    def line(self) -> str:
        """It breaks where a build has no sound figure, and where something else changed."""
        stretches: list[list[tuple[float, float]]] = []
        for index, point in enumerate(self._points):
            follows = index > 0 and self._points[index - 1].position == point.position - 1
            if not follows or index in self._series.changes:
                stretches.append([(self._x(point.position - 0.01), self._y(point.typical.value))])
            stretches[-1].append((self._x(point.position), self._y(point.typical.value)))
        return "".join(map(_path, stretches))

    @property
    def whiskers(self) -> str:
        """From the lowest to the highest of a build's runs."""
        paths = []
        for point in self._points:
            if len(point.readings) > 1:
                values = [reading.value for reading in point.readings]
                x = self._x(point.position)
                paths.append(_path([(x, self._y(min(values))), (x, self._y(max(values)))]))
        return "".join(paths)

    @property
    def band(self) -> str:
        lows, highs = [], []
        for point in self._points:
            if band := point.typical.measurement.band:
                for side in (-0.5, 0.5):
                    lows.append((self._x(point.position + side), self._y(band[0])))
                    highs.append((self._x(point.position + side), self._y(band[1])))
        return _path([*lows, *reversed(highs)]) + "Z" if lows else ""

    @property
    def limit(self) -> str:
        paths = []
        for limit, group in itertools.groupby(self._points, key=lambda point: point.limit):
            if limit is not None:
                positions = [point.position for point in group]
                ends = self._x(positions[0] - 0.5), self._x(positions[-1] + 0.5)
                paths.append(_path([(x, self._y(limit)) for x in ends]))
        return "".join(paths)

    @property
    def limit_label(self) -> Mark | None:
        """For the latest limit."""
        point = next((each for each in reversed(self._points) if each.limit is not None), None)
        if point is None or point.limit is None:
            return None
        y = self._y(point.limit)
        _, limit = figure_and_limit(point.readings[-1].measurement)
        is_off_scale = y in (FRAME.above, FRAME.below)
        text = f"limit {limit}" + (", off the scale" if is_off_scale else "")
        # It goes on the side of the line that the figure has left free.
        is_figure_above = 0 < y - self._y(point.typical.value) < 22 and not is_off_scale
        return Mark(FRAME.right, y + 12 if is_figure_above else y - 4, text)

    @property
    def has_all_dots(self) -> bool:
        return len(self._track.builds) <= _MOST_DOTS

    @property
    def dots(self) -> Iterator[Mark]:
        taken = set()
        for point in self._points:
            x, y, verdict = self._x(point.position), self._y(point.typical.value), point.verdict
            cell = x // 2, y // 2, verdict
            if self.has_all_dots or (verdict in ("fail", "undecided") and cell not in taken):
                taken.add(cell)
                yield Mark(x, y, self._tip(point), verdict)

    def _tip(self, point: Point) -> str:
        figure, _ = figure_and_limit(point.typical.measurement)
        runs = f", median of {counted(len(point.readings), 'run')}" if point.readings[1:] else ""
        return f"{self._track.builds[point.position].name}: {figure}{runs}"

    @property
    def gaps(self) -> Iterator[Mark]:
        """The builds with a run that has no sound figures, at most one to a pixel."""
        scenario = self._series.scenario
        marks = {}
        for position, build in enumerate(self._track.builds):
            for run in build.runs:
                result = run.results.get(scenario)
                if result and not run.is_sound(result):
                    x = self._x(position)
                    marks[round(x)] = Mark(x, FRAME.gutter, build.name, run.state(result))
        return iter(marks.values())

    @property
    def changes(self) -> list[float]:
        places = (self._x(self._points[index].position - 0.5) for index in self._series.changes)
        return list({round(x): x for x in places}.values())

    @property
    def movements(self) -> Iterator[tuple[Mark, Mark]]:
        """The two ends of each. A creep slopes, and any other is upright between two builds."""
        for movement in self._series.movements:
            tone = "worse" if self._series.is_worse(movement.after - movement.before) else "better"
            if movement.kind == "creep":
                for first, last in self._slopes(movement):
                    yield first._replace(text="creep", kind=tone), last
            else:
                x = self._x(self._points[movement.end].position - 0.5)
                yield Mark(x, FRAME.top, movement.kind, tone), Mark(x, FRAME.bottom)

    def _slopes(self, creep: Movement) -> Iterator[tuple[Mark, Mark]]:
        """A creep in pieces, each lifted by the steps that came before it."""
        scale = self._series.scale
        level, final = scale.apply([creep.before, creep.after])
        slope = (final - level) / (creep.end - creep.start)

        def place(index: int) -> Mark:
            value = scale.invert(level + slope * (index - creep.start))
            y = self._y(min(max(value, self._low), self._high))
            return Mark(self._x(self._points[index].position), y)

        first = creep.start
        for step in self._series.movements:
            if step.kind == "step" and creep.start < step.end <= creep.end:
                yield place(first), place(step.start)
                before, after = scale.apply([step.before, step.after])
                level, first = level + after - before, step.end
        yield place(first), place(creep.end)

    @property
    def names(self) -> list[Mark]:
        """Of the builds at which it stepped and of the two ends, as far as there is room."""
        builds = self._track.builds
        sudden = [each for each in reversed(self._series.movements) if each.kind != "creep"]
        stepped = [self._points[movement.end].position for movement in sudden]
        placed: list[tuple[float, float]] = []
        marks = []
        for position in (*stepped, len(builds) - 1, 0):
            name = builds[position].name
            if len(name) > _LONGEST_NAME:
                name = f"{name[:8]}…{name[-10:]}"
            # A Chinese character is as wide as two others.
            half = _CHARACTER_WIDTH * sum(1 if c < "\u2e80" else 2 for c in name) / 2
            x = min(max(self._x(position), half), FRAME.width - half)
            if all(abs(x - other) > half + other_half + 6 for other, other_half in placed):
                placed.append((x, half))
                marks.append(
                    Mark(x, FRAME.height - 7, name, "moved" if position in stepped else "")
                )
        return marks
