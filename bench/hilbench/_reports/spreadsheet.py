"""CSV: a row for each scenario, then one for each of its measurements."""

import csv
import io
from collections.abc import Iterator, Sequence

from hilbench._record import Record, ScenarioResult
from hilbench._reports import Format
from hilbench._reports.basis import basis_of
from hilbench._reports.conditions import (
    describe_arguments,
    describe_cpu,
    describe_exposure,
    describe_fault,
    fault_name,
)
from hilbench._reports.phrases import EMULATED_FLAGS, plain_number, visible
from hilbench._reports.requirements import requirement_id
from hilbench._reports.verdicts import (
    NOTHING_REQUIRED,
    ShownVerdict,
    measurement_verdict,
    scenario_verdict,
)

# Scripts may read these by position, so a new one goes at the end.
_COLUMNS = [
    "subject",
    "target",
    "emulated",
    "clock",
    "started",
    "run_verdict",
    "scenario",
    "kind",
    "requirement",
    "measurement",
    "verdict",
    "unit",
    "value",
    "limit",
    "interval_low",
    "interval_high",
    "outcome",
    "reason",
    "samples",
    "basis",
    "warmup",
    "fault",
    "fault_description",
    "exposure",
    "description",
    "arguments",
    "cpu",
    "ram",
    "counts",
]
_NUMBER_COLUMNS = {"value", "limit", "interval_low", "interval_high", "samples", "warmup", "ram"}
_FORMULA_STARTS = tuple("=+-@＝＋－＠")


def _escape(column: str, cell: str) -> str:
    """A spreadsheet would run text that begins like a formula."""
    if column in _NUMBER_COLUMNS:
        return cell
    text = visible(cell)
    return f"'{text}" if text.lstrip().startswith(_FORMULA_STARTS) else text


def _verdict_cell(verdict: ShownVerdict) -> str:
    return "" if verdict in ("unlimited", "unjudged") else verdict


def _run_cells(record: Record) -> dict[str, str]:
    return {
        "subject": record.subject.name,
        "target": record.target.name,
        "emulated": EMULATED_FLAGS[record.target.emulated],
        "clock": record.target.clock,
        "started": record.started,
        "run_verdict": record.verdict,
        "cpu": describe_cpu(record.target),
        "ram": plain_number(record.target.ram),
    }


def _scenario_cells(record: Record, result: ScenarioResult) -> dict[str, str]:
    verdict = scenario_verdict(result)
    return {
        "requirement": record.report.requirements.get(result.name, ""),
        "verdict": _verdict_cell(verdict),
        "outcome": result.outcome or "",
        "reason": NOTHING_REQUIRED if verdict == "unlimited" else result.reason,
        "fault": fault_name(result),
        "fault_description": describe_fault(result),
        "exposure": describe_exposure(result),
        "description": result.description,
        "arguments": describe_arguments(result),
    }


def _measurement_cells(record: Record, result: ScenarioResult, name: str) -> dict[str, str]:
    measurement = result.measurements[name]
    low, high = measurement.interval or (None, None)
    return {
        "requirement": requirement_id(record, result, name),
        "measurement": name,
        "verdict": _verdict_cell(measurement_verdict(result, measurement)),
        "unit": measurement.unit,
        "value": plain_number(measurement.value),
        "limit": plain_number(measurement.limit),
        "interval_low": plain_number(low),
        "interval_high": plain_number(high),
        "samples": plain_number(measurement.sample_count),
        "basis": basis_of(record.target, result, name).full,
        "warmup": plain_number(measurement.warmup),
        "counts": measurement.self_reported.unit if measurement.self_reported else "",
    }


def _rows(record: Record) -> Iterator[dict[str, str]]:
    run_cells = _run_cells(record)
    for result in record.scenarios:
        shared = run_cells | {"scenario": result.name, "kind": result.kind}
        yield shared | _scenario_cells(record, result)
        for name in result.measurements:
            yield shared | _measurement_cells(record, result, name)


def render(records: Sequence[Record]) -> bytes:
    output = io.StringIO()
    writer = csv.DictWriter(output, _COLUMNS)
    writer.writeheader()
    for record in records:
        for row in _rows(record):
            writer.writerow({column: _escape(column, cell) for column, cell in row.items()})
    return output.getvalue().encode()


FORMATS = {".csv": Format("measurements.csv", render)}
