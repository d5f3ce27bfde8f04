"""What one compilation unit says of an address."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from hilbench._symbols.dwarf.lines import LineTable
from hilbench._symbols.dwarf.scopes import Scope
from hilbench._symbols.names import text_at

_MAX_REFERENCES = 8  # from an entry to the one that has its name
_Die = Any  # pyelftools' types change from release to release


class Position(NamedTuple):
    """A place in the source."""

    function: str | None  # as the linker has it, where DWARF says
    file: str | None
    line: int | None


class Unit:
    """A compilation unit."""

    def __init__(self, unit: Any, functions: list[Scope], lines: LineTable | None) -> None:
        self._unit, self._functions, self._lines = unit, functions, lines
        self._ranges: dict[int, list[tuple[int, int]]] = {}

    def positions(self, address: int) -> list[Position]:
        file, line = self._lines.at(address) if self._lines else (None, None)
        positions = []
        for entry in reversed(self._calls(address)):
            positions.append(Position(_name(entry), file, line))
            number = number_of(entry, "DW_AT_call_file")
            file = self._lines.file(number) if self._lines and number is not None else None
            line = number_of(entry, "DW_AT_call_line") or None
        return positions or [Position(None, file, line)]

    def _calls(self, address: int) -> list[_Die]:
        """The function at an address, and each call that is inlined there."""
        # Assembly has an entry for each of a function's names, and gdb shows the last.
        calls, scopes = [], self._functions[::-1]
        while scope := next((one for one in scopes if self._holds(one, address)), None):
            calls.append(self._unit.get_DIE_from_refaddr(scope.offset))
            scopes = scope.inlined
        return calls

    def _holds(self, scope: Scope, address: int) -> bool:
        if scope.offset not in self._ranges:
            entry = self._unit.get_DIE_from_refaddr(scope.offset)
            self._ranges[scope.offset] = list(address_ranges(entry))
        return any(start <= address < end for start, end in self._ranges[scope.offset])


def address_ranges(entry: _Die) -> Iterator[tuple[int, int]]:
    """The code of an entry, without what the linker dropped."""
    attributes = entry.attributes
    if "DW_AT_ranges" in attributes:
        lists = entry.dwarfinfo.range_lists()
        base = number_of(entry.cu.get_top_DIE(), "DW_AT_low_pc") or 0
        for part in lists.get_range_list_at_offset(attributes["DW_AT_ranges"].value, entry.cu):
            if hasattr(part, "base_address"):
                base = part.base_address
                continue
            shift = 0 if part.is_absolute else base
            if part.begin_offset + shift > 1:
                yield part.begin_offset + shift, part.end_offset + shift
    elif (start := number_of(entry, "DW_AT_low_pc")) and "DW_AT_high_pc" in attributes:
        end = attributes["DW_AT_high_pc"]
        yield start, end.value if end.form.startswith("DW_FORM_addr") else start + end.value


def number_of(entry: _Die, name: str) -> int | None:
    attribute = entry.attributes.get(name)
    return attribute.value if attribute and isinstance(attribute.value, int) else None


def _name(entry: _Die) -> str | None:
    plain = None
    for _ in range(_MAX_REFERENCES):
        attributes = entry.attributes
        for key in ("DW_AT_linkage_name", "DW_AT_MIPS_linkage_name", "DW_AT_name"):
            if key in attributes and isinstance(value := attributes[key].value, bytes):
                if key != "DW_AT_name":
                    return text_at(value)
                plain = plain or text_at(value)
        key = (
            "DW_AT_abstract_origin"
            if "DW_AT_abstract_origin" in attributes
            else "DW_AT_specification"
        )
        if key not in attributes:
            break
        is_shared = attributes[key].form == "DW_FORM_GNU_ref_alt"
        if is_shared and entry.dwarfinfo.supplementary_dwarfinfo is None:
            break
        entry = entry.get_DIE_from_attribute(key)
    return plain
