"""Charts, as SVG in data URIs. They hold numbers and our own text, never a subject's or user's."""

import base64
import contextlib
import io
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

from hilbench._record import Unit

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MOST_POINTS = 600  # of one line
_FEWEST_BINS = 12
_MOST_BINS = 40
_FIGURE_SIZE = (3.7, 1.75)  # inches
_AXES_BOX = (0.15, 0.22, 0.82, 0.65)  # left, bottom, width and height, as shares of the figure
_COLOURS = ("#24578f", "#e0922f")
_BAND_COLOUR = "#e6def6"
_LIMIT_COLOUR = "#b3261e"
_TEXT_COLOUR = "#4b5663"
_LIMIT_DASHES = (4, 2)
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
    "text.color": _TEXT_COLOUR,
    "axes.labelcolor": _TEXT_COLOUR,
    "xtick.labelcolor": _TEXT_COLOUR,
    "ytick.labelcolor": _TEXT_COLOUR,
}
_NO_METADATA = {"Date": None, "Creator": None, "Type": None, "Format": None}
# The multiples in which an axis may be labelled, largest first.
_SCALES: dict[Unit, list[tuple[float, str]]] = {
    "s": [(3600, "h"), (60, "min"), (1, "s"), (1e-3, "ms"), (1e-6, "µs")],
    "bytes": [(1 << 30, "GiB"), (1 << 20, "MiB"), (1 << 10, "KiB"), (1, "bytes")],
    "ratio": [(0.01, "%")],
    "count": [(1e9, "billions"), (1e6, "millions"), (1e3, "thousands"), (1, "count")],
}

Point = tuple[float, float]  # seconds, and a value


class Line(NamedTuple):
    """One line of a timeline."""

    label: str
    points: Sequence[Point]
    is_fitted: bool = False  # rather than measured; it is then dashed


@dataclass
class _Canvas:
    """Axes to draw on, and afterwards the picture of them."""

    axes: "Axes"
    picture: str = ""  # a data URI


@contextlib.contextmanager
def _canvas() -> Iterator[_Canvas]:
    import matplotlib.style
    from matplotlib.figure import Figure

    with matplotlib.style.context(["default", _STYLE]):
        figure = Figure(figsize=_FIGURE_SIZE)
        canvas = _Canvas(figure.add_axes(_AXES_BOX))
        canvas.axes.locator_params(nbins=4, steps=[1, 2, 5, 10])
        yield canvas
        svg = io.BytesIO()
        figure.savefig(svg, format="svg", transparent=True, metadata=dict(_NO_METADATA))
    canvas.picture = f"data:image/svg+xml;base64,{base64.b64encode(svg.getvalue()).decode()}"


def axis_scale(values: Sequence[float], unit: Unit) -> tuple[float, str]:
    """The largest multiple of the unit that the values reach two of, and its label."""
    largest = max(map(abs, values))
    for scale, label in _SCALES[unit]:
        if largest >= 2 * scale:
            return scale, label
    return _SCALES[unit][-1]


def histogram(
    samples: Sequence[float],
    unit: Unit,
    limit: float | None,
    *,
    band: tuple[float, float] | None = None,
    has_own_unit: bool = False,
) -> str:
    """Over the range of the samples and of any band, which is shaded.

    The limit is drawn if it is near enough to leave them room. A count that `has_own_unit`, such as
    tokens/s, is left for the chart's title to name.
    """
    scale, scale_label = axis_scale(samples, unit)
    if has_own_unit and scale == 1:
        scale_label = ""
    spanned = [*samples, *(band or ())]
    low, high = min(spanned), max(spanned)
    spread = max(high - low, abs(high) / 500) or 1  # equal samples need some width too
    width = spread * 1.001  # so that rounding leaves no sample outside
    extent = ((low + high - width) / 2 / scale, (low + high + width) / 2 / scale)
    bins = min(_MOST_BINS, max(_FEWEST_BINS, math.isqrt(len(samples))))
    if band:  # the samples may fill little of the range
        bins = _MOST_BINS
    scaled = [sample / scale for sample in samples]
    with _canvas() as canvas:
        axes = canvas.axes
        if band:
            axes.axvspan(
                band[0] / scale, band[1] / scale, color=_BAND_COLOUR, linewidth=0, zorder=0
            )
        axes.hist(scaled, bins, range=extent, color=_COLOURS[0], rwidth=0.88)
        axes.locator_params(axis="y", integer=True)
        if limit is not None and low - spread <= limit <= high + spread:
            _draw_vertical_limit(axes, limit / scale)
        axes.set(xlabel=scale_label, ylabel="samples")
    return canvas.picture


