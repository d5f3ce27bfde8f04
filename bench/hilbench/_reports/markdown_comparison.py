"""A comparison with a baseline in Markdown: what changed and why, and then the rest, folded."""

from collections.abc import Iterator

from hilbench._record import Change, Comparison, Record
from hilbench._record.explanation import Explanation
from hilbench._reports.basis import marks_of_change
from hilbench._reports.explanations import describe
from hilbench._reports.markdown_text import Block, Line, Rank, code, escape, paragraph, row, table
from hilbench._reports.phrases import change_cells, counted

_HEADINGS = (
    "Scenario",
    "Measurement",
    "Baseline",
    "Now",
    "Change",
    "Threshold",
    "Finding",
    "Basis",
)
_RANKS = {
    "regression": Rank.PROBLEM,
    "unproven": Rank.CAUSE,
    "improvement": Rank.CAUSE,
    "unchanged": Rank.REST,
}


def _change_row(record: Record, change: Change) -> Line:
    cells = (change.scenario, change.measurement or change.basis, *change_cells(change))
    marks = marks_of_change(record, change)
    return row([*map(escape, cells), change.verdict, marks], _RANKS[change.verdict])


def _headline(comparison: Comparison) -> str:
    build = f"build {code(comparison.label)}, " if comparison.label else ""
    if regressed := comparison.regressed:
        finding = f"{counted(len(regressed), 'scenario')} regressed"
    elif comparison.gaps:
        finding = "the comparison is incomplete"
    else:
        finding = "nothing regressed"
    started = escape(comparison.started)
    return f"### Against the baseline: {finding}\n\nThe baseline is {build}the run of {started}."


def _explanation(explanation: Explanation, record: Record) -> Block:
    account = describe(explanation, record)
    title, note = f"#### {escape(account.title)}", " ".join(account.notes)
    if not account.rows:
        return paragraph(f"{title}\n\n{note}", Rank.CAUSE)
    texts = account.text_columns
    rows = [
        row([*(code(cell, in_table=True) for cell in cells[:texts]), *cells[texts:]], Rank.CAUSE)
        for cells in account.rows
    ]
    return table(account.headings, rows, title, note)


def comparison_blocks(record: Record, comparison: Comparison) -> Iterator[Block]:
    yield paragraph(_headline(comparison), Rank.PROBLEM)
    changes = sorted(comparison.changes, key=lambda change: _RANKS[change.verdict])
    moved = [change for change in changes if change.verdict != "unchanged"]
    if changes and not moved:
        yield paragraph("No figure moved past its threshold from the baseline.", Rank.REST)
    yield table(_HEADINGS, [_change_row(record, change) for change in moved])
    yield Block(
        [Line(f"- ⚠️ {escape(gap)}", Rank.PROBLEM) for gap in comparison.gaps]
        + [Line(f"- Note: {escape(note)}", Rank.CAUSE) for note in comparison.notes]
    )
    moved_figures = {(change.scenario, change.measurement) for change in moved}
    for explanation in comparison.explanations:
        block = _explanation(explanation, record)
        has_moved = (explanation.scenario, explanation.measurement) in moved_figures
        yield block if has_moved else block.folded("Cases that changed, though their figure held")
    unchanged = [_change_row(record, change) for change in changes if change.verdict == "unchanged"]
    yield table(_HEADINGS, unchanged).folded(f"{len(unchanged):,} unchanged")
