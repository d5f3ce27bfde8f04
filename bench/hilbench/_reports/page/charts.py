"""Charts, as SVG. They hold numbers and our own words, never a subject's or a user's."""

import base64
import contextlib
import io
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

from hilbench._record import Unit

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MOST_POINTS = 600
_INKS = ("#24578f", "#e0922f")
_LIMIT_INK = "#b3261e"
_STYLE = {
    "svg.fonttype": "none",
    "svg.hashsalt": "hilbench",  # so that one record always gives the same bytes
    "font.size": 7.5,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.spines.left": False,
    "axes.edgecolor": "#8a94a0",
    "axes.axisbelow": True,
    "axes.grid": True,
    "axes.grid.axis": "y",
    "axes.formatter.useoffset": False,
    "grid.color": "#e4e8ec",
    "ytick.left": False,
    "xtick.color": "#8a94a0",
    **dict.fromkeys(
        ["text.color", "axes.labelcolor", "xtick.labelcolor", "ytick.labelcolor"], "#4b5663"
    ),
}
_SCALES: dict[Unit, list[tuple[float, str]]] = {
    "s": [(3600, "h"), (60, "min"), (1, "s"), (1e-3, "ms"), (1e-6, "µs")],
    "bytes": [(1 << 30, "GiB"), (1 << 20, "MiB"), (1 << 10, "KiB"), (1, "bytes")],
    "ratio": [(0.01, "%")],
    "count": [(1e9, "billions"), (1e6, "millions"), (1e3, "thousands"), (1, "count")],
}


class Line(NamedTuple):
    label: str
    points: Sequence[tuple[float, float]]  # seconds, and a value
    is_fitted: bool = False


@dataclass
class _Canvas:
    axes: "Axes"
    picture: str = ""  # a data URI, once drawn


@contextlib.contextmanager
def _canvas() -> Iterator[_Canvas]:
    import matplotlib.style
    from matplotlib.figure import Figure

    with matplotlib.style.context(["default", _STYLE]):
        figure = Figure(figsize=(3.7, 1.75))
        canvas = _Canvas(figure.add_axes((0.15, 0.22, 0.82, 0.65)))
        canvas.axes.locator_params(nbins=4, steps=[1, 2, 5, 10])
        yield canvas
        svg = io.BytesIO()
        figure.savefig(
            svg,
            format="svg",
            transparent=True,
            metadata=dict.fromkeys(["Date", "Creator", "Type", "Format"]),
        )
    canvas.picture = f"data:image/svg+xml;base64,{base64.b64encode(svg.getvalue()).decode()}"


def _scale(values: Sequence[float], unit: Unit) -> tuple[float, str]:
    largest = max(map(abs, values))
    return next((step for step in _SCALES[unit] if largest >= 2 * step[0]), _SCALES[unit][-1])


def histogram(samples: Sequence[float], unit: Unit, limit: float | None) -> str:
    """Over the samples' own range. The limit is drawn if it is near enough to leave them room."""
    scale, suffix = _scale(samples, unit)
    low, high = min(samples), max(samples)
    spread = max(high - low, abs(high) / 500) or 1
    with _canvas() as canvas:
        axes = canvas.axes
        bins = min(40, max(12, int(len(samples) ** 0.5)))
        extent = (
            (low + high - spread * 1.001) / 2 / scale,
            (low + high + spread * 1.001) / 2 / scale,
        )
        axes.hist(
            [sample / scale for sample in samples], bins, range=extent, color=_INKS[0], rwidth=0.88
        )
        axes.locator_params(axis="y", integer=True)
        if limit is not None and low - spread <= limit <= high + spread:
            axes.axvline(limit / scale, color=_LIMIT_INK, linewidth=1, dashes=(4, 2))
            axes.text(
                limit / scale,
                1.04,
                "limit",
                color=_LIMIT_INK,
                ha="center",
                transform=axes.get_xaxis_transform(),
            )
        axes.set(xlabel=suffix, ylabel="samples")
    return canvas.picture


def timeline(
    lines: Sequence[Line], unit: Unit, limit: float | None = None, least_span: float | None = None
) -> str:
    """From zero, or else over `least_span` at the least, so that a trifle does not fill the chart like a leak."""
    times, values = zip(*(point for line in lines for point in line.points), strict=True)
    (tick, period), (scale, suffix) = _scale(times, "s"), _scale(values, unit)
    with _canvas() as canvas:
        axes = canvas.axes
        for index, line in enumerate(lines):
            points = _thinned(line.points)
            axes.plot(
                [time / tick for time, _ in points],
                [value / scale for _, value in points],
                "--" if line.is_fitted else "-",
                color=_INKS[index % len(_INKS)],
                linewidth=1.3,
                label=line.label,
            )
        low, high = min(values), max(values)
        if limit is not None and limit <= 3 * high:
            axes.axhline(limit / scale, color=_LIMIT_INK, linewidth=1, dashes=(4, 2), label="limit")
            high = max(high, limit)
        if least_span is None:
            axes.set_ylim(0, 1.1 * high / scale or 1)
        else:
            reach = 0.55 * max(high - low, least_span)
            axes.set_ylim(((low + high) / 2 - reach) / scale, ((low + high) / 2 + reach) / scale)
        axes.set(xlabel=f"time ({period})", ylabel=suffix)
        axes.legend(
            loc=(0, 1.02), ncols=3, frameon=False, borderpad=0, handlelength=1.6, columnspacing=1.2
        )
    return canvas.picture


def _thinned(points: Sequence[tuple[float, float]]) -> Sequence[tuple[float, float]]:
    """Keeps the lowest and the highest of each stretch, so no spike is lost."""
    if len(points) <= _MOST_POINTS:
        return points
    size = -(-2 * len(points) // _MOST_POINTS)
    stretches = (points[start : start + size] for start in range(0, len(points), size))
    return sorted(
        {pick(stretch, key=lambda point: point[1]) for stretch in stretches for pick in (min, max)}
    )
