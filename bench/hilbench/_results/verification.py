"""Checks a result folder: its files against the manifest, the manifest's signature, and the record's verdicts."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from hilbench._record import RULES, Comparison, Record
from hilbench._results.baseline import BASELINE
from hilbench._results.comparison import compare
from hilbench._results.contents import EARLIER, EVIDENCE
from hilbench._results.manifest import MANIFEST, differences, files_below, read_manifest
from hilbench._results.record_files import RECORD, DamagedRecord, find_records, read_record
from hilbench._results.rejudging import disagreements, unknown_kinds
from hilbench._results.signature import SIGNATURE, signer_of
from hilbench_base.errors import UsageError


def result_folders(path: Path) -> list[Path]:
    """A folder that has lost its record or its manifest is still one, or the loss would pass unseen."""
    for pattern in ("", "*/"):
        if found := {
            file.parent for name in (RECORD, MANIFEST) for file in path.glob(pattern + name)
        }:
            return sorted(found)
    return [record.parent for record in find_records(path)]


def _substance(comparison: Comparison) -> object:
    """All but its wording."""
    changes = [
        (each.scenario, each.measurement, each.old, each.new, each.verdict)
        for each in comparison.changes
    ]
    return changes, len(comparison.gaps)


@dataclass
class Verification:
    """What was found in one folder."""

    folder: Path
    trusted: set[str] | None = None  # fingerprints, one of which must have signed
    mismatches: list[str] = field(default_factory=list)
    findings: list[str] = field(default_factory=list)

    def run(self) -> None:
        self._check_files()
        if (self.folder / MANIFEST).is_file():
            self._check_signature()
        try:
            self._check_verdicts(read_record(self.folder / RECORD))
        except UsageError as error:
            # An intact record from a newer hilbench is no mismatch, but neither can it be called verified.
            if not self.mismatches and not isinstance(error, DamagedRecord):
                raise
            self.mismatches.append(str(error))

    def _check_files(self) -> None:
        try:
            hashes = read_manifest(self.folder)
        except UsageError as error:
            self.mismatches.append(str(error))
            return
        self.mismatches += differences(self.folder, hashes)
        added = [
            name for name in files_below(self.folder, [RECORD, EVIDENCE]) if name not in hashes
        ]
        self.mismatches += [f"{name}: not listed in {MANIFEST}" for name in added]
        if not self.mismatches:
            self.findings.append(f"{len(hashes):,} files match {MANIFEST}")
        known = {*hashes, RECORD, EVIDENCE, EARLIER, MANIFEST, SIGNATURE}
        if others := sorted(
            entry.name for entry in self.folder.iterdir() if entry.name not in known
        ):
            self.findings.append(
                f"not checked, since the run did not write them: {', '.join(others)}"
            )

    def _check_signature(self) -> None:
        if not (self.folder / SIGNATURE).exists():
            if self.trusted:
                self.mismatches.append(f"{SIGNATURE}: missing, though a signer is required")
            else:
                self.findings.append(
                    "not signed: this rules out accidents, but not a deliberate change"
                )
        elif not (signer := signer_of(self.folder)):
            self.mismatches.append(
                f"{SIGNATURE}: not a good signature of {MANIFEST}; one of the two was changed"
            )
        elif not self.trusted:
            self.findings.append(
                f"signed by the key {signer}, which could be anyone's; check whose with --signer"
            )
        elif signer in self.trusted:
            self.findings.append(f"signed by the trusted key {signer}")
        else:
            self.mismatches.append(
                f"{SIGNATURE}: signed by the key {signer}, which is not a trusted one"
            )

    def _check_verdicts(self, record: Record) -> None:
        problems = [*disagreements(record), *self._problems_with_the_comparison(record)]
        self.mismatches += [f"{RECORD}: {problem}" for problem in problems]
        if not problems:
            self.findings.append(
                f"the run's verdict, {record.verdict.upper()}, follows from its raw samples"
            )
        current = "" if record.rules == RULES else f"; a new run is judged by rules {RULES}"
        self.findings.append(
            f"judged again by rules {record.rules}, which judged it first{current}"
        )
        if record.rules == 1:
            self.findings.append(
                "under rules 1, a skip, an error or a failed assertion is taken as recorded"
            )
        if record.baseline and record.rules < RULES:
            self.findings.append(
                f"the comparison with the baseline, made under rules {record.rules}, is taken as recorded"
            )
        if unknown := ", ".join(sorted(unknown_kinds(record))):
            self.findings.append(
                f"figures of these kinds are taken as recorded, since none is installed: {unknown}"
            )
            if record.baseline:
                self.findings.append("so is the comparison with the baseline, which needs them")

    def _problems_with_the_comparison(self, record: Record) -> Iterator[str]:
        kept = self.folder / EVIDENCE / BASELINE
        if not record.baseline:
            if kept.exists():
                yield f"it holds no comparison with {EVIDENCE}/{BASELINE}"
            return
        baseline = read_record(kept)
        if record.rules == RULES and not unknown_kinds(record):
            again = compare(baseline, record, record.baseline.threshold)
            if _substance(again) != _substance(record.baseline):
                yield f"the comparison with {EVIDENCE}/{BASELINE} does not come out as recorded"
