"""Finds and reads the records of runs that are over."""

from pathlib import Path
from typing import Any

import pydantic
import pydantic_core

from hilbench._record import RULES, Record
from hilbench._results.migration import migrate
from hilbench_base.errors import UsageError

RECORD = "record.json"
LARGEST_RECORD = 1 << 30  # bytes


class DamagedRecord(UsageError):
    """A record that no release can have written as it is."""

    def __init__(self, path: Path, problem: str) -> None:
        fix = "restore it from a copy, or run the suite again"
        super().__init__(f"{path}: the record is damaged ({problem}); {fix}")


def find_records(path: Path) -> list[Path]:
    """`path` is a record, a result folder, or a folder that has a result folder for each target."""
    if path.is_file():
        return [path]
    if (path / RECORD).exists():
        return [path / RECORD]
    records = sorted(path.glob(f"*/{RECORD}"))
    if not records:
        problem = f"holds no {RECORD}" if path.is_dir() else "no such folder"
        raise UsageError(f"{path}: {problem}; give a result folder, such as hil-results/qemu-a7")
    return records


def read_record(path: Path) -> Record:
    """The record, with what an earlier release left out filled in."""
    record = read_record_as_stored(path)
    migrate(record)
    return record


def read_record_as_stored(path: Path) -> Record:
    """The record with nothing filled in, which is what `verify` must check."""
    return parse_record(path, read_record_bytes(path))


def parse_record(path: Path, content: bytes) -> Record:
    """With nothing filled in. `path` is for errors to name."""
    try:
        data = pydantic_core.from_json(content.decode("utf-8-sig"), allow_inf_nan=False)
    except ValueError as error:
        raise DamagedRecord(path, f"not valid JSON: {error}") from None
    _check_versions(path, data)
    try:
        return Record.model_validate(data)
    except pydantic.ValidationError as invalid:
        first = invalid.errors()[0]
        location = ".".join(map(str, first["loc"]))
        raise DamagedRecord(path, f"{location}: {first['msg'].lower()}") from None


def read_record_bytes(path: Path) -> bytes:
    try:
        if not path.is_file() or path.stat().st_size > LARGEST_RECORD:
            limit = f"{LARGEST_RECORD >> 30} GiB"
            raise UsageError(f"{path}: not a regular file within the limit of {limit}")
        return path.read_bytes()
    except OSError as error:
        raise UsageError(f"{path}: cannot read it ({error.strerror})") from None


def _check_versions(path: Path, data: Any) -> None:
    """Refuses the record of a newer release, which would otherwise be called damaged."""
    version = data.get("format") if isinstance(data, dict) else None
    if type(version) is not int:
        raise DamagedRecord(path, "it has no format number")
    newest = Record.model_fields["format"].default
    if version > newest:
        problem = f"has format {version}, newer than the {newest} that this hilbench reads"
        raise UsageError(f"{path}: {problem}; upgrade it")
    rules = data.get("rules")
    if type(rules) is int and rules > RULES:
        problem = f"was judged by rules {rules}, newer than this hilbench's {RULES}"
        raise UsageError(f"{path}: {problem}; upgrade it")
