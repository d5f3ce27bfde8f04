"""Keeps a rough reading of memory from deciding a limit that lies within its error.

Readings are rough only where the kernel does not show each page: with no smaps, or no pagemap.
"""

from collections.abc import Mapping

from hilbench._judging.findings import Findings, Metric
from hilbench._probe.kernel_features import absence_of
from hilbench._probe.readings import MemoryDoubt
from hilbench._scenarios.trends import HORIZON
from hilbench_base.units import format_quantity

HELD_ERROR = "held_error"  # a series of one sample: the most by which a rise in `held` is wrong
NO_HELD = f"{absence_of('smaps')}, and {absence_of('shared-counter')}"
_TOTALS = ("peak_rss", "steady_rss", "file_backed")
# A line fitted to one step in mid-series rises by 1.5 steps, and over only four fifths of a soak.
_STEEPEST_FIT = 2


def withhold_undecided(
    findings: Findings,
    doubt: MemoryDoubt,
    metrics: Mapping[str, Metric],
    limits: Mapping[str, float],
) -> None:
    """Takes out each series whose limit the truth may lie on either side of, so that it is skipped.

    A rough figure that stays gets a note.
    """
    if not any(doubt):
        return
    samples = findings.samples
    has_smaps = not any(source.startswith("status") for source in findings.sources.values())
    cause = absence_of("pagemap" if has_smaps else "smaps")
    # Each of these is the most by which the truth lies below the figure, and above it.
    errors = dict.fromkeys(_TOTALS, (doubt.repeated + doubt.lag, doubt.lag + doubt.file_lag))
    if not has_smaps and "held" in samples:
        error = doubt.repeated + doubt.lag
        samples[HELD_ERROR] = [error]
        errors["growth"] = (error, error)
        if elapsed := samples.get("elapsed"):
            projected = round(error * _STEEPEST_FIT * HORIZON / elapsed[-1])
            errors["growth_72h"] = (projected, projected)

    for name, (below, above) in errors.items():
        metric = metrics.get(name)
        if not metric or metric.samples not in samples:
            continue
        value = metric.statistic(*(samples[series] for series in (metric.samples, *metric.also)))
        if value is None:
            continue
        least, most = value - below, value + above
        span = f"from {_size(max(least, 0))} to {_size(most)}"
        if name in limits and least <= limits[name] < most:
            del samples[metric.samples]
            findings.lack(metric.samples, f"{name} may be anything {span}, since {cause}")
        else:
            findings.note(f"{name} may be anything {span}, since {cause}.")


def _size(size: float) -> str:
    return format_quantity(size, "bytes")
