"""Functions, inlined calls, files and lines from DWARF, through pyelftools.

Only the units that hold the addresses asked for are parsed.
"""

import io
from collections.abc import Iterator
from typing import Any, NamedTuple

from elftools.dwarf.dwarfinfo import DebugSectionDescriptor, DwarfConfig, DWARFInfo

from hilbench._symbols.cursor import Cursor, DamagedError
from hilbench._symbols.dwarf_unit import Position, Unit, address_ranges
from hilbench._symbols.elf import Elf

# pyelftools trusts its input, so its reads are counted. It makes about a million in a second.
MAX_READS = 20_000_000  # for one file
_USED = ("info", "abbrev", "str", "line", "ranges", "addr", "str_offsets", "line_str", "rnglists")
_UNUSED = ("aranges", "frame", "loc", "pubtypes", "pubnames", "sup", "types")


class _Meter:
    """The reads that are left."""

    def __init__(self) -> None:
        self.left = MAX_READS


class _MeteredStream(io.BytesIO):
    """A section that refuses to be read for ever."""

    def __init__(self, content: bytes, meter: _Meter) -> None:
        super().__init__(content)
        self._meter = meter

    def read(self, size: int | None = -1, /) -> bytes:
        content = io.BytesIO.read(self, size)
        self._meter.left -= 1 + (len(content) >> 4)
        if self._meter.left < 0:
            raise DamagedError("it takes too long to read")
        return content


class _Span(NamedTuple):
    """Addresses that one unit describes."""

    start: int
    end: int
    unit: int  # its offset


class Dwarf:
    """A file's debug information. Any exception from it means that this is damaged."""

    def __init__(self, elf: Elf, supplement: Elf | None) -> None:
        meter = _Meter()
        self._info = _open(elf, meter)
        self._info.supplementary_dwarfinfo = _open(supplement, meter) if supplement else None
        self._spans = list(_listed_spans(elf.content(".debug_aranges")))
        self._unlisted = self._unlisted_spans({span.unit for span in self._spans})
        self._units: dict[int, Unit] = {}

    def positions(self, address: int) -> list[Position]:
        """The inlined calls at an address, the innermost first, and then their function."""
        offset = self._unit_at(address)
        if offset is None:
            return []
        if offset not in self._units:
            self._units[offset] = Unit(self._info.get_CU_at(offset))
        return self._units[offset].positions(address)

    def _unit_at(self, address: int) -> int | None:
        for start, end, unit in self._spans:
            if start <= address < end:
                return unit
        for span in self._unlisted:
            self._spans.append(span)
            if span.start <= address < span.end:
                return span.unit
        return None

    def _unlisted_spans(self, listed: set[int]) -> Iterator[_Span]:
        """Of the units that .debug_aranges leaves out, as it does all of clang's."""
        for unit in self._info.iter_CUs():
            if unit.cu_offset not in listed:
                for start, end in address_ranges(unit.get_top_DIE()):
                    yield _Span(start, end, unit.cu_offset)


def _open(elf: Elf, meter: _Meter) -> DWARFInfo:
    sections: dict[str, Any] = {f"debug_{name}_sec": None for name in _UNUSED}
    for name in (*_USED, "loclists"):
        content = elf.content(f".debug_{name}")
        stream = _MeteredStream(content, meter)
        section = DebugSectionDescriptor(stream, f".debug_{name}", 0, len(content), 0)
        sections[f"debug_{name}_sec"] = section if content else None
    config = DwarfConfig(True, elf.machine.name, elf.machine.word)
    return DWARFInfo(config, eh_frame_sec=None, gnu_debugaltlink_sec=None, **sections)


def _listed_spans(content: bytes) -> Iterator[_Span]:
    cursor = Cursor(content)
    while not cursor.is_at_end:
        size, width = cursor.unsigned(4), 4
        if size == 0xFFFFFFFF:
            size, width = cursor.unsigned(8), 8
        table = Cursor(cursor.take(size), 2)
        unit, word = table.unsigned(width), table.unsigned(1)
        if word not in (4, 8):
            raise DamagedError(".debug_aranges has an unknown format")
        header = 12 if width == 4 else 24
        table.take(1 + -header % (2 * word))
        while not table.is_at_end:
            start, length = table.unsigned(word), table.unsigned(word)
            if start and length:
                yield _Span(start, start + length, unit)
