"""One frame is one line: a marker, then header, payload and CRC-32 with control bytes escaped.

A newline always resynchronises, and a shell that is sent a frame by mistake takes it for a comment.
"""

import enum
import re
import struct
import zlib
from typing import NamedTuple

TO_PROBE = b"#>"
FROM_PROBE = b"#<"

_HEADER = struct.Struct("<IIB")  # session, sequence, flags
_CRC_SIZE = 4  # bytes
# A byte is escaped as _ESCAPE, then the byte XOR _FLIP.
_ESCAPE = 0x7D
_FLIP = 0x40
_ESCAPED_BYTE = re.compile(rb"\x7d(.)", re.DOTALL)
_ALWAYS_ESCAPED = bytes([_ESCAPE]) + b"\n\r"  # the escape byte must be replaced first
# Terminals and console servers act on control bytes, DEL, and telnet's 0xff.
_ESCAPED_ON_TERMINALS = _ALWAYS_ESCAPED + bytes(
    byte for byte in [*range(0x20), 0x7F, 0xFF] if byte not in _ALWAYS_ESCAPED
)


class Flag(enum.IntFlag):
    """The bits of a frame's `flags`."""

    NONE = 0
    HELLO = 1  # opens a session
    MORE = 2  # the message goes on in the next frame
    NEXT = 4  # asks for that next frame
    STRANGER = 8  # the probe does not know this session


class Frame(NamedTuple):
    """A message, or a fragment of one. An answer repeats the request's session and sequence."""

    session: int
    sequence: int
    flags: int
    payload: bytes


def encode(marker: bytes, frame: Frame, *, through_terminal: bool) -> bytes:
    body = _HEADER.pack(frame.session, frame.sequence, frame.flags) + frame.payload
    body += _crc(body)
    unsafe_bytes = _ESCAPED_ON_TERMINALS if through_terminal else _ALWAYS_ESCAPED
    for byte in unsafe_bytes:
        body = body.replace(bytes([byte]), bytes([_ESCAPE, byte ^ _FLIP]))
    return b"\n" + marker + body + b"\n"


def decode(marker: bytes, line: bytes) -> Frame | None:
    """The frame on a line, or None for noise and for a damaged frame."""
    if not line.startswith(marker):
        return None
    escaped = line[len(marker) :].rstrip(b"\r")
    unescaped = _ESCAPED_BYTE.sub(lambda match: bytes([match[1][0] ^ _FLIP]), escaped)
    body, crc = unescaped[:-_CRC_SIZE], unescaped[-_CRC_SIZE:]
    if len(body) < _HEADER.size or _crc(body) != crc:
        return None
    session, sequence, flags = _HEADER.unpack_from(body)
    return Frame(session, sequence, flags, body[_HEADER.size :])


def _crc(data: bytes) -> bytes:
    return zlib.crc32(data).to_bytes(_CRC_SIZE, "little")
