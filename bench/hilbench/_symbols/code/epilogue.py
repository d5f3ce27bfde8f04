"""The frame at one instruction, found by following the code from there to a return.

This needs no function's start, so it serves a stripped program.
"""

from hilbench._symbols.code.instructions import Flow
from hilbench._symbols.code.paths import Decode, Paths, Step
from hilbench._symbols.code.state import State
from hilbench._symbols.machines import Machine
from hilbench._symbols.rules import Rule, Value

MAX_INSTRUCTIONS = 4000


def rule_from_return(
    machine: Machine, decode: Decode, address: int, is_caller: bool
) -> tuple[Rule, bool] | None:
    """The rule, and whether it is certain: it is if the path to the return passes no call."""
    first = Step(address, State({}, {}))
    if is_caller:
        first = Step(address, first.state.after_call(machine), frozenset({Value(machine.sp)}))
    for step, instruction, is_skipped in Paths(machine, decode).visits(first, MAX_INSTRUCTIONS):
        if is_skipped or instruction.flow not in (Flow.RETURN, Flow.COMPUTED):
            continue
        state = step.state.after(instruction.effects, machine)
        if instruction.flow is Flow.RETURN:
            return_address = state.value(machine.pc)
        else:  # it is a tail call if the link register has just come off the stack
            return_address = None if machine.link is None else state.value(machine.link)
            if return_address is None or not return_address.is_stored:
                continue
        sp = state.value(machine.sp)
        if sp and return_address and _is_return(machine, step, sp, return_address):
            changed = (one for one in machine.preserved if state.value(one) != Value(one))
            rule = Rule(sp, return_address, {one: state.value(one) for one in changed})
            return rule, not step.calls
    return None


def _is_return(machine: Machine, step: Step, sp: Value, return_address: Value) -> bool:
    if sp.base < 0 or (sp.base == machine.sp and sp.offset < 0):
        return False
    # A path that runs past a call which never returns, and through the next function, ends where
    # it was, or on x86-64 one word above.
    sizes = [sp.offset - one.offset for one in step.calls if one and one.base == sp.base]
    if not sp.is_stored and any(size <= 0 or size % machine.stack_alignment for size in sizes):
        return False
    if not return_address.is_stored:
        return return_address.base >= 0 and not return_address.offset
    if return_address.base != sp.base:
        return return_address.base in (machine.sp, *machine.frame_pointers)
    return sp.is_stored or return_address.offset < sp.offset
