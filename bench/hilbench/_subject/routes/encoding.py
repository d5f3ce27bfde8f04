"""The bytes that the text of a request stands for, under `request_encoding`."""

import re
from pathlib import Path

from hilbench_base.text import quote

LARGEST_FILE = 64 << 20  # bytes
_ESCAPE = re.compile(rb"\\(x[0-9a-fA-F]{2}|.?)", re.DOTALL)
_ESCAPED = {b"n": b"\n", b"r": b"\r", b"t": b"\t", b"0": b"\0", b"e": b"\x1b", b"\\": b"\\"}


class Unsendable(ValueError):
    """A request cannot be sent as it is written. The message says why."""


def from_hex(text: str) -> bytes:
    """Takes `0a1b`, and also `0A 1B`, `0a:1b` and `0x0a, 0x1b`."""
    try:
        return bytes.fromhex(re.sub(r"\b0[xX]|[,:]", " ", text))
    except ValueError:
        raise Unsendable(f"{quote(text)} is not pairs of hexadecimal digits") from None


def from_escaped(text: str) -> bytes:
    def unescape(match: re.Match[bytes]) -> bytes:
        if len(match[1]) > 1:
            return bytes.fromhex(match[1][1:].decode())
        if match[1] not in _ESCAPED:
            raise Unsendable(
                f"{quote(text)} has an unknown escape; use \\n, \\r, \\t, \\0, \\e, \\\\ or \\xNN"
            )
        return _ESCAPED[match[1]]

    return _ESCAPE.sub(unescape, text.encode())


def from_file(path: Path) -> bytes:
    try:
        if not path.is_file():
            raise Unsendable(f"a request names {quote(path.name)}, and {path} is no file")
        if path.stat().st_size > LARGEST_FILE:
            raise Unsendable(f"{path} is past the limit of 64 MiB for a request")
        return path.read_bytes()
    except OSError as error:
        raise Unsendable(f"{quote(str(path))}: {error.strerror}") from None
