"""A history's findings, as lines for a terminal or a log."""

from collections.abc import Iterator

from hilbench._reports.history.findings import Finding, MovedFigure
from hilbench._reports.history.overview import History
from hilbench._reports.phrases import counted, join_nonempty, one_line
from hilbench_base.text import printable

_INDENT = " " * 13


def _figure_lines(figure: MovedFigure) -> Iterator[str]:
    series, cells = figure.series, figure.cells
    remarks = join_nonempty("; ", "worse" if figure.is_worse else "better", figure.marks)
    change = f"{cells.before} to {cells.after}, {cells.difference}"
    yield f"{_INDENT}{series.scenario} {series.name}: {change} ({remarks})"
    for note in figure.notes:
        yield f"{_INDENT}  {note}"


def _finding_lines(finding: Finding) -> Iterator[str]:
    yield finding.kind.upper().ljust(len(_INDENT)) + finding.heading
    for figure in finding.figures:
        yield from _figure_lines(figure)
    for note in finding.notes:
        yield _INDENT + note


def _lines(history: History) -> Iterator[str]:
    for chapter in history.chapters:
        track = chapter.track
        first, last = track.builds[0], track.builds[-1]
        extent = f"from {first.name} to {last.name}" if first is not last else first.name
        yield f"{track.title}: {counted(len(track.builds), track.noun)}, {extent}"
        for finding in chapter.findings:
            yield from _finding_lines(finding)
        if chapter.nothing_found:
            yield chapter.nothing_found
        yield ""
    archive = history.archive
    for problem in archive.left_out:
        yield "LEFT OUT".ljust(len(_INDENT)) + one_line(problem)
    yield f"{history.headline.word}: {history.extent}. {history.conclusion}"


def describe(history: History) -> str:
    """A line break in a name is spelled out too, so that no name can pass for a finding."""
    return "\n".join(printable(line).replace("\n", "\\n") for line in _lines(history))
