"""The table that ends a run."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from hilbench._record import Change, Comparison, Record, ScenarioResult
from hilbench._reports import simulation
from hilbench._reports.backtraces import backtrace_lines
from hilbench._reports.basis import marks_of_change, origin_of
from hilbench._reports.conditions import (
    describe_arguments,
    describe_exposure,
    describe_fault,
    describe_hardware,
)
from hilbench._reports.explanations import NUMBER_HEADINGS, Account, describe, describe_baseline
from hilbench._reports.phrases import (
    change_cells,
    describe_target,
    join_nonempty,
    one_line,
    with_simulated,
)
from hilbench._reports.power_cuts import found_lines
from hilbench._reports.predictions import pairings
from hilbench._reports.requirements import OUTCOME, Requirement, requirements, scenario_rows
from hilbench._reports.verdicts import scenario_verdict, verdict_label
from hilbench_base.text import printable

_STYLES = {
    "pass": "green",
    "fail": "bold red",
    "error": "bold magenta",
    "skipped": "yellow",
    "undecided": "yellow",
    "incomplete": "yellow",
    "improvement": "green",
    "regression": "bold red",
    "unproven": "yellow",
}
_RIGHT_ALIGNED = {"Figure", "Threshold", "Simulated", "Board", "Error", *NUMBER_HEADINGS}
_MOST_FRAMES = 8  # of each thread
_LOG_WIDTH = 200  # columns
_NARROW = 110  # with fewer columns, a scenario's name gets a line of its own
_NARROW_LIMIT_WIDTH = 12  # columns: a list of outcomes can wrap, and a name cannot
_NARROW_NAME_WIDTH = 25  # columns that the basis may not take from a measurement's name


def explain(result: ScenarioResult, folder: Path) -> str:
    """Why a scenario did not pass, where it crashed or hung, and where its logs are."""
    text = f"{result.name}: {result.reason}"
    for line in (*found_lines(result.details), *backtrace_lines(result.details, _MOST_FRAMES)):
        text += f"\n  {line}"
    if result.logs:
        text += f"\n  logs: {folder / result.logs}"
    return printable(text)


def _verdict(verdict: str) -> Text:
    return Text(verdict_label(verdict), style=_STYLES.get(verdict, ""))


def _table(*headings: str) -> Table:
    table = Table(box=box.SIMPLE_HEAD, pad_edge=False, collapse_padding=True, show_edge=False)
    for heading in headings:
        is_number = heading in _RIGHT_ALIGNED
        table.add_column(heading, justify="right" if is_number else "left", overflow="fold")
    return table


def _print_table(console: Console, table: Table) -> None:
    # A log has no right edge, and a name that is folded cannot be searched for.
    if not console.is_terminal:
        console.width = _LOG_WIDTH
    console.print(table)
    _print_line(console)


def _print_line(console: Console, *parts: str | Text) -> None:
    console.print(Text.assemble(*parts), soft_wrap=True)


def _name_of(change: Change) -> str:
    name, origin = change.measurement or OUTCOME, origin_of(change)
    return f"{name} ({origin})" if origin else name


def _describe_change(change: Change) -> str:
    cells = change_cells(change)
    if not cells.before:
        return f"{change.scenario}: {change.basis}"
    movement = f"{cells.before} to {cells.after} ({cells.difference}; threshold {cells.threshold})"
    return f"{change.scenario} {_name_of(change)}: {movement}: {change.basis}"


def _print_explanation(console: Console, account: Account) -> None:
    _print_line(console, Text(printable(account.title), style="bold"))
    if account.rows:
        table = _table(*account.headings)
        for row in account.rows:
            table.add_row(*(Text(printable(cell)) for cell in row))
        _print_table(console, table)
    for note in account.notes:
        _print_line(console, printable(note))
    if account.notes:
        _print_line(console)


def print_comparison(comparison: Comparison, record: Record, console: Console) -> None:
    """`record` is the later run's."""
    table = _table("Scenario", "Measurement", "Before", "After", "Change", "Threshold", "Finding")
    # Elsewhere one clock is behind every figure, and the heading names it.
    has_two_clocks = record.target.clock == "simulated"
    if has_two_clocks:
        table.add_column("Basis", overflow="fold")
    for change in comparison.changes:
        cells = (change.scenario, _name_of(change), *change_cells(change))
        verdict = Text(change.verdict, style=_STYLES.get(change.verdict, ""))
        basis = [Text(marks_of_change(record, change))] if has_two_clocks else []
        table.add_row(*(Text(printable(cell)) for cell in cells), verdict, *basis)
    _print_table(console, table)
    for change in comparison.changes:
        if change.verdict != "unchanged":
            _print_line(console, _verdict(change.verdict), " ", printable(_describe_change(change)))
    for note in (*comparison.gaps, *comparison.notes):
        _print_line(console, printable(f"Note: {note}"))
    if comparison.explanations:
        _print_line(console)
    for explanation in comparison.explanations:
        _print_explanation(console, describe(explanation, record))


