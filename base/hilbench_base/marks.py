"""Values marked in a text, as in `set the heating to [22](temperature) degrees`."""

import json
import re
import unicodedata
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from hilbench_base.errors import UsageError
from hilbench_base.text import quote

MAX_NAME = 64  # characters
_OPENING = "[［【"
_CLOSING = "]］】"
# Backslashes are special only before a bracket. There, two make one, and an odd one escapes it.
_BRACKET = re.compile(rf"(?<!\\)(\\*)([{re.escape(_OPENING + _CLOSING)}])")
_PARENTHESES = re.compile(r"[(（]([^)）]*)[)）]")
_DETACHED_NAME = re.compile(r'\s+(?:[(（]([^)）]*)[)）]|\{\s*"entity")')
_SEVERAL_NAMES = re.compile(r'\[\s*\{\s*"')
_HOW = r"write a mark as [22](temperature), and a literal bracket as \[ or \]"


class Mark(NamedTuple):
    """A named value. It is `plain[start:end]`, where `plain` is the text without its marks."""

    start: int
    end: int
    name: str


class _Piece(NamedTuple):
    """A stretch of a text: a value if it has a name."""

    text: str
    name: str = ""


def parse_marks(text: str, *, refuse_nameless: bool = False) -> tuple[str, list[Mark]]:
    """The plain text and its marks, in order. A malformed mark raises ValueError.

    Brackets with no name after them are plain text, unless `refuse_nameless`.
    """
    return _join(_split(text, refuse_nameless))


def parse_marked_texts(
    path: Path, texts: Sequence[tuple[int, str]]
) -> list[tuple[str, list[Mark]]]:
    """Parses all the (line, text) pairs of a file.

    If any has a mark, then brackets with no name are most likely a slip, and are refused.
    """

    def parse(line: int, text: str, refuse_nameless: bool) -> tuple[str, list[Mark]]:
        try:
            return parse_marks(text, refuse_nameless=refuse_nameless)
        except ValueError as error:
            raise UsageError(f"{path}:{line}: {error}") from None

    has_marks = any(parse(line, text, False)[1] for line, text in texts)
    return [parse(line, text, has_marks) for line, text in texts]


def format_marks(plain: str, marks: Sequence[Mark]) -> str:
    """The inverse of `parse_marks`. Marks must not overlap, or start or end with a space."""
    written = []
    position = 0
    for start, end, name in sorted(marks):
        before = _escape_before_bracket(plain[position:start])
        written.append(f"{before}[{_escape_before_bracket(plain[start:end])}]({name})")
        position = end
    return "".join(written) + _escape(plain[position:])


def _escape(text: str) -> str:
    return _BRACKET.sub(r"\1\1\\\2", text)


def _escape_before_bracket(text: str) -> str:
    final_backslashes = text[len(text.rstrip("\\")) :]
    return _escape(text) + final_backslashes


def _split(text: str, refuse_nameless: bool) -> list[_Piece]:
    pieces = []
    pending = ""  # the text since the last bracket that was not escaped
    opening = ""  # the bracket that is not yet closed
    position = 0
    while found := _BRACKET.search(text, position):
        backslashes, bracket = found.groups()
        pending += text[position : found.start()] + backslashes[: len(backslashes) // 2]
        position = found.end()
        if len(backslashes) % 2:
            pending += bracket
        elif bracket in _OPENING:
            if opening:
                raise ValueError(
                    f"{quote(opening + pending)} is not closed before the next {bracket!r}, "
                    f"and marks cannot be nested; {_HOW}"
                )
            pieces.append(_Piece(pending))
            pending, opening = "", bracket
        else:
            if not opening:
                raise ValueError(f"{quote(pending + bracket)} has no opening bracket; {_HOW}")
            bracketed = opening + pending + bracket
            name, position = _read_name(text, position, quote(bracketed))
            if name and not pending.strip():
                raise ValueError(f"the mark of {quote(name)} has no value; {_HOW}")
            if not name and refuse_nameless:
                raise ValueError(f"{quote(bracketed)} has no name after it; {_HOW}")
            pieces.append(_Piece(pending, name) if name else _Piece(bracketed))
            pending, opening = "", ""
    pending += text[position:]
    if opening:
        raise ValueError(f"{quote(opening + pending)} has no closing bracket; {_HOW}")
    return [*pieces, _Piece(pending)]


def _read_name(text: str, position: int, value: str) -> tuple[str, int]:
    """The name that follows the closing bracket of `value`, or "", and where the text goes on."""
    if text.startswith(("(", "（"), position):
        found = _PARENTHESES.match(text, position)
        if not found:
            raise ValueError(f"the name after {value} has no closing parenthesis; {_HOW}")
        if "://" in found[1]:
            raise ValueError(f"{value} is followed by a link, not a name; {_HOW}")
        name, end = _without_synonym(found[1]), found.end()
    elif text.startswith("{", position):
        name, end = _read_entity(text, position, value)
    else:
        if _SEVERAL_NAMES.match(text, position):
            raise ValueError(f"{value} has a list of entities; keep one, without the list")
        detached = _DETACHED_NAME.match(text, position)
        if detached and (detached[1] is None or _is_name(_without_synonym(detached[1]))):
            raise ValueError(f"a space parts {value} from its name; {_HOW}")
        return "", position
    if not _is_name(name):
        raise ValueError(
            f"{quote(name)}, after {value}, is not a name; "
            f"use 1 to {MAX_NAME} letters, digits, '_', '-' and '.'"
        )
    return name, end


def _without_synonym(written: str) -> str:
    """Rasa's `(city:New York)`. A value is given as it was typed, so the synonym has no use."""
    return re.split("[:：]", written, maxsplit=1)[0].strip().strip('"')


def _read_entity(text: str, position: int, value: str) -> tuple[str, int]:
    """Rasa's `{"entity": "city", "role": "from"}`, which gives the name `city.from`."""
    try:
        fields, end = json.JSONDecoder().raw_decode(text, position)
    except (ValueError, RecursionError):
        fields, end = {}, position
    entity, role = fields.get("entity"), fields.get("role") or ""
    if not isinstance(entity, str) or not isinstance(role, str):
        raise ValueError(
            f'the braces after {value} are not JSON like {{"entity": "temperature"}}; {_HOW}'
        )
    return (f"{entity}.{role}" if role else entity), end


def _is_name(name: str) -> bool:
    # Marks (M) are the vowel signs of scripts such as Devanagari and Thai.
    return 0 < len(name) <= MAX_NAME and all(
        character in "_-." or unicodedata.category(character)[0] in "LMN" for character in name
    )


def _join(pieces: list[_Piece]) -> tuple[str, list[Mark]]:
    """Spaces just inside brackets are dropped, unless that would run two words together."""
    plain = ""
    marks = []
    ended_with_space = False
    for written, name in pieces:
        if not written:
            continue
        text = written.strip() if name else written
        is_space_dropped = ended_with_space or not written.startswith(text)
        if is_space_dropped and plain and _is_in_word(plain[-1]) and _is_in_word(text[0]):
            plain += " "
        if name:
            marks.append(Mark(len(plain), len(plain) + len(text), name))
        plain += text
        ended_with_space = not written.endswith(text)
    return plain, marks


def _is_in_word(character: str) -> bool:
    """Whether it is a letter or digit of a script that puts spaces between words."""
    return character.isalnum() and unicodedata.east_asian_width(character) not in ("W", "F")
