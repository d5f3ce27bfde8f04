"""The registers of one frame, and the step from them to its caller's."""

from typing import NamedTuple

from hilbench._symbols.cursor import DamagedError
from hilbench._symbols.expressions import evaluate
from hilbench._symbols.machines import AARCH64, ARM, CPSR, THUMB_STATE, Machine
from hilbench._symbols.memory import Memory, region_at
from hilbench._symbols.rules import CFA, Expression, Rule, Value
from hilbench._symbols.stops import Stop, StopError


class Context(NamedTuple):
    """A frame's registers, by number. In Thumb code, the program counter is odd."""

    machine: Machine
    memory: Memory
    values: dict[int, int]
    is_caller: bool  # it stands after a call, and not where it was interrupted

    @property
    def pc(self) -> int:
        return self.values[self.machine.pc]

    @property
    def sp(self) -> int:
        return self.values[self.machine.sp]

    @property
    def address(self) -> int:
        return self.pc & ~1 if self.machine is ARM else self.pc

    def has_lost_link(self, rule: Rule) -> bool:
        """Whether the return address was left in the link register, which a call overwrites."""
        link = self.machine.link
        return self.is_caller and link is not None and rule.return_address == Value(link)

    def caller(self, rule: Rule, return_address: int | None = None) -> "Context":
        """Raises StopError. `return_address` stands in for one that was lost."""
        machine, values = self.machine, self.values
        if machine.sp not in values:
            raise StopError(Stop.NO_REGISTERS)
        sp = self.sp
        values.pop(CFA, None)
        values[CFA] = self._required(rule.cfa)
        caller = {number: values[number] for number in machine.preserved if number in values}
        for number, recipe in rule.registers.items():
            if self._is_popped(recipe, sp):
                continue
            if recipe and (value := self._value(recipe)) is not None:
                caller[number] = value
            else:
                caller.pop(number, None)
        caller_sp = caller.setdefault(machine.sp, values[CFA])
        if not rule.is_signal_frame and caller_sp < sp:
            raise StopError(Stop.BAD_FRAME)
        pc = return_address or self.unsigned(self._required(rule.return_address))
        if machine is ARM and rule.is_signal_frame and caller.get(CPSR, 0) & THUMB_STATE:
            pc |= 1
        if (pc, caller_sp) == (self.pc, sp):
            raise StopError(Stop.BAD_FRAME)
        caller[machine.pc] = pc
        return Context(machine, self.memory, caller, not rule.is_signal_frame)

    def unsigned(self, return_address: int) -> int:
        """Without the code that pointer authentication puts above the bits of an address."""
        if self.machine is not AARCH64 or not self.memory.regions:
            return return_address
        bits = max((self.memory.regions[-1].end - 1).bit_length(), 39)
        return return_address & (1 << bits) - 1

    def _is_popped(self, recipe: Value | Expression | None, sp: int) -> bool:
        """Tables go on giving a register's slot after an epilogue has restored it from there."""
        if self.is_caller or not isinstance(recipe, Value) or recipe.base != CFA:
            return False
        return recipe.is_stored and self.values[CFA] + recipe.offset < sp

    def _value(self, recipe: Value | Expression) -> int | None:
        values, word = self.values, self.machine.word
        if isinstance(recipe, Value):
            if recipe.base not in values:
                return None
            value: int | None = values[recipe.base] + recipe.offset
        else:
            stack = [values[CFA]] if CFA in values else []
            try:
                value = evaluate(recipe.code, stack, values, self.memory, word)
            except DamagedError as error:
                raise StopError(Stop.DAMAGED_RULE) from error
        return self.memory.number(value, word) if recipe.is_stored and value is not None else value

    def _required(self, recipe: Value | Expression | None) -> int:
        value = self._value(recipe) if recipe else None
        if value is not None:
            return value
        if isinstance(recipe, Value):
            if recipe.base not in self.values:
                raise StopError(Stop.LOST_REGISTER)
            if region_at(self.values[recipe.base] + recipe.offset, self.memory.regions) is None:
                raise StopError(Stop.BAD_FRAME)
        raise StopError(Stop.NOT_CAPTURED)
