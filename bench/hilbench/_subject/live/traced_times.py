"""Keeps a time that was taken under tracing from passing for an untraced one."""

from collections.abc import Iterable

from hilbench._judging.findings import Findings, Metric, stolen_from

# A stop costs the subject more than the time for which the probe holds it, by up to this factor.
_MOST_STOP_COST = 30
_SOURCE = "a traced subject, which may be faster untraced"
_CAUSE = "tracing stopped the subject (start it with `traced=False`)"


class TracedTimes:
    """The times that a test was given as upper bounds."""

    def __init__(self) -> None:
        self._delays: dict[float, float] = {}  # by time, the most of it that tracing can explain
        self._longest_delay = 0.0

    def add(self, times: Iterable[float | None], held: float) -> None:
        """`held` is the seconds for which the probe held the subject while they were taken."""
        for time in times:
            if time is not None:
                self._delays[time] = min(_MOST_STOP_COST * held, time)
                self._longest_delay = max(self._longest_delay, self._delays[time])

    def label(self, metric: Metric, findings: Findings) -> None:
        """Labels a figure that may rest on them, and says how much of it tracing can explain."""
        if not self._delays or not (metric.unit == "s" or metric.nature):
            return
        findings.sources[metric.samples] = _SOURCE
        findings.note(f"{metric.samples} was recorded by a test of {_SOURCE}.")
        if metric.unit != "s" or not self._longest_delay:
            return
        # A sample that is none of those times may have been computed from any of them.
        samples = findings.samples[metric.samples]
        delays = [min(self._delays.get(sample, self._longest_delay), sample) for sample in samples]
        findings.samples[stolen_from(metric.samples)] = delays
        if _CAUSE not in findings.details.disturbances:
            findings.details.disturbances.append(_CAUSE)
