"""Thumb's 16-bit and 32-bit instructions."""

from hilbench._symbols.code import arm
from hilbench._symbols.code.arm import LR, PC, SP
from hilbench._symbols.code.instructions import (
    CONSTANT,
    Effect,
    Flow,
    Instruction,
    assign,
    combine,
    lose,
    transfer,
)
from hilbench._symbols.cursor import signed
from hilbench._symbols.landmarks import ReadCode, thumb_call, thumb_distance

_ORR, _ADD, _SUB = 2, 8, 13


def decode(read: ReadCode, address: int) -> Instruction:
    code = read(address, 4)
    first, second = int.from_bytes(code[:2], "little"), int.from_bytes(code[2:], "little")
    size = 4 if first >= 0xE800 else 2
    if len(code) < size:
        return Instruction(size, flow=Flow.TRAP)
    if size == 2:
        return _short_flow(first, address) or arm.with_flow(2, _short(first, read, address))
    if first & 0xF800 == 0xF000 and second & 0x8000:
        return _long_flow(first, second, address)
    return arm.with_flow(4, _long(first, second, read, address))


def _short_flow(code: int, address: int) -> Instruction | None:
    if code >> 8 in (0xDE, 0xBE):  # udf, bkpt
        return Instruction(2, flow=Flow.TRAP)
    if code & 0xFF87 == 0x4780:
        return Instruction(2, flow=Flow.CALL)
    if code >> 11 == 0x1C:
        return Instruction(2, flow=Flow.JUMP, target=address + 4 + 2 * signed(code, 11))
    if 0xD0 <= code >> 8 < 0xDE:
        return Instruction(2, flow=Flow.BRANCH, target=address + 4 + 2 * signed(code, 8))
    if code & 0xF500 == 0xB100:  # cbz, cbnz
        distance = code >> 3 & 0x40 | code >> 2 & 0x3E
        return Instruction(2, flow=Flow.BRANCH, target=address + 4 + distance)
    if code >> 8 == 0xBF and code & 15:  # it
        condition, count = code >> 4 & 15, 5 - (code & -code).bit_length()
        others = (condition & 14 | code >> 4 - index & 1 for index in range(1, count))
        return Instruction(2, next_conditions=(condition, *others))
    return None


def _short(code: int, read: ReadCode, address: int) -> tuple[Effect, ...]:
    kind, low, middle, high, byte = code >> 11, code & 7, code >> 3 & 7, code >> 8 & 7, code & 0xFF
    if code & 0xFE00 == 0xB400:  # push
        return arm.multiple(0x092D0000 | byte | (code >> 8 & 1) << LR)
    if code & 0xFE00 == 0xBC00:  # pop
        return arm.multiple(0x08BD0000 | byte | (code >> 8 & 1) << PC)
    if code >> 8 == 0xB0:
        return assign(SP, SP, (code & 0x7F) * (-4 if code & 0x80 else 4))
    if code >> 10 == 0x11:  # add, cmp, mov and bx, with any registers
        register, source = code >> 4 & 8 | low, code >> 3 & 15
        add = combine(register, register, source, subtracts=False)
        return (add, (), assign(register, source), assign(PC, source))[code >> 8 & 3]
    if code >> 10 == 7:
        return assign(low, middle, (code >> 6 & 7) * (-1 if code & 0x200 else 1))
    if kind == 4:
        return assign(high, CONSTANT, byte)
    if kind in (6, 7):
        return assign(high, high, byte if kind == 6 else -byte)
    if kind == 9:
        return arm.literal(high, read, (address + 4 & ~3) + 4 * byte)
    if kind in (0x12, 0x13):
        return transfer(kind == 0x13, [high], 4, SP, 4 * byte)
    if kind in (0x14, 0x15):
        return assign(high, SP if kind == 0x15 else PC, 4 * byte)
    computes = kind < 4 or (kind == 8 and code >> 6 & 15 not in (8, 10, 11))
    loads = 0x56 <= code >> 8 < 0x60 or kind in (0xD, 0xF, 0x11)
    return lose(low) if computes or loads or code >> 8 in (0xB2, 0xBA) else ()


