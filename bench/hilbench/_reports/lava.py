"""LAVA's result.txt: `id pass|fail|skip|unknown [measurement [units]]` on each line."""

import re
from collections.abc import Iterator, Sequence

from hilbench._record import Record
from hilbench._reports import Format
from hilbench._reports.phrases import plain_number, told_apart
from hilbench._reports.standing import measurement_standing, scenario_standing

_RESULTS = {"pass": "pass", "fail": "fail", "skipped": "skip"}


def _result(verdict: str) -> str:
    return _RESULTS.get(verdict, "unknown")


def _cases(record: Record) -> Iterator[tuple[str, str]]:
    yield (
        f"run-on-{'emulated-' if record.target.emulated else ''}{record.target.name}",
        _result(record.verdict),
    )
    for result in record.scenarios:
        yield result.name, _result(scenario_standing(result))
        for name, taken in result.measurements.items():
            figure = "" if taken.value is None else f" {plain_number(taken.value)} {taken.unit}"
            yield f"{result.name}.{name}", _result(measurement_standing(result, taken)) + figure
            if taken.limit is not None and taken.sample_count:
                yield f"{result.name}.{name}.samples", f"unknown {taken.sample_count} count"
            if taken.warmup is not None:
                yield (
                    f"{result.name}.{name}.warmup",
                    f"unknown {plain_number(taken.warmup)} {taken.unit}",
                )
    for name in record.left_out:
        yield name, "skip"
    if record.target.emulated is None:
        yield "target-is-physical", "unknown"


def render(records: Sequence[Record]) -> bytes:
    cases = [
        (f"{record.target.name}.{name}" if len(records) > 1 else name, result)
        for record in records
        for name, result in _cases(record)
    ]
    ids = told_apart(re.sub(r"[^\w.-]+", "-", name).lstrip(".-") or "unnamed" for name, _ in cases)
    return "".join(
        f"{name} {result}\n" for name, (_, result) in zip(ids, cases, strict=True)
    ).encode()


FORMATS = {".txt": Format("result.txt", render)}
