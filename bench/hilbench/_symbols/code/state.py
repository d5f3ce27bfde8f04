"""Registers and stack slots along a path, in terms of the registers at the path's start."""

from typing import NamedTuple

from hilbench._symbols.code.instructions import CONSTANT, Action, Effect
from hilbench._symbols.machines import Machine
from hilbench._symbols.rules import Value

_GCC_SCRATCH = 12


class State(NamedTuple):
    """It is never changed, so paths can share it."""

    registers: dict[int, Value | None]  # those that have changed; None if it is not known how
    slots: dict[Value, Value | None]  # what was stored, by its address

    def value(self, register: int) -> Value | None:
        return self.registers[register] if register in self.registers else Value(register)

    def after(self, effects: tuple[Effect, ...], machine: Machine) -> "State":
        state = self
        for effect in effects:
            if effect.action is Action.STORE:
                address, value = state._sum(effect, machine), state.value(effect.register)
                if address and address.base in (machine.sp, *machine.frame_pointers):
                    state = State(state.registers, {**state.slots, address: value})
            elif (value := state._result(effect, machine)) != state.value(effect.register):
                state = State({**state.registers, effect.register: value}, state.slots)
        return state

    def after_call(self, machine: Machine) -> "State":
        registers = dict.fromkeys(range(machine.pc))
        for number in registers:
            value = self.value(number)
            # GCC keeps a frame's size in a scratch register that it knows the callee to spare.
            is_spared = value and value.base == CONSTANT and number == _GCC_SCRATCH
            if is_spared or number == machine.sp or number in machine.preserved:
                registers[number] = value
        return State(registers, self.slots)

    def _result(self, effect: Effect, machine: Machine) -> Value | None:
        if effect.action is Action.LOSE:
            return None
        if effect.action is Action.SET:
            return self._sum(effect, machine)
        if effect.action is Action.LOAD:
            address = self._sum(effect, machine)
            if address is None or address.is_stored or address.base == CONSTANT:
                return None
            return self.slots.get(address, address._replace(is_stored=True))
        if effect.action is Action.SHIFT:
            number = self.value(effect.base)
            if number is None or number.base != CONSTANT or number.offset.bit_length() > 32:
                return None
            return Value(CONSTANT, number.offset << effect.operand)
        left, right = effect.base, effect.operand
        if effect.action is Action.ADD and right == machine.sp:
            left, right = right, left
        number = self.value(right)
        if number is None or number.base != CONSTANT:
            return None
        offset = number.offset if effect.action is Action.ADD else -number.offset
        return self._sum(Effect(Action.SET, effect.register, left, offset), machine)

    def _sum(self, effect: Effect, machine: Machine) -> Value | None:
        base = self.value(effect.base) if effect.base < machine.pc else None
        if base is None or not effect.operand:
            return base
        return None if base.is_stored else Value(base.base, base.offset + effect.operand)
