"""The functions of .symtab or .dynsym, by address."""

import struct
from bisect import bisect_right
from collections.abc import Iterator
from itertools import accumulate
from typing import NamedTuple

from hilbench._symbols.cursor import DamagedError
from hilbench._symbols.elf import Elf
from hilbench._symbols.machines import ARM
from hilbench._symbols.names import text_at

_MAX_SYMBOLS = 2_000_000
_MAX_ALIASES = 64  # that are looked at for one address
_NOTYPE, _FUNC, _IFUNC = 0, 2, 10
_LOCAL = 0
_DT_STRTAB, _DT_SYMTAB, _DT_STRSZ = 5, 6, 10


class Symbol(NamedTuple):
    """A function."""

    start: int
    end: int
    name: str  # as the linker has it
    is_thumb: bool


class _Entry(NamedTuple):
    """A function whose name has not been read yet."""

    start: int
    end: int
    name_offset: int
    is_local: bool
    is_thumb: bool


class SymbolTable:
    """A file's fullest table. pyelftools takes seconds over one that this reads at once."""

    def __init__(self, elf: Elf) -> None:
        self.is_full = elf.section(".symtab") is not None
        if self.is_full:
            table, self._strings = elf.content(".symtab"), elf.content(".strtab")
        elif elf.sections:
            table, self._strings = elf.content(".dynsym"), elf.content(".dynstr")
        else:
            table, self._strings = _dynamic_tables(elf)
        self._entries = sorted(self._functions(elf, table))
        self._starts = [entry.start for entry in self._entries]
        self._reach = list(accumulate((entry.end for entry in self._entries), max))

    def _functions(self, elf: Elf, table: bytes) -> Iterator[_Entry]:
        unsized, starts, has_locals = [], set(), False
        for name, value, size, info, section in _rows(table, elf.machine.word):
            kind, is_local = info & 15, info >> 4 == _LOCAL
            home = elf.sections[section] if section < len(elf.sections) else None
            is_label = kind == _NOTYPE and not is_local and home and home.is_code
            if not section or not (kind in (_FUNC, _IFUNC) or is_label):
                continue
            is_thumb = elf.machine is ARM and bool(value & 1)
            start = value - is_thumb
            starts.add(start)
            has_locals |= is_local
            if size:
                yield _Entry(start, start + size, name, is_local, is_thumb)
            elif home:
                unsized.append(_Entry(start, home.address + home.size, name, is_local, is_thumb))
        # Assembly often gives no size. It ends at the next function, if the table lists them all.
        ordered = sorted(starts)
        for entry in unsized if self.is_full and has_locals else ():
            following = ordered[bisect_right(ordered, entry.start) :][:1]
            yield entry._replace(end=min([entry.end, *following]))

    def at(self, address: int) -> Symbol | None:
        """The function that holds an address, by the best known of its names."""
        last = bisect_right(self._starts, address) - 1
        found = []
        for index in range(last, max(last - _MAX_ALIASES, -1), -1):
            if self._reach[index] <= address:
                break
            entry = self._entries[index]
            if address < entry.end and (name := self._name(entry.name_offset)):
                underscores = len(name) - len(name.lstrip("_"))
                rank = (-entry.start, underscores, entry.is_local, len(name), name)
                found.append((rank, Symbol(entry.start, entry.end, name, entry.is_thumb)))
        return min(found)[1] if found else None

    def _name(self, offset: int) -> str:
        return text_at(self._strings, offset).partition("@")[0]  # without its version


def _rows(table: bytes, word: int) -> Iterator[tuple[int, int, int, int, int]]:
    """Each symbol's name, value, size, info and section."""
    layout = struct.Struct("<IIIBxH" if word == 4 else "<IBxHQQ")
    count = len(table) // layout.size
    if count > _MAX_SYMBOLS:
        raise DamagedError(f"it has more than {_MAX_SYMBOLS:,} symbols")
    rows = layout.iter_unpack(table[: count * layout.size])
    if word == 4:
        return rows
    return ((name, value, size, info, section) for name, info, section, value, size in rows)


def _dynamic_tables(elf: Elf) -> tuple[bytes, bytes]:
    """The symbols and strings of a file with no section headers, as OpenWrt's are."""
    segment = elf.segment("PT_DYNAMIC")
    if segment is None:
        return b"", b""
    layout = struct.Struct("<II" if elf.machine.word == 4 else "<QQ")
    content = elf.read_at(segment.offset, min(segment.size, 1024 * layout.size))
    tags = dict(layout.iter_unpack(content[: len(content) // layout.size * layout.size]))
    start, strings = tags.get(_DT_SYMTAB, 0), tags.get(_DT_STRTAB, 0)
    # No tag gives the table's size, but another table follows it.
    end = min((value for tag, value in tags.items() if _is_table(tag) and value > start), default=0)
    return elf.read(start, end - start), elf.read(strings, tags.get(_DT_STRSZ, 0))


def _is_table(tag: int) -> bool:
    """Whether a dynamic tag is the address of hashes, strings or versions."""
    return tag in (4, _DT_STRTAB, 0x6FFFFEF5, 0x6FFFFFF0, 0x6FFFFFFC, 0x6FFFFFFE)
