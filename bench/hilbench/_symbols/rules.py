"""How to get from a frame's registers to its caller's, wherever that was learnt."""

from collections.abc import Mapping
from typing import NamedTuple

CFA = -1  # as a base: the canonical frame address, which is the caller's stack pointer


class Value(NamedTuple):
    """A register plus an offset, or the word that is stored at that address."""

    base: int
    offset: int = 0
    is_stored: bool = False


class Expression(NamedTuple):
    """The result of a DWARF expression, or the word that is stored at that address."""

    code: bytes
    is_stored: bool


class Rule(NamedTuple):
    """What holds at one instruction. A preserved register that is not listed has not changed."""

    cfa: Value | Expression
    return_address: Value | Expression | None  # None in a thread's first function
    registers: Mapping[int, Value | Expression | None]  # None for one that is lost
    is_signal_frame: bool = False  # its caller was interrupted, and made no call
