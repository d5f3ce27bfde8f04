"""An instruction of any machine, reduced to what can matter to a frame."""

from collections.abc import Iterable
from enum import Enum, auto
from typing import NamedTuple

CONSTANT = -2  # as a base: the number 0


class Flow(Enum):
    """Where control goes next."""

    NEXT = auto()
    CALL = auto()
    LAST_CALL = auto()  # one that data follows, so that it cannot return
    BRANCH = auto()  # to the target, or on
    JUMP = auto()  # to the target
    COMPUTED = auto()  # to somewhere that a register or a table gives
    RETURN = auto()  # to what its effects leave in the program counter
    TRAP = auto()


class Action(Enum):
    """What an effect does with its register."""

    SET = auto()  # to base + operand
    ADD = auto()  # sets it to base + the register that the operand names
    SUBTRACT = auto()
    SHIFT = auto()  # sets it to base << operand
    LOAD = auto()  # from base + operand
    STORE = auto()
    LOSE = auto()  # gives it a value that is not followed


class Effect(NamedTuple):
    """One change to a register or to memory."""

    action: Action
    register: int
    base: int = CONSTANT
    operand: int = 0


class Instruction(NamedTuple):
    """One instruction."""

    size: int
    effects: tuple[Effect, ...] = ()
    flow: Flow = Flow.NEXT
    target: int = 0
    condition: int | None = None  # ARM's number for it
    next_conditions: tuple[int, ...] = ()  # that Thumb's IT gives to those that follow


def assign(register: int, base: int, offset: int = 0) -> tuple[Effect, ...]:
    return (Effect(Action.SET, register, base, offset),)


def combine(register: int, left: int, right: int, subtracts: bool) -> tuple[Effect, ...]:
    return (Effect(Action.SUBTRACT if subtracts else Action.ADD, register, left, right),)


def lose(*registers: int) -> tuple[Effect, ...]:
    return tuple(Effect(Action.LOSE, register) for register in registers)


def transfer(
    loads: bool, registers: Iterable[int], word: int, base: int, offset: int, moves_base: int = 0
) -> tuple[Effect, ...]:
    """Loads or stores consecutive words from base + offset on, and then moves the base."""
    action = Action.LOAD if loads else Action.STORE
    effects = [Effect(action, one, base, offset + word * n) for n, one in enumerate(registers)]
    effects.sort(key=lambda effect: effect.register == base)  # the others still need the base
    return (*effects, *(assign(base, base, moves_base) if moves_base else ()))
