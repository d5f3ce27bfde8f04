"""The names in a result folder, and whether what stands under them is a run's or a user's."""

import base64
import re
from collections.abc import Iterator
from pathlib import Path

import pydantic_core

from hilbench._reports import formats
from hilbench._results.baseline import BASELINE
from hilbench._results.manifest import MANIFEST, read_manifest
from hilbench._results.record_files import LARGEST_RECORD, RECORD
from hilbench._results.report_files import is_our_report
from hilbench._results.signature import SIGNATURE
from hilbench_base.cache import file_sha256
from hilbench_base.errors import UsageError

EVIDENCE = "evidence"
EARLIER = "earlier"
RECORD_DRAFT = f".{RECORD}.draft"

_RECORD_KEYS = {"format", "bench_version", "suite", "subject", "target", "scenarios"}
_EARLIER_RUN = re.compile(r"\d{8}T\d{6}Z-\w+")
_EVIDENCE_FOLDER = re.compile(r"reference|\d{2,}-[^/]+(/reference)?")
# A run that was killed has no manifest, so its evidence is known by its names.
_EVIDENCE_FILE = re.compile(
    rf"(reference/)?(build|boot|console)\.log|\.?{re.escape(BASELINE)}(\.\d+\.draft)?|\d{{2,}}-[^/]+/.+\.(log|jsonl)"
)
_NOT_OURS = "the bench did not write it"
_CHANGED = "it has been changed since the run that wrote it"


def earlier_run_in(folder: Path) -> list[Path]:
    """What an earlier run left there, its record first. Raises if a run would touch anything else."""
    try:
        hashes = _hashes(folder)
        for path, problem in _obstacles(folder, hashes):
            raise UsageError(
                f"{path}: {problem}, so no results were written; move it, or choose another folder"
            )
        reports = [
            form.name for form in formats().values() if _is_report(folder, form.name, hashes)
        ]
    except OSError as error:
        raise UsageError(
            f"{error.filename}: cannot read it ({error.strerror}); choose another folder"
        ) from None
    return [
        folder / name
        for name in (RECORD, EVIDENCE, *reports, SIGNATURE, MANIFEST)
        if (folder / name).exists()
    ]


def _hashes(folder: Path) -> dict[str, str] | None:
    """Those of the manifest, if there is one and it is a run's."""
    try:
        hashes = read_manifest(folder)
    except UsageError:
        return None
    names = {RECORD, EVIDENCE, *(form.name for form in formats().values())}
    return (
        hashes if RECORD in hashes and all(name.split("/")[0] in names for name in hashes) else None
    )


def _obstacles(folder: Path, hashes: dict[str, str] | None) -> Iterator[tuple[Path, str]]:
    reports = [form.name for form in formats().values() if form.on_every_run]
    for name in (RECORD, RECORD_DRAFT, MANIFEST, SIGNATURE, EVIDENCE, EARLIER, *reports):
        path = folder / name
        is_right_kind = path.is_dir() if name in (EVIDENCE, EARLIER) else path.is_file()
        if path.is_symlink() or (path.exists() and not is_right_kind):
            yield path, _NOT_OURS
    has_record = (folder / RECORD).exists()
    if has_record and not _is_record(folder / RECORD):
        yield folder / RECORD, "it is not a run's record"
    if (folder / MANIFEST).exists() and hashes is None:
        yield folder / MANIFEST, "it is not a run's manifest"
    if (folder / SIGNATURE).exists() and not _is_signature(folder / SIGNATURE):
        yield folder / SIGNATURE, _NOT_OURS
    if (folder / EVIDENCE).exists():
        if not has_record and hashes is None:
            yield folder / EVIDENCE, _NOT_OURS
        yield from ((path, _NOT_OURS) for path in _added_evidence(folder, hashes))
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


def _is_signature(path: Path) -> bool:
    """An SSH signature holds the namespace that it was made for."""
    with path.open("rb") as file:
        first, _, body = file.read(1 << 16).partition(b"\n")
    try:
        return b"BEGIN SSH SIGNATURE" in first and b"hilbench" in base64.b64decode(
            body.partition(b"-")[0]
        )
    except ValueError:
        return False


def _is_report(folder: Path, name: str, hashes: dict[str, str] | None) -> bool:
    """One that the manifest lacks may have come from `hilbench report`, or from a run that was killed as it ended."""
    path = folder / name
    return (
        not path.is_symlink() and path.is_file() and (name in (hashes or ()) or is_our_report(path))
    )


def _added_evidence(folder: Path, hashes: dict[str, str] | None) -> Iterator[Path]:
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
    """Nothing in it is ever changed, so a user may rename a run there, or leave a note beside one."""
    runs = list(earlier.iterdir())
    return not runs or any(_EARLIER_RUN.fullmatch(run.name) or _has_record(run) for run in runs)


def _has_record(folder: Path) -> bool:
    return (folder / RECORD).is_file() and _is_record(folder / RECORD)
