"""Following every path through some code, those that pass no call first."""

from collections import deque
from collections.abc import Callable, Iterator
from typing import NamedTuple

from hilbench._symbols.code.instructions import Action, Flow, Instruction
from hilbench._symbols.code.state import State
from hilbench._symbols.machines import RISCV64, Machine
from hilbench._symbols.rules import Value

Decode = Callable[[int], Instruction]


class Step(NamedTuple):
    """A path's arrival at an instruction."""

    address: int
    state: State
    # A call may never return, and what follows it is then data or another function.
    calls: frozenset[Value | None] = frozenset()  # the stack pointer at those that it passed
    conditions: tuple[int, ...] = ()  # that an IT left
    assumed: int | None = None  # a condition that holds, on a path into `addeq sp, 8; popeq {pc}`


class Visit(NamedTuple):
    """An instruction, and the first path on which it runs."""

    step: Step
    instruction: Instruction
    is_skipped: bool  # for its condition


def saves_link(instruction: Instruction, machine: Machine) -> bool:
    """Whether it stores the link register as a prologue does, and not as a spare register."""
    effects = instruction.effects
    on_stack = [
        one.register for one in effects if one.action is Action.STORE and one.base == machine.sp
    ]
    if machine.link not in on_stack:
        return False
    return machine.word == 8 or effects[-1].register == machine.sp


class Paths:
    """A walk over code. Each instruction is visited once."""

    def __init__(self, machine: Machine, decode: Decode, bounds: range | None = None) -> None:
        self._machine, self._decode, self._bounds = machine, decode, bounds
        self.grows_in_loop = False  # the stack, as it does when a large frame is probed

    def visits(self, first: Step, limit: int) -> Iterator[Visit]:
        machine, waiting = self._machine, deque([first])
        seen: dict[tuple[int, int | None], Step] = {}
        while waiting and len(seen) < limit:
            step = waiting.popleft()
            if (step.address, step.assumed) in seen:
                continue
            if self._bounds is not None and step.address not in self._bounds:
                continue
            seen[step.address, step.assumed] = step
            instruction = self._decode(step.address)
            if self._bounds is None and self._is_past_end(step, instruction):
                continue
            condition = step.conditions[0] if step.conditions else instruction.condition
            following = step._replace(
                address=step.address + instruction.size,
                conditions=instruction.next_conditions or step.conditions[1:],
            )
            if step.assumed is not None and condition is None:
                continue  # the block ended with no jump, so the other path covers what follows
            is_skipped = condition != step.assumed
            yield Visit(step, instruction, is_skipped)
            if is_skipped:
                waiting.appendleft(following._replace(state=self._skip(step, instruction)))
                if step.assumed is None and (instruction.effects or instruction.flow != Flow.NEXT):
                    waiting.appendleft(step._replace(assumed=condition))
                continue
            state = step.state.after(instruction.effects, machine)
            if instruction.flow is Flow.CALL:
                calls = step.calls | {state.value(machine.sp)}
                waiting.append(following._replace(state=state.after_call(machine), calls=calls))
            if instruction.flow in (Flow.BRANCH, Flow.JUMP):
                self._note_loop(step, seen.get((instruction.target, None)))
                waiting.appendleft(Step(instruction.target, state, step.calls))
            if instruction.flow in (Flow.NEXT, Flow.BRANCH):
                waiting.appendleft(following._replace(state=state))

    def _is_past_end(self, step: Step, instruction: Instruction) -> bool:
        """Whether the path has run on from a call that never returns into another prologue."""
        machine = self._machine
        if not saves_link(instruction, machine) or step.state.value(machine.link or 0):
            return False
        if machine is RISCV64:  # where it is a spare register too, and a prologue first makes room
            sp = step.state.value(machine.sp)
            at_calls = [one for one in step.calls if one and sp and one.base == sp.base]
            return sp is not None and any(sp.offset < one.offset for one in at_calls)
        # On AArch64, a function may spill the link register with the same instructions.
        first, last = instruction.effects[0].register, instruction.effects[-1].register
        return last == machine.sp or first in machine.frame_pointers

    def _skip(self, step: Step, instruction: Instruction) -> State:
        """A conditional instruction that does not jump may or may not have changed a register."""
        if instruction.flow is not Flow.NEXT:
            return step.state
        kept = (self._machine.sp, self._machine.link, *self._machine.preserved)
        changed = [one.register for one in instruction.effects if one.action is not Action.STORE]
        lost = {register: None for register in changed if register not in kept}
        return State({**step.state.registers, **lost}, step.state.slots)

    def _note_loop(self, step: Step, target: Step | None) -> None:
        if target and target.address < step.address and not step.calls:
            before, now = target.state.value(self._machine.sp), step.state.value(self._machine.sp)
            self.grows_in_loop |= bool(before and now and now.offset < before.offset)
