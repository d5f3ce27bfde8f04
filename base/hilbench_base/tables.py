"""Tables as people save them: CSV with any usual separator, TSV, or one JSON object a line."""

import csv
import io
import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice, zip_longest
from pathlib import Path
from typing import NamedTuple

from hilbench_base.columns import Columns, column_name, quote_names
from hilbench_base.errors import UsageError

MAX_BYTES = 64 << 20
MAX_ROWS = 1_000_000
_MAX_LINES = 4 * MAX_ROWS  # blank ones too, of which a spreadsheet may save a million
_MAX_NESTING = 8
_SEPARATORS = ",;\t|"
_HEADER_WITHIN_LINES = 20
_JSON_SUFFIXES = (".jsonl", ".ndjson", ".json")

Pairs = Sequence[tuple[str, object]]  # one record's names, as they were written, and values


@dataclass(frozen=True)
class Row:
    """One record of a table: its first line, and its cells by column name."""

    line: int
    cells: dict[str, str]


class _Header(NamedTuple):
    """A line of a CSV file, as it would be split if it were the header."""

    line: int
    separator: str
    names: list[str]


def read_table(path: Path, required: Sequence[str], optional: Sequence[str] = ()) -> list[Row]:
    """As `read_columns`, for columns that have one name each and hold plain text."""
    return read_columns(path, Columns(required, optional))


def read_columns(path: Path, columns: Columns) -> list[Row]:
    """At least one row, each with exactly the named cells.

    Required cells are never blank, and absent optional ones are "". Column names are given in lower
    case and match in any case. Spaces around a CSV cell are dropped; a JSON string is kept as is.
    """
    text = read_text(path)
    if path.suffix.lower() in _JSON_SUFFIXES:
        _check_length(path, text, _filled_lines(text))
        # Aliases are settled for the whole file, or a row that lacks a key would use another.
        records = _json_records(path, text) if columns.aliases else iter(())
        names = {column_name(name) for _, pairs in records for name, _ in pairs}
        located = columns.locate(names, f"{path}:1")
        records = _json_records(path, text)
    else:
        header = _find_header(path, text, columns)
        located = columns.locate(header.names, f"{path}:{header.line}")
        _check_length(path, text, _csv_records(path, text, header))
        records = _csv_records(path, text, header)
    rows = [make_row(path, line, pairs, columns, located) for line, pairs in records]
    if not rows:
        raise UsageError(
            f"{path}: no rows; add some with the columns {', '.join(columns.required)}"
        )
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
    path: Path, line: int, pairs: Pairs, columns: Columns, located: Mapping[str, str]
) -> Row:
    """Picks the wanted cells out of one record. `located` comes from `columns.locate`."""
    cells: dict[str, str] = {}
    for written, value in pairs:
        name = column_name(written)
        if name not in located:
            continue
        column, where = located[name], f"{path}:{line}: '{name}'"
        if column in cells:
            raise UsageError(f"{where} is given twice; keep one such column")
        if column in columns.nested and isinstance(value, tuple | list):
            value = _json_text(value, where)
        cells[column] = cell_text(value, where)
    for name, column in located.items():
        if column not in columns.required:
            continue
        if column not in cells:
            raise UsageError(
                f"{path}:{line}: '{name}' is missing, and the row has "
                f"{quote_names(written for written, _ in pairs) or 'no keys'}; "
                "rename one, or add it"
            )
        if not cells[column].strip():
            raise UsageError(
                f"{path}:{line}: '{name}' is missing or empty; fill it in or remove the row"
            )
    return Row(line, dict.fromkeys(columns.optional, "") | cells)


def _json_text(value: object, where: str, depth: int = 0) -> str:
    """What `_json_records` parsed, as JSON again. A number is now a string, as it was typed."""
    if depth > _MAX_NESTING:
        raise UsageError(f"{where} is nested deeper than the limit of {_MAX_NESTING}")
    if isinstance(value, tuple):
        members = (
            f"{json.dumps(key)}: {_json_text(item, where, depth + 1)}" for key, item in value
        )
        return "{" + ", ".join(members) + "}"
    if isinstance(value, list):
        return "[" + ", ".join(_json_text(item, where, depth + 1) for item in value) + "]"
    return json.dumps(value, ensure_ascii=False)


def cell_text(value: object, where: str) -> str:
    """A scalar of JSON or YAML as text. `where` names it in an error."""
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


def _json_records(path: Path, text: str) -> Iterator[tuple[int, Pairs]]:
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


def _csv_records(path: Path, text: str, header: _Header) -> Iterator[tuple[int, Pairs]]:
    source = islice(io.StringIO(text), header.line, None)
    reader = csv.reader(source, delimiter=header.separator, skipinitialspace=True, strict=True)
    width = len(header.names)
    line = header.line + 1
    try:
        for written in reader:
            cells = [cell.strip() for cell in written]
            if any(cells[width:]):
                raise UsageError(
                    f"{path}:{line}: more cells than the header has columns; "
                    f"put double quotes around a text that holds {header.separator!r}"
                )
            repeats_header = [column_name(cell) for cell in cells[:width]] == header.names
            if any(cells) and not repeats_header:
                yield line, list(zip_longest(header.names, cells[:width], fillvalue=""))
            line = header.line + reader.line_num + 1
    except csv.Error as error:
        raise UsageError(
            f"{path}:{line}: not valid CSV ({error}); check this row's double quotes"
        ) from None


def _find_header(path: Path, text: str, columns: Columns) -> _Header:
    """The separator is the one that makes the required names appear, and is never guessed."""
    candidates = list(_possible_headers(text))
    for header in candidates:
        if set(columns.required) <= set(header.names):
            return header
    for header in candidates:
        if not columns.missing_from(header.names):
            return header
    raise UsageError(_why_no_header_fits(path, candidates, columns))


def _possible_headers(text: str) -> Iterator[_Header]:
    """Each of the first lines that is not empty, split by each separator."""
    for line, whole in enumerate(islice(io.StringIO(text), _HEADER_WITHIN_LINES), 1):
        written = whole[: csv.field_size_limit()]
        if not written.strip().strip(_SEPARATORS):
            continue
        for separator in _SEPARATORS:
            cells = next(csv.reader([written], delimiter=separator, skipinitialspace=True), [])
            names = [column_name(cell) for cell in cells]
            while names and not names[-1]:
                names.pop()
            if names:
                yield _Header(line, separator, names)


def _why_no_header_fits(path: Path, candidates: list[_Header], columns: Columns) -> str:
    """Quotes the line that is most like a header: it has some of the names, or several cells."""
    wanted = ", ".join(columns.required)
    if not candidates:
        return (
            f"{path}:1: nothing in the first {_HEADER_WITHIN_LINES} lines; "
            f"start with a row naming the columns {wanted}"
        )
    header = min(
        candidates, key=lambda each: (len(columns.missing_from(each.names)), len(each.names) < 2)
    )
    where, missing = f"{path}:{header.line}", columns.missing_from(header.names)
    if header.names[0].startswith("{"):
        return f"{where}: looks like JSON, and not CSV; JSON lines need a name ending in .jsonl"
    lacks = " or ".join(f"'{column}'" for column in missing)
    if len(missing) < len(columns.required):
        return (
            f"{where}: the header has {quote_names(header.names)}, but no column {lacks}; "
            "rename a column, or add one"
        )
    return (
        f"{where}: this row has {quote_names(header.names)}, but no column {lacks}; "
        f"if it is the header, rename its columns, or else put one above it that names {wanted}"
    )