def _cells(row: Requirement) -> list[Text]:
    if row.is_completion:
        return [Text(), Text(), Text(), _verdict(row.verdict)]
    # A figure with no limit has no verdict of its own.
    verdict = _verdict(row.verdict) if row.limit else Text()
    name = Text(printable(row.name))
    return [name, Text(row.figure), Text(row.limit), verdict, Text(row.basis.brief)]


def _wide_table(record: Record) -> Table:
    table = _table("Scenario", "Measurement", "Figure", "Limit", "Verdict", "Basis")
    for result in record.scenarios:
        for index, row in enumerate(scenario_rows(record, result, every_figure=True)):
            scenario = printable(result.name) if index == 0 else ""
            table.add_row(Text(scenario), *_cells(row))
    return table


def _narrow_table(record: Record) -> Table:
    headings = ("Scenario", "Figure", "Limit", "Verdict", "Basis")
    table = _table(*headings)
    table.columns[headings.index("Limit")].max_width = _NARROW_LIMIT_WIDTH
    names = [name for result in record.scenarios for name in result.measurements]
    table.columns[0].min_width = min(1 + max(map(len, names), default=0), _NARROW_NAME_WIDTH)
    for result in record.scenarios:
        rows = list(scenario_rows(record, result, every_figure=True))
        own_verdict = Text()
        if rows[0].is_completion:
            own_verdict = _verdict(rows.pop(0).verdict)
        table.add_row(Text(printable(result.name), style="bold"), Text(), Text(), own_verdict)
        for name, *cells in map(_cells, rows):
            table.add_row(Text.assemble(" ", name), *cells)
    return table


def _remarks(result: ScenarioResult) -> Iterator[str]:
    if description := one_line(result.description):
        yield f"About {result.name}: {description}"
    if arguments := describe_arguments(result):
        yield f"Arguments of {result.name}: {arguments}"
    if fault := describe_fault(result):
        conditions = join_nonempty("; ", fault, describe_exposure(result))
        yield one_line(f"Fault in {result.name}: {conditions}")
    yield from simulation.describe_time_spent(result)


def _print_remarks(record: Record, folder: Path, console: Console) -> None:
    for result in record.scenarios:
        for remark in _remarks(result):
            _print_line(console, printable(remark))
    for row in requirements(record):
        if row.basis.warmup:
            warning = printable(f" {row.scenario}, {row.name}: {row.basis.warmup}")
            _print_line(console, Text("WARM-UP", style="yellow"), warning)
    for result in record.scenarios:
        if result.verdict != "pass" and (result.logs or backtrace_lines(result.details)):
            _print_line(console, _verdict(scenario_verdict(result)), " ", explain(result, folder))


def print_record(record: Record, folder: Path, console: Console) -> None:
    target = describe_target(record.target)
    _print_line(console, printable(f"{record.subject.name} on {target}"))
    if record.label:
        _print_line(console, printable(f"Build: {one_line(record.label)}"))
    if hardware := describe_hardware(record.target):
        _print_line(console, printable(hardware))
    if profile := record.target.simulation:
        for line in (*simulation.describe_profile(profile), simulation.LIMITS):
            _print_line(console, printable(line))
    _print_line(console)
    is_narrow = console.is_terminal and console.width < _NARROW
    _print_table(console, _narrow_table(record) if is_narrow else _wide_table(record))
    _print_remarks(record, folder, console)
    if record.baseline:
        heading = f"Against the baseline of {describe_baseline(record.baseline)}, on {target}:\n"
        _print_line(console, printable(heading))
        print_comparison(record.baseline, record, console)
    if record.left_out:
        _print_line(console, printable(f"Left out of this run: {', '.join(record.left_out)}"))
    reason = f" ({record.reason})" if record.reason else ""
    where = " on a simulated board" if record.target.clock == "simulated" else ""
    _print_line(console, "Verdict: ", _verdict(record.verdict), where, printable(reason))
    _print_line(console, f"Record: {folder / 'record.json'}")
    if (folder / "report.html").exists():
        _print_line(console, f"Report: {folder / 'report.html'}")


def print_predictions(records: Sequence[Record], console: Console) -> None:
    """Prints nothing unless there are both a simulated run and a board's."""
    for pairing in pairings(records):
        _print_line(console, printable(f"{pairing.title}:"))
        if pairing.predictions:
            _print_line(console)
            headings = ("Scenario", "Measurement", "Simulated", "Band", "Board", "Error", "Finding")
            table = _table(*headings)
            for prediction in pairing.predictions:
                *cells, finding = (prediction.scenario, prediction.name, *prediction.cells)
                styled = Text(finding, style="green" if prediction.is_in_band else "bold red")
                table.add_row(*(Text(printable(cell)) for cell in cells), styled)
            _print_table(console, table)
        _print_line(console, pairing.summary)
        for remark in pairing.remarks:
            _print_line(console, printable(f"Note: {remark}"))
        _print_line(console)


def print_overview(records: Mapping[str, Record | None], console: Console) -> None:
    """Ends a run on several targets. A target on which nothing ran has no record."""
    _print_line(console)
    print_predictions([record for record in records.values() if record], console)
    for name, record in records.items():
        verdict = record.verdict if record else "incomplete"
        label = with_simulated(name, record.target) if record else name
        _print_line(console, printable(f"{verdict.upper():<11}{label}"))
