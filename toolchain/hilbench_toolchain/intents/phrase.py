"""The key under which an example is matched exactly. engine/claw/phrase.c computes the same."""

import re


def phrase_key(text: str) -> int:
    """The top 48 bits of FNV-1a, blind to ASCII case, spacing and closing punctuation."""
    value = 14695981039346656037
    for byte in (
        re.sub("[ \t\u00a0\u3000]+", " ", text).rstrip(" .?!。？！").lstrip(" ").encode().lower()
    ):
        value = (value ^ byte) * 1099511628211 & 0xFFFFFFFFFFFFFFFF
    return value >> 16