def _long_flow(first: int, second: int, address: int) -> Instruction:
    if thumb_call(first, second, address + 4) and second & 0x4000:
        return Instruction(4, flow=Flow.CALL)
    if second & 0x1000:
        return Instruction(4, flow=Flow.JUMP, target=address + 4 + thumb_distance(first, second))
    if first >> 6 & 15 < arm.ALWAYS:
        high = (first >> 10 & 1) << 2 | second >> 10 & 2 | second >> 13 & 1
        distance = signed(high << 18 | (first & 0x3F) << 12 | (second & 0x7FF) << 1, 21)
        return Instruction(4, flow=Flow.BRANCH, target=address + 4 + distance)
    return Instruction(4, flow=Flow.TRAP if first >> 4 == 0xF7F else Flow.NEXT)


def _long(first: int, second: int, read: ReadCode, address: int) -> tuple[Effect, ...]:
    base, register, loads = first & 15, second >> 8 & 15, bool(first & 0x10)
    if first & 0xFE40 == 0xE800:
        return arm.multiple(first << 16 | second)
    if first & 0xFE40 == 0xE840:
        if first & 0x120:  # ldrd, strd
            offset = (second & 0xFF) * (4 if first & 0x80 else -4)
            start, moves = offset if first & 0x100 else 0, offset if first & 0x20 else 0
            return transfer(loads, [second >> 12, register], 4, base, start, moves)
        return lose(second >> 12) if loads else ()  # tbb and tbh name the pc there
    if first & 0xEC00 == 0xEC00:
        return arm.coprocessor(first << 16 | second) if first >> 8 in (0xEC, 0xED, 0xEE) else ()
    if first & 0xFE00 == 0xF800:
        return _single_transfer(first, second, read, address)
    if register == PC:  # a comparison
        return ()
    return _arithmetic(first, second) or lose(register)


def _single_transfer(first: int, second: int, read: ReadCode, address: int) -> tuple[Effect, ...]:
    base, register, loads = first & 15, second >> 12, bool(first & 0x10)
    if first & 0x160 != 0x40:  # not a whole word
        return lose(register) if loads and register != PC else ()
    if base == PC:
        distance = second & 0xFFF if first & 0x80 else -(second & 0xFFF)
        return arm.literal(register, read, (address + 4 & ~3) + distance)
    if first & 0x80:
        return transfer(loads, [register], 4, base, second & 0xFFF)
    if not second & 0x800:  # its offset is a register
        return lose(register) if loads else ()
    offset = second & 0xFF if second & 0x200 else -(second & 0xFF)
    start, moves = offset if second & 0x400 else 0, offset if second & 0x100 else 0
    return transfer(loads, [register], 4, base, start, moves)


def _arithmetic(first: int, second: int) -> tuple[Effect, ...]:
    """Empty for what is not a move, an addition or a subtraction."""
    operation, source, register = first >> 5 & 15, first & 15, second >> 8 & 15
    is_move = operation == _ORR and source == PC
    number = (first & 0x400) << 1 | second >> 4 & 0x700 | second & 0xFF
    if first & 0xFE00 == 0xEA00 and not second & 0x70F0:  # a register, not shifted
        if operation in (_ADD, _SUB):
            return combine(register, source, second & 15, operation == _SUB)
        return assign(register, second & 15) if is_move else ()
    if first & 0xFA00 == 0xF000:
        if operation in (_ADD, _SUB):
            return assign(register, source, _expanded(number) * (1 if operation == _ADD else -1))
        return assign(register, CONSTANT, _expanded(number)) if is_move else ()
    if first & 0xFBF0 in (0xF200, 0xF2A0):  # addw, subw
        return assign(register, source, -number if first & 0x80 else number)
    return assign(register, CONSTANT, source << 12 | number) if first & 0xFBF0 == 0xF240 else ()


def _expanded(number: int) -> int:
    """The constant for which twelve bits stand."""
    if number >> 10:
        return arm.rotated(number & 0x7F | 0x80, number >> 7)
    return (number & 0xFF) * (1, 0x00010001, 0x01000100, 0x01010101)[number >> 8]
