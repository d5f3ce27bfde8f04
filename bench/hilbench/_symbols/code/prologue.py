"""The frame at each instruction of a function, found by following its code from its start."""

from hilbench._symbols.code.instructions import Flow
from hilbench._symbols.code.paths import Decode, Paths, Step
from hilbench._symbols.code.state import State
from hilbench._symbols.machines import Machine
from hilbench._symbols.rules import CFA, Rule, Value, entry_rule

MAX_INSTRUCTIONS = 20_000


class Function:
    """The code that can be reached from one address, which is taken to be a function's start."""

    def __init__(self, machine: Machine, decode: Decode, start: int, end: int | None) -> None:
        self._machine = machine
        self._is_bounded = end is not None
        self._at: dict[int, State] = {}
        self._calls: dict[int, State] = {}  # by their return addresses
        self._computed_jumps: list[State] = []
        paths = Paths(machine, decode, None if end is None else range(start, end))
        for step, instruction, _ in paths.visits(Step(start, State({}, {})), MAX_INSTRUCTIONS):
            self._at.setdefault(step.address, step.state)
            if instruction.flow in (Flow.CALL, Flow.LAST_CALL):
                self._calls.setdefault(step.address + instruction.size, step.state)
            elif instruction.flow is Flow.COMPUTED:
                self._computed_jumps.append(step.state)
        self.has_computed_jump = bool(self._computed_jumps)
        self.first_call = next(iter(self._calls), None)  # its return address
        # After alloca() on any path, only a frame pointer says where the frame is.
        self._is_sp_known = not paths.grows_in_loop and all(
            self._depth(state, machine.sp) is not None for state in self._at.values()
        )

    def rule_at(self, address: int, is_caller: bool) -> Rule | None:
        """`address` is a return address if `is_caller`."""
        state = (self._calls if is_caller else self._at).get(address)
        return self._rule(state, is_caller) if state else None

    def rule_in_switch(self) -> Rule | None:
        """For the cases of a switch, which no path reaches: the rule at its computed jump."""
        rules = [self._rule(state, is_caller=True) for state in self._computed_jumps]
        # A tail call through a pointer is a computed jump too, but has no frame.
        framed = [rule for rule in rules if rule and rule.cfa != entry_rule(self._machine).cfa]
        lost = entry_rule(self._machine).return_address
        framed = [rule for rule in framed if rule.return_address != lost]
        return framed[0] if framed and all(rule[:2] == framed[0][:2] for rule in framed) else None

    def _depth(self, state: State, register: int) -> int | None:
        """How far below the stack pointer at the start a register points."""
        value = state.value(register)
        if value is None or value.base != self._machine.sp or value.is_stored:
            return None
        return -value.offset

    def _rule(self, state: State, is_caller: bool) -> Rule | None:
        machine = self._machine
        pushed = machine.word if machine.link is None else 0  # by the call itself
        sp_depth = self._depth(state, machine.sp)
        saved: dict[int, Value] = {}
        for slot, value in state.slots.items():
            is_live = slot.base == machine.sp and (sp_depth is None or -slot.offset <= sp_depth)
            if is_live and slot.offset < 0 and value and value == Value(value.base):
                saved.setdefault(value.base, Value(CFA, slot.offset - pushed, is_stored=True))
        bases = [machine.sp]
        if not self._is_sp_known:
            bases = [one for one in machine.frame_pointers if one in saved] + bases * (
                not is_caller
            )
        depths = ((base, self._depth(state, base)) for base in bases)
        cfa = next(
            (Value(base, n + pushed) for base, n in depths if n is not None and n >= 0), None
        )
        if machine.link is None:
            return_address: Value | None = Value(CFA, -pushed, is_stored=True)
        else:
            return_address = saved.get(machine.link) or self._holder_of_link(state, is_caller)
        if cfa is None or return_address is None:
            return None
        changed = [
            one for one in machine.preserved if one in saved or state.value(one) != Value(one)
        ]
        return Rule(cfa, return_address, {one: saved.get(one) for one in changed})

    def _holder_of_link(self, state: State, is_caller: bool) -> Value | None:
        """At a call, the link register itself means that the return address is lost."""
        link = self._machine.link
        assert link is not None
        holders = self._machine.preserved if is_caller else (link, *state.registers)
        holder = next((Value(one) for one in holders if state.value(one) == Value(link)), None)
        return holder or (Value(link) if is_caller and self._is_bounded else None)
