"""Finding a unit's functions and inlined calls, by stepping over all its other entries."""

from typing import Any, NamedTuple

from hilbench._symbols.cursor import Cursor, DamagedError

_MAX_ENTRIES = 5_000_000  # in one unit
_MAX_DEPTH = 1000
_INLINED_SUBROUTINE, _SUBPROGRAM = 0x1D, 0x2E
_LOW_PC, _RANGES = 0x11, 0x55
_ADDR, _STRING, _REF_ADDR, _INDIRECT, _IMPLICIT_CONST = 0x01, 0x08, 0x10, 0x16, 0x21
# The forms, by how their size is known.
_FIXED = {
    form: size
    for size, forms in {
        0: (0x19, _IMPLICIT_CONST),
        1: (0x0B, 0x0C, 0x11, 0x25, 0x29),
        2: (0x05, 0x12, 0x26, 0x2A),
        3: (0x27, 0x2B),
        4: (0x06, 0x13, 0x1C, 0x28, 0x2C),
        8: (0x07, 0x14, 0x20, 0x24),
        16: (0x1E,),
    }.items()
    for form in forms
}
_OFFSETS = (0x0E, _REF_ADDR, 0x17, 0x1D, 0x1F, 0x1F20, 0x1F21)
_NUMBERS = (0x0D, 0x0F, 0x15, 0x1A, 0x1B, 0x22, 0x23, 0x1F01, 0x1F02)
_BLOCKS = {0x0A: 1, 0x03: 2, 0x04: 4, 0x09: 0, 0x18: 0}  # the size of their length, or 0 for LEB128


class Scope(NamedTuple):
    """An entry that has code."""

    offset: int
    inlined: list["Scope"]


class _Layout(NamedTuple):
    """What an abbreviation says of its entries."""

    tag: int
    has_children: bool
    has_code: bool
    parts: list[tuple[int, int]]  # a count of bytes, and then a form whose size varies
    rest: int  # bytes


def form_sizes(word: int, offset_size: int) -> dict[int, int]:
    return _FIXED | dict.fromkeys(_OFFSETS, offset_size) | {_ADDR: word}


def skip_form(form: int, cursor: Cursor, sizes: dict[int, int]) -> None:
    if form == _INDIRECT:
        form = cursor.uleb()
    if form in _BLOCKS:
        cursor.take(cursor.unsigned(_BLOCKS[form]) if _BLOCKS[form] else cursor.uleb())
    elif form == _STRING:
        cursor.string()
    elif form in _NUMBERS:
        cursor.uleb()
    elif form in sizes:
        cursor.take(sizes[form])
    else:
        raise DamagedError(f"an attribute has the unknown form {form:#x}")


def functions_in(unit: Any, content: bytes) -> list[Scope]:
    """`unit` is pyelftools', and `content` is .debug_info."""
    sizes = form_sizes(unit["address_size"], unit.structs.dwarf_format // 8)
    if unit["version"] == 2:
        sizes[_REF_ADDR] = unit["address_size"]
    cursor, end = Cursor(content, unit.cu_die_offset), unit.cu_offset + unit.size
    layouts: dict[int, _Layout] = {}
    functions: list[Scope] = []
    around = [Scope(0, [])]  # the nearest scope around each open entry
    for _ in range(_MAX_ENTRIES):
        offset = cursor.position
        if offset >= end or not around:
            return functions
        if not (code := cursor.uleb()):
            around.pop()
            continue
        if code not in layouts:
            layouts[code] = _layout(Cursor(unit.get_abbrev_table().raw(code)), sizes)
        tag, has_children, has_code, parts, rest = layouts[code]
        for size, form in parts:
            cursor.position += size
            skip_form(form, cursor, sizes)
        cursor.position += rest
        scope = around[-1]
        if has_code and tag in (_SUBPROGRAM, _INLINED_SUBROUTINE):
            scope = Scope(offset, [])
            (functions if tag == _SUBPROGRAM else around[-1].inlined).append(scope)
        if has_children:
            around.append(scope)
            if len(around) > _MAX_DEPTH:
                raise DamagedError(f"its entries are nested more than {_MAX_DEPTH:,} deep")
    raise DamagedError(f"a unit has more than {_MAX_ENTRIES:,} entries")


def _layout(abbreviation: Cursor, sizes: dict[int, int]) -> _Layout:
    tag, has_children = abbreviation.uleb(), bool(abbreviation.unsigned(1))
    has_code, parts, size = False, [], 0
    while attribute := abbreviation.uleb():
        form = abbreviation.uleb()
        has_code |= attribute in (_LOW_PC, _RANGES)
        if form == _IMPLICIT_CONST:
            abbreviation.sleb()
        if form in sizes:
            size += sizes[form]
        else:
            parts.append((size, form))
            size = 0
    return _Layout(tag, has_children, has_code, parts, size)
