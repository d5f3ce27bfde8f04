"""AArch64's instructions."""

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
from hilbench._symbols.landmarks import ReadCode, aarch64_call

_LR, _SP, _PC = 30, 31, 32
_ZERO = 33  # what the number 31 means where it is not the stack pointer


def decode(read: ReadCode, address: int) -> Instruction:
    word = int.from_bytes(read(address, 4), "little")
    if word >> 16 == 0 or word & 0xFFE0001F in (0xD4200000, 0xD4400000):  # udf, brk, hlt
        return Instruction(4, flow=Flow.TRAP)
    if aarch64_call(word, address + 4):
        return Instruction(4, flow=Flow.CALL)
    if word >> 26 == 5:
        return Instruction(4, flow=Flow.JUMP, target=address + 4 * signed(word, 26))
    if word >> 24 == 0x54 or word >> 25 & 0x3F == 0x1A:  # b.cond, cbz, cbnz
        return Instruction(4, flow=Flow.BRANCH, target=address + 4 * signed(word >> 5, 19))
    if word >> 25 & 0x3F == 0x1B:  # tbz, tbnz
        return Instruction(4, flow=Flow.BRANCH, target=address + 4 * signed(word >> 5, 14))
    if word & 0xFFFFF000 == 0xD65F0000:  # ret, or retaa and retab
        return Instruction(4, assign(_PC, _LR if word & 0x800 else word >> 5 & 31), Flow.RETURN)
    if word & 0xFEFFF000 == 0xD61F0000:
        return Instruction(4, flow=Flow.COMPUTED)
    return Instruction(4, _transfer(word) if word >> 25 & 5 == 4 else _arithmetic(word))


def _general(number: int) -> int:
    return _ZERO if number & 31 == 31 else number & 31


def _arithmetic(word: int) -> tuple[Effect, ...]:
    register, source, subtracts = word & 31, word >> 5 & 31, bool(word >> 30 & 1)
    if word & 0xBF800000 == 0x91000000:  # add, sub
        number = (word >> 10 & 0xFFF) << 12 * (word >> 22 & 1)
        return assign(register, source, -number if subtracts else number)
    if word & 0xBFE0FC00 == 0x8B206000:
        return combine(register, source, _general(word >> 16), subtracts)
    if word & 0x7F800000 == 0x52800000:  # movz
        return assign(_general(word), CONSTANT, (word >> 5 & 0xFFFF) << 16 * (word >> 21 & 3))
    if word & 0xFFE0FFE0 == 0xAA0003E0:  # mov
        return assign(_general(word), _general(word >> 16))
    # These may write the stack pointer: and, add with a shift, and SVE's addvl.
    if word & 0x7F800000 == 0x12000000 or word & 0x3FE00000 == 0x0B200000:
        return lose(register)
    if word & 0xFFA0F800 == 0x04205000:
        return lose(register)
    compares = word & 0x1FE00000 == 0x1A400000  # ccmp has flags where the others have a register
    is_arithmetic = word >> 26 & 7 == 4 or word >> 25 & 7 == 5
    return lose(_general(word)) if is_arithmetic and not compares else ()


def _transfer(word: int) -> tuple[Effect, ...]:
    base, is_vector, loads = word >> 5 & 31, word >> 26 & 1, bool(word >> 22 & 1)
    registers = [_general(word)]
    if word >> 27 & 7 == 5:  # a pair
        registers.append(_general(word >> 10))
        is_whole, mode = word >> 30 == 2, word >> 23 & 3
        offset = signed(word >> 15, 7) << 2 + (word >> 30 if is_vector else word >> 31)
    elif word >> 27 & 7 == 7 and (word >> 24 & 1 or not word >> 21 & 1):
        is_whole = word >> 30 == 3 and not word >> 23 & 1
        loads = bool(word >> 22 & 3)
        mode = 0 if word >> 24 & 1 else word >> 10 & 3
        offset = 8 * (word >> 10 & 0xFFF) if word >> 24 & 1 else signed(word >> 12, 9)
    else:
        return lose(*registers) if word >> 22 & 3 and not is_vector else ()
    start, moves = 0 if mode == 1 else offset, offset if mode & 1 else 0
    if is_whole and not is_vector:
        return transfer(loads, registers, 8, base, start, moves)
    lost = lose(*registers) if loads and not is_vector else ()
    return lost + transfer(loads, [], 8, base, start, moves)
