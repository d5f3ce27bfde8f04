"""Checks a result folder's files, its signature and its record's verdicts."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from hilbench._record import RULES, Comparison, Record
from hilbench._record.explanation import METHOD
from hilbench._results.baseline import BASELINE
from hilbench._results.comparison import compare
from hilbench._results.contents import EARLIER, EVIDENCE
from hilbench._results.manifest import MANIFEST, differences, files_below, read_manifest
from hilbench._results.migration import migrate
from hilbench._results.record_files import (
    RECORD,
    DamagedRecord,
    find_records,
    read_record,
    read_record_as_stored,
)
from hilbench._results.rejudging import disagreements, unknown_kinds
from hilbench._results.signature import SIGNATURE, signer_of
from hilbench_base.errors import UsageError


def result_folders(path: Path) -> list[Path]:
    """The folder itself, or else the result folders in it.

    One that has lost its record or its manifest still counts, or the loss would pass unseen.
    """
    for prefix in ("", "*/"):
        folders = {file.parent for name in (RECORD, MANIFEST) for file in path.glob(prefix + name)}
        if folders:
            return sorted(folders)
    return [record.parent for record in find_records(path)]


def _without_wording(comparison: Comparison) -> object:
    changes = [
        (change.scenario, change.measurement, change.old, change.new, change.verdict)
        for change in comparison.changes
    ]
    return changes, len(comparison.gaps)


def _is_explained_alike(recorded: Comparison, recomputed: Comparison) -> bool:
    if recorded.explained_by is None:  # an earlier release explained nothing
        return not recorded.explanations
    return recorded.explained_by == METHOD and recorded.explanations == recomputed.explanations


def _describe_scope(record: Record) -> Iterator[str]:
    """By which rules the record was judged again, and what could not be."""
    current = "" if record.rules == RULES else f"; a new run is judged by rules {RULES}"
    yield f"judged again by rules {record.rules}, which judged it first{current}"
    if record.rules == 1:
        yield "under rules 1, a skip, an error or a failed assertion is taken as recorded"
    if record.baseline and record.rules < RULES:
        yield (
            f"the comparison with the baseline, made under rules {record.rules}, "
            "is taken as recorded"
        )
    if unknown := ", ".join(sorted(unknown_kinds(record))):
        yield f"figures of these kinds are taken as recorded, since none is installed: {unknown}"
        if record.baseline:
            yield "so is the comparison with the baseline, which needs them"


@dataclass
class Verification:
    """The checks of one folder. It is verified if `run` leaves no mismatch."""

    folder: Path
    trusted: set[str] | None = None  # fingerprints, one of which must have signed
    mismatches: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)  # what holds, and what was not checked

    def run(self) -> None:
        self._check_files()
        if (self.folder / MANIFEST).is_file():
            self._check_signature()
        try:
            self._check_verdicts(read_record_as_stored(self.folder / RECORD))
        except UsageError as error:
            # An intact record from a newer hilbench is no mismatch, but neither is it verified.
            if not self.mismatches and not isinstance(error, DamagedRecord):
                raise
            self.mismatches.append(str(error))

    def _note(self, text: str) -> None:
        self.notes.append(text)

    def _mismatch(self, file_name: str, problem: str) -> None:
        self.mismatches.append(f"{file_name}: {problem}")

    def _check_files(self) -> None:
        try:
            hashes = read_manifest(self.folder)
        except UsageError as error:
            self.mismatches.append(str(error))
            return
        self.mismatches += differences(self.folder, hashes)
        for name in files_below(self.folder, [RECORD, EVIDENCE]):
            if name not in hashes:
                self._mismatch(name, f"not listed in {MANIFEST}")
        if not self.mismatches:
            self._note(f"{len(hashes):,} files match {MANIFEST}")
        ours = {*hashes, RECORD, EVIDENCE, EARLIER, MANIFEST, SIGNATURE}
        others = sorted(entry.name for entry in self.folder.iterdir() if entry.name not in ours)
        if others:
            self._note(f"not checked, since the run did not write them: {', '.join(others)}")

    def _check_signature(self) -> None:
        if not (self.folder / SIGNATURE).exists():
            if self.trusted:
                self._mismatch(SIGNATURE, "missing, though a signer is required")
            else:
                self._note("not signed: this rules out accidents, but not a deliberate change")
            return
        signer = signer_of(self.folder)
        if not signer:
            problem = f"not a good signature of {MANIFEST}; one of the two was changed"
            self._mismatch(SIGNATURE, problem)
        elif not self.trusted:
            caution = "which could be anyone's; check whose with --signer"
            self._note(f"signed by the key {signer}, {caution}")
        elif signer in self.trusted:
            self._note(f"signed by the trusted key {signer}")
        else:
            self._mismatch(SIGNATURE, f"signed by the key {signer}, which is not a trusted one")

    def _check_verdicts(self, record: Record) -> None:
        problems = list(disagreements(record))
        migrate(record)  # only now, so that nothing which it fills in is taken for the record's own
        problems += self._comparison_problems(record)
        for problem in problems:
            self._mismatch(RECORD, problem)
        if not problems:
            self._note(f"the run's verdict, {record.verdict.upper()}, follows from its raw samples")
        for note in _describe_scope(record):
            self._note(note)

    def _comparison_problems(self, record: Record) -> Iterator[str]:
        baseline_path = self.folder / EVIDENCE / BASELINE
        if not record.baseline:
            if baseline_path.exists():
                yield f"it holds no comparison with {EVIDENCE}/{BASELINE}"
            return
        if (record.baseline.explained_by or 0) > METHOD:
            problem = "its changes were explained by a newer hilbench's method"
            raise UsageError(f"{self.folder / RECORD}: {problem}; upgrade it")
        baseline = read_record(baseline_path)
        if record.rules == RULES and not unknown_kinds(record):
            recomputed = compare(baseline, record, record.baseline.threshold)
            if _without_wording(recomputed) != _without_wording(record.baseline):
                yield f"the comparison with {EVIDENCE}/{BASELINE} does not come out as recorded"
            elif not _is_explained_alike(record.baseline, recomputed):
                yield f"what explains the changes from {EVIDENCE}/{BASELINE} is not as recorded"
        elif record.rules == 1 and record.baseline.explanations:
            yield "it claims rules 1, but explains its changes as only later releases do"
        if record.baseline.label not in ("", baseline.label):
            yield f"the baseline's label is not the one in {EVIDENCE}/{BASELINE}"
