"""A file's debug information. Only the units that hold the addresses asked for are read."""

import io
from collections.abc import Iterator
from inspect import signature
from typing import Any, NamedTuple

from elftools.dwarf.dwarfinfo import DebugSectionDescriptor, DwarfConfig, DWARFInfo

from hilbench._symbols.cursor import Cursor, DamagedError
from hilbench._symbols.dwarf.abbreviations import Abbreviations
from hilbench._symbols.dwarf.lines import LineTable
from hilbench._symbols.dwarf.scopes import functions_in
from hilbench._symbols.dwarf.unit import Position, Unit, address_ranges, number_of
from hilbench._symbols.elf import Elf

# pyelftools trusts its input, so its reads are counted.
MAX_READS = 2_000_000  # for one address
_SECTIONS = (
    *("info", "abbrev", "str", "line", "ranges", "addr", "str_offsets", "line_str", "rnglists"),
    "loclists",  # pyelftools looks up a function's frame base, if that is a list
)
_STRP, _LINE_STRP, _GNU_STRP_ALT = 0x0E, 0x1F, 0x1F21  # DW_FORM_*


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


class _Info(DWARFInfo):
    """pyelftools' view of one file."""

    def __init__(self, elf: Elf, meter: _Meter) -> None:
        self.contents = {name: elf.content(f".debug_{name}") for name in _SECTIONS}
        self._abbreviations: dict[int, Abbreviations] = {}
        # Each release takes more sections, and needs every one to be named.
        sections: dict[str, Any] = dict.fromkeys(list(signature(DWARFInfo).parameters)[1:])
        for name, content in self.contents.items():
            stream = _MeteredStream(content, meter)
            section = DebugSectionDescriptor(stream, f".debug_{name}", 0, len(content), 0)
            sections[f"debug_{name}_sec"] = section if content else None
        super().__init__(DwarfConfig(True, elf.machine.name, elf.machine.word), **sections)

    def get_abbrev_table(self, offset: int) -> Any:
        if offset not in self._abbreviations:
            self._abbreviations[offset] = Abbreviations(
                self.structs, self.contents["abbrev"], offset
            )
        return self._abbreviations[offset]


class Dwarf:
    """A file's debug information. Any exception from it means that this is damaged."""

    def __init__(self, elf: Elf, supplement: Elf | None) -> None:
        self._meter = _Meter()
        self._info = _Info(elf, self._meter)
        self._strings = {
            _STRP: self._info.contents["str"],
            _LINE_STRP: self._info.contents["line_str"],
        }
        if supplement:
            shared = self._info.supplementary_dwarfinfo = _Info(supplement, self._meter)
            self._strings[_GNU_STRP_ALT] = shared.contents["str"]
        self._spans = list(_listed_spans(elf.content(".debug_aranges")))
        self._unlisted = self._unlisted_spans({span.unit for span in self._spans})
        self._units: dict[int, Unit | None] = {}

    def positions(self, address: int) -> list[Position]:
        """The inlined calls at an address, the innermost first, and then their function."""
        self._meter.left = MAX_READS
        offset = self._unit_at(address)
        if offset is None:
            return []
        if offset not in self._units:
            self._units[offset] = None  # so that a damaged one is read only once
            self._units[offset] = self._read_unit(self._info.get_CU_at(offset))
        unit = self._units[offset]
        try:
            return unit.positions(address) if unit else []
        except Exception:
            self._units[offset] = None
            raise

    def _read_unit(self, unit: Any) -> Unit:
        contents, start = self._info.contents, number_of(unit.get_top_DIE(), "DW_AT_stmt_list")
        lines = None if start is None else LineTable(contents["line"], start, self._strings)
        return Unit(unit, functions_in(unit, contents["info"]), lines)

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


def _listed_spans(content: bytes) -> Iterator[_Span]:
    cursor = Cursor(content)
    while not cursor.is_at_end:
        size, width = cursor.initial_length()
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
