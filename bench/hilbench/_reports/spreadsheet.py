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
from hilbench._reports.standing import (
    NOTHING_REQUIRED,
    Standing,
    measurement_standing,
    scenario_standing,
)

# Scripts may read these by position, so a new one goes at the end.
_COLUMNS = [
    *(
        "subject",
        "target",
        "emulated",
        "clock",
        "started",
        "run_verdict",
        "scenario",
        "kind",
        "requirement",
    ),
    *(
        "measurement",
        "verdict",
        "unit",
        "value",
        "limit",
        "interval_low",
        "interval_high",
        "outcome",
        "reason",
    ),
    *(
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
    ),
]
_NUMBERS = {"value", "limit", "interval_low", "interval_high", "samples", "warmup", "ram"}


def _text(words: str) -> str:
    """A spreadsheet would run a cell that begins like a formula."""
    words = visible(words)
    return f"'{words}" if words.lstrip().startswith(tuple("=+-@＝＋－＠")) else words


def _verdict(standing: Standing) -> str:
    return "" if standing in ("unlimited", "unjudged") else standing


def _of_run(record: Record) -> dict[str, str]:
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


def _of_scenario(result: ScenarioResult) -> dict[str, str]:
    standing = scenario_standing(result)
    return {
        "verdict": _verdict(standing),
        "outcome": result.outcome or "",
        "reason": NOTHING_REQUIRED if standing == "unlimited" else result.reason,
        "fault": fault_name(result),
        "fault_description": describe_fault(result),
        "exposure": describe_exposure(result),
        "description": result.description,
        "arguments": describe_arguments(result),
    }


def _of_measurement(record: Record, result: ScenarioResult, name: str) -> dict[str, str]:
    taken = result.measurements[name]
    low, high = taken.interval or (None, None)
    return {
        "measurement": name,
        "verdict": _verdict(measurement_standing(result, taken)),
        "unit": taken.unit,
        "value": plain_number(taken.value),
        "limit": plain_number(taken.limit),
        "interval_low": plain_number(low),
        "interval_high": plain_number(high),
        "samples": plain_number(taken.sample_count),
        "basis": basis_of(record.target, result, name).full,
        "warmup": plain_number(taken.warmup),
    }


def _rows(record: Record) -> Iterator[dict[str, str]]:
    run, ids = _of_run(record), record.report.requirements
    for result in record.scenarios:
        shared = run | {
            "scenario": result.name,
            "kind": result.kind,
            "requirement": ids.get(result.name, ""),
        }
        yield shared | _of_scenario(result)
        for name in result.measurements:
            requirement = ids.get(f"{result.name}.{name}", shared["requirement"])
            yield shared | {"requirement": requirement} | _of_measurement(record, result, name)


def render(records: Sequence[Record]) -> bytes:
    output = io.StringIO()
    writer = csv.DictWriter(output, _COLUMNS)
    writer.writeheader()
    for record in records:
        for row in _rows(record):
            writer.writerow(
                {
                    column: cell if column in _NUMBERS else _text(cell)
                    for column, cell in row.items()
                }
            )
    return output.getvalue().encode()


FORMATS = {".csv": Format("measurements.csv", render)}
