"""Bencher Metric Format: a benchmark for each figure, under the measure that suits its unit.

This is the format's version 0, which Bencher's `json` adapter also reads in a project of version 1.
"""

import hashlib
import json
from collections import Counter
from collections.abc import Iterator, Sequence

from hilbench._judging.breakdowns import has_broken_down
from hilbench._record import Measurement, Record, ScenarioResult
from hilbench._reports import Format
from hilbench._reports.basis import basis_of
from hilbench._reports.phrases import visible
from hilbench._reports.verdicts import has_sound_figures
from hilbench_base.errors import UsageError

PREFIX = "hilbench/"  # of every name; JSON has no other place to say who wrote it

_LONGEST_NAME = 1024  # bytes, which is Bencher's limit
_HASH_DIGITS = 12
_NANOSECONDS = 1e9  # in a second

_Metric = dict[str, float]


def _measure(measurement: Measurement) -> str:
    """A threshold in Bencher is for one measure and one direction, so none mixes directions."""
    is_higher_better = measurement.better == "higher"
    if measurement.unit == "s":
        measure = "latency"
    elif measurement.unit == "count" and measurement.nature == "rate" and is_higher_better:
        return "throughput"
    elif measurement.nature == "instructions":
        measure = "instructions"
    else:
        measure = measurement.unit
    return f"{measure}-higher-is-better" if is_higher_better else measure


def _metric(measurement: Measurement, value: float) -> _Metric:
    metric = {"value": value}
    # Beside a band, the samples' own interval would claim more than is known.
    if ends := measurement.band or measurement.interval:
        metric["lower_value"], metric["upper_value"] = ends
    if measurement.unit == "s":
        return {key: round(seconds * _NANOSECONDS, 3) for key, seconds in metric.items()}
    return metric


def _name_part(text: str) -> str:
    """So that two figures never get one name."""
    for character in "%/\t\n":
        text = text.replace(character, f"%{ord(character):02X}")
    return visible(text)


def _name(record: Record, result: ScenarioResult, figure: str) -> str:
    """Its marks are part of it, so that an emulated figure never joins a board's series."""
    parts = (record.subject.name, record.target.name, result.name, figure)
    path = PREFIX + "/".join(map(_name_part, parts))
    marks = basis_of(record.target, result, figure).provenance
    ending = f" ({marks})" if marks else ""
    if len((path + ending).encode()) > _LONGEST_NAME:
        ending = f"~{hashlib.sha256(path.encode()).hexdigest()[:_HASH_DIGITS]}{ending}"
        path = path.encode()[: _LONGEST_NAME - len(ending)].decode(errors="ignore")
    return path + ending


def _benchmarks(record: Record) -> Iterator[tuple[str, dict[str, _Metric]]]:
    for result in record.scenarios:
        if not has_sound_figures(result) or _has_wrong_outcome(result):
            continue
        for figure, measurement in result.measurements.items():
            if measurement.value is not None:
                metric = _metric(measurement, measurement.value)
                yield _name(record, result, figure), {_measure(measurement): metric}


def _has_wrong_outcome(result: ScenarioResult) -> bool:
    return bool(result.expect) and has_broken_down(result)


def render(records: Sequence[Record]) -> bytes:
    benchmarks = [benchmark for record in records for benchmark in _benchmarks(record)]
    for name, count in Counter(name for name, _ in benchmarks).items():
        if count > 1:
            raise UsageError(
                f"{count} runs have the figure {name}, and Bencher takes one build at a time;"
                " export each run by itself"
            )
    return (json.dumps(dict(benchmarks), indent=1, ensure_ascii=False) + "\n").encode()


FORMATS = {".json": Format("bencher.json", render, on_every_run=False)}
