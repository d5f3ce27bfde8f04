"""The named values of a command, such as temperature=22: those expected, and those in a reply."""

import json
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Annotated, NamedTuple

from pydantic import AfterValidator

from hilbench_base.errors import UsageError
from hilbench_base.fields import Pattern
from hilbench_base.marks import parse_marked_texts
from hilbench_base.tables import Row, cell_text
from hilbench_base.text import quote

_NAMED_GROUPS = ("name", "value")
_SEPARATORS = ";,|&；，"
_NAME = rf"[^\s={_SEPARATORS}]+"
# A value may hold spaces and commas, so only a separator before another `name=` ends it.
_BETWEEN_PAIRS = re.compile(rf"(?<![\s{_SEPARATORS}])[\s{_SEPARATORS}]+(?={_NAME}\s*=)")
_PAIR = re.compile(rf"({_NAME})\s*=(.*)", re.DOTALL)
_HOW = 'write room=kitchen; level=3, or {"room": "kitchen", "level": 3}'


class Value(NamedTuple):
    """One value. A blank one is no value, since programs print their empty slots so."""

    name: str
    text: str

    def __str__(self) -> str:
        return f"{self.name}={self.text}"


def describe_values(values: Iterable[Value]) -> str:
    """The same text in any order."""
    return "; ".join(map(str, sorted(values)))


def _check_groups(pattern: str) -> str:
    compiled = re.compile(pattern)
    named = [group for group in _NAMED_GROUPS if group in compiled.groupindex]
    if len(named) == 2 or (not named and compiled.groups == 2):
        return pattern
    raise ValueError(
        r"needs two groups, a name and then its value, as in (\w+)=(\S+); "
        "or else both (?P<name>...) and (?P<value>...)"
    )


ValuesPattern = Annotated[Pattern, AfterValidator(_check_groups)]


def extract_values(pattern: str, reply: str) -> list[Value]:
    """One for each match that captures a value. `^` and `$` match at each line of a long reply."""
    compiled = re.compile(pattern, re.MULTILINE)
    groups = _NAMED_GROUPS if "name" in compiled.groupindex else (1, 2)
    return _without_blanks(match.group(*groups) for match in compiled.finditer(reply))


def _without_blanks(pairs: Iterable[Sequence[str | None]]) -> list[Value]:
    values = (Value((name or "").strip(), (text or "").strip()) for name, text in pairs)
    return [value for value in values if value.text]


def read_expected_values(path: Path, rows: Sequence[Row]) -> list[tuple[str, list[Value]]]:
    """Each row's `input` without its marks, and the values of those or of its `values` cell."""
    parsed = parse_marked_texts(path, [(row.line, row.cells["input"]) for row in rows])
    cases = []
    for row, (plain, marks) in zip(rows, parsed, strict=True):
        where = f"{path}:{row.line}"
        marked = [Value(name, plain[start:end]) for start, end, name in marks]
        listed = _listed_values(row.cells["values"].strip(), f"{where}: 'values'")
        if marked and listed and Counter(marked) != Counter(listed):
            raise UsageError(
                f"{where}: the input marks {quote(describe_values(marked))}, but 'values' has "
                f"{quote(describe_values(listed))}; keep one of them"
            )
        cases.append((plain, marked or listed))
    return cases


def _listed_values(cell: str, where: str) -> list[Value]:
    if cell in ("", "[]"):
        return []
    if cell.startswith(("{", "[")):
        return _without_blanks(_json_pairs(cell, where))
    pairs = []
    for written in _BETWEEN_PAIRS.split(cell.removesuffix(";")):
        pair = _PAIR.fullmatch(written)
        if not pair:
            raise UsageError(f"{where} has {quote(written)}, which is not name=value; {_HOW}")
        pairs.append(pair.groups())
    return _without_blanks(pairs)


def _json_pairs(cell: str, where: str) -> list[tuple[str, str]]:
    """A list gives one name several values. A number stays as it was typed."""
    try:
        members = json.loads(
            cell, parse_int=str, parse_float=str, parse_constant=str, object_pairs_hook=tuple
        )
    except (json.JSONDecodeError, RecursionError):
        members = None
    if not isinstance(members, tuple):
        raise UsageError(f"{where} is not a JSON object; {_HOW}")
    return [
        (cell_text(name, where), cell_text(item, f"{where}: each value of {quote(name)}"))
        for name, member in members
        for item in (member if isinstance(member, list) else [member])
    ]
