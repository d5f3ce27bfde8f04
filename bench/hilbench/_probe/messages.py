"""Decodes the probe's replies and events by messages.h, which specifies them for both sides."""

import functools
import re
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from hilbench._probe import words
from hilbench._probe.program import SOURCE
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


_DECODERS: dict[str, Callable[[bytes], Any]] = {
    "number": _number,
    "flag": lambda word: bool([b"0", b"1"].index(word)),
    "text": _text,
    "bytes": bytes,
}


@functools.cache
def specification(sort: str) -> dict[str, list[Field]]:
    """The last field list of each REQUEST (its reply), STEP or EVENT, by name."""
    source = re.sub(r'"\s+"', "", (SOURCE / "messages.h").read_text(encoding="utf-8"))
    found = re.findall(rf'^{sort}\(\s*"([\w-]+)",[^)]*"([^"]*)"\)', source, re.MULTILINE)
    return {
        name: [Field(*each) for each in re.findall(r"(\w+):(\w+)([?*]?)", fields)]
        for name, fields in found
    }


def _decode(name: str, fields: Sequence[Field], given: Sequence[bytes]) -> dict[str, Any]:
    values: dict[str, Any] = {}
    for index, field in enumerate(fields):
        decode = _DECODERS[field.type]
        try:
            if field.repeat == "*":
                return values | {field.name: [decode(word) for word in given[index:]]}
            values[field.name] = (
                None if field.repeat == "?" and index == len(given) else decode(given[index])
            )
        except (IndexError, ValueError):
            raise MalformedMessage(f"{name!r} has no valid {field.name}") from None
    if len(given) > len(fields):
        raise MalformedMessage(f"{name!r} has too many words")
    return values


def split(message: bytes) -> tuple[str, list[bytes]]:
    """Its first word and the rest."""
    try:
        found, used = words.unpack(message)
    except ValueError as error:
        raise MalformedMessage(str(error)) from None
    if not found or used < len(message):
        raise MalformedMessage("it is not a list of whole words")
    return words.text(found[0]), found[1:]


def decode_event(message: bytes) -> tuple[str, dict[str, Any]]:
    name, given = split(message)
    if name not in specification("EVENT"):
        raise MalformedMessage(f"there is no event {name!r}")
    return name, _decode(name, specification("EVENT")[name], given)


def decode_reply(request: str, message: bytes) -> dict[str, Any]:
    """Raises BenchError with the probe's own words if it refused the request."""
    status, given = split(message)
    if status == "error":
        raise BenchError(_decode(status, [Field("reason", "text", "")], given)["reason"])
    if status != "ok":
        raise MalformedMessage(f"a reply begins with {status!r}")
    return _decode(request, specification("REQUEST")[request], given)
