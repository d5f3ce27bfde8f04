"""The ways to a rule for one file's code, each with what it has learnt so far."""

from collections.abc import Iterator
from functools import lru_cache, partial

from hilbench._symbols.code import aarch64, arm, thumb, x86_64
from hilbench._symbols.code.epilogue import rule_from_return
from hilbench._symbols.code.instructions import Action, Flow
from hilbench._symbols.code.paths import Decode, saves_link
from hilbench._symbols.code.prologue import Function
from hilbench._symbols.landmarks import ReadCode
from hilbench._symbols.registers import Machine
from hilbench._symbols.rules import Rule

_DECODERS = {"arm": arm.decode, "aarch64": aarch64.decode, "x86_64": x86_64.decode}
_MAX_SEARCH = 16384  # bytes back from an address, for its function's prologue
_MAX_PROLOGUES = 3  # that are tried
_MAX_LEAD_IN = 128  # bytes of a prologue before it saves the link register


class Code:
    """One file's code, read in one instruction set. Addresses have no Thumb bit."""

    def __init__(self, machine: Machine, read: ReadCode, is_thumb: bool) -> None:
        self._machine = machine
        self._step = 2 if is_thumb else 4
        decoder = thumb.decode if is_thumb else _DECODERS[machine.name]
        self._decode: Decode = lru_cache(maxsize=1 << 16)(partial(decoder, read))
        self.function = lru_cache(maxsize=64)(partial(Function, machine, self._decode))

    def from_return(self, address: int, is_caller: bool) -> tuple[Rule, bool] | None:
        return rule_from_return(self._machine, self._decode, address, is_caller)

    def from_nearest_prologue(self, address: int, is_caller: bool) -> Rule | None:
        """A prologue counts only if a path leads from it to the address."""
        for _, start in zip(range(_MAX_PROLOGUES), self._prologues_before(address), strict=False):
            if rule := self.function(start, None).rule_at(address, is_caller):
                return rule
        return None

    def _prologues_before(self, address: int) -> Iterator[int]:
        if self._machine.link is None:
            return
        for place in range(address, max(address - _MAX_SEARCH, 0), -self._step):
            if saves_link(self._decode(place), self._machine) and not self._is_second_half(place):
                yield self._with_lead_in(place)

    def _is_second_half(self, address: int) -> bool:
        """Of a 32-bit Thumb instruction: it is after an odd run of what look like first halves."""
        if self._step == 4:
            return False
        run = 0
        while run < 16 and self._decode(address - 2 * run - 2).size == 4:
            run += 1
        return run % 2 == 1

    def _with_lead_in(self, save: int) -> int:
        """A function may make room, as for variable arguments, before it saves registers."""
        start, sp, size_register = save, self._machine.sp, None
        for place in range(save - self._step, save - _MAX_LEAD_IN, -self._step):
            if self._is_second_half(place):
                continue
            instruction = self._decode(place)
            if instruction.flow not in (Flow.NEXT, Flow.BRANCH):
                break
            last = instruction.effects[-1] if instruction.effects else None
            if last is None:
                continue
            if last.register == size_register:
                start, size_register = place, None
            elif last.register == last.base == sp:
                if last.action is Action.SUBTRACT:
                    size_register = last.operand
                elif last.operand >= 0:
                    break
                start = place
        return start
