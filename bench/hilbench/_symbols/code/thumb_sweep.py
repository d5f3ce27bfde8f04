"""Telling Thumb's instructions from their second halves, and from the constants between them.

A constant such as 0x0000b530 reads as a prologue, so neither can be told by its own bytes.
"""

import struct
from functools import lru_cache

from hilbench._symbols.landmarks import ReadCode

_BLOCK = 8192  # bytes that are swept at once
_REACH = 4096  # of an instruction that loads a constant


class Sweep:
    """A reading of code in order, which steps over the constants that it has seen loaded."""

    def __init__(self, read: ReadCode) -> None:
        self._read = read
        self._block = lru_cache(maxsize=64)(self._sweep)

    def is_instruction(self, address: int) -> bool:
        return address in self._block(address - address % _BLOCK)[0]

    def is_constant(self, address: int) -> bool:
        return address & ~3 in self._block(address - address % _BLOCK)[1]

    def _sweep(self, block: int) -> tuple[set[int], set[int]]:
        # The segment may begin within reach of the block, or in it.
        starts = range(block - _REACH, block + _BLOCK, 4)
        start = next((one for one in starts if self._read(one, 2)), block)
        code = self._read(start, block + _BLOCK + 2 - start)
        halves = (*struct.unpack_from(f"<{len(code) // 2}H", code), 0)
        instructions, constants, index = set(), set(), 0
        while index < len(halves) - 1:
            address, first, second = start + 2 * index, halves[index], halves[index + 1]
            index += 1
            if address & ~3 in constants:
                continue
            instructions.add(address)
            index += first >= 0xE800
            pc = address + 4 & ~3
            if first >> 11 == 9:  # ldr
                constants.add(pc + 4 * (first & 0xFF))
            elif first == 0xF8DF:  # ldr.w
                constants.add(pc + (second & 0xFFF))
            elif first & 0xFFBF == 0xED9F:  # vldr, of one word or two
                constant = pc + 4 * (second & 0xFF)
                constants |= {constant, constant + (second >> 6 & 4)}
        return instructions, constants
