"""LAVA's result.txt: `id pass|fail|skip|unknown [measurement [units]]` on each line."""

import re
from collections.abc import Iterator, Sequence

from hilbench._record import Record
from hilbench._reports import Format
from hilbench._reports.requirements import standing
from hilbench._reports.words import plain_number, told_apart

_RESULTS = {"pass": "pass", "fail": "fail", "skipped": "skip", "error": "unknown", "incomplete": "unknown"}


def _cases(record: Record) -> Iterator[tuple[str, str]]:
    yield f"run-on-{'emulated-' if record.target.emulated else ''}{record.target.name}", _RESULTS[record.verdict]
    for result in record.scenarios:
        yield result.name, _RESULTS[result.verdict]
        for name, taken in result.measurements.items():
            # With no limit there is no verdict, yet LAVA needs one to chart the figure.
            verdict = standing(result, taken) or ("pass" if result.verdict == "pass" else "error")
            figure = "" if taken.value is None else f" {plain_number(taken.value)} {taken.unit}"
            yield f"{result.name}.{name}", _RESULTS[verdict] + figure
    for name in record.left_out:
        yield name, "skip"


def render(records: Sequence[Record]) -> bytes:
    cases = [
        (f"{record.target.name}.{name}" if len(records) > 1 else name, result)
        for record in records
        for name, result in _cases(record)
    ]
    ids = told_apart(re.sub(r"[^\w.-]+", "-", name).lstrip(".-") or "unnamed" for name, _ in cases)
    return "".join(f"{name} {result}\n" for name, (_, result) in zip(ids, cases, strict=True)).encode()


FORMATS = {".txt": Format("result.txt", render)}
