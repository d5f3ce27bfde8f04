"""One frame is one line: a marker, then header, payload and CRC-32 with control bytes escaped.

A newline always resynchronises, and a shell that is sent a frame by mistake takes it for a comment.
"""

import enum
import re
import struct
import zlib
from typing import NamedTuple

TO_PROBE, FROM_PROBE = b"#>", b"#<"

_HEADER = struct.Struct("<IIB")
_ESCAPE, _FLIP = 0x7D, 0x40
_FRAMING = bytes([_ESCAPE]) + b"\n\r"  # the escape byte must be replaced first
# Terminals and console servers act on control bytes, DEL, and telnet's 0xff.
_UNSAFE = _FRAMING + bytes(byte for byte in [*range(0x20), 0x7F, 0xFF] if byte not in _FRAMING)


class Flag(enum.IntFlag):
    NONE = 0
    HELLO = 1  # opens a session
    MORE = 2  # the message goes on in the next frame
    NEXT = 4  # asks for that next frame
    STRANGER = 8  # the probe does not know this session


class Frame(NamedTuple):
    session: int
    sequence: int
    flags: int
    payload: bytes


def encode(marker: bytes, frame: Frame, *, through_terminal: bool) -> bytes:
    body = _HEADER.pack(frame.session, frame.sequence, frame.flags) + frame.payload
    body += zlib.crc32(body).to_bytes(4, "little")
    for byte in _UNSAFE if through_terminal else _FRAMING:
        body = body.replace(bytes([byte]), bytes([_ESCAPE, byte ^ _FLIP]))
    return b"\n" + marker + body + b"\n"


def decode(marker: bytes, line: bytes) -> Frame | None:
    """None for noise and for a damaged frame."""
    if not line.startswith(marker):
        return None
    escaped = line[len(marker) :].rstrip(b"\r")
    body = re.sub(rb"\x7d(.)", lambda match: bytes([match[1][0] ^ _FLIP]), escaped, flags=re.DOTALL)
    if len(body) < _HEADER.size + 4 or zlib.crc32(body[:-4]).to_bytes(4, "little") != body[-4:]:
        return None
    session, sequence, flags = _HEADER.unpack_from(body)
    return Frame(session, sequence, flags, body[_HEADER.size : -4])
