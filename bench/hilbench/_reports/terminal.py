"""The table that ends a run."""

import functools
from collections.abc import Iterator
from pathlib import Path

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from hilbench._record import Comparison, Record, ScenarioResult
from hilbench._reports.conditions import (
    describe_arguments,
    describe_exposure,
    describe_fault,
    describe_hardware,
)
from hilbench._reports.phrases import change_cells, describe_target, one_line
from hilbench._reports.requirements import Requirement, requirements, scenario_rows
from hilbench._reports.standing import verdict_word
from hilbench_base.text import printable

_STYLES = {
    "pass": "green",
    "fail": "bold red",
    "error": "bold magenta",
    "skipped": "yellow",
    "incomplete": "yellow",
}
_STYLES |= {"improvement": "green", "regression": "bold red", "unproven": "yellow"}
_FIGURES = ("Figure", "Before", "After", "Change", "Threshold")
_LOG_WIDTH = 200
_NARROW = 110  # with fewer columns, a scenario's name gets a line of its own


def explain(result: ScenarioResult, folder: Path) -> str:
    return printable(
        f"{result.name}: {result.reason}"
        + (f"\n  logs: {folder / result.logs}" if result.logs else "")
    )


def _verdict(verdict: str) -> Text:
    return Text(verdict_word(verdict), style=_STYLES.get(verdict, ""))


def _cells(row: Requirement) -> list[Text]:
    if row.is_completion:
        return [Text(), Text(), Text(), _verdict(row.verdict)]
    # A figure with no limit has no verdict of its own.
    verdict = _verdict(row.verdict) if row.limit else Text()
    return [
        Text(printable(row.name)),
        Text(row.figure),
        Text(row.limit),
        verdict,
        Text(row.basis.brief),
    ]


def _remarks(result: ScenarioResult) -> Iterator[str]:
    if description := one_line(result.description):
        yield f"About {result.name}: {description}"
    if arguments := describe_arguments(result):
        yield f"Arguments of {result.name}: {arguments}"
    if fault := describe_fault(result):
        yield one_line(
            "; ".join(filter(None, [f"Fault in {result.name}: {fault}", describe_exposure(result)]))
        )


def _table(*headings: str) -> Table:
    table = Table(box=box.SIMPLE_HEAD, pad_edge=False, collapse_padding=True, show_edge=False)
    for heading in headings:
        table.add_column(
            heading, justify="right" if heading in _FIGURES else "left", overflow="fold"
        )
    return table


def _show(table: Table, console: Console) -> None:
    if (
        not console.is_terminal
    ):  # a log has no right edge, and a name that is folded cannot be searched for
        console.width = _LOG_WIDTH
    console.print(table)


def _say(console: Console, *parts: str | Text) -> None:
    console.print(Text.assemble(*parts), soft_wrap=True)


def print_comparison(comparison: Comparison, console: Console) -> None:
    table = _table("Scenario", "Measurement", "Before", "After", "Change", "Threshold", "Finding")
    for change in comparison.changes:
        cells = map(
            printable, (change.scenario, change.measurement or "outcome", *change_cells(change))
        )
        table.add_row(
            *map(Text, cells), Text(change.verdict, style=_STYLES.get(change.verdict, ""))
        )
    _show(table, console)
    _say(console)
    for change in comparison.changes:
        if change.verdict != "unchanged":
            before, after, size, threshold = change_cells(change)
            moved = (
                f" {change.measurement}: {before} to {after} ({size}; threshold {threshold})"
                if before
                else ""
            )
            _say(
                console,
                _verdict(change.verdict),
                printable(f" {change.scenario}{moved}: {change.basis}"),
            )
    for remark in (*comparison.gaps, *comparison.notes):
        _say(console, printable(f"Note: {remark}"))


def _wide_table(record: Record) -> Table:
    table = _table("Scenario", "Measurement", "Figure", "Limit", "Verdict", "Basis")
    for result in record.scenarios:
        for index, row in enumerate(scenario_rows(record, result, every_figure=True)):
            table.add_row(Text("" if index else printable(result.name)), *_cells(row))
    return table


def _narrow_table(record: Record) -> Table:
    table = _table("Scenario", "Figure", "Limit", "Verdict", "Basis")
    table.columns[2].max_width = 12  # a list of outcomes can wrap, and a name cannot
    for result in record.scenarios:
        rows = list(scenario_rows(record, result, every_figure=True))
        own_verdict = _verdict(rows.pop(0).verdict) if rows[0].is_completion else Text()
        table.add_row(Text(printable(result.name), style="bold"), Text(), Text(), own_verdict)
        for name, *cells in map(_cells, rows):
            table.add_row(Text.assemble(" ", name), *cells)
    return table


def print_record(record: Record, folder: Path, console: Console) -> None:
    is_narrow = console.is_terminal and console.width < _NARROW
    table = _narrow_table(record) if is_narrow else _wide_table(record)
    say = functools.partial(_say, console)
    say(printable(f"{record.subject.name} on {describe_target(record.target)}"))
    if hardware := describe_hardware(record.target):
        say(printable(hardware))
    say()
    _show(table, console)
    say()
    for result in record.scenarios:
        for remark in _remarks(result):
            say(printable(remark))
    for row in requirements(record):
        if row.basis.warmup:
            say(
                Text("WARM-UP", style="yellow"),
                printable(f" {row.scenario}, {row.name}: {row.basis.warmup}"),
            )
    for result in record.scenarios:
        if result.verdict != "pass" and result.logs:
            say(_verdict(result.verdict), " ", explain(result, folder))
    if record.baseline:
        say(
            printable(
                f"Against the baseline of {record.baseline.started}, on {describe_target(record.target)}:\n"
            )
        )
        print_comparison(record.baseline, console)
    if record.left_out:
        say(printable(f"Left out of this run: {', '.join(record.left_out)}"))
    say(
        "Verdict: ",
        _verdict(record.verdict),
        printable(f" ({record.reason})" if record.reason else ""),
    )
    say(f"Record: {folder / 'record.json'}")
    if (folder / "report.html").exists():
        say(f"Report: {folder / 'report.html'}")
