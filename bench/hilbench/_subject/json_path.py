"""Paths such as `$.choices[0].text`, and the values that they pick out of a reply in JSON.

The paths are the part of JSONPath that names fields, indexes and `[*]`. A name may also have a
hyphen, as people write it.
"""

import functools
import json
import re
from collections.abc import Iterator
from typing import Annotated, Any

from pydantic import AfterValidator, BeforeValidator, Field, WithJsonSchema

from hilbench_base.text import quote

# The name of a field, the index of an item, or None for every item.
_Step = str | int | None

_STEP = re.compile(
    r"""\.(?P<name>[\w@-]+)
      | \.?\[\s*(?: (?P<index>-?[0-9]{1,9}) | \* | '(?P<single>[^']*)' | "(?P<double>[^"]*)" )\s*]
    """,
    re.VERBOSE,
)
# As a regular expression, text that begins so asks for a character after the end of the line.
_LOOKS_LIKE_PATH = re.compile(r"""\$(\.(?![*?{])|\[\s*[-0-9*?'":])[^|\\\n]*""")
_WHOLE_DOCUMENT = "$."
# A line that opens an object or a list. `[DONE]` and `[12:00:01] ready` open neither.
_DOCUMENT_START = re.compile(
    r"""^\ufeff?(?:data:)?[ \t]*
        (?= \{ | \[\s*(?:[\[\]{"] | (?:-?[0-9][0-9.eE+-]*|true|false|null)\s*(?:,|][ \t\r]*$)) )
    """,
    re.MULTILINE | re.VERBOSE,
)


class _Number(str):
    """A number as the subject wrote it, so that 0.50 stays 0.50."""


_DECODER = json.JSONDecoder(parse_int=_Number, parse_float=_Number, parse_constant=_Number)


def is_json_path(text: str) -> bool:
    """Whether it is meant as one. No such text could match anything as a regular expression."""
    return bool(_LOOKS_LIKE_PATH.fullmatch(text))


def _with_root(path: str) -> str:
    """`result.label` as `$.result.label`."""
    path = path.strip()
    if path == "$":
        return _WHOLE_DOCUMENT
    if path.startswith(("$.", "$[")):
        return path
    return f"${path}" if path.startswith((".", "[")) else f"$.{path}"


@functools.cache
def _parse_path(path: str) -> tuple[_Step, ...]:
    """Raises ValueError."""
    if path == _WHOLE_DOCUMENT:
        return ()
    steps: list[_Step] = []
    position = len("$")
    while position < len(path):
        match = _STEP.match(path, position)
        if not match or not is_json_path(path):
            raise ValueError(
                f"{quote(path[position:])} is not understood in a JSON path; write fields and"
                " indexes, such as $.choices[0].text, $.top[*].label or $['odd name']"
            )
        if match["index"]:
            steps.append(int(match["index"]))
        else:
            steps.append(match[match.lastgroup] if match.lastgroup else None)
        position = match.end()
    return tuple(steps)


def _path_as_text(value: Any) -> Any:
    """`{json: result.label}` is another way to write `$.result.label`."""
    if not isinstance(value, dict):
        return value
    if list(value) != ["json"] or not isinstance(value["json"], str) or not value["json"]:
        raise ValueError(
            "must be a pattern or a JSON path, such as `$.result.label` or `{json: result.label}`;"
            " quote it if it has [ or {"
        )
    path = _with_root(value["json"])
    _parse_path(path)
    return path


def _check_pattern_or_path(text: str) -> str:
    if is_json_path(text):
        _parse_path(text)
        return text
    try:
        re.compile(text)
    except (re.error, RecursionError, OverflowError) as error:
        raise ValueError(f"not a regular expression: {error}") from None
    return text


_TEXT = {"type": ["string", "number", "boolean"], "minLength": 1}
_JSON_FIELD = {
    "type": "object",
    "properties": {"json": _TEXT},
    "required": ["json"],
    "additionalProperties": False,
}
# The type of a key that picks a part of a reply: a regular expression, or a JSON path.
PatternOrPath = Annotated[
    str,
    Field(min_length=1),
    BeforeValidator(_path_as_text),
    AfterValidator(_check_pattern_or_path),
    WithJsonSchema({"anyOf": [_TEXT, _JSON_FIELD]}),
]


def _documents(reply: str) -> Iterator[Any]:
    """Each object or list that begins a line. Raises ValueError at one that is malformed."""
    position = 0
    while start := _DOCUMENT_START.search(reply, position):
        document, position = _DECODER.raw_decode(reply, start.end())
        yield document


def _children(value: Any, step: _Step) -> list[Any]:
    if isinstance(value, dict):
        if step is None:
            return list(value.values())
        return [value[step]] if step in value else []
    if not isinstance(value, list):
        return []
    if step is None:
        return value
    if isinstance(step, str):
        if not re.fullmatch("[0-9]{1,9}", step):  # `choices.0.text` is a common spelling
            return []
        step = int(step)
    return [value[step]] if -len(value) <= step < len(value) else []


def _pick(path: str, reply: str) -> list[Any]:
    """The value in each document that has one. With `[*]`, that is the list of all it names."""
    steps = _parse_path(path)
    picked = []
    for document in _documents(reply):
        values = [document]
        for step in steps:
            values = [child for value in values for child in _children(value, step)]
        if values and None in steps:
            picked.append(values)
        elif values and values[0] is not None:
            picked.append(values[0])
    return picked


def _as_json(value: Any) -> str:
    """With an object's fields sorted, since their order means nothing."""
    if isinstance(value, _Number):
        return value
    if isinstance(value, list):
        return f"[{', '.join(map(_as_json, value))}]"
    if isinstance(value, dict):
        fields = (f"{_as_json(name)}: {_as_json(value[name])}" for name in sorted(value))
        return f"{{{', '.join(fields)}}}"
    return json.dumps(value, ensure_ascii=False)


def _as_text(values: list[Any]) -> str:
    """Texts are joined as tokens are. Anything else is kept apart: 1, 23 is not 12, 3."""
    if all(type(value) is str for value in values):
        text = "".join(values)
    else:
        text = " ".join(map(_as_json, values))
    # Two tokens may each hold half of a surrogate pair.
    return text.encode("utf-16-le", "surrogatepass").decode("utf-16-le", "backslashreplace").strip()


def text_at(path: str, reply: str) -> str | None:
    """The value at the path, joined over the documents of a stream.

    None if the reply has no such value, or if any of its JSON is malformed.
    """
    try:
        values = _pick(path, reply)
        return _as_text(values) if values else None
    except (ValueError, RecursionError):
        return None


def values_at(path: str, reply: str) -> list[str]:
    """As `text_at`, but each item of a list, and the value of each document, stays apart.

    Raises ValueError if any of the JSON is malformed.
    """
    try:
        lists = [value if isinstance(value, list) else [value] for value in _pick(path, reply)]
        return [_as_text([item]) for items in lists for item in items if item is not None]
    except json.JSONDecodeError as error:
        line = reply[reply.rfind("\n", 0, error.pos) + 1 :].partition("\n")[0]
        raise ValueError(f"the JSON is malformed at {quote(line)}") from None
    except RecursionError:
        raise ValueError("the JSON is nested too deeply") from None
