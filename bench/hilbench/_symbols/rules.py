"""How to get from a frame's registers to its caller's, wherever that was learnt."""

from collections.abc import Mapping
from typing import NamedTuple

from hilbench._symbols.machines import Machine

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


class Site(NamedTuple):
    """An address at which a frame stands."""

    rule: Rule | None = None
    is_first: bool = False  # no caller is looked for
    is_possible: bool = True  # False for a return address to which nothing could return
    is_certain: bool = True  # False if the rule rests on a guess at where the function lies


def entry_rule(machine: Machine) -> Rule:
    """At a function's first instruction."""
    if machine.link is None:
        return Rule(Value(machine.sp, machine.word), Value(machine.sp, is_stored=True), {})
    return Rule(Value(machine.sp), Value(machine.link), {})
