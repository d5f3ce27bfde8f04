"""Walking a stack from the innermost frame to the thread's first function."""

from enum import Enum
from typing import NamedTuple

from hilbench._symbols.cursor import DamagedError
from hilbench._symbols.expressions import evaluate
from hilbench._symbols.landmarks import signal_return
from hilbench._symbols.memory import Memory, region_at
from hilbench._symbols.module import Module
from hilbench._symbols.modules import Modules
from hilbench._symbols.registers import (
    AARCH64,
    ARM,
    MACHINES,
    Machine,
    Registers,
)
from hilbench._symbols.rules import CFA, Expression, Rule, Value
from hilbench._symbols.sites import Site, read_site

SiteCache = dict[tuple[Module, int, bool], Site]


class Stop(Enum):
    """Why a walk ended, as a phrase about its last frame."""

    COMPLETE = ""
    NO_REGISTERS = "the thread's registers were not captured"
    TOO_DEEP = "the stack is deeper than the {count} frames that are kept"
    NOT_CAPTURED = "the stack beyond {frame} was not captured"
    LOST_REGISTER = "the caller of {frame} is found through a register that was not saved"
    NO_RULE = "{frame} has no unwind tables, and its code does not show where its caller is"
    NO_FILE = "the code of {frame} could not be read"
    SMASHED = "the stack is damaged: the return address of {frame} does not follow a call"
    NO_PROGRESS = "the stack is damaged: the caller of {frame} would lie below it, or off the stack"
    DAMAGED_RULE = "the unwind tables of {frame} are damaged"
    WILD_JUMP = "the thread jumped to an address with no code, as it does when its stack is smashed"


class RawFrame(NamedTuple):
    """A frame that has no name yet."""

    address: int  # in its current instruction, or in its call
    is_caller: bool  # the call returns to the next address
    is_signal_frame: bool = False


class _StopError(Exception):
    """Ends a walk."""

    def __init__(self, stop: Stop) -> None:
        self.stop = stop


class Walk:
    """One stack being unwound."""

    def __init__(
        self, modules: Modules, sites: SiteCache, registers: Registers, memory: Memory
    ) -> None:
        self._modules, self._sites, self._memory = modules, sites, memory
        self._machine: Machine = MACHINES[registers.machine]
        self._mask = (1 << 8 * self._machine.word) - 1
        named = registers.values
        self._values = {
            n: named[name] for n, name in enumerate(self._machine.names) if name in named
        }
        self._is_caller = False
        self.frames: list[RawFrame] = []

    def run(self, limit: int) -> Stop:
        """Fills `frames`."""
        if self._machine.pc not in self._values:
            return Stop.NO_REGISTERS
        try:
            while True:
                self._step(limit)
        except _StopError as error:
            return error.stop
        except DamagedError:
            return Stop.DAMAGED_RULE

    def _step(self, limit: int) -> None:
        machine, is_caller = self._machine, self._is_caller
        pc = self._values[machine.pc]
        address = pc & ~1 if machine is ARM else pc
        site = self._site(pc, address)
        if not site.is_possible:
            raise _StopError(Stop.SMASHED)
        if len(self.frames) == limit:
            raise _StopError(Stop.TOO_DEEP)
        if site.rule and site.rule.is_signal_frame:
            self.frames.append(RawFrame(address, is_caller=False, is_signal_frame=True))
        else:
            self.frames.append(RawFrame(address - is_caller, is_caller))
        if site.is_first:
            raise _StopError(Stop.COMPLETE)
        if site.rule is None:
            raise _StopError(Stop.NO_RULE)
        self._apply(site.rule)

    def _site(self, pc: int, address: int) -> Site:
        machine, memory, is_caller = self._machine, self._memory, self._is_caller
        mapping = self._modules.code_at(address, memory.regions, memory)
        if mapping is None:
            if is_caller:
                return Site(None, is_possible=False)
            if machine.link is None:
                return Site(Rule(Value(machine.sp, 8), Value(machine.sp, 0, True), {}))
            return Site(Rule(Value(machine.sp), Value(machine.link), {}))
        module, bias = mapping
        if module is None or module.elf is None:
            return Site(signal_return(machine, memory.read, pc))
        key = module, pc - bias, is_caller
        if key not in self._sites:
            self._sites[key] = read_site(machine, *key)
        return self._sites[key]

    def _apply(self, rule: Rule) -> None:
        """Moves to the caller's registers."""
        machine, values = self._machine, self._values
        sp = values.get(machine.sp)
        if sp is None:
            raise _StopError(Stop.NO_REGISTERS)
        values[CFA] = self._required(rule.cfa)
        caller = {number: values[number] for number in machine.preserved if number in values}
        for number, recipe in rule.registers.items():
            value = self._value(recipe) if recipe else None
            if value is not None:
                caller[number] = value
            elif not self._is_popped(recipe, sp):
                caller.pop(number, None)
        caller_sp = caller.setdefault(machine.sp, values[CFA])
        if not rule.is_signal_frame and caller_sp < sp + self._is_caller:
            raise _StopError(Stop.NO_PROGRESS)
        pc = self._required(rule.return_address)
        if machine is AARCH64 and self._memory.regions:  # without pointer authentication's code
            pc &= (1 << (self._memory.regions[-1].end - 1).bit_length()) - 1
        caller[machine.pc] = pc
        self._values, self._is_caller = caller, not rule.is_signal_frame

    def _is_popped(self, recipe: Value | Expression | None, sp: int) -> bool:
        """Tables go on giving a register's slot after an epilogue has restored it from there."""
        if not isinstance(recipe, Value) or recipe.base not in self._values:
            return False
        return not self._is_caller and self._values[recipe.base] + recipe.offset < sp

    def _value(self, recipe: Value | Expression) -> int | None:
        values, word = self._values, self._machine.word
        if isinstance(recipe, Value):
            if recipe.base not in values:
                return None
            value: int | None = values[recipe.base] + recipe.offset & self._mask
        else:
            stack = [values[CFA]] if CFA in values else []
            value = evaluate(recipe.code, stack, values, self._memory, word)
        return self._memory.number(value, word) if recipe.is_stored and value is not None else value

    def _required(self, recipe: Value | Expression | None) -> int:
        value = self._value(recipe) if recipe else None
        if value is not None:
            return value
        if isinstance(recipe, Value):
            if recipe.base not in self._values:
                raise _StopError(Stop.LOST_REGISTER)
            slot = self._values[recipe.base] + recipe.offset
            if region_at(slot, self._memory.regions) is None:
                raise _StopError(Stop.NO_PROGRESS)
        raise _StopError(Stop.NOT_CAPTURED)
