"""The reply of each intent, and the placeholders by which it uses the values of a request."""

import re
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path

from hilbench_base.config import suggest
from hilbench_base.errors import UsageError
from hilbench_base.tables import Row
from hilbench_base.text import quote

# `{name}` or `{name|fallback}`. `fallback` is None without a bar, and may be empty with one.
# A name is matched loosely beyond ASCII, where \w lacks the vowel signs of several scripts.
PLACEHOLDER = re.compile(
    r"\{\s*(?P<name>(?:[A-Za-z0-9_.-]|[^\x00-\x7f\s｜])+)\s*(?:[|｜](?P<fallback>[^{}]*))?\}"
)


def read_replies(
    path: Path, rows: Sequence[Row], value_names: Mapping[str, Collection[str]]
) -> tuple[dict[str, str], list[str]]:
    """The reply of each intent that has one, and any warnings.

    `value_names` has the names that each intent's examples mark. If there are none at all, replies
    are literal. Otherwise each placeholder names a value of its own intent.
    """
    has_marks = any(value_names.values())
    replies: dict[str, str] = {}
    lines: dict[str, int] = {}
    warnings = []
    for row in rows:
        intent, reply = row.cells["intent"], row.cells["reply"]
        where = f"{path}:{row.line}"
        if has_marks:
            reply = PLACEHOLDER.sub(_tidy, reply)
        if intent in replies:
            if reply != replies[intent]:
                raise UsageError(
                    f"{where}: '{intent}' has another reply on line {lines[intent]}; "
                    "an intent has one reply, so make them the same or leave one empty"
                )
            continue
        replies[intent], lines[intent] = reply, row.line
        if has_marks:
            _check_placeholders(where, intent, reply, value_names[intent])
        elif found := PLACEHOLDER.search(reply):
            warnings.append(
                f"{where}: no example marks a value, so the reply will say {quote(found[0])} "
                f"as it stands; to fill it in, mark values as [22]({found['name']})"
            )
    return replies, warnings


def _tidy(found: re.Match[str]) -> str:
    fallback = "" if found["fallback"] is None else "|" + found["fallback"].strip()
    return "{" + found["name"] + fallback + "}"


def _check_placeholders(where: str, intent: str, reply: str, names: Collection[str]) -> None:
    for found in PLACEHOLDER.finditer(reply):
        name = found["name"]
        if name not in names:
            fix = f"mark it in some, as [22]({name})"
            if names:
                fix = suggest(name, sorted(names))
            raise UsageError(
                f"{where}: the reply uses {quote(found[0])}, "
                f"but no example of '{intent}' marks a value of that name; {fix}"
            )
