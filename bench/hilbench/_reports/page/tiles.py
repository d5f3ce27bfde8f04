"""The pieces that a scenario's evidence is laid out from. The template has a macro of the same name for each."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from hilbench._record import Measurement, Unit
from hilbench._reports.phrases import figure_and_limit
from hilbench_base.units import format_quantity

MOST_ROWS = 12
# Fewer points read better one by one, and a small run is then spared the loading of matplotlib.
FEWEST_CHARTED = 10
_LONGEST_TEXT = 4000


@dataclass(frozen=True)
class Gauge:
    """A figure on a scale, with a band around it and its limit. Places are percentages of the scale."""

    caption: str
    key: str  # what the band is
    ends: tuple[str, str]
    figure: float
    band: tuple[float, float]
    dots: list[float]
    limit: float | None
    better: str


@dataclass(frozen=True)
class Chart:
    title: str
    picture: str


@dataclass(frozen=True)
class Table:
    title: str
    headings: Sequence[str]
    rows: Sequence[Sequence[str]]
    figures: Sequence[int] = ()  # the columns that hold numbers
    bars: Sequence[float] = ()  # for each row, its share of the whole, as a percentage


@dataclass(frozen=True)
class Log:
    title: str
    text: str


Tile = Chart | Table | Log


def gauge(title: str, taken: Measurement, samples: Sequence[float] = ()) -> Gauge:
    """The band spans the samples, or with none the interval."""
    value, (figure, limit) = taken.value or 0, figure_and_limit(taken)
    band = (min(samples), max(samples)) if samples else taken.interval or (value, value)
    marks = [value, *band, *([] if taken.limit is None else [taken.limit])]
    if taken.unit == "ratio" and 0 <= min(marks) <= max(marks) <= 1:
        low, high = max(0, int(min(marks) * 10 - 0.5)) / 10, 1.0
    else:
        low, high = min(0, *marks), _round_up(max(marks) * 1.05, taken.unit)

    def place(mark: float) -> float:
        return round(100 * (mark - low) / (high - low), 1)

    return Gauge(
        f"{title}: {figure}, limit {limit}" if limit else f"{title}: {figure}",
        f"range of {len(samples):,} samples" if samples else "95% interval",
        (format_quantity(low, taken.unit) if low else "0", format_quantity(high, taken.unit)),
        place(value),
        (place(band[0]), place(band[1])),
        [place(sample) for sample in samples] if len(samples) < FEWEST_CHARTED else [],
        None if taken.limit is None else place(taken.limit),
        taken.better,
    )


def _round_up(value: float, unit: Unit) -> float:
    if value <= 0:
        return 1
    if unit == "bytes":
        return 1 << int(value).bit_length()
    digits, exponent = f"{value:e}".split("e")
    return float(f"{int(float(digits)) + 1}e{exponent}")


def as_text(value: Any) -> str:
    """Anything that JSON can hold, on one line of bounded length."""
    if isinstance(value, dict):
        value = ", ".join(
            f"{key} {as_text(inner)}" for key, inner in value.items() if inner is not None
        )
    elif isinstance(value, list | tuple):
        value = ", ".join(map(as_text, value))
    elif isinstance(value, bool):
        value = "yes" if value else "no"
    elif isinstance(value, float):
        value = f"{value:.6g}"
    text = str(value)
    return text if len(text) <= _LONGEST_TEXT else f"{text[:_LONGEST_TEXT]}…"


def log(title: str, text: str) -> Log:
    """Its end, which is where a failure shows."""
    ending = "\n".join(text.rstrip().split("\n")[-40:])[-_LONGEST_TEXT:]
    return Log(title, ending if ending == text.rstrip() else f"…\n{ending}")
