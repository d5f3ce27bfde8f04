"""Checks a result folder: its files against the manifest, the manifest's signature, and the record's verdicts."""

from dataclasses import dataclass, field
from pathlib import Path

from hilbench._baseline import BASELINE
from hilbench._comparison import compare
from hilbench._manifest import MANIFEST, differences, files_below, read_manifest
from hilbench._record import Record
from hilbench._record_files import RECORD, DamagedRecord, find_records, read_record
from hilbench._rejudging import disagreements, unknown_kinds
from hilbench._results import EARLIER, EVIDENCE
from hilbench._signature import SIGNATURE, signer_of
from hilbench_toolchain._errors import UsageError


def result_folders(path: Path) -> list[Path]:
    """A folder that has lost its record or its manifest is still one, or the loss would pass unseen."""
    for pattern in ("", "*/"):
        if found := {file.parent for name in (RECORD, MANIFEST) for file in path.glob(pattern + name)}:
            return sorted(found)
    return [record.parent for record in find_records(path)]


@dataclass
class Verification:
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
        added = [name for name in files_below(self.folder, [RECORD, EVIDENCE]) if name not in hashes]
        self.mismatches += [f"{name}: not listed in {MANIFEST}" for name in added]
        if not self.mismatches:
            self.findings.append(f"{len(hashes):,} files match {MANIFEST}")
        known = {*hashes, RECORD, EVIDENCE, EARLIER, MANIFEST, SIGNATURE}
        if others := sorted(entry.name for entry in self.folder.iterdir() if entry.name not in known):
            self.findings.append(f"not checked, since the run did not write them: {', '.join(others)}")

    def _check_signature(self) -> None:
        if not (self.folder / SIGNATURE).exists():
            if self.trusted:
                self.mismatches.append(f"{SIGNATURE}: missing, though a signer is required")
            else:
                self.findings.append("not signed: this rules out accidents, but not a deliberate change")
        elif not (signer := signer_of(self.folder)):
            self.mismatches.append(f"{SIGNATURE}: not a good signature of {MANIFEST}; one of the two was changed")
        elif not self.trusted:
            self.findings.append(f"signed by the key {signer}, which could be anyone's; check whose with --signer")
        elif signer in self.trusted:
            self.findings.append(f"signed by the trusted key {signer}")
        else:
            self.mismatches.append(f"{SIGNATURE}: signed by the key {signer}, which is not a trusted one")

    def _check_verdicts(self, record: Record) -> None:
        problems = list(disagreements(record))
        if record.baseline:
            again = compare(read_record(self.folder / EVIDENCE / BASELINE), record, record.baseline.threshold)
            if (again.regressed, bool(again.gaps)) != (record.baseline.regressed, bool(record.baseline.gaps)):
                problems.append(f"the comparison with {EVIDENCE}/{BASELINE} does not come out as recorded")
        self.mismatches += [f"{RECORD}: {problem}" for problem in problems]
        if not problems:
            self.findings.append(f"the run's verdict, {record.verdict.upper()}, follows from its raw samples")
        if unknown := ", ".join(sorted(unknown_kinds(record))):
            self.findings.append(f"figures of these kinds are taken as recorded, since none is installed: {unknown}")
