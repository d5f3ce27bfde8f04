"""Walking a stack from the innermost frame to the thread's first function."""

import logging
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from typing import NamedTuple

from hilbench._symbols.context import Context
from hilbench._symbols.landmarks import Call, signal_return
from hilbench._symbols.memory import Memory, region_at
from hilbench._symbols.modules import Mapping, Modules
from hilbench._symbols.registers import ARM, CPSR, MACHINES, THUMB_STATE, Machine, Registers
from hilbench._symbols.rules import Site, entry_rule
from hilbench._symbols.stops import Stop, StopError

_log = logging.getLogger("hilbench")
_MAX_SCAN = 512  # words of the stack in which a proof of a caller is looked for
_MAX_PROOFS = 6  # calls that are tried
_MAX_FIRST_FRAME = 128  # bytes
_NO_CALLER = (Stop.NO_RULE, Stop.LOST_LINK, Stop.BAD_GUESS)
_NULL_PAGE = 4096
_TAIL_CALL_REGISTERS = (0, 1, 2, 3, 12)  # on ARM


class RawFrame(NamedTuple):
    """A frame that has no name yet."""

    address: int  # in its current instruction, or in its call
    is_caller: bool  # the call returns to the next address
    is_signal_frame: bool = False


class Walk:
    """One stack being unwound. A caller counts only if its address follows a call."""

    def __init__(self, modules: Modules, registers: Registers, memory: Memory) -> None:
        self._modules, self._memory = modules, memory
        self._machine = MACHINES[registers.machine]
        names, given = self._machine.names, registers.values
        self._values = {number: given[name] for number, name in enumerate(names) if name in given}
        self.frames: list[RawFrame] = []
        self.last_call: int | None = None  # a clue to where a wild return came from

    def run(self, limit: int) -> Stop:
        """Fills `frames`."""
        if self._machine.pc not in self._values:
            return Stop.NO_REGISTERS
        try:
            return self._walk(self._innermost(), limit)
        except StopError as error:
            return error.stop
        except Exception:  # a backtrace is an aid, and must never cost a verdict
            _log.debug("the unwinder failed", exc_info=True)
            return Stop.FAILED

    def _innermost(self) -> Context:
        context = Context(self._machine, self._memory, self._values, is_caller=False)
        if self._machine is ARM:
            if CPSR in self._values:
                self._values[ARM.pc] |= bool(self._values[CPSR] & THUMB_STATE)
            elif (mapping := self._mapping(context.address)) and mapping.sites:
                self._values[ARM.pc] |= mapping.sites.is_thumb(context.address - mapping.bias)
        return context

    def _walk(self, context: Context, limit: int) -> Stop:
        site = self._site(context)
        while len(self.frames) < limit:
            if site.rule and site.rule.is_signal_frame:
                self.frames.append(RawFrame(context.address, False, is_signal_frame=True))
            else:
                self.frames.append(RawFrame(context.address - context.is_caller, context.is_caller))
            if site.is_first:
                return Stop.COMPLETE
            try:
                context = self._caller(context, site)
            except StopError as error:
                is_lost = context.is_caller and error.stop in _NO_CALLER
                return Stop.COMPLETE if is_lost and self._calls_main(context) else error.stop
            if self._is_bottom(context):
                return Stop.COMPLETE
            site = self._site(context)
            if not site.is_possible:
                return Stop.BAD_RETURN
        return Stop.TOO_DEEP

    def _is_bottom(self, context: Context) -> bool:
        return not context.pc and _holds_arguments(self._machine, self._memory, context.sp)

    def _mapping(self, address: int) -> Mapping | None:
        mapping = self._modules.code_at(address, self._memory.regions, self._memory)
        if mapping and mapping.sites and mapping.sites.machine is not self._machine:
            return mapping._replace(sites=None)
        return mapping

    def _site(self, context: Context) -> Site:
        mapping = self._mapping(context.address)
        if mapping is None:
            return Site(is_possible=False) if context.is_caller else self._wild_site(context)
        if mapping.sites:
            return mapping.sites.at(context.pc - mapping.bias, context.is_caller)
        if rule := signal_return(self._machine, self._memory.read, context.pc):
            return Site(rule)
        name = mapping.module.name if mapping.module else ""
        if context.is_caller:  # the stack and the heap of an old program may be executable
            return Site(is_possible=not name.startswith("[") or name == "[vdso]")
        return Site(entry_rule(self._machine) if name == "[vectors]" else None)  # ARM's helpers

    def _caller(self, context: Context, site: Site) -> Context:
        if site.rule and site.is_certain:
            return context.caller(site.rule)
        mapping = self._mapping(context.address)
        if mapping is None or mapping.sites is None:
            raise StopError(Stop.NO_CODE)
        if proven := self._proven_caller(context, mapping, scans=False):
            return proven
        if site.rule:
            caller = context.caller(site.rule)
            if self._is_bottom(caller) or self._could_call(caller, context, mapping):
                return caller
        if proven := self._proven_caller(context, mapping, scans=True):
            return proven
        raise StopError(Stop.BAD_GUESS if site.rule else Stop.NO_RULE)

    def _could_call(self, caller: Context, callee: Context, mapping: Mapping) -> bool:
        """Tests a guess, which might have found an old return address on the stack."""
        if not self._site(caller).is_possible:
            return False
        home = self._mapping(caller.address)
        call = home and home.sites and home.sites.call_before(caller.pc - home.bias)
        if not home or not home.sites or not call or call.target is None:
            return True
        if home.sites.may_go_anywhere(call.target):
            return True
        pc = callee.pc - mapping.bias
        return home == mapping and home.sites.leads_to(call.target, pc, callee.is_caller)

    def _proven_caller(self, context: Context, mapping: Mapping, scans: bool) -> Context | None:
        """For a function whose start is not known: a direct call gives the start of its target.

        That is proof if a path leads from there to this frame, and the rule along that path finds
        the return address of the same call.
        """
        assert mapping.sites
        for address, target in islice(self._direct_calls(context, mapping, scans), _MAX_PROOFS):
            pc = context.pc - mapping.bias
            if rule := mapping.sites.rule_if_called_at(target, pc, context.is_caller):
                with suppress(StopError):
                    if (caller := context.caller(rule)).pc == address:
                        return caller
        return None

    def _direct_calls(
        self, context: Context, mapping: Mapping, scans: bool
    ) -> Iterator[tuple[int, int]]:
        """Return addresses in the link register and on the stack, each with its call's target."""
        machine, word = self._machine, self._machine.word
        candidates = [context.values[machine.link]] if machine.link in context.values else []
        if scans and machine.sp in context.values:
            stack = self._memory.read(context.values[machine.sp], _MAX_SCAN * word)
            starts = range(0, len(stack), word)
            candidates += [
                int.from_bytes(stack[start : start + word], "little") for start in starts
            ]
        # Only this module is looked at, so that a stale address costs no copy of another file.
        region = region_at(context.address, self._memory.regions)
        if region is None or mapping.sites is None:
            return
        for address in dict.fromkeys(map(context.unsigned, candidates)):
            if region.start <= address < region.end:
                call = mapping.sites.call_before(address - mapping.bias)
                if call and call.target is not None:
                    yield address, call.target

    def _wild_site(self, context: Context) -> Site:
        """Where no code is. A call through a bad pointer has left its return address as usual.

        A return through a smashed stack has not, and its target may be a secret.
        """
        rule = entry_rule(self._machine)
        try:
            caller = context.caller(rule)
        except StopError as error:
            stop = Stop.WILD_RETURN if error.stop is Stop.BAD_FRAME else error.stop
            raise StopError(stop) from None
        mapping = self._mapping(caller.address)
        if mapping and mapping.sites is None:  # nothing can be checked
            if context.address < _NULL_PAGE:
                return Site(rule)
        elif mapping and mapping.sites:
            call = mapping.sites.call_before(caller.pc - mapping.bias)
            if call and (self._machine is not ARM or self._leads_here(call, context, mapping)):
                return Site(rule)
            self.last_call = caller.address - 1 if call else None
        raise StopError(Stop.WILD_RETURN)

    def _leads_here(self, call: Call, context: Context, mapping: Mapping) -> bool:
        """On ARM, `pop {pc}` leaves the link register as some earlier call set it."""
        holders = {n for n, value in context.values.items() if value | 1 == context.pc | 1}
        if call.register in holders:
            return True
        if holders.isdisjoint(_TAIL_CALL_REGISTERS):
            return False
        return call.target is None or bool(mapping.sites and mapping.sites.may_pass_on(call.target))

    def _calls_main(self, context: Context) -> bool:
        """Whether a frame calls through a pointer, from just below the process's arguments."""
        mapping = self._mapping(context.address)
        call = mapping and mapping.sites and mapping.sites.call_before(context.pc - mapping.bias)
        if not call or call.target is not None:
            return False
        slots = range(context.sp, context.sp + _MAX_FIRST_FRAME, self._machine.word)
        return any(_holds_arguments(self._machine, self._memory, slot) for slot in slots)


def _holds_arguments(machine: Machine, memory: Memory, address: int) -> bool:
    """Whether argc and argv are here, as the kernel left them for a process's entry."""
    word = machine.word
    count, first = memory.number(address, word), memory.number(address + word, word)
    if not count or not first or memory.number(address + (count + 1) * word, word) != 0:
        return False
    region = region_at(address, memory.regions)
    return region is not None and address + (count + 1) * word < first < region.end
