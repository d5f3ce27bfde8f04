"""CSV: a row for each scenario, then one for each of its measurements."""

import csv
import io
from collections.abc import Iterator, Sequence

from hilbench._record import Record
from hilbench._reports import Format
from hilbench._reports.requirements import standing
from hilbench._reports.words import plain_number, visible

_RUN = ["subject", "target", "emulated", "clock", "started", "run_verdict"]
_NUMBERS = ["value", "limit", "interval_low", "interval_high"]
_COLUMNS = [*_RUN, "scenario", "kind", "requirement", "measurement", "verdict", "unit", *_NUMBERS, "outcome", "reason"]


def _text(words: str) -> str:
    """A spreadsheet would run a cell that begins like a formula."""
    words = visible(words)
    return f"'{words}" if words.lstrip().startswith(tuple("=+-@＝＋－＠")) else words


def _rows(record: Record) -> Iterator[dict[str, str]]:
    target, ids = record.target, record.report.requirements
    emulated = {True: "true", False: "false", None: "unknown"}[target.emulated]
    facts = (record.subject.name, target.name, emulated, target.clock, record.started, record.verdict)
    for result in record.scenarios:
        scenario = dict(zip(_RUN, facts, strict=True))
        scenario |= {"scenario": result.name, "kind": result.kind, "requirement": ids.get(result.name, "")}
        yield scenario | {"verdict": result.verdict, "outcome": result.outcome or "", "reason": result.reason}
        for name, taken in result.measurements.items():
            numbers = (taken.value, taken.limit, *(taken.interval or (None, None)))
            yield scenario | {
                "requirement": ids.get(f"{result.name}.{name}", scenario["requirement"]),
                "measurement": name,
                "verdict": standing(result, taken) or "",
                "unit": taken.unit,
                **dict(zip(_NUMBERS, map(plain_number, numbers), strict=True)),
            }


def render(records: Sequence[Record]) -> bytes:
    output = io.StringIO()
    writer = csv.DictWriter(output, _COLUMNS)
    writer.writeheader()
    for record in records:
        for row in _rows(record):
            writer.writerow({column: cell if column in _NUMBERS else _text(cell) for column, cell in row.items()})
    return output.getvalue().encode()


FORMATS = {".csv": Format("measurements.csv", render)}
