"""Keeps a time that was taken under tracing from passing for an untraced one."""

from collections.abc import Iterable, Mapping

from hilbench._judging.findings import Findings, Metric

# A stop costs the subject more than the time for which the probe holds it, by up to this factor.
MOST_STOP_COST = 30
_SOURCE = "a traced subject, which may be faster untraced"


class TracedTimes:
    """The times that a test has been given, and how much of each may be the doing of tracing."""

    def __init__(self) -> None:
        self._delays: dict[float, float] = {}  # by time
        self._longest_in_a_reply = 0.0

    def add(self, times: Iterable[float | None], held: float, *, of_reply: bool = False) -> None:
        """`held` is the seconds for which the probe held the subject while they were taken."""
        for time in times:
            if time is None:
                continue
            delay = min(MOST_STOP_COST * held, time)
            self._delays[time] = max(self._delays.get(time, 0), delay)
            if of_reply:
                self._longest_in_a_reply = max(self._longest_in_a_reply, delay)

    def _delay_in(self, sample: float) -> float:
        """A sample that is none of those times may have been computed from any reply's."""
        return self._delays.get(sample, self._longest_in_a_reply)

    def label(self, metrics: Mapping[str, Metric], findings: Findings) -> None:
        """Marks each time or rate that may rest on a time which tracing has lengthened."""
        for name, metric in metrics.items():
            depends_on_clock = metric.unit == "s" or metric.nature
            if depends_on_clock and any(map(self._delay_in, findings.samples[name])):
                findings.sources[name] = _SOURCE
                findings.note(f"{name} comes from {_SOURCE}.")

    def excuse(
        self, metrics: Mapping[str, Metric], limits: Mapping[str, float], findings: Findings
    ) -> str | None:
        """Why the subject cannot be blamed, if tracing can explain every limit that it broke."""
        broken = []
        for name, limit in limits.items():
            metric = metrics[name]
            for sample in findings.samples[name]:
                if metric.is_within(sample, limit):
                    continue
                if metric.unit != "s" or not metric.is_within(
                    sample - self._delay_in(sample), limit
                ):
                    return None
                broken.append(name)
        if not broken:
            return None
        return (
            f"{broken[0]} is over its limit, but tracing stopped the subject, which may account for"
            " that; start it with `traced=False`"
        )
