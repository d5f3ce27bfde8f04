"""The earlier run that a run is held to."""

from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path

from hilbench._record import Record
from hilbench._record.target_info import TargetInfo
from hilbench._results.comparison import compare, parse_threshold, target_differences
from hilbench._results.record_files import RECORD, find_records, read_record
from hilbench_base.errors import UsageError
from hilbench_base.output import write_output

BASELINE = "baseline.json"


@dataclass(frozen=True)
class Baseline:
    """One target's earlier run."""

    path: Path  # names this run alone
    record: Record
    threshold: float | None

    def check(self, target: TargetInfo) -> None:
        """Refuses a target that is unlike the one that the baseline was made on."""
        if differences := target_differences(self.record.target, target):
            raise UsageError(
                f"{self.path}: the baseline's target is unlike ({'; '.join(differences)});"
                " make a new one"
            )

    def apply(self, record: Record, evidence: Path) -> None:
        """Puts the comparison in the record, and a copy of the baseline among the evidence.

        From that copy, `verify` makes the comparison again.
        """
        record.baseline = compare(self.record, record, self.threshold)
        write_output(evidence / BASELINE, self.record.model_dump_json().encode())


def read_baselines(
    folder: Path | None, threshold_text: str | None, targets: Collection[str]
) -> dict[str, Baseline]:
    """The baseline of each target, by its name.

    Read them before any result folder is opened, since that may move these very runs aside.
    """
    if not folder:
        return {}
    threshold = parse_threshold(threshold_text)
    baselines = []
    for path in find_records(folder):
        run_path = path.parent if path.name == RECORD else path
        baselines.append(Baseline(run_path, read_record(path), threshold))

    names = [baseline.record.target.name for baseline in baselines]
    prefix = f"{folder}: holds results of {', '.join(names)}"
    for target in targets:
        if names.count(target) != 1:
            raise UsageError(f"{prefix}; a baseline must be one run on {target}")
    if lacking := [name for name in names if name not in targets]:
        fix = "add each as a target, or give one target's own folder as the baseline"
        raise UsageError(f"{prefix}, and this run lacks {', '.join(lacking)}; {fix}")
    return dict(zip(names, baselines, strict=True))
