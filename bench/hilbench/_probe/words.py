"""Messages are lists of words. A word is a 32-bit length, that many bytes and a NUL, and may itself be a list."""

from collections.abc import Iterable, Sequence
from typing import TypeAlias

Word: TypeAlias = "bytes | str | int | Sequence[Word]"


def pack(words: Iterable[Word]) -> bytes:
    parts = []
    for word in words:
        if isinstance(word, int):
            data = b"%d" % word
        elif isinstance(word, str):
            data = word.encode(errors="surrogateescape")
        else:
            data = word if isinstance(word, bytes) else pack(word)
        parts += [len(data).to_bytes(4, "little"), data, b"\0"]
    return b"".join(parts)


def unpack(data: bytes | bytearray) -> tuple[list[bytes], int]:
    """The whole words at the start of `data`, and how many bytes they took. Raises ValueError."""
    words, at = [], 0
    while (end := at + 4 + int.from_bytes(data[at : at + 4], "little")) < len(data):
        if data[end]:
            raise ValueError("a word does not end in NUL")
        words.append(bytes(data[at + 4 : end]))
        at = end + 1
    return words, at


def text(word: bytes) -> str:
    """Invalid bytes stay distinct, so that two different replies never compare equal."""
    return word.decode(errors="backslashreplace")
