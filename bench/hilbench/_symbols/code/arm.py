"""ARM's 32-bit instructions, and the encodings that Thumb shares with them."""

from hilbench._symbols.code.instructions import (
    CONSTANT,
    Action,
    Effect,
    Flow,
    Instruction,
    assign,
    combine,
    lose,
    transfer,
)
from hilbench._symbols.cursor import signed
from hilbench._symbols.landmarks import ReadCode, arm_call

SP, LR, PC = 13, 14, 15
ALWAYS = 14
_SUB, _ADD, _MOV = 2, 4, 13


def decode(read: ReadCode, address: int) -> Instruction:
    code = read(address, 4)
    if len(code) < 4:
        return Instruction(4, flow=Flow.TRAP)
    word = int.from_bytes(code, "little")
    condition = word >> 28 if word >> 28 < ALWAYS else None
    if arm_call(word, address + 4) or read(address - 4, 3) == b"\x0f\xe0\xa0":  # mov lr, pc
        return Instruction(4, flow=Flow.CALL)
    if word >> 28 == 15:
        return Instruction(4)
    if word >> 24 & 15 == 0xA:
        flow = Flow.JUMP if condition is None else Flow.BRANCH
        return Instruction(4, flow=flow, target=address + 8 + 4 * signed(word, 24))
    if word & 0x0FF000F0 in (0x07F000F0, 0x01200070):  # udf, bkpt
        return Instruction(4, flow=Flow.TRAP, condition=condition)
    return with_flow(4, _effects(word, read, address))._replace(condition=condition)


def with_flow(size: int, effects: tuple[Effect, ...]) -> Instruction:
    """An instruction that may write the program counter like any other register."""
    for effect in effects:
        if effect.register == PC and effect.action is not Action.STORE:
            # The old procedure call standard returns with `ldmdb fp, {fp, sp, pc}`.
            loads_sp = len(effects) > 2 and any(other.register == SP for other in effects)
            source = SP if effect.action is Action.LOAD else LR
            returns = effect.base == source or loads_sp
            return Instruction(size, effects, Flow.RETURN if returns else Flow.COMPUTED)
    return Instruction(size, effects)


def _effects(word: int, read: ReadCode, address: int) -> tuple[Effect, ...]:
    kind, base, register = word >> 25 & 7, word >> 16 & 15, word >> 12 & 15
    loads = bool(word >> 20 & 1)
    if word & 0x0FFFFFF0 == 0x012FFF10:  # bx
        return assign(PC, word & 15)
    if kind == 0 and word & 0x90 == 0x90:
        return _multiply_or_odd_transfer(word)
    if kind < 2:
        return _arithmetic(word)
    if kind == 2 and not word >> 22 & 1:
        if base == PC and loads:
            distance = word & 0xFFF if word >> 23 & 1 else -(word & 0xFFF)
            return literal(register, read, address + 8 + distance)
        return _indexed(word, loads, [register], word & 0xFFF)
    if kind == 3 and word & 0x10:  # media instructions
        return lose(base if word >> 23 & 3 == 2 else register)
    if kind < 4:
        return lose(register) if loads else ()
    if kind == 4:
        return multiple(word)
    return coprocessor(word)


def _indexed(word: int, loads: bool, registers: list[int], distance: int) -> tuple[Effect, ...]:
    is_before, adds, writes_back = word >> 24 & 1, word >> 23 & 1, word >> 21 & 1
    offset = distance if adds else -distance
    moves = offset if writes_back or not is_before else 0
    return transfer(loads, registers, 4, word >> 16 & 15, offset if is_before else 0, moves)


def _multiply_or_odd_transfer(word: int) -> tuple[Effect, ...]:
    register, form, loads = word >> 12 & 15, word >> 5 & 3, word >> 20 & 1
    if form == 0:
        return lose(register if word >> 24 & 1 else word >> 16 & 15)
    if form == 1 or loads:
        return lose(register) if loads else ()
    if not word >> 22 & 1:
        return lose(register, register + 1) if form == 2 else ()
    distance = word >> 4 & 0xF0 | word & 15
    return _indexed(word, form == 2, [register, register + 1], distance)  # ldrd, strd


def _arithmetic(word: int) -> tuple[Effect, ...]:
    operation, source, register = word >> 21 & 15, word >> 16 & 15, word >> 12 & 15
    if word & 0x0FF00000 == 0x03000000:  # movw
        return assign(register, CONSTANT, word >> 4 & 0xF000 | word & 0xFFF)
    if 8 <= operation < 12:  # comparisons, hints and the like
        writes = word & 0x0FF00000 == 0x03400000 or word & 0x0FF000F0 == 0x01600010  # movt, clz
        return lose(register) if writes else ()
    if word >> 25 & 1:
        value = rotated(word & 0xFF, 2 * (word >> 8 & 15))
        if operation == _MOV:
            return assign(register, CONSTANT, value)
        if operation in (_ADD, _SUB):
            return assign(register, source, value if operation == _ADD else -value)
    elif not word & 0xFF0:  # no shift
        if operation == _MOV:
            return assign(register, word & 15)
        if operation in (_ADD, _SUB):
            return combine(register, source, word & 15, operation == _SUB)
    return lose(register)


def rotated(value: int, count: int) -> int:
    return signed(value >> count | value << 32 - count, 32)


def literal(register: int, read: ReadCode, address: int) -> tuple[Effect, ...]:
    return assign(register, CONSTANT, int.from_bytes(read(address, 4), "little", signed=True))


def multiple(word: int) -> tuple[Effect, ...]:
    """LDM and STM, and so PUSH and POP."""
    registers = [number for number in range(16) if word >> number & 1]
    is_before, adds, size = word >> 24 & 1, word >> 23 & 1, 4 * len(registers)
    offset = 4 * is_before if adds else 4 - 4 * is_before - size
    moves = (size if adds else -size) if word >> 21 & 1 else 0
    return transfer(bool(word >> 20 & 1), registers, 4, word >> 16 & 15, offset, moves)


def coprocessor(word: int) -> tuple[Effect, ...]:
    """VPUSH and VPOP, and moves to general registers."""
    base, register = word >> 16 & 15, word >> 12 & 15
    if word & 0x0FF00000 == 0x0C500000:
        return lose(base, register)
    if word & 0x0E200000 == 0x0C200000:
        return assign(base, base, (word & 0xFF) * (4 if word >> 23 & 1 else -4))
    return lose(register) if word & 0x0F100010 == 0x0E100010 and register != PC else ()
