"""How a run went on each of its targets, told from the records that it left."""

from collections.abc import Mapping
from pathlib import Path

from rich.console import Console
from rich.text import Text

from hilbench._record import EXIT_CODES, Record, Verdict
from hilbench._record_files import RECORD
from hilbench._reports.terminal import print_record
from hilbench._text import printable


def _read(folder: Path) -> Record | None:
    return Record.model_validate_json((folder / RECORD).read_bytes()) if (folder / RECORD).exists() else None


def _verdict(record: Record | None) -> Verdict:
    return record.verdict if record else "incomplete"


def exit_code(folders: Mapping[str, Path]) -> int:
    """That of the first of fail, error, incomplete and pass that any target has."""
    return min(filter(None, (EXIT_CODES[_verdict(_read(folder))] for folder in folders.values())), default=0)


def print_outcomes(folders: Mapping[str, Path], console: Console) -> None:
    records = {name: _read(folder) for name, folder in folders.items()}
    for index, (name, record) in enumerate(records.items()):
        if index:
            console.print()
        if record:
            print_record(record, folders[name], console)
        else:
            console.print(Text(printable(f"Nothing ran on {name}.")))
    if len(records) > 1:
        console.print()
        for name, record in records.items():
            console.print(Text(printable(f"{_verdict(record).upper():<11}{name}")), soft_wrap=True)
