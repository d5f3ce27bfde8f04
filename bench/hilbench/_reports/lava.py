"""LAVA's result.txt: `id pass|fail|skip|unknown [measurement [units]]` on each line."""

import re
from collections.abc import Iterator, Sequence

from hilbench._record import Record, ScenarioResult
from hilbench._reports import Format
from hilbench._reports.phrases import plain_number, unique_names
from hilbench._reports.verdicts import measurement_verdict, scenario_verdict

_LAVA_RESULTS = {"pass": "pass", "fail": "fail", "skipped": "skip"}

_Case = tuple[str, str]  # a name, and the rest of its line


def _lava_result(verdict: str) -> str:
    return _LAVA_RESULTS.get(verdict, "unknown")


def _measurement_cases(result: ScenarioResult) -> Iterator[_Case]:
    for name, measurement in result.measurements.items():
        case = f"{result.name}.{name}"
        line = _lava_result(measurement_verdict(result, measurement))
        if measurement.value is not None:
            line += f" {plain_number(measurement.value)} {measurement.unit}"
        yield case, line
        if measurement.self_reported:
            yield f"{case}.self-reported", "unknown"
        if measurement.limit is not None and measurement.sample_count:
            yield f"{case}.samples", f"unknown {measurement.sample_count} count"
        if measurement.warmup is not None:
            yield f"{case}.warmup", f"unknown {plain_number(measurement.warmup)} {measurement.unit}"


def _cases(record: Record) -> Iterator[_Case]:
    prefix = "run-on-emulated" if record.target.emulated else "run-on"
    yield f"{prefix}-{record.target.name}", _lava_result(record.verdict)
    for result in record.scenarios:
        yield result.name, _lava_result(scenario_verdict(result))
        yield from _measurement_cases(result)
    for name in record.left_out:
        yield name, "skip"
    if record.target.emulated is None:
        yield "target-is-physical", "unknown"


def _case_id(name: str) -> str:
    return re.sub(r"[^\w.-]+", "-", name).lstrip(".-") or "unnamed"


def render(records: Sequence[Record]) -> bytes:
    ids = []
    results = []
    for record in records:
        prefix = f"{record.target.name}." if len(records) > 1 else ""
        for name, result in _cases(record):
            ids.append(_case_id(prefix + name))
            results.append(result)
    cases = zip(unique_names(ids), results, strict=True)
    return "".join(f"{case_id} {result}\n" for case_id, result in cases).encode()


FORMATS = {".txt": Format("result.txt", render)}
