"""The ways to a rule for one file's code, each with what it has learnt so far."""

from collections.abc import Iterator
from functools import lru_cache, partial

from hilbench._symbols.code import aarch64, arm, riscv64, thumb, x86_64
from hilbench._symbols.code.epilogue import rule_from_return
from hilbench._symbols.code.instructions import Action, Flow, Instruction
from hilbench._symbols.code.paths import Decode, saves_link
from hilbench._symbols.code.prologue import Function
from hilbench._symbols.code.thumb_sweep import Sweep
from hilbench._symbols.landmarks import ReadCode, is_riscv_instruction
from hilbench._symbols.machines import RISCV64, Machine
from hilbench._symbols.rules import Rule

_DECODERS = {
    "arm": arm.decode,
    "aarch64": aarch64.decode,
    "riscv64": riscv64.decode,
    "x86_64": x86_64.decode,
}
_THUMB_NOPS = (b"\x00\xbf", b"\xc0\x46")
_MAX_SEARCH = 16384  # bytes back from an address, for its function's prologue
_MAX_PROLOGUES = 3  # that are tried
_MAX_LEAD_IN = 128  # bytes of a prologue before it saves the link register


class Code:
    """One file's code, read in one instruction set. Addresses have no Thumb bit."""

    def __init__(self, machine: Machine, read: ReadCode, is_thumb: bool) -> None:
        self._machine = machine
        self._step = 2 if is_thumb or machine is RISCV64 else 4
        self._read = read
        self._sweep = Sweep(read) if is_thumb else None
        self._decode: Decode = lru_cache(maxsize=1 << 16)(self._read_instruction)
        self.function = lru_cache(maxsize=64)(partial(Function, machine, self._decode))

    def _read_instruction(self, address: int) -> Instruction:
        if self._sweep is None:
            return _DECODERS[self._machine.name](self._read, address)
        instruction = thumb.decode(self._read, address)
        if instruction.flow is Flow.CALL and self._is_before_constant(address + instruction.size):
            return instruction._replace(flow=Flow.LAST_CALL)
        return instruction

    def _is_before_constant(self, address: int) -> bool:
        is_padded = address & 2 and self._read(address, 2) in _THUMB_NOPS
        return self._sweep is not None and self._sweep.is_constant(address + 2 * bool(is_padded))

    def from_return(self, address: int, is_caller: bool) -> tuple[Rule, bool] | None:
        if is_caller and self._is_before_constant(address):
            return None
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
        for place in self._instructions_back(address, _MAX_SEARCH):
            if saves_link(self._decode(place), self._machine):
                yield self._with_lead_in(place)

    def _instructions_back(self, address: int, distance: int) -> Iterator[int]:
        for place in range(address, max(address - distance, 0), -self._step):
            if self._is_instruction(place):
                yield place

    def _is_instruction(self, address: int) -> bool:
        if self._machine is RISCV64:
            return is_riscv_instruction(self._read, address)
        return self._sweep is None or self._sweep.is_instruction(address)

    def _with_lead_in(self, save: int) -> int:
        """A function may make room, as for variable arguments, before it saves registers."""
        start, sp, size_register = save, self._machine.sp, None
        for place in self._instructions_back(save - self._step, _MAX_LEAD_IN):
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
