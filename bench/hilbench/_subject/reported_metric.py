"""An entry of `metrics`: a figure that the subject prints, and the bench only reads."""

import re
from collections.abc import Callable, Sequence
from statistics import fmean, median
from typing import Annotated, Literal, NamedTuple

from pydantic import AfterValidator, Field

from hilbench._judging.findings import Metric
from hilbench._judging.statistics import percentile
from hilbench._record import Better, Nature, SelfReport, Unit
from hilbench._subject.json_path import PatternOrPath
from hilbench_base.config import Section, any_case
from hilbench_base.text import quote
from hilbench_base.units import parse_quantity

TRANSCRIPT_SIZE = 16 << 20  # bytes of output that are read, in one run or one window of a soak
_MOST_METRICS = 100
_LARGEST = 1e30  # so that no sum or square of the samples overflows
_LARGEST_WHOLE = 1 << 53  # that every reader of JSON takes exactly
_NAME = re.compile(r"\w[\w./ -]{0,79}")
_NUMBER_AND_UNIT = re.compile(
    r"(?P<sign>[-−+]?)(?P<number>[0-9.,]+(?:[eE][-+]?[0-9]{1,2})?)\s*(?P<unit>.*)"
)
_PER_SECOND = re.compile(r"(/|\bper\b)\s*(s|sec|second)$|^(fps|[tqr]ps|hz)$", re.IGNORECASE)
_PER_LONGER = re.compile(r"(/|\bper\b)\s*(ms|min|minute|h|hr|hour)$", re.IGNORECASE)

_Statistic = Literal["worst", "median", "mean", "p95", "min", "max", "last", "sum"]
_STATISTICS: dict[str, Callable[[Sequence[float]], float]] = {
    "median": median,
    "mean": fmean,
    "p95": percentile(95),
    "min": min,
    "max": max,
}


class _Scale(NamedTuple):
    """What a unit, as it was typed, comes to."""

    unit: Unit
    factor: float = 1
    name: str = ""  # of a unit that the bench does not know, such as tokens/s


def _scale_of(typed: str) -> _Scale:
    if typed.lower() in ("", "count"):
        return _Scale("count")
    if typed.lower() == "ratio":
        return _Scale("ratio")
    for unit in ("s", "bytes", "ratio"):
        try:
            return _Scale(unit, parse_quantity(f"1 {typed}", unit))
        except ValueError:
            continue
    return _Scale("count", name=typed)


def _check_unit(typed: str) -> str:
    typed = typed.strip()
    if len(typed) > 30 or not typed.isprintable() or re.match("[0-9.,]", typed):
        raise ValueError("must be a short name, such as ms, MiB, % or tokens/s")
    return typed


def _check_name(name: str) -> str:
    if not _NAME.fullmatch(name) or name in ("outcome", "completion"):
        raise ValueError(f"{quote(name)} cannot name a metric; use one such as tokens_per_second")
    return name


def series_of(name: str) -> str:
    """The key of its samples, which no kind's series has."""
    return f"{name} (self-reported)"


class ReportedMetric(Section):
    """How to find the figure in the subject's output, and what it is."""

    pattern: PatternOrPath
    unit: Annotated[str, AfterValidator(_check_unit)] = ""
    better: Annotated[Better, any_case] | None = None
    statistic: Annotated[_Statistic, any_case] = "worst"
    depends_on_clock: bool | None = None

    @property
    def is_rate(self) -> bool:
        return bool(_PER_SECOND.search(self.unit) or _PER_LONGER.search(self.unit))

    @property
    def has_one_sample_a_run(self) -> bool:
        """The figure is then that of the worst run."""
        return self.statistic in ("last", "sum")

    def _nature(self, unit: Unit) -> Nature | None:
        """A bare number may well be a speed, so only a size is taken not to depend on the clock."""
        if unit == "s":
            return "time"
        if self.is_rate:
            return "rate"
        if self.depends_on_clock is None:
            return None if unit == "bytes" else "unknown"
        return "unknown" if self.depends_on_clock else None

    def metric(self, name: str) -> Metric:
        scale = _scale_of(self.unit)
        usual_better: Better = "higher" if self.is_rate else "lower"
        better = self.better or usual_better
        worst = min if better == "higher" else max
        return Metric(
            scale.unit,
            series_of(name),
            _STATISTICS.get(self.statistic, worst),
            better,
            nature=self._nature(scale.unit),
            percentile=95 if self.statistic == "p95" else None,
            is_median=self.statistic == "median",
            self_reported=SelfReport(statistic=self.statistic, unit=scale.name),
        )

    def parse_figure(self, text: str) -> float:
        """What the subject printed, in seconds, bytes, a ratio or a count. Raises ValueError."""
        return self._parse(text, _scale_of(self.unit), needs_unit=False)

    def parse_limit(self, text: str) -> float:
        """As `parse_figure`, but a time, a size or a ratio must have its unit."""
        if self.is_rate and not self.better:
            raise ValueError(
                "a limit on a rate may be either bound; add `better: higher` or `better: lower`"
            )
        return self._parse(text, _scale_of(self.unit), needs_unit=True)

    def _parse(self, text: str, scale: _Scale, *, needs_unit: bool) -> float:
        match = _NUMBER_AND_UNIT.fullmatch(text.strip())
        if not match:
            raise ValueError(f"{quote(text)} is not a number")
        number, unit = parse_quantity(match["number"], "count"), match["unit"]
        if not unit and needs_unit and scale.unit != "count":
            example = "90 %" if scale.unit == "ratio" else f"{text.strip()} {self.unit}"
            raise ValueError(f"{quote(text)} has no unit; give one, such as {example}")
        factor = self._factor(unit, scale) if unit else scale.factor
        if factor is None:
            wanted = f"in {self.unit}" if self.unit else "a count, since it has no `unit`"
            raise ValueError(f"{quote(text)} is not understood; this metric is {wanted}")
        # Rounded, or 57 % would be under a limit of 0.57, and 1100 ms over one of 1.1 s.
        value = number if factor == 1 else float(f"{number * factor:.15g}")
        if value > _LARGEST:
            raise ValueError(f"{quote(text)} is too large")
        if value > _LARGEST_WHOLE:
            value = float(value)
        return -value if match["sign"] in ("-", "−") else value

    def _factor(self, unit: str, scale: _Scale) -> float | None:
        """None unless that unit is of this metric's sort."""
        if scale.unit != "count":
            other = _scale_of(unit)
            return other.factor if other.unit == scale.unit else None
        multiple = unit.lower().removesuffix(scale.name.lower()).strip()
        if not scale.name or _PER_SECOND.search(scale.name):
            multiple = multiple.removesuffix("/s").strip()
        if not re.fullmatch("[a-z]*", multiple):
            return None
        # In 20 kB/s for a metric in B/s, the k is a multiple; in 20 mW for one in W, the m is not.
        if multiple == "m" and "m" in unit[:1]:
            return None
        try:
            return parse_quantity(f"1 {multiple}", "count")
        except ValueError:
            return None


ReportedMetrics = Annotated[
    dict[Annotated[str, AfterValidator(_check_name)], ReportedMetric],
    Field(max_length=_MOST_METRICS),
]
