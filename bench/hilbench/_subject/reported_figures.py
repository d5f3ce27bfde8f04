"""Finding the subject's own figures in all that it printed and replied.

A figure never comes from a part of that. If any is missing, or one match is no number, there is no
figure, and the reason is recorded in its place.
"""

import re
from collections.abc import Iterator

from hilbench._judging.findings import Findings
from hilbench._probe.readings import Output
from hilbench._probe.trace import Trace
from hilbench._subject.json_path import is_json_path, values_at
from hilbench._subject.reported_metric import TRANSCRIPT_SIZE, ReportedMetric, series_of
from hilbench._subject.routes.process import OUTPUT
from hilbench._subject.run import SubjectRun
from hilbench._subject.settings import LaunchSettings
from hilbench_base.text import quote

_MOST_SAMPLES = 1_000_000
_SOURCE = "the subject's own output"
_TOO_MUCH_OUTPUT = (
    f"the subject printed more than the limit of {TRANSCRIPT_SIZE >> 20} MiB, or a line of more"
    " than 1 MiB, so its figures cannot all be read; have it print less"
)
_COLOUR = re.compile(r"\x1b\[[0-9;]*[mK]")
_DIGITS_BEFORE = re.compile(r"[0-9]([.,]|[eE][-+])?\Z")
_DIGITS_AFTER = re.compile(r"([.,]|[eE][-+]?)?[0-9]")
_CONTEXT = 8  # characters on each side of a match


def _is_part_of_number(match: re.Match[str], group: int) -> bool:
    """Whether it took the 5 of 12.5, or left a sign behind, without having asked for the rest."""
    text, (start, end) = match.string, match.span(group)
    before = text[max(start - _CONTEXT, 0) : start] if start == match.start() else ""
    after = text[end : end + _CONTEXT] if end == match.end() else ""
    if re.search(r"(?<![\w-])-\Z", before):
        return True
    is_cut_short = match[group][-1:].isdigit() and _DIGITS_AFTER.match(after)
    return bool(_DIGITS_BEFORE.search(before) or is_cut_short)


def _captures(pattern: str, text: str) -> Iterator[str]:
    """Raises ValueError."""
    if is_json_path(pattern):
        yield from values_at(pattern, text)
        return
    for match in re.finditer(pattern, text, re.MULTILINE):
        # Each alternative of a pattern may have a group of its own.
        groups = range(1, match.re.groups + 1)
        group = next((number for number in groups if match[number] is not None), 0)
        if _is_part_of_number(match, group):
            around = text[max(match.start() - _CONTEXT, 0) : match.end() + _CONTEXT]
            raise ValueError(f"{quote(match[group])} is only part of the number in {quote(around)}")
        yield match[group]


def _replies_are_in_transcript(settings: LaunchSettings) -> bool:
    """Lines are. A reply that is a file or a frame is not, so that nothing is read twice."""
    if settings.has_process_per_request:
        return not settings.mentions(OUTPUT)
    return settings.framing == "line" and not settings.reply_size and settings.route_name != "http"


class FigureReader:
    """Reads one run. A soak calls `consume` before each time that it empties the trace."""

    def __init__(self, settings: LaunchSettings) -> None:
        self._metrics = settings.reported_metrics
        self._reads_replies = not _replies_are_in_transcript(settings)
        self._values: dict[str, list[float]] = {name: [] for name in self._metrics}
        self._problems: dict[str, str] = {}

    def consume(self, trace: Trace) -> None:
        if not self._metrics:
            return
        if self._reads_replies:
            for reply in trace.replies:
                self._read(reply.data.decode(errors="replace"))
        for printed in trace.transcript:
            self._read(printed.decode(errors="replace"))
        trace.transcript.clear()
        if trace.transcript_has_gap:
            self._problems = dict.fromkeys(self._metrics, _TOO_MUCH_OUTPUT)

    def consume_output(self, output: Output) -> None:
        """For a run that kept its streams whole, in place of a transcript."""
        if output.is_whole:
            self._read(output.content.decode(errors="replace"))
        else:
            self._problems = dict.fromkeys(self._metrics, _TOO_MUCH_OUTPUT)

    def _read(self, text: str) -> None:
        # As a terminal shows it: a progress line that is drawn again is a line of its own.
        text = re.sub(r"\r\n?", "\n", _COLOUR.sub("", text))
        for name, metric in self._metrics.items():
            if name in self._problems:
                continue
            try:
                self._add(name, metric, text)
            except ValueError as error:
                self._problems[name] = f"its pattern captures no sound number: {error}"

    def _add(self, name: str, metric: ReportedMetric, text: str) -> None:
        values = self._values[name]
        values += map(metric.parse_figure, _captures(metric.pattern, text))
        if values and metric.has_one_sample_a_run:
            values[:] = [values[-1] if metric.statistic == "last" else sum(values)]

    def add_to(self, findings: Findings) -> None:
        """Adds this run's figures to those of any earlier ones."""
        for name, values in self._values.items():
            series = series_of(name)
            problem = self._problems.get(name)
            if len(findings.samples.get(series, ())) + len(values) > _MOST_SAMPLES:
                problem = f"its pattern matched more than the limit of {_MOST_SAMPLES:,} times"
            if problem:
                findings.samples.pop(series, None)
                findings.lack(series, problem)
            elif series not in findings.details.lacking:
                findings.samples.setdefault(series, []).extend(values)
                findings.sources[series] = _SOURCE


def take_figures(run: SubjectRun, findings: Findings) -> None:
    """Adds those of a run that is to be judged."""
    reader = FigureReader(run.settings)
    reader.consume(run.trace)
    reader.add_to(findings)


def explain_missing_figures(scenario: LaunchSettings, findings: Findings) -> dict[str, str]:
    """Records why a figure has no samples, once every run has been read. Returns that, by name."""
    reasons = {}
    for name, metric in scenario.reported_metrics.items():
        series = series_of(name)
        if findings.samples.get(series) == []:
            del findings.samples[series]
            why = f"its pattern {quote(metric.pattern)} matched nothing that the subject printed"
            findings.lack(series, why)
        if series in findings.details.lacking:
            reasons[name] = findings.details.lacking[series]
    return reasons
