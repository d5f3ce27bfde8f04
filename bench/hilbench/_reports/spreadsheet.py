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
from hilbench._reports.predictions import Pairing, pairings
from hilbench._reports.requirements import requirement_id
from hilbench._reports.simulation import PARTS
from hilbench._reports.verdicts import (
    NOTHING_REQUIRED,
    ShownVerdict,
    measurement_verdict,
    scenario_verdict,
)

_TIME_COLUMNS = {f"time_{part}": part for part in (*PARTS, "in_kernel")}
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
    "band_low",
    "band_high",
    *_TIME_COLUMNS,
    "board",
    "board_value",
    "in_band",
    "label",
]
_NUMBER_COLUMNS = {
    "value",
    "limit",
    "interval_low",
    "interval_high",
    "samples",
    "warmup",
    "ram",
    "band_low",
    "band_high",
    "board_value",
    *_TIME_COLUMNS,
}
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
        "label": record.label,
        "cpu": describe_cpu(record.target),
        "ram": plain_number(record.target.ram),
    }


def _scenario_cells(record: Record, result: ScenarioResult) -> dict[str, str]:
    verdict = scenario_verdict(result)
    return {
        "requirement": record.report.requirements.get(result.name, ""),
        "verdict": result.verdict if verdict == "undecided" else _verdict_cell(verdict),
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
    band_low, band_high = measurement.band or (None, None)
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
        "band_low": plain_number(band_low),
        "band_high": plain_number(band_high),
    } | _time_cells(result, measurement.series or name)


def _time_cells(result: ScenarioResult, series: str) -> dict[str, str]:
    spent = result.details.time_spent.get(series)
    if not spent:
        return {}
    return {column: plain_number(getattr(spent, part)) for column, part in _TIME_COLUMNS.items()}


def _rows(record: Record) -> Iterator[dict[str, str]]:
    run_cells = _run_cells(record)
    for result in record.scenarios:
        shared = run_cells | {"scenario": result.name, "kind": result.kind}
        yield shared | _scenario_cells(record, result)
        for name in result.measurements:
            yield shared | _measurement_cells(record, result, name)


def _prediction_rows(pairing: Pairing) -> Iterator[dict[str, str]]:
    shared = _run_cells(pairing.simulated) | {"kind": "prediction", "board": pairing.board_name}
    for prediction in pairing.predictions:
        yield shared | {
            "scenario": prediction.scenario,
            "measurement": f"{prediction.name}.error",
            "unit": "ratio",
            "value": plain_number(prediction.error),
            "basis": "simulated, against a physical board",
            "board_value": plain_number(prediction.on_board),
            "in_band": "true" if prediction.is_in_band else "false",
        }
    for remark in pairing.remarks:
        yield shared | {"reason": remark}


def render(records: Sequence[Record]) -> bytes:
    output = io.StringIO()
    writer = csv.DictWriter(output, _COLUMNS)
    writer.writeheader()
    rows = [row for record in records for row in _rows(record)]
    rows += [row for pairing in pairings(records) for row in _prediction_rows(pairing)]
    for row in rows:
        writer.writerow({column: _escape(column, cell) for column, cell in row.items()})
    # Without the byte order mark, Excel reads the file in the system's old code page.
    return output.getvalue().encode("utf-8-sig")


FORMATS = {".csv": Format("measurements.csv", render)}
