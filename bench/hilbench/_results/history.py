"""Finds every run below some folders, and reads those whose records can be trusted."""

import hashlib
import logging
import os
import time
from collections.abc import Iterator, Sequence
from pathlib import Path

from hilbench._judging.boards import parse_time
from hilbench._record import Record
from hilbench._record.details import Details
from hilbench._reports.history.runs import Archive, Run
from hilbench._results.contents import EVIDENCE
from hilbench._results.manifest import MANIFEST, read_manifest
from hilbench._results.migration import migrate
from hilbench._results.record_files import (
    RECORD,
    DamagedRecord,
    parse_record,
    read_record_bytes,
)
from hilbench._results.rejudging import disagreements
from hilbench_base.errors import UsageError

_log = logging.getLogger("hilbench")
DEEPEST = 16  # folders below one that is named
MOST_FOLDERS = 200_000
MOST_RUNS = 10_000
_LARGEST_FIGURE = 1e30
_PROGRESS_INTERVAL = 3  # seconds
# What a history needs, of the parts of a record that can be large.
_KEPT_DETAILS = ("failure", "interruption", "unproven", "disturbances", "runs", "widest_factors")
_KEPT_PROVENANCE = ("qemu", "qemu_options", "simulator")
_NO_DETAILS = Details()  # its copies share its empty lists


def read_archive(places: Sequence[Path]) -> Archive:
    """Each place is a record, a result folder, or a folder with any number of them below it."""
    archive = Archive()
    paths = list(_Search(archive).records(places))
    seen: set[str] = set()
    last_progress = time.monotonic()
    for number, path in enumerate(paths, 1):
        try:
            _add(archive, path, seen)
        except UsageError as error:
            archive.left_out.append(str(error))
        if len(archive.runs) > MOST_RUNS:
            raise UsageError(f"a history may have {MOST_RUNS:,} runs at most; name fewer folders")
        if time.monotonic() - last_progress > _PROGRESS_INTERVAL:
            last_progress = time.monotonic()
            _log.info("checked %s of %s records", f"{number:,}", f"{len(paths):,}")
    _drop_early_copies(archive)
    archive.runs.sort(key=lambda run: (run.started, run.written))
    return archive


class _Search:
    """A walk through folders that visits each once, whatever links lead to it."""

    def __init__(self, archive: Archive) -> None:
        self._archive = archive
        self._visited: set[tuple[int, int]] = set()

    def records(self, places: Sequence[Path]) -> Iterator[Path]:
        for place in places:
            if not os.path.lexists(place):
                raise UsageError(f"{place}: no such folder; give one such as hil-results")
        for place in places:
            yield from self._below(place, 0) if place.is_dir() else [place]

    def _below(self, folder: Path, depth: int) -> Iterator[Path]:
        try:
            status = folder.stat()
            if (status.st_dev, status.st_ino) in self._visited:
                return
            self._visited.add((status.st_dev, status.st_ino))
            with os.scandir(folder) as entries:
                is_folder = {entry.name: os.path.isdir(entry) for entry in entries}  # noqa: PTH112
        except OSError as error:
            self._archive.left_out.append(f"{folder}: cannot read it ({error.strerror})")
            return
        if len(self._visited) > MOST_FOLDERS:
            problem = f"there are more than {MOST_FOLDERS:,} folders to search"
            raise UsageError(f"{problem}; name those that hold the results")
        skipped = {".git"}
        if RECORD in is_folder or (MANIFEST in is_folder and _lists_a_record(folder)):
            yield folder / RECORD
            skipped |= {RECORD, EVIDENCE}  # a subject's own output may have any name
        inner = sorted(name for name in is_folder.keys() - skipped if is_folder[name])
        if inner and depth == DEEPEST:
            problem = f"its folders are more than {DEEPEST} deep, and were not searched"
            self._archive.left_out.append(f"{folder}: {problem}; name it on its own")
            return
        for name in inner:
            yield from self._below(folder / name, depth + 1)


def _lists_a_record(folder: Path) -> bool:
    try:
        return RECORD in read_manifest(folder)
    except (UsageError, OSError):
        return False


def _add(archive: Archive, path: Path, seen: set[str]) -> None:
    if not os.path.lexists(path):
        raise UsageError(f"{path}: listed in {MANIFEST}, but missing")
    content = read_record_bytes(path)
    sha256 = hashlib.sha256(content).hexdigest()
    if sha256 in seen:
        archive.copies += 1
        return
    record = parse_record(path, content)
    has_manifest = _check_manifest(path, sha256)
    started = parse_time(record.started)
    if not started:
        raise DamagedRecord(path, "started: it is not a time")
    if problem := next(disagreements(record), None) or _figure_out_of_range(record):
        raise DamagedRecord(path, problem)
    migrate(record)
    _slim(record)
    seen.add(sha256)
    archive.runs.append(Run(path, record, started, path.stat().st_mtime, has_manifest))


def _check_manifest(path: Path, sha256: str) -> bool:
    """Whether it has one. A run that was killed has none, nor has a record copied alone."""
    if path.name != RECORD or not (path.parent / MANIFEST).exists():
        return False
    try:
        listed = read_manifest(path.parent).get(RECORD)
    except (UsageError, OSError) as error:
        raise UsageError(f"{path}: cannot be checked ({error})") from None
    if listed != sha256:
        raise DamagedRecord(path, f"its hash is not the one in {MANIFEST}")
    return True


def _figure_out_of_range(record: Record) -> str | None:
    for result in record.scenarios:
        for name, figure in result.measurements.items():
            numbers = (figure.value or 0, figure.limit or 0, *(figure.band or ()))
            if not all(abs(number) < _LARGEST_FIGURE for number in numbers):
                return f"{result.name}: {name} is out of range"
    return None


def _slim(record: Record) -> None:
    """Drops the samples and the evidence, so that thousands of records fit in memory."""
    record.baseline = None
    record.report.logo = None
    provenance = record.target.provenance
    record.target.provenance = {
        key: provenance[key] for key in _KEPT_PROVENANCE if key in provenance
    }
    for result in record.scenarios:
        result.samples = {}
        kept = {key: getattr(result.details, key) for key in _KEPT_DETAILS}
        result.details = _NO_DETAILS.model_copy(update=kept)


def _drop_early_copies(archive: Archive) -> None:
    """A folder that was copied while its run went on holds the same run, unfinished."""

    def identity(record: Record) -> tuple[str, ...]:
        return record.started, record.target.name, record.suite.sha256, record.label

    finished = {identity(run.record) for run in archive.runs if run.record.finished}
    runs = [r for r in archive.runs if r.record.finished or identity(r.record) not in finished]
    archive.copies += len(archive.runs) - len(runs)
    archive.runs = runs
