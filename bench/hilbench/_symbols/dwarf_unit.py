"""What one compilation unit says of an address."""

import posixpath
from bisect import bisect_right
from collections.abc import Iterator
from functools import cached_property
from typing import Any, NamedTuple

from hilbench._symbols.names import MAX_MANGLED_NAME

_MAX_DEPTH = 200  # of nested scopes
_MAX_REFERENCES = 8  # from an entry to the one that has its name
_SCOPES = ("DW_TAG_inlined_subroutine", "DW_TAG_lexical_block", "DW_TAG_try_block")
_NAMESPACES = ("DW_TAG_namespace", "DW_TAG_module")
_TYPES = ("DW_TAG_structure_type", "DW_TAG_class_type", "DW_TAG_union_type")
_Die = Any  # pyelftools' types change from release to release


class Position(NamedTuple):
    """A place in the source."""

    function: str | None  # as the linker has it, where DWARF says
    file: str | None
    line: int | None


class _Row(NamedTuple):
    """The line of the instructions from an address on. Line 0 ends them."""

    address: int
    file: int
    line: int
    is_statement: bool


class Unit:
    """A compilation unit."""

    def __init__(self, unit: Any) -> None:
        self._unit = unit
        self._program = unit.dwarfinfo.line_program_for_CU(unit)

    def positions(self, address: int) -> list[Position]:
        after = bisect_right(self._rows, address, key=lambda row: row.address)
        row = self._rows[after - 1] if after else None
        file, line = (self._file(row.file), row.line) if row and row.line else (None, None)
        positions = []
        for entry in reversed(self._calls(address)):
            positions.append(Position(_name(entry), file, line))
            file = self._file(_number(entry, "DW_AT_call_file"))
            line = _number(entry, "DW_AT_call_line") or None
        return positions or [Position(None, file, line)]

    def _calls(self, address: int) -> list[_Die]:
        """The function at an address, and each call that is inlined there."""
        # Assembly has an entry for each of a function's names, and gdb shows the last.
        found = [entry for start, end, entry in self._functions if start <= address < end]
        scope = found[-1] if found else None
        calls = []
        for _ in range(_MAX_DEPTH):
            if scope is None:
                break
            if scope.tag in ("DW_TAG_subprogram", "DW_TAG_inlined_subroutine"):
                calls.append(scope)
            scope = _scope_within(scope, address)
        return calls

    @cached_property
    def _functions(self) -> list[tuple[int, int, _Die]]:
        functions, parents = [], [self._unit.get_top_DIE()]
        while parents:
            for entry in parents.pop().iter_children():
                if entry.tag == "DW_TAG_subprogram":
                    functions += [(start, end, entry) for start, end in address_ranges(entry)]
                elif entry.tag in _NAMESPACES:
                    parents.append(entry)
        return functions

    @cached_property
    def _rows(self) -> list[_Row]:
        rows: list[_Row] = []
        sequence: list[_Row] = []
        for entry in self._program.get_entries() if self._program else ():
            state = entry.state
            if state is None:
                continue
            if state.end_sequence:
                if sequence and sequence[0].address:  # at 0, the linker dropped the function
                    rows += [row for row in sequence if row.address < state.address]
                    rows.append(_Row(state.address, 0, 0, False))
                sequence = []
            elif state.line > 0:
                row = _Row(state.address, state.file, state.line, bool(state.is_stmt))
                # Of the lines at one address, gdb shows the last that begins a statement.
                last = sequence[-1] if sequence else None
                if row.is_statement or not (
                    last and last.address == row.address and last.is_statement
                ):
                    sequence.append(row)
        return sorted(rows, key=lambda row: (row.address, bool(row.line)))

    def _file(self, number: int | None) -> str | None:
        """As the compiler was given it, so relative to the folder in which that ran."""
        if number is None or self._program is None:
            return None
        first = 0 if self._program["version"] >= 5 else 1
        files, folders = self._program["file_entry"], self._program["include_directory"]
        if not first <= number < len(files) + first:
            return None
        entry = files[number - first]
        folder = folders[entry.dir_index - first] if entry.dir_index else b""
        return posixpath.join(_text(folder), _text(entry.name))


def address_ranges(entry: _Die) -> Iterator[tuple[int, int]]:
    """The code of an entry, without what the linker dropped."""
    attributes = entry.attributes
    if "DW_AT_ranges" in attributes:
        lists = entry.dwarfinfo.range_lists()
        base = _number(entry.cu.get_top_DIE(), "DW_AT_low_pc") or 0
        for part in lists.get_range_list_at_offset(attributes["DW_AT_ranges"].value, entry.cu):
            if hasattr(part, "base_address"):
                base = part.base_address
                continue
            shift = 0 if part.is_absolute else base
            if part.begin_offset + shift > 1:
                yield part.begin_offset + shift, part.end_offset + shift
    elif (start := _number(entry, "DW_AT_low_pc")) and "DW_AT_high_pc" in attributes:
        end = attributes["DW_AT_high_pc"]
        yield start, end.value if end.form.startswith("DW_FORM_addr") else start + end.value


def _scope_within(scope: _Die, address: int) -> _Die | None:
    for entry in scope.iter_children():
        ranges = address_ranges(entry) if entry.tag in _SCOPES else ()
        if any(start <= address < end for start, end in ranges):
            return entry
    return None


def _number(entry: _Die, name: str) -> int | None:
    attribute = entry.attributes.get(name)
    return attribute.value if attribute and isinstance(attribute.value, int) else None


def _text(value: bytes) -> str:
    return value[:MAX_MANGLED_NAME].decode(errors="replace")


def _name(entry: _Die) -> str | None:
    plain = None
    for _ in range(_MAX_REFERENCES):
        attributes = entry.attributes
        for key in ("DW_AT_linkage_name", "DW_AT_MIPS_linkage_name", "DW_AT_name"):
            if key in attributes and isinstance(value := attributes[key].value, bytes):
                if key != "DW_AT_name":
                    return _text(value)
                plain = plain or _text(value)
        key = (
            "DW_AT_abstract_origin"
            if "DW_AT_abstract_origin" in attributes
            else "DW_AT_specification"
        )
        if key not in attributes:
            break
        entry = entry.get_DIE_from_attribute(key)
    return plain
