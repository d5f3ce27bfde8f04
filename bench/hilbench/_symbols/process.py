"""The code of one process, by the process's own addresses."""

from typing import NamedTuple

from hilbench._symbols.context import Context
from hilbench._symbols.landmarks import Call, call_before, signal_return
from hilbench._symbols.machines import Machine
from hilbench._symbols.memory import Memory
from hilbench._symbols.modules import Mapping, Modules
from hilbench._symbols.rules import Site, entry_rule
from hilbench._symbols.sites import Sites


class Place(NamedTuple):
    """Where a frame stands, in a module that could be read."""

    sites: Sites
    bias: int
    pc: int  # the module's own

    @property
    def call(self) -> Call | None:
        """The call that returns here."""
        return self.sites.call_before(self.pc)


class Process(NamedTuple):
    """A process's memory, and the modules that it maps."""

    machine: Machine
    memory: Memory
    modules: Modules

    def mapping(self, context: Context) -> Mapping | None:
        mapping = self.modules.code_at(context.address, self.memory.regions, self.memory)
        if mapping and mapping.sites and mapping.sites.machine is not self.machine:
            return mapping._replace(sites=None)
        return mapping

    def place(self, context: Context) -> Place | None:
        mapping = self.mapping(context)
        if mapping is None or mapping.sites is None:
            return None
        return Place(mapping.sites, mapping.bias, context.pc - mapping.bias)

    def site(self, context: Context) -> Site:
        mapping, read = self.mapping(context), self.memory.read
        if mapping is None:
            return Site(is_possible=False)
        if mapping.sites:
            return mapping.sites.at(context.pc - mapping.bias, context.is_caller)
        if rule := signal_return(self.machine, read, context.pc):
            return Site(rule)
        name = mapping.module.name if mapping.module else ""
        if not context.is_caller:
            return Site(entry_rule(self.machine) if name == "[vectors]" else None)  # ARM's helpers
        if read(context.address, 1):
            return Site(is_possible=call_before(self.machine, read, context.pc) is not None)
        # The stack and the heap of an old program may be executable.
        return Site(is_possible=not name.startswith("[") or name == "[vdso]")
