"""The key under which an example is matched exactly. engine/claw/phrase.c computes the same."""

import re

_FNV_OFFSET_BASIS = 14695981039346656037
_FNV_PRIME = 1099511628211


def phrase_key(text: str) -> int:
    """The top 48 bits of FNV-1a, blind to ASCII case, spacing and closing punctuation."""
    normalised = re.sub("[ \t\u00a0\u3000]+", " ", text).rstrip(" .?!。？！").lstrip(" ")
    value = _FNV_OFFSET_BASIS
    for byte in normalised.encode().lower():
        value = (value ^ byte) * _FNV_PRIME & 0xFFFFFFFFFFFFFFFF
    return value >> 16
