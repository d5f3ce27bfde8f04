"""What is known of the frame at one address of code. It is worked out once for each address."""

from typing import NamedTuple

from hilbench._symbols.landmarks import call_before, ends_thread, signal_return
from hilbench._symbols.module import Module
from hilbench._symbols.registers import ARM, Machine
from hilbench._symbols.rules import Rule

# gdb stops at main. The others are called by the kernel.
_FIRST_FUNCTIONS = ("main", "_start", "_dl_start_user", "_dlstart")


class Site(NamedTuple):
    """An address at which a frame stands."""

    rule: Rule | None
    is_first: bool = False  # no caller is looked for
    is_possible: bool = True  # False for a return address to which nothing could return


def read_site(machine: Machine, module: Module, pc: int, is_caller: bool) -> Site:
    """`pc` is a return address if `is_caller`. It is odd in Thumb code."""
    elf = module.elf
    if elf is None or elf.machine is not machine:
        return Site(None)
    if rule := signal_return(machine, elf.read, pc):
        return Site(rule)
    address = (pc & ~1 if machine is ARM else pc) - is_caller
    if is_caller and call_before(machine, elf.read, pc) is None:
        return Site(None, is_possible=False)
    symbol = module.symbol_at(address)
    if (symbol and symbol.name in _FIRST_FUNCTIONS) or (
        is_caller and ends_thread(machine, elf.read, pc)
    ):
        return Site(None, is_first=True)
    rule = module.exact_rule(address) or module.rule_at_call(address)
    return Site(rule, is_first=rule is not None and rule.return_address is None)
