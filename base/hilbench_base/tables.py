"""Tables as people save them: CSV with any usual separator, TSV, or one JSON object a line."""

import csv
import io
import json
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from hilbench_base.errors import UsageError

MAX_BYTES = 64 << 20
MAX_ROWS = 1_000_000
_MAX_LINES = 4 * MAX_ROWS  # blank ones too, of which a spreadsheet may save a million
_SEPARATORS = ",;\t|"
_HEADER_WITHIN_LINES = 20
_JSON_SUFFIXES = (".jsonl", ".ndjson", ".json")


@dataclass(frozen=True)
class Row:
    """One record of a table: its first line, and its cells by column name."""

    line: int
    cells: dict[str, str]


def read_table(path: Path, required: Sequence[str], optional: Sequence[str] = ()) -> list[Row]:
    """At least one row, each with exactly the named cells.

    Required cells are never blank, and absent optional ones are "". Column names are given in lower
    case and match in any case. Spaces around a CSV cell are dropped; a JSON string is kept as is.
    """
    text = read_text(path)
    if path.suffix.lower() in _JSON_SUFFIXES:
        _check_length(path, text, _filled_lines(text))
        records = _json_records(path, text)
    else:
        _check_length(path, text, _csv_records(path, text, required))
        records = _csv_records(path, text, required)
    rows = [make_row(path, line, pairs, required, optional) for line, pairs in records]
    if not rows:
        raise UsageError(f"{path}: no rows; add some with the columns {', '.join(required)}")
    return rows


def read_lines(path: Path) -> list[str]:
    """Those that are not blank, as they were typed. A requests file is read so."""
    text = read_text(path)
    _check_length(path, text, _filled_lines(text))
    return list(_filled_lines(text))


def _filled_lines(text: str) -> Iterator[str]:
    return (line.removesuffix("\n") for line in io.StringIO(text) if line.strip())


def _check_length(path: Path, text: str, rows: Iterator[object]) -> None:
    """Refuses too many rows before any is kept. `rows` is read only if there are enough lines."""
    lines = text.count("\n")
    is_too_long = lines > _MAX_LINES
    if MAX_ROWS <= lines <= _MAX_LINES:
        first_extra_row = next(islice(rows, MAX_ROWS, None), None)
        is_too_long = first_extra_row is not None
    if is_too_long:
        raise UsageError(
            f"{path}: {lines:,} lines, past the limit of {MAX_ROWS:,} rows; "
            "split it or take a sample"
        )


def read_text(path: Path) -> str:
    """The file's text, with every line ending turned into a line feed."""
    try:
        if path.exists() and not path.is_file():
            raise UsageError(f"{path}: not a regular file")
        if path.stat().st_size > MAX_BYTES:
            raise UsageError(
                f"{path}: larger than the limit of {MAX_BYTES >> 20} MiB; split it or take a sample"
            )
        text = path.read_text(encoding="utf-8-sig")
    except OSError as error:
        raise UsageError(f"{path}: cannot read it ({error.strerror})") from None
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise UsageError(
            f"{path}:{line}: not UTF-8 text; save it as UTF-8 (in a spreadsheet, 'CSV UTF-8')"
        ) from None
    if "\0" in text:
        line = text.count("\n", 0, text.index("\0")) + 1
        raise UsageError(
            f"{path}:{line}: holds a NUL byte, so it is not plain text; save it as UTF-8"
        )
    return text


def make_row(
    path: Path,
    line: int,
    pairs: Iterable[tuple[str, object]],
    required: Sequence[str],
    optional: Sequence[str],
) -> Row:
    """Pick the wanted cells out of one record's (name, value) pairs."""
    cells: dict[str, str] = {}
    for written, value in pairs:
        name = _column(written)
        if name in cells:
            raise UsageError(f"{path}:{line}: '{name}' is given twice; keep one such column")
        if name in required or name in optional:
            cells[name] = _cell_text(value, f"{path}:{line}: '{name}'")
    for name in required:
        if not cells.get(name, "").strip():
            raise UsageError(
                f"{path}:{line}: '{name}' is missing or empty; fill it in or remove the row"
            )
    return Row(line, dict.fromkeys(optional, "") | cells)


def _column(written: str) -> str:
    return written.strip().casefold()


def _cell_text(value: object, where: str) -> str:
    if value is None:
        return ""
    if isinstance(value, bool):
        return json.dumps(value)
    if not isinstance(value, str):
        raise UsageError(f"{where} must be one text or number, not a list or mapping")
    try:
        value.encode()
    except UnicodeEncodeError:
        raise UsageError(
            f"{where} holds half of a surrogate pair; write the whole character"
        ) from None
    return value


def _json_records(path: Path, text: str) -> Iterator[tuple[int, Iterable[tuple[str, object]]]]:
    for line, written in enumerate(text.split("\n"), 1):
        if not written.strip():
            continue
        try:
            # Pairs rather than a dict, so that a repeated key is seen instead of silently replaced.
            record = json.loads(
                written, parse_int=str, parse_float=str, parse_constant=str, object_pairs_hook=tuple
            )
        except (json.JSONDecodeError, RecursionError) as error:
            cause = error.msg if isinstance(error, json.JSONDecodeError) else "nested too deeply"
            raise UsageError(
                f"{path}:{line}: not JSON ({cause}); write one whole object on each line"
            ) from None
        if not isinstance(record, tuple):
            raise UsageError(f"{path}:{line}: not a JSON object; write one {{...}} on each line")
        yield line, record


def _csv_records(
    path: Path, text: str, required: Sequence[str]
) -> Iterator[tuple[int, Iterable[tuple[str, object]]]]:
    source = io.StringIO(text)
    header_line, separator, header = _find_header(path, source, required)
    reader = csv.reader(source, delimiter=separator, skipinitialspace=True, strict=True)
    line = header_line + 1
    try:
        for written in reader:
            cells = [cell.strip() for cell in written]
            if any(cells[len(header) :]):
                raise UsageError(
                    f"{path}:{line}: more cells than the header has columns; "
                    f"put double quotes around a text that holds {separator!r}"
                )
            repeats_header = [_column(cell) for cell in cells[: len(header)]] == header
            if any(cells) and not repeats_header:
                yield line, zip(header, cells, strict=False)
            line = header_line + reader.line_num + 1
    except csv.Error as error:
        raise UsageError(
            f"{path}:{line}: not valid CSV ({error}); check this row's double quotes"
        ) from None


def _find_header(
    path: Path, source: io.StringIO, required: Sequence[str]
) -> tuple[int, str, list[str]]:
    """The header's line number, separator and column names.

    The separator is the one that makes the required names appear. It is never guessed from data.
    """
    for line in range(1, _HEADER_WITHIN_LINES + 1):
        written = source.readline()[: csv.field_size_limit()]
        for separator in _SEPARATORS:
            cells = next(csv.reader([written], delimiter=separator, skipinitialspace=True), [])
            header = [_column(cell) for cell in cells]
            if set(required) <= set(header):
                while not header[-1]:
                    header.pop()
                return line, separator, header
    raise UsageError(
        f"{path}:1: no header in the first {_HEADER_WITHIN_LINES} lines; "
        "add a row naming the columns "
        f"{', '.join(required)} (JSON lines need a name ending in .jsonl)"
    )