def _draw_vertical_limit(axes: "Axes", x: float) -> None:
    axes.axvline(x, color=_LIMIT_COLOUR, linewidth=1, dashes=_LIMIT_DASHES)
    just_above = 1.04  # as a share of the axes' height
    transform = axes.get_xaxis_transform()
    axes.text(x, just_above, "limit", color=_LIMIT_COLOUR, ha="center", transform=transform)


def timeline(
    lines: Sequence[Line],
    unit: Unit,
    limit: float | None = None,
    least_span: float | None = None,
    band: Sequence[tuple[float, float, float]] = (),
) -> str:
    """Values over time, on an axis that starts at zero.

    With `least_span`, the axis is centred on the values and covers at least that much, so that a
    trifle does not fill the chart like a leak. A `band` is shaded, and has a low and a high end
    for each time.
    """
    times = [time for line in lines for time, _ in line.points]
    values = [value for line in lines for _, value in line.points]
    values += [end for _, *ends in band for end in ends]
    time_scale, time_label = axis_scale(times, "s")
    scale, scale_label = axis_scale(values, unit)
    low, high = min(values), max(values)
    with _canvas() as canvas:
        axes = canvas.axes
        for index, line in enumerate(lines):
            points = _thinned(line.points)
            axes.plot(
                [time / time_scale for time, _ in points],
                [value / scale for _, value in points],
                "--" if line.is_fitted else "-",
                color=_COLOURS[index % len(_COLOURS)],
                linewidth=1.3,
                label=line.label,
            )
        if band:
            # Out along the low ends, and back along the high ends.
            outline = [
                *_thinned([(time, end) for time, end, _ in band]),
                *reversed(_thinned([(time, end) for time, _, end in band])),
            ]
            axes.fill(
                [time / time_scale for time, _ in outline],
                [value / scale for _, value in outline],
                color=_BAND_COLOUR,
                linewidth=0,
                zorder=0,
                label="band",
            )
        if limit is not None and limit <= 3 * high:  # a higher one would flatten the lines
            axes.axhline(
                limit / scale, color=_LIMIT_COLOUR, linewidth=1, dashes=_LIMIT_DASHES, label="limit"
            )
            high = max(high, limit)
        # Either way, the axis is a tenth longer than it need be.
        if least_span is None:
            axes.set_ylim(0, 1.1 * high / scale or 1)
        else:
            middle = (low + high) / 2
            half_span = 0.55 * max(high - low, least_span)
            axes.set_ylim((middle - half_span) / scale, (middle + half_span) / scale)
        axes.set(xlabel=f"time ({time_label})", ylabel=scale_label)
        axes.legend(
            loc=(0, 1.02), ncols=3, frameon=False, borderpad=0, handlelength=1.6, columnspacing=1.2
        )
    return canvas.picture


def _thinned(points: Sequence[Point]) -> Sequence[Point]:
    """Keeps the lowest and the highest of each bucket, so no spike is lost."""
    if len(points) <= _MOST_POINTS:
        return points
    bucket_size = math.ceil(2 * len(points) / _MOST_POINTS)
    kept = set()
    for start in range(0, len(points), bucket_size):
        bucket = points[start : start + bucket_size]
        kept.add(min(bucket, key=lambda point: point[1]))
        kept.add(max(bucket, key=lambda point: point[1]))
    return sorted(kept)
