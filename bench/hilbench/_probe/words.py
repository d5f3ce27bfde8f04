"""The encoding of messages, each of which is a list of words.

A word is a 32-bit little-endian length, that many bytes and a NUL. It may itself be a list.
"""

from collections.abc import Iterable, Sequence
from typing import TypeAlias

Word: TypeAlias = "bytes | str | int | Sequence[Word]"
_LENGTH_SIZE = 4  # bytes


def _encode(word: Word) -> bytes:
    if isinstance(word, bytes):
        return word
    if isinstance(word, int):
        return b"%d" % word
    if isinstance(word, str):
        return word.encode(errors="surrogateescape")
    return pack(word)


def pack(words: Iterable[Word]) -> bytes:
    parts = []
    for word in words:
        data = _encode(word)
        parts += [len(data).to_bytes(_LENGTH_SIZE, "little"), data, b"\0"]
    return b"".join(parts)


def unpack(data: bytes | bytearray) -> tuple[list[bytes], int]:
    """The whole words at the start of `data`, and how many bytes they took. Raises ValueError."""
    words: list[bytes] = []
    offset = 0
    while True:
        start = offset + _LENGTH_SIZE
        end = start + int.from_bytes(data[offset:start], "little")
        if end >= len(data):
            return words, offset
        if data[end]:
            raise ValueError("a word does not end in NUL")
        words.append(bytes(data[start:end]))
        offset = end + 1


def text(word: bytes) -> str:
    """Decodes a word. Invalid bytes stay distinct, so different replies never compare equal."""
    return word.decode(errors="backslashreplace")
