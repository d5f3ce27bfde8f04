"""Finds and reads the records of runs that are over."""

from pathlib import Path

import pydantic
import pydantic_core

from hilbench._record import RULES, Record
from hilbench_base.errors import UsageError

RECORD = "record.json"
LARGEST_RECORD = 1 << 30


class DamagedRecord(UsageError):
    def __init__(self, path: Path, problem: str) -> None:
        super().__init__(
            f"{path}: the record is damaged ({problem}); restore it from a copy, or run the suite again"
        )


def find_records(path: Path) -> list[Path]:
    """`path` is a record, a result folder, or a folder that has a result folder for each target."""
    if path.is_file():
        return [path]
    found = [path / RECORD] if (path / RECORD).exists() else sorted(path.glob(f"*/{RECORD}"))
    if not found:
        problem = f"holds no {RECORD}" if path.is_dir() else "no such folder"
        raise UsageError(f"{path}: {problem}; give a result folder, such as hil-results/qemu-a7")
    return found


def read_record(path: Path) -> Record:
    try:
        if not path.is_file() or path.stat().st_size > LARGEST_RECORD:
            raise UsageError(
                f"{path}: not a regular file within the limit of {LARGEST_RECORD >> 30} GiB"
            )
        data = pydantic_core.from_json(path.read_text(encoding="utf-8-sig"), allow_inf_nan=False)
    except OSError as error:
        raise UsageError(f"{path}: cannot read it ({error.strerror})") from None
    except ValueError as error:
        raise DamagedRecord(path, f"not valid JSON: {error}") from None
    version = data.get("format") if isinstance(data, dict) else None
    if type(version) is not int:
        raise DamagedRecord(path, "it has no format number")
    if version > (newest := Record.model_fields["format"].default):
        raise UsageError(
            f"{path}: has format {version}, newer than the {newest} that this hilbench reads; upgrade it"
        )
    if type(rules := data.get("rules")) is int and rules > RULES:
        raise UsageError(
            f"{path}: was judged by rules {rules}, newer than this hilbench's {RULES}; upgrade it"
        )
    try:
        return Record.model_validate(data)
    except pydantic.ValidationError as invalid:
        first = invalid.errors()[0]
        raise DamagedRecord(
            path, f"{'.'.join(map(str, first['loc']))}: {first['msg'].lower()}"
        ) from None
