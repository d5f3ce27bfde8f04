"""The tables of an accuracy scenario that scores values."""

from collections.abc import Iterator

from hilbench._record.details import Details, ValueCounts
from hilbench._reports.page.tiles import MOST_ROWS, Table
from hilbench_base.units import format_quantity


def value_tables(details: Details) -> Iterator[Table]:
    if details.values:
        headings = ("Name", "Expected", "Given", "Precision", "Recall", "F1")
        rows = [_figures(counts) for counts in details.values]
        yield Table("Values by name", headings, rows, number_columns=range(1, len(headings)))
    kept = details.answers.get("values")
    if kept and kept.cases:
        title = "Cases with wrong values"
        total = len(kept.cases) + kept.omitted
        if total > MOST_ROWS:
            title += f", the first {MOST_ROWS} of {total:,}"
        rows = [
            (case.name, case.expected or "(none)", case.answer or "(none)")
            for case in kept.cases[:MOST_ROWS]
        ]
        yield Table(title, ("Input", "Expected", "Given"), rows)


def _figures(counts: ValueCounts) -> tuple[str, ...]:
    return (
        counts.name,
        f"{counts.expected:,}",
        f"{counts.given:,}",
        _share(counts.right, counts.given),
        _share(counts.right, counts.expected),
        _share(2 * counts.right, counts.expected + counts.given),
    )


def _share(part: int, whole: int) -> str:
    return format_quantity(part / whole, "ratio") if whole else "n/a"
