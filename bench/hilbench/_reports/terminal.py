"""The table that ends a run."""

import functools
from collections.abc import Iterator
from pathlib import Path

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from hilbench._record import Comparison, Record, ScenarioResult
from hilbench._reports.words import change_cells, describe_target, figure_and_limit
from hilbench._text import printable

_STYLES = {"pass": "green", "fail": "bold red", "error": "bold magenta", "skipped": "yellow", "incomplete": "yellow"}
_STYLES |= {"improvement": "green", "regression": "bold red", "unproven": "yellow"}
_FIGURES = ("Figure", "Before", "After", "Change", "Threshold")
_LOG_WIDTH = 200


def explain(result: ScenarioResult, folder: Path) -> str:
    return printable(f"{result.name}: {result.reason}" + (f"\n  logs: {folder / result.logs}" if result.logs else ""))


def _rows(result: ScenarioResult) -> Iterator[tuple[str, str, str, str]]:
    judged = result.verdict in ("pass", "fail")
    for name, taken in result.measurements.items():
        yield name, *figure_and_limit(taken), taken.verdict or "" if judged else ""
    if result.expect:
        verdict = result.verdict if result.outcome and judged else ""
        yield "outcome", result.outcome or "none", ", ".join(result.expect), verdict


def _verdict(verdict: str) -> Text:
    return Text(verdict.upper(), style=_STYLES.get(verdict, ""))


def _table(*headings: str) -> Table:
    table = Table(box=box.SIMPLE_HEAD, pad_edge=False, show_edge=False)
    for heading in headings:
        table.add_column(heading, justify="right" if heading in _FIGURES else "left", overflow="fold")
    return table


def _show(table: Table, console: Console) -> None:
    if not console.is_terminal:  # a log has no right edge, and a name that is folded cannot be searched for
        console.width = _LOG_WIDTH
    console.print(table)


def _say(console: Console, *parts: str | Text) -> None:
    console.print(Text.assemble(*parts), soft_wrap=True)


def print_comparison(comparison: Comparison, console: Console) -> None:
    table = _table("Scenario", "Measurement", "Before", "After", "Change", "Threshold", "Finding")
    for change in comparison.changes:
        cells = map(printable, (change.scenario, change.measurement or "outcome", *change_cells(change)))
        table.add_row(*map(Text, cells), Text(change.verdict, style=_STYLES.get(change.verdict, "")))
    _show(table, console)
    _say(console)
    for change in comparison.changes:
        if change.verdict != "unchanged":
            before, after, size, threshold = change_cells(change)
            moved = f" {change.measurement}: {before} to {after} ({size}; threshold {threshold})" * bool(before)
            _say(console, _verdict(change.verdict), printable(f" {change.scenario}{moved}: {change.basis}"))
    for remark in (*comparison.gaps, *comparison.notes):
        _say(console, printable(f"Note: {remark}"))


def print_record(record: Record, folder: Path, console: Console) -> None:
    table = _table("Scenario", "Measurement", "Figure", "Limit", "Verdict")
    for result in record.scenarios:
        rows = list(_rows(result))
        if result.verdict not in (verdict for *_, verdict in rows):
            rows.insert(0, ("", "", "", result.verdict))
        for index, (*cells, verdict) in enumerate(rows):
            table.add_row(*map(Text, ["" if index else printable(result.name), *cells]), _verdict(verdict))

    say = functools.partial(_say, console)
    say(printable(f"{record.subject.name} on {describe_target(record.target)}\n"))
    _show(table, console)
    say()
    for result in record.scenarios:
        if result.verdict != "pass" and result.logs:
            say(_verdict(result.verdict), " ", explain(result, folder))
    if record.baseline:
        say(printable(f"Against the baseline of {record.baseline.started}:\n"))
        print_comparison(record.baseline, console)
    if record.left_out:
        say(printable(f"Left out of this run: {', '.join(record.left_out)}"))
    say("Verdict: ", _verdict(record.verdict), printable(f" ({record.reason})" if record.reason else ""))
    say(f"Record: {folder / 'record.json'}")
    if (folder / "report.html").exists():
        say(f"Report: {folder / 'report.html'}")
