"""The names in a result folder, and whether the file under each is a run's or a user's."""

import re
from collections.abc import Iterator
from pathlib import Path

import pydantic_core

from hilbench._reports import formats
from hilbench._results.baseline import BASELINE
from hilbench._results.manifest import MANIFEST, read_manifest
from hilbench._results.record_files import LARGEST_RECORD, RECORD
from hilbench._results.report_files import is_our_report
from hilbench._results.signature import SIGNATURE, is_our_signature
from hilbench_base.cache import file_sha256
from hilbench_base.errors import UsageError

EVIDENCE = "evidence"  # the folder of a run's logs
EARLIER = "earlier"  # the folder into which earlier runs are moved
RECORD_DRAFT = f".{RECORD}.draft"

_RECORD_KEYS = {"format", "bench_version", "suite", "subject", "target", "scenarios"}
_EARLIER_RUN = re.compile(r"\d{8}T\d{6}Z-\w+")
_EVIDENCE_FOLDER = re.compile(r"reference|\d{2,}-[^/]+(/reference)?")
# A run that was killed has no manifest, so its evidence is known by its names.
_EVIDENCE_FILE = re.compile(
    r"(reference/)?(build|boot|console)\.log"
    rf"|\.?{re.escape(BASELINE)}(\.\d+\.draft)?"
    r"|\d{2,}-[^/]+/.+\.(log|jsonl)"
    r"|\d{2,}-[^/]+/(reference/)?outputs/.+"
    r"|\d{2,}-[^/]+/(reference/)?(core|\.core\.\d+\.draft)"
)
_NOT_OURS = "the bench did not write it"
_CHANGED = "it has been changed since the run that wrote it"

_Hashes = dict[str, str] | None  # by name; None if the folder has no manifest of a run's


def earlier_run_in(folder: Path) -> list[Path]:
    """What an earlier run left there, record first. Raises if a run would touch anything else."""
    try:
        hashes = _manifest_hashes(folder)
        for path, problem in _obstacles(folder, hashes):
            fix = "move it, or choose another folder"
            raise UsageError(f"{path}: {problem}, so no results were written; {fix}")
        reports = [name for name in _report_names() if _is_report(folder, name, hashes)]
    except OSError as error:
        problem = f"cannot read it ({error.strerror})"
        raise UsageError(f"{error.filename}: {problem}; choose another folder") from None
    paths = [folder / name for name in (RECORD, EVIDENCE, *reports, SIGNATURE, MANIFEST)]
    return [path for path in paths if path.exists()]


def _report_names() -> list[str]:
    return [report_format.name for report_format in formats().values()]


def _manifest_hashes(folder: Path) -> _Hashes:
    try:
        hashes = read_manifest(folder)
    except UsageError:
        return None
    our_names = {RECORD, EVIDENCE, *_report_names()}
    top_names = {name.split("/")[0] for name in hashes}
    if RECORD in hashes and top_names <= our_names:
        return hashes
    return None


def _obstacles(folder: Path, hashes: _Hashes) -> Iterator[tuple[Path, str]]:
    """Each file that a new run would move or replace and must not, with the reason."""
    reports = [
        report_format.name for report_format in formats().values() if report_format.on_every_run
    ]
    for name in (RECORD, RECORD_DRAFT, MANIFEST, SIGNATURE, EVIDENCE, EARLIER, *reports):
        path = folder / name
        is_right_type = path.is_dir() if name in (EVIDENCE, EARLIER) else path.is_file()
        if path.is_symlink() or (path.exists() and not is_right_type):
            yield path, _NOT_OURS
    has_record = (folder / RECORD).exists()
    if has_record and not _is_record(folder / RECORD):
        yield folder / RECORD, "it is not a run's record"
    if (folder / MANIFEST).exists() and hashes is None:
        yield folder / MANIFEST, "it is not a run's manifest"
    if (folder / SIGNATURE).exists() and not is_our_signature(folder / SIGNATURE):
        yield folder / SIGNATURE, _NOT_OURS
    if (folder / EVIDENCE).exists():
        if not has_record and hashes is None:
            yield folder / EVIDENCE, _NOT_OURS
        for path in _added_evidence(folder, hashes):
            yield path, _NOT_OURS
    for name, expected in (hashes or {}).items():
        if (folder / name).is_file() and file_sha256(folder / name) != expected:
            yield folder / name, _CHANGED
    for name in reports:
        if (folder / name).exists() and not _is_report(folder, name, hashes):
            yield folder / name, _NOT_OURS
    if (folder / EARLIER).exists() and not _holds_earlier_runs(folder / EARLIER):
        yield folder / EARLIER, _NOT_OURS


def _is_record(path: Path) -> bool:
    """Of any format, and whether or not this version could read it."""
    if path.stat().st_size > LARGEST_RECORD:
        return False
    try:
        content = pydantic_core.from_json(path.read_bytes())
    except ValueError:
        return False
    return isinstance(content, dict) and content.keys() >= _RECORD_KEYS


def _is_report(folder: Path, name: str, hashes: _Hashes) -> bool:
    path = folder / name
    if path.is_symlink() or not path.is_file():
        return False
    # One that the manifest lacks may have come from `hilbench report`, or from a run that was
    # killed as it ended.
    return name in (hashes or {}) or is_our_report(path)


def _added_evidence(folder: Path, hashes: _Hashes) -> Iterator[Path]:
    for path in sorted((folder / EVIDENCE).rglob("*")):
        name = path.relative_to(folder / EVIDENCE).as_posix()
        if path.is_symlink():
            is_ours = False
        elif path.is_dir():  # one that has files is judged by them
            is_ours = any(path.iterdir()) or bool(_EVIDENCE_FOLDER.fullmatch(name))
        elif hashes is None:
            is_ours = bool(_EVIDENCE_FILE.fullmatch(name))
        else:
            is_ours = f"{EVIDENCE}/{name}" in hashes
        if not is_ours:
            yield path


def _holds_earlier_runs(earlier: Path) -> bool:
    """Nothing in it is ever changed, so a user may rename a run there, or leave a note."""
    runs = list(earlier.iterdir())
    return not runs or any(_EARLIER_RUN.fullmatch(run.name) or _has_record(run) for run in runs)


def _has_record(folder: Path) -> bool:
    return (folder / RECORD).is_file() and _is_record(folder / RECORD)
