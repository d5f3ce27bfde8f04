"""Finding a function's entry in DWARF's call frame information: .eh_frame or .debug_frame.

pyelftools decodes every entry before it gives one, which takes seconds for a C library.
"""

import struct
from bisect import bisect_right
from collections.abc import Iterator
from typing import NamedTuple

from hilbench._symbols.cfi_program import Preamble, run
from hilbench._symbols.cursor import Cursor, DamagedError
from hilbench._symbols.elf import MAX_SECTION_SIZE, Elf
from hilbench._symbols.machines import ARM, Machine
from hilbench._symbols.rules import Rule

_MAX_ENTRIES = 1_000_000
_MAX_ENTRY_SIZE = 1 << 18  # bytes
_ABSOLUTE, _RELATIVE = 0x00, 0x10  # DW_EH_PE_absptr and DW_EH_PE_pcrel
_SEARCH_TABLE = b"\x01\x1b\x03\x3b"  # the version and encodings that every linker writes


class _Common(NamedTuple):
    """A CIE."""

    preamble: Preamble
    encoding: int  # of its functions' addresses
    has_augmentation: bool


class Entry(NamedTuple):
    """An FDE: the rules for one function."""

    start: int
    end: int
    preamble: Preamble
    program: bytes


class CallFrames:
    """One section of call frame information."""

    def __init__(
        self, machine: Machine, content: bytes, address: int | None, index: list[tuple[int, int]]
    ) -> None:
        """`address` is that of .eh_frame. `index` has each entry's first address and position."""
        self._machine = machine
        self._content = content
        self._address = address
        self._common: dict[int, _Common] = {}
        self._index = index or sorted(self._scan())

    @classmethod
    def from_eh_frame(cls, elf: Elf) -> "CallFrames":
        section, header = elf.section(".eh_frame"), elf.segment("PT_GNU_EH_FRAME")
        table = elf.read(header.address, header.size) if header else b""
        if header is None or not table.startswith(_SEARCH_TABLE):
            return cls(elf.machine, elf.content(".eh_frame"), section.address if section else 0, [])
        cursor = Cursor(table, 4)
        address = header.address + 4 + cursor.signed(4)
        pairs = struct.iter_unpack("<ii", cursor.take(8 * min(cursor.unsigned(4), _MAX_ENTRIES)))
        base = header.address
        index = [(base + start, base + entry - address) for start, entry in pairs]
        size = section.size if section else MAX_SECTION_SIZE
        return cls(elf.machine, elf.read(address, size) if index else b"", address, index)

    @classmethod
    def from_debug_frame(cls, elf: Elf) -> "CallFrames":
        return cls(elf.machine, elf.content(".debug_frame"), None, [])

    def entry_at(self, address: int) -> Entry | None:
        after = bisect_right(self._index, address, key=lambda pair: pair[0])
        entry = self._entry(self._index[after - 1][1]) if after else None
        return entry if entry and entry.start <= address < entry.end else None

    def rule_at(self, address: int) -> Rule | None:
        entry = self.entry_at(address)
        if entry is None:
            return None
        return run(self._machine, entry.preamble, entry.program, address - entry.start)

    def _scan(self) -> Iterator[tuple[int, int]]:
        position = 0
        for _ in range(_MAX_ENTRIES):
            if position + 4 >= len(self._content):
                return
            entry = self._entry(position)
            # The linker leaves the entry of a function that it dropped, at address 0.
            if entry and 0 < entry.start < entry.end:
                yield entry.start, position
            position = self._open(position)[1]
        raise DamagedError(f"it describes more than {_MAX_ENTRIES:,} functions")

    def _open(self, position: int) -> tuple[Cursor, int, int | None]:
        """An entry's body, its end, and its CIE's position unless it is a CIE or padding."""
        cursor = Cursor(self._content, position)
        size, width = cursor.initial_length()
        start, end = cursor.position, cursor.position + size
        if size > _MAX_ENTRY_SIZE or end > len(self._content):
            raise DamagedError("an entry is too long")
        if not size:
            return cursor, end, None
        link = cursor.unsigned(width)
        if self._address is None:
            return cursor, end, None if link == (1 << 8 * width) - 1 else link
        return cursor, end, start - link if link else None

    def _entry(self, position: int) -> Entry | None:
        cursor, end, link = self._open(position)
        if link is None:
            return None
        if link not in self._common:
            self._common[link] = self._read_common(link)
        common = self._common[link]
        start = self._pointer(cursor, common.encoding)
        if self._machine is ARM:
            start &= ~1
        size = self._pointer(cursor, common.encoding & 0x0F)
        if common.has_augmentation:
            cursor.take(cursor.uleb())
        return Entry(start, start + size, common.preamble, cursor.take(end - cursor.position))

    def _read_common(self, position: int) -> _Common:
        cursor, end, link = self._open(position)
        version, letters = cursor.unsigned(1), cursor.string()
        if link is not None or version not in (1, 3, 4) or letters[:1] not in b"zS":
            raise DamagedError("an entry has an unknown format")
        if version == 4:
            cursor.take(2)  # the sizes of an address and of a segment
        code_unit, data_unit = cursor.uleb(), cursor.sleb()
        return_column = cursor.unsigned(1) if version == 1 else cursor.uleb()
        encoding = _ABSOLUTE
        has_augmentation = letters.startswith(b"z")
        augmentation = Cursor(cursor.take(cursor.uleb()) if has_augmentation else b"")
        for letter in letters[1:8].decode(errors="replace"):
            if letter == "R":
                encoding = augmentation.unsigned(1)
            elif letter == "L":
                augmentation.take(1)
            elif letter == "P":
                self._pointer(augmentation, augmentation.unsigned(1) & 0x0F)
        program = cursor.take(end - cursor.position)
        preamble = Preamble(code_unit, data_unit, return_column, b"S" in letters, program)
        return _Common(preamble, encoding, has_augmentation)

    def _pointer(self, cursor: Cursor, encoding: int) -> int:
        base = (self._address or 0) + cursor.position if encoding & 0x70 == _RELATIVE else 0
        is_signed, form = encoding & 8, encoding & 7
        if encoding & 0xF0 not in (_ABSOLUTE, _RELATIVE) or form > 4:
            raise DamagedError("an address has an unknown encoding")
        if form == 1:
            return base + (cursor.sleb() if is_signed else cursor.uleb())
        size = 1 << form - 1 if form else self._machine.word
        return base + (cursor.signed(size) if is_signed else cursor.unsigned(size))
