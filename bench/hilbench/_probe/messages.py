"""Decodes the probe's replies and events by messages.h, which specifies them for both sides."""

import functools
import re
from collections.abc import Callable, Sequence
from typing import Any, Literal, NamedTuple

from hilbench._probe import words
from hilbench._probe.program import SOURCE, probe_sources
from hilbench_base.errors import BenchError


class MalformedMessage(BenchError):
    """The probe said something that the protocol does not have."""

    def __init__(self, problem: str) -> None:
        super().__init__(f"the probe sent a malformed message: {problem}")


class Field(NamedTuple):
    """One word of a message. `repeat` is "?" for at most one, and "*" for any number."""

    name: str
    type: str
    repeat: str


def _number(word: bytes) -> int:
    if not word.removeprefix(b"-").isdigit():
        raise ValueError(word)
    return int(word)


def _text(word: bytes) -> str:
    if b"\0" in word:
        raise ValueError(word)
    return words.text(word)


def _flag(word: bytes) -> bool:
    if word not in (b"0", b"1"):
        raise ValueError(word)
    return word == b"1"


_DECODERS: dict[str, Callable[[bytes], Any]] = {
    "number": _number,
    "flag": _flag,
    "text": _text,
    "bytes": bytes,
}


@functools.cache
def specification(macro: Literal["REQUEST", "STEP", "EVENT"]) -> dict[str, list[Field]]:
    """The fields of each step, of each event, or of the reply to each request, by name."""
    files = probe_sources() if macro == "STEP" else [SOURCE / "messages.h"]
    source = "\n".join(file.read_text(encoding="utf-8") for file in files)
    source = re.sub(r'"\s+"', "", source)  # C joins adjacent strings
    # The macro's first string is the name, and its last is the list of fields.
    declarations = re.findall(rf'^{macro}\(\s*"([\w-]+)",[^)]*"([^"]*)"\)', source, re.MULTILINE)
    return {name: _parse_fields(fields) for name, fields in declarations}


def _parse_fields(fields: str) -> list[Field]:
    return [Field(*parts) for parts in re.findall(r"(\w+):(\w+)([?*]?)", fields)]


def _decode(name: str, fields: Sequence[Field], given: Sequence[bytes]) -> dict[str, Any]:
    values: dict[str, Any] = {}
    for index, field in enumerate(fields):
        decode = _DECODERS[field.type]
        try:
            if field.repeat == "*":
                return values | {field.name: [decode(word) for word in given[index:]]}
            is_left_out = field.repeat == "?" and index == len(given)
            values[field.name] = None if is_left_out else decode(given[index])
        except (IndexError, ValueError):
            raise MalformedMessage(f"{name!r} has no valid {field.name}") from None
    if len(given) > len(fields):
        raise MalformedMessage(f"{name!r} has too many words")
    return values


def split(message: bytes) -> tuple[str, list[bytes]]:
    """A message's first word, and the rest of its words."""
    try:
        unpacked, size = words.unpack(message)
    except ValueError as error:
        raise MalformedMessage(str(error)) from None
    if not unpacked or size < len(message):
        raise MalformedMessage("it is not a list of whole words")
    return words.text(unpacked[0]), unpacked[1:]


def decode_event(message: bytes) -> tuple[str, dict[str, Any]]:
    """An event's name, and its fields by name."""
    name, given = split(message)
    if name not in specification("EVENT"):
        raise MalformedMessage(f"there is no event {name!r}")
    return name, _decode(name, specification("EVENT")[name], given)


def decode_reply(request: str, message: bytes) -> dict[str, Any]:
    """A reply's fields by name. Raises BenchError with the reason if the probe refused."""
    status, given = split(message)
    if status == "error":
        raise BenchError(_decode(status, [Field("reason", "text", "")], given)["reason"])
    if status != "ok":
        raise MalformedMessage(f"a reply begins with {status!r}")
    return _decode(request, specification("REQUEST")[request], given)
