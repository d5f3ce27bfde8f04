"""The earlier run that a run is held to."""

from pathlib import Path

from hilbench._comparison import compare, parse_threshold, unlikeness
from hilbench._record import Record
from hilbench._record_files import find_records, read_record
from hilbench._target_info import TargetInfo
from hilbench_toolchain._errors import UsageError
from hilbench_toolchain._output import write_output

BASELINE = "baseline.json"


class Baseline:
    def __init__(self, folder: Path, target: str, threshold: str | None) -> None:
        """Read at once, since the new run may be about to move this very folder aside."""
        self._folder, self._threshold = folder, parse_threshold(threshold)
        records = [read_record(path) for path in find_records(folder)]
        alike = [record for record in records if record.target.name == target]
        if len(alike) != 1:
            held = ", ".join(record.target.name for record in records)
            raise UsageError(f"{folder}: holds results of {held}; a baseline must be one run on {target}")
        (self._record,) = alike

    def check(self, target: TargetInfo) -> None:
        if unlike := unlikeness(self._record.target, target):
            raise UsageError(f"{self._folder}: the baseline's target is unlike ({'; '.join(unlike)}); make a new one")

    def apply(self, record: Record, evidence: Path) -> None:
        """Keeps a copy among the evidence, from which `verify` makes the comparison again."""
        record.baseline = compare(self._record, record, self._threshold)
        write_output(evidence / BASELINE, self._record.model_dump_json().encode())
