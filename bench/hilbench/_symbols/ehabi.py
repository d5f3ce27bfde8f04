"""ARM's exception tables, .ARM.exidx and .ARM.extab.

An entry describes its function's frame as it is at a call, and not while it is built or taken
down. The linker merges neighbours that say the same, so an entry may span many functions.
"""

import struct
from bisect import bisect_right

from hilbench._symbols.cursor import Cursor, DamagedError, signed
from hilbench._symbols.elf import Elf
from hilbench._symbols.machines import ARM
from hilbench._symbols.rules import Rule, Value

_MAX_ENTRIES = 1_000_000
_CANNOT_UNWIND = 1  # also what the linker writes for code that came with no table
_COMPACT = 0x80000000
_LR = 14
_FINISH = 0xB0


class ExceptionTables:
    """The tables of one file."""

    def __init__(self, elf: Elf) -> None:
        self._elf = elf
        segment = elf.segment("PT_ARM_EXIDX")
        self._address = segment.address if segment else 0
        table = elf.read(segment.address, min(segment.size, 8 * _MAX_ENTRIES)) if segment else b""
        self._entries = list(struct.iter_unpack("<II", table[: len(table) // 8 * 8]))
        self._starts = [
            (self._address + 8 * index + signed(start, 31)) & ~1
            for index, (start, _) in enumerate(self._entries)
        ]

    def start_of(self, address: int) -> int | None:
        """Where the entry begins that describes an address."""
        index = self._index(address)
        return None if index is None else self._starts[index]

    def rule_at(self, address: int) -> Rule | None:
        index = self._index(address)
        return None if index is None else _run(Cursor(self._program(index)))

    def _index(self, address: int) -> int | None:
        index = bisect_right(self._starts, address) - 1
        return None if index < 0 or self._entries[index][1] == _CANNOT_UNWIND else index

    def _program(self, index: int) -> bytes:
        word: int = self._entries[index][1]
        if word & _COMPACT:
            return word.to_bytes(4)[1:]
        table = Cursor(self._elf.read(self._address + 8 * index + 4 + signed(word, 31), 4 * 257))
        first = table.take(4)[::-1]
        if first[0] == 0x80:
            more, program = 0, first[1:]
        elif first[0] in (0x81, 0x82):
            more, program = first[1], first[2:]
        elif first[0] < 0x80:  # a personality routine: GCC's and LLVM's all use this layout
            first = table.take(4)[::-1]
            more, program = first[0], first[1:]
        else:
            raise DamagedError("an entry has an unknown format")
        return program + b"".join(table.take(4)[::-1] for _ in range(more))


def _run(program: Cursor) -> Rule | None:
    """None if the entry refuses to unwind, or moves to a stack that it has yet to read."""
    base, offset = ARM.sp, 0
    saved: dict[int, Value] = {}
    while not program.is_at_end and (byte := program.unsigned(1)) != _FINISH:
        popped = 0
        if ARM.sp in saved:
            return None
        if byte < 0x80:
            offset += (4 * (byte & 0x3F) + 4) * (-1 if byte & 0x40 else 1)
        elif byte < 0x90:
            popped = (byte & 15) << 12 | program.unsigned(1) << 4
            if not popped:
                return None
        elif byte < 0xA0:
            base, offset = byte & 15, 0
            if base in saved:
                return None
        elif byte < 0xB0:
            popped = ((2 << (byte & 7)) - 1) << 4 | bool(byte & 8) << _LR
        elif byte == 0xB1:
            popped = program.unsigned(1) & 15
        else:
            offset += _bytes_skipped(byte, program)
        for number in range(16):
            if popped >> number & 1:
                saved[number] = Value(base, offset, is_stored=True)
                offset += 4
    return_address = saved.get(ARM.pc) or saved.get(_LR) or Value(_LR)
    kept = {number: saved[number] for number in saved.keys() & (ARM.preserved | {ARM.sp})}
    return Rule(Value(base, offset), return_address, kept)


def _bytes_skipped(byte: int, program: Cursor) -> int:
    """For a large frame, and for the registers of VFP and iWMMXt."""
    if byte == 0xB2:
        return 0x204 + 4 * program.uleb()
    if byte in (0xB3, 0xC6, 0xC8, 0xC9):
        return 8 * (program.unsigned(1) & 15) + (12 if byte == 0xB3 else 8)
    if byte == 0xC7:
        return 4 * (program.unsigned(1) & 15).bit_count()
    if byte & 0xF8 in (0xB8, 0xC0, 0xD0):
        return 8 * (byte & 7) + (12 if byte < 0xC0 else 8)
    raise DamagedError(f"an entry has the unknown instruction {byte:#x}")
