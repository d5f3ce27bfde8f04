"""What lies behind a figure: how many samples, which of them it is, and on what clock they were taken."""

from dataclasses import dataclass

from hilbench._record import PYTHON_KIND, Change, Measurement, Record, ScenarioResult
from hilbench._record.target_info import TargetInfo
from hilbench._reports.phrases import counted, ordinal
from hilbench_base.units import format_apart

# What one sample is, by kind and by `kind.measurement`.
_SAMPLE_NOUNS = {
    "startup": "run",
    "latency": "request",
    "accuracy": "case",
    "soak": "window",
    "memory-floor.smallest_cap": "result",
    "memory": "reading",
    **dict.fromkeys(
        ["memory.peak_rss", "memory.pss", "memory.anonymous", "memory.file_backed"], "run"
    ),
    **dict.fromkeys(["memory.populated", "memory.unpopulated"], "mapping"),
    "memory.files_size": "file",
}


@dataclass(frozen=True)
class Basis:
    """Each is a phrase for a reader, and is empty where it does not apply."""

    samples: str = ""  # "20 runs"
    rank: str = (
        ""  # "slowest of 3 runs", where the measurement's name does not say what the figure is
    )
    caveat: str = ""  # "too few for a 95th percentile"
    emulation: str = ""
    warmup: str = ""  # a warm-up sample that would have broken the limit

    @property
    def brief(self) -> str:
        return ", ".join(filter(None, [self.rank or self.samples, self.emulation]))

    @property
    def full(self) -> str:
        return ", ".join(filter(None, [self.rank or self.samples, self.caveat, self.emulation]))


def emulation_of_times(target: TargetInfo) -> str:
    if target.clock == "instructions":
        return "emulated, instruction clock"
    return {True: "emulated", None: "may be emulated", False: ""}[target.emulated]


def emulation_of_change(record: Record, change: Change) -> str:
    name = change.measurement or ""
    taken = next(
        (each.measurements.get(name) for each in record.scenarios if each.name == change.scenario),
        None,
    )
    return emulation_of_times(record.target) if taken and taken.depends_on_clock else ""


def basis_of(target: TargetInfo, result: ScenarioResult, name: str) -> Basis:
    taken = result.measurements[name]
    if taken.value is None:
        return Basis()
    emulation = emulation_of_times(target) if taken.depends_on_clock else ""
    noun = _SAMPLE_NOUNS.get(f"{result.kind}.{name}") or _SAMPLE_NOUNS.get(result.kind, "sample")
    samples = counted(taken.sample_count, noun) if taken.sample_count else ""
    rank = caveat = ""
    if result.kind == PYTHON_KIND:
        rank = f"worst of {samples}" if (taken.sample_count or 0) > 1 else ""
    elif percent := taken.percentile or (
        50 if taken.is_median and taken.sample_count == 1 else None
    ):
        rank = _extreme_rank(taken, percent, noun)
        statistic = "median" if percent == 50 else f"{ordinal(percent)} percentile"
        caveat = f"too few for a {statistic}" if rank else ""
    return Basis(samples, rank, caveat, emulation, _describe_warmup(taken, noun, emulation))


def _extreme_rank(taken: Measurement, percent: int, noun: str) -> str:
    """By nearest rank, a percentile of too few samples is simply the last of them, or the first."""
    count = taken.sample_count
    if not count:
        return ""
    if count == 1:
        return f"one {noun}"
    rank = -(-count * percent // 100)
    first, last = ("fastest", "slowest") if taken.unit == "s" else ("lowest", "highest")
    if rank == count:
        return f"{last} of {counted(count, noun)}"
    if rank == 1:
        return f"{first} of {counted(count, noun)}"
    return ""


def _describe_warmup(taken: Measurement, noun: str, emulation: str) -> str:
    if taken.warmup is None or taken.limit is None:
        return ""
    took, limit = format_apart(taken.warmup, taken.limit, taken.unit)
    if emulation:
        took += f" ({emulation})"
    return (
        f"a warm-up {noun} took {took}, which would break the limit of {limit}; it is not counted"
    )
