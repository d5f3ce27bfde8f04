"""What a scenario finds, and the metrics that turn its raw samples into measurements."""

from collections.abc import Callable, Iterable
from dataclasses import KW_ONLY, dataclass, field, replace
from typing import Any, Literal, NamedTuple

from hilbench._record import Better, Nature, Outcome, Unit
from hilbench._record.crash import Crash
from hilbench._record.details import Details, Interruption

_MOST_CRASHES = 100


@dataclass(frozen=True)
class Metric:
    """How one measurement is computed from raw samples."""

    unit: Unit
    samples: str  # the series that it is computed from
    statistic: Callable[..., Any]  # a number, or None if the samples are too few
    better: Better = "lower"
    _: KW_ONLY
    interval: Callable[..., tuple[float, float] | None] | None = (
        None  # 95%, from the same arguments
    )
    also: tuple[str, ...] = ()  # further series for those two
    is_projected: bool = (
        False  # it then has a verdict only if its whole interval lies on one side of the limit
    )
    needs_requests: bool = False
    nature: Nature | None = None  # a figure in seconds is a time without saying so
    is_paired: bool = False  # the nth sample of any two runs comes from the same request
    is_median: bool = False
    least_threshold: float = 0
    percentile: int | None = None
    is_timed: bool = False  # its samples are times, which the bench's own overhead is part of
    warmup: str | None = None  # the series of the samples that were taken first and left out


class Objection(NamedTuple):
    """A reason why a scenario does not pass."""

    verdict: Literal["fail", "error", "skipped"]
    reason: str
    measurement: str | None = None  # the one that it is about


def stolen_from(series: str) -> str:
    """The series that holds, for each sample of a timed one, how much of it was not the subject's doing."""
    return f"{series}_stolen"


@dataclass
class Findings:
    """Filled in as a scenario goes, so that what was measured before a failure is kept."""

    samples: dict[str, list[float]] = field(default_factory=dict)
    sources: dict[str, str] = field(default_factory=dict)  # where each series came from
    details: Details = field(default_factory=Details)
    outcome: Outcome | None = None
    checkpoint: Callable[[], object] = lambda: None  # puts all of the above in the record, for now

    def add(self, series: str, value: float) -> None:
        self.samples.setdefault(series, []).append(value)

    def set(self, series: str, values: Iterable[float], source: str) -> None:
        self.samples[series], self.sources[series] = list(values), source

    def note(self, text: str) -> None:
        if text not in self.details.notes:
            self.details.notes.append(text)

    def lack(self, series: str, why: str) -> None:
        """It cannot be had here. A limit on it then skips the scenario, where it would otherwise be an error."""
        self.details.lacking[series] = why

    def interrupt(self, verdict: Literal["error", "skipped"], reason: str) -> "Findings":
        """These findings, of a scenario that got no further."""
        details = self.details.model_copy(
            update={"interruption": Interruption(verdict=verdict, reason=reason)}
        )
        return replace(self, details=details)

    def add_crashes(self, crashes: Iterable[Crash]) -> None:
        details = self.details
        for crash in crashes:
            if not details.crash:
                details.crash = crash
            elif (
                crash not in (details.crash, *details.more_crashes)
                and len(details.more_crashes) < _MOST_CRASHES
            ):
                details.more_crashes.append(crash)
