"""What is known of the frame at one address of a module. It is worked out once for each address.

On ARM, an address of Thumb code is odd here, as it is in the link register.
"""

from functools import cached_property, lru_cache

from hilbench._symbols.code.analysis import Code
from hilbench._symbols.elf import Elf
from hilbench._symbols.landmarks import (
    Call,
    call_before,
    direct_arm_calls,
    ends_thread,
    signal_return,
)
from hilbench._symbols.machines import ARM, RISCV64
from hilbench._symbols.module import Module
from hilbench._symbols.rules import Rule, Site, Value, entry_rule

# gdb stops at main. The kernel calls the others.
_FIRST_FUNCTIONS = ("main", "_start", "_dl_start_user", "_dlstart")
_MAX_ENTRY_SIZE = 96  # bytes of the code at a program's entry
_MUSL_THREAD_STARTS = ("start", "start_c11")
_MAX_SEARCHED_CODE = 8 << 20  # bytes
_MAX_SITES = 1 << 17


class Sites:
    """The sites of one module."""

    def __init__(self, module: Module, elf: Elf) -> None:
        self._module, self._elf, self.machine = module, elf, elf.machine
        self._code = [Code(elf.machine, elf.read, is_thumb) for is_thumb in (False, True)]
        self.at = lru_cache(maxsize=_MAX_SITES)(self._read)
        self.call_before = lru_cache(maxsize=_MAX_SITES)(self._call_before)
        self.rule_if_called_at = lru_cache(maxsize=_MAX_SITES)(self._rule_if_called_at)
        self.may_go_anywhere = lru_cache(maxsize=_MAX_SITES)(self._may_go_anywhere)

    def _call_before(self, pc: int) -> Call | None:
        return call_before(self.machine, self._elf.read, pc)

    def _split(self, pc: int) -> tuple[Code, int]:
        is_thumb = pc & 1 if self.machine is ARM else 0
        return self._code[is_thumb], pc - is_thumb

    def is_thumb(self, address: int) -> bool:
        """For when the status register was not captured."""
        if symbol := self._module.symbol_at(address):
            return symbol.is_thumb
        # Most ARM instructions have the condition "always" in their top four bits.
        tops = self._elf.read(address, 32)[3::4]
        return bool(address & 2) or 2 * sum(top >> 4 == 14 for top in tops) < len(tops)

    def _rule_if_called_at(self, start: int, pc: int, is_caller: bool) -> Rule | None:
        """The rule at `pc`, if a path leads there from a function's start."""
        (code, start), (same_code, address) = self._split(start), self._split(pc)
        return code.function(start, None).rule_at(address, is_caller) if code is same_code else None

    def _may_go_anywhere(self, start: int) -> bool:
        """Whether a function has a computed jump, as a switch and a linker's stub do."""
        code, start = self._split(start)
        return code.function(start, None).has_computed_jump

    def calls_of_function(self, pc: int) -> list[int] | None:
        """The return addresses of all direct calls of the function at `pc`, if they are known."""
        symbol = self._module.symbol_at(self._split(pc)[1] - 1)
        if symbol is None or self._arm_calls is None:
            return None
        return self._arm_calls.get(symbol.start | symbol.is_thumb, [])

    @cached_property
    def _arm_calls(self) -> dict[int, list[int]] | None:
        """Return addresses by their calls' targets, in a static program."""
        code = [segment for segment in self._elf.loaded if segment.is_code]
        if self.machine is not ARM or self._elf.segment("PT_DYNAMIC"):
            return None
        if sum(segment.size for segment in code) > _MAX_SEARCHED_CODE:
            return None
        calls: dict[int, list[int]] = {}
        for segment in code:
            content = self._elf.read(segment.address, segment.size)
            for address, target in direct_arm_calls(content, segment.address):
                calls.setdefault(target, []).append(address)
        return calls

    def may_pass_on(self, start: int) -> bool:
        """Whether a function can end in a tail call through a pointer."""
        return not self._is_in_plt(start) and self.may_go_anywhere(start)

    def _read(self, pc: int, is_caller: bool) -> Site:
        """`pc` is a return address if `is_caller`."""
        site = self._find(pc, is_caller)
        code, address = self._split(pc)
        symbol = self._module.symbol_at(address - is_caller)
        name = symbol.name if symbol else None
        is_first = name in _FIRST_FUNCTIONS
        if is_caller and self._has_lost_link(site):
            # Tables know nothing of what inline assembly pushes, as in __aeabi_uldivmod.
            by_code = self._from_code(code, address, is_caller)
            if by_code.rule and by_code.is_certain and not self._has_lost_link(by_code):
                site = by_code
            is_first |= name in _MUSL_THREAD_STARTS  # these never return, so they keep none
        return site._replace(is_first=True) if is_first else site

    def _has_lost_link(self, site: Site) -> bool:
        link = self.machine.link
        return bool(link and site.rule and site.rule.return_address == Value(link))

    def _find(self, pc: int, is_caller: bool) -> Site:
        machine, module, read = self.machine, self._module, self._elf.read
        if rule := signal_return(machine, read, pc):
            return Site(rule)
        code, address = self._split(pc)
        inside = address - is_caller
        if is_caller and self.call_before(pc) is None:
            # Only tables can vouch for a signal's return that is written in some other way.
            rule = module.exact_rule(inside)
            return Site(rule) if rule and rule.is_signal_frame else Site(is_possible=False)
        if is_caller and ends_thread(machine, read, pc):
            return Site(is_first=True)
        if rule := module.exact_rule(inside):
            if machine in (ARM, RISCV64) and not is_caller:
                rule = self._in_epilogue(code, address, rule) or rule
            return Site(rule, is_first=rule.return_address is None)
        if self._is_entry(pc, is_caller):
            return Site(is_first=True)
        if is_caller and (rule := module.rule_at_call(inside)):
            return Site(rule)
        return self._from_code(code, address, is_caller)

    def _in_epilogue(self, code: Code, address: int, described: Rule) -> Rule | None:
        """Clang's call frame information does not follow a frame as it is taken down.

        That is so for ARM, and for RISC-V before version 20.
        """
        symbol = self._module.symbol_at(address)
        rule = symbol and code.function(symbol.start, symbol.end).rule_at(address, False)
        if not rule:
            rule, is_certain = code.from_return(address, False) or (None, False)
            if not rule or not is_certain:
                return None
        ours, theirs, sp = rule.cfa, described.cfa, self.machine.sp
        if not isinstance(ours, Value) or not isinstance(theirs, Value) or ours.base != sp:
            return None
        if theirs.base == sp:
            return rule if ours.offset < theirs.offset else None
        return rule if theirs.base not in rule.registers else None  # its frame pointer is popped

    def _from_code(self, code: Code, address: int, is_caller: bool) -> Site:
        """Tries each way of reading the code, the surest first."""
        symbol, function = self._module.symbol_at(address - is_caller), None
        if symbol and ".cold" not in symbol.name:  # such a part is jumped to, with a frame
            function = code.function(symbol.start, symbol.end)
            if rule := function.rule_at(address, is_caller):
                return Site(rule)
        by_return, is_certain = code.from_return(address, is_caller) or (None, False)
        if is_certain:
            return Site(by_return)
        if not is_caller and self._is_in_plt(address):
            return Site(entry_rule(self.machine))
        by_prologue = function.rule_in_switch() if function else None
        if symbol is None:
            by_prologue = code.from_nearest_prologue(address, is_caller)
        rule = by_prologue or by_return if is_caller else by_return or by_prologue
        return Site(rule or self._module.rule_at_call(address - is_caller), is_certain=False)

    def _is_entry(self, pc: int, is_caller: bool) -> bool:
        """Whether this is the first call that a program makes, which never returns."""
        if not is_caller or not 0 < pc - self._elf.entry <= _MAX_ENTRY_SIZE or not self._elf.entry:
            return False
        code, start = self._split(self._elf.entry)
        return code.function(start, start + _MAX_ENTRY_SIZE).first_call == self._split(pc)[1]

    def _is_in_plt(self, address: int) -> bool:
        sections = (self._elf.section(name) for name in (".plt", ".iplt"))
        return any(one and 0 <= address - one.address < one.size for one in sections)
