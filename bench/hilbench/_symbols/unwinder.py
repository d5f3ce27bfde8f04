"""Walking a stack from the innermost frame to the thread's first function."""

import logging
from typing import NamedTuple

from hilbench._symbols.context import Context
from hilbench._symbols.machines import ARM, CPSR, MACHINES, THUMB_STATE
from hilbench._symbols.memory import Memory, region_at
from hilbench._symbols.modules import Modules
from hilbench._symbols.process import Place, Process
from hilbench._symbols.proofs import could_call, deduced_caller, proven_caller
from hilbench._symbols.registers import Registers
from hilbench._symbols.rules import Site, entry_rule
from hilbench._symbols.stops import Stop, StopError

_log = logging.getLogger("hilbench")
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
        self._machine = MACHINES[registers.machine]
        self._process = Process(self._machine, memory, modules)
        names, given = self._machine.names, registers.values
        self._values = {number: given[name] for number, name in enumerate(names) if name in given}
        self.frames: list[RawFrame] = []
        self.last_call: int | None = None  # a clue to where a wild return came from
        self.with_deduced_caller: list[RawFrame] = []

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
        context = Context(self._machine, self._process.memory, self._values, is_caller=False)
        if self._machine is ARM:
            if CPSR in self._values:
                self._values[ARM.pc] |= bool(self._values[CPSR] & THUMB_STATE)
            elif place := self._process.place(context):
                self._values[ARM.pc] |= place.sites.is_thumb(place.pc & ~1)
        return context

    def _walk(self, context: Context, limit: int) -> Stop:
        while True:
            site = self._process.site(context)
            if not site.is_possible:
                if context.is_caller:
                    return Stop.COMPLETE if _is_bottom(context) else Stop.BAD_RETURN
                site = self._wild_site(context)
            if len(self.frames) == limit:
                return Stop.TOO_DEEP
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

    def _caller(self, context: Context, site: Site) -> Context:
        if self._machine.sp not in context.values:
            raise StopError(Stop.NO_REGISTERS)
        if site.rule and site.is_certain:
            if not context.has_lost_link(site.rule):
                return context.caller(site.rule)
            caller = deduced_caller(self._process, context, site.rule)
            self.with_deduced_caller.append(self.frames[-1])
            return caller
        place = self._process.place(context)
        if place is None:
            raise StopError(Stop.NO_CODE)
        if proven := proven_caller(context, place, scans=False):
            return proven
        if site.rule:
            caller = context.caller(site.rule)
            if _is_bottom(caller) or could_call(self._process, caller, context):
                return caller
        if proven := proven_caller(context, place, scans=True):
            return proven
        raise StopError(Stop.BAD_GUESS if site.rule else Stop.NO_RULE)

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
        place = self._process.place(caller)
        if place is None:  # no call can be checked
            if self._process.mapping(caller) and context.address < _NULL_PAGE:
                return Site(rule)
        elif place.call:
            if self._machine is not ARM or _leads_here(place, context):
                return Site(rule)
            self.last_call = caller.address - 1
        raise StopError(Stop.WILD_RETURN)

    def _calls_main(self, context: Context) -> bool:
        """Whether a frame calls through a pointer, from just below the process's arguments."""
        place = self._process.place(context)
        if place is None or place.call is None or place.call.target is not None:
            return False
        slots = range(context.sp, context.sp + _MAX_FIRST_FRAME, self._machine.word)
        return any(_holds_arguments(context, slot) for slot in slots)


def _leads_here(link: Place, context: Context) -> bool:
    """On ARM, `pop {pc}` leaves the link register as some earlier call set it."""
    holders = {number for number, value in context.values.items() if value | 1 == context.pc | 1}
    target, register = link.call or (None, None)
    if register in holders:
        return True
    if holders.isdisjoint(_TAIL_CALL_REGISTERS):
        return False
    return target is None or link.sites.may_pass_on(target)


def _is_bottom(context: Context) -> bool:
    """Whether this is what a process's first function would return to."""
    return not context.pc and _holds_arguments(context, context.sp)


def _holds_arguments(context: Context, address: int) -> bool:
    """Whether argc and argv are here, as the kernel left them for a process's entry."""
    word, memory = context.machine.word, context.memory
    count, first = memory.number(address, word), memory.number(address + word, word)
    if not count or not first or memory.number(address + (count + 1) * word, word) != 0:
        return False
    region = region_at(address, memory.regions)
    return region is not None and address + (count + 1) * word < first < region.end
