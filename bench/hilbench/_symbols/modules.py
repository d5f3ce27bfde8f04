"""From a process's addresses to its modules' own."""

from collections.abc import Sequence
from typing import NamedTuple

from hilbench._symbols.cursor import DamagedError
from hilbench._symbols.debug_files import DebugFiles
from hilbench._symbols.elf import Elf
from hilbench._symbols.memory import Memory, Region, region_at
from hilbench._symbols.module import Module
from hilbench._symbols.sites import Sites

_NO_MEMORY = Memory(())


class Mapping(NamedTuple):
    """A region of code, and the module that it shows."""

    module: Module | None  # None for code that the process made itself
    bias: int  # what the process adds to the module's addresses
    sites: Sites | None = None  # None if the module's file could not be read


class Modules:
    """The modules of a target's processes. One path is taken to be one file in all of them."""

    def __init__(self, files: DebugFiles) -> None:
        self._files = files
        self._modules: dict[str, Module] = {}
        self._sites: dict[Module, Sites] = {}
        self._mappings: dict[Region, Mapping] = {}

    def code_at(
        self, address: int, regions: Sequence[Region], memory: Memory = _NO_MEMORY
    ) -> Mapping | None:
        """None if no code is at this address."""
        region = region_at(address, regions)
        if region is None or "x" not in region.access:
            return None
        if mapping := self._mappings.get(region):
            return mapping
        if not region.path:
            return Mapping(None, 0)
        if region.path.startswith("["):
            return self._from_memory(region, memory)
        if region.path not in self._modules:
            self._modules[region.path] = self._from_file(region.path)
        return self._map(region, self._modules[region.path])

    def _from_file(self, path: str) -> Module:
        try:
            elf = self._files.from_target(path)
        except DamagedError as error:
            return Module(path, None, self._files, str(error))
        return Module(path, elf, self._files, "" if elf else "there is no copy of it on the host")

    def _from_memory(self, region: Region, memory: Memory) -> Mapping:
        """Such as [vdso], which is a whole ELF file. A later call may bring its content."""
        region_size = region.end - region.start
        # A 32-bit process has another, which may be of the same size.
        key = f"{region.path} {region_size} {region.start < 1 << 32}"
        if key not in self._modules:
            try:
                elf = Elf(memory.read(region.start, region_size if region.path == "[vdso]" else 0))
            except DamagedError:
                return Mapping(Module(region.path, None, self._files), region.start)
            self._modules[key] = Module(region.path, elf, self._files)
        return self._map(region, self._modules[key])

    def _map(self, region: Region, module: Module) -> Mapping:
        bias = region.start - region.offset
        end = region.offset + region.end - region.start
        # Segments may share a page of the file, so the one with code is preferred.
        for segment in sorted(module.elf.loaded if module.elf else (), key=lambda s: not s.is_code):
            if segment.offset < end and region.offset < segment.offset + segment.size:
                bias -= segment.address - segment.offset
                break
        if module.elf and module not in self._sites:
            self._sites[module] = Sites(module, module.elf)
        self._mappings[region] = Mapping(module, bias, self._sites.get(module))
        return self._mappings[region]
