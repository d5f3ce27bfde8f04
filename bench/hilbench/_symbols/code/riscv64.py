"""RV64's instructions, with the compressed ones and those of T-Head's that can touch a frame."""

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
from hilbench._symbols.landmarks import ReadCode, riscv_jump_target

_Effects = tuple[Effect, ...]
_ZERO, _RA, _SP, _T0, _PC = 0, 1, 2, 5, 32
_LOAD, _THEAD, _IMMEDIATE, _AUIPC, _IMMEDIATE_32, _STORE = 0x03, 0x0B, 0x13, 0x17, 0x1B, 0x23
_ATOMIC, _REGISTERS, _LUI, _REGISTERS_32, _FLOAT, _VECTOR = 0x2F, 0x33, 0x37, 0x3B, 0x53, 0x57
_BRANCH, _JALR, _JAL, _SYSTEM = 0x63, 0x67, 0x6F, 0x73
_ECALL = 0x00000073
_TRAPS = (0x00100073, 0xC0001073)  # ebreak and unimp
_A0 = 10


def decode(read: ReadCode, address: int) -> Instruction:
    word = int.from_bytes(read(address, 4), "little")
    if word & 3 != 3:
        return _compressed(word & 0xFFFF, address)
    opcode = word & 0x7F
    if word in _TRAPS:
        return Instruction(4, flow=Flow.TRAP)
    if opcode == _BRANCH:
        distance = signed(_gather(word, (31, 1), (7, 1), (25, 6), (8, 4)), 12)
        return Instruction(4, flow=Flow.BRANCH, target=address + 2 * distance)
    if opcode in (_JAL, _JALR):
        before = int.from_bytes(read(address - 4, 4), "little")
        target = riscv_jump_target(before, word, address)
        return _jump(4, word >> 7 & 31, word >> 15 & 31, target)
    return Instruction(4, _effects(word))


def _gather(word: int, *fields: tuple[int, int]) -> int:
    """Joins fields, each a position and a width, the most significant first."""
    number = 0
    for position, width in fields:
        number = number << width | word >> position & (1 << width) - 1
    return number


def _source(register: int) -> int:
    return CONSTANT if register == _ZERO else register


def _jump(size: int, link: int, base: int, target: int | None) -> Instruction:
    if link == _RA:
        return Instruction(size, flow=Flow.CALL)
    if link == _T0:  # to a routine that may build the frame, as with -msave-restore
        return Instruction(size, lose(_T0, _SP))
    if target is not None:
        return Instruction(size, flow=Flow.JUMP, target=target)
    if (link, base) == (_ZERO, _RA):
        return Instruction(size, assign(_PC, _RA), Flow.RETURN)
    return Instruction(size, flow=Flow.COMPUTED)


def _shift(register: int, source: int, bits: int) -> _Effects:
    return (Effect(Action.SHIFT, register, _source(source), bits),)


def _effects(word: int) -> _Effects:
    opcode, register, kind = word & 0x7F, word >> 7 & 31, word >> 12 & 7
    left, right, number = word >> 15 & 31, word >> 20 & 31, signed(word >> 20, 12)
    if opcode == _STORE:
        offset = signed(word >> 25 << 5 | register, 12)
        return transfer(False, [right], 8, _source(left), offset) if kind == 3 else ()
    if opcode == _THEAD:
        return _thead(word)
    if word == _ECALL:
        return lose(_A0)
    if register == _ZERO:
        return ()
    if opcode == _LOAD and kind == 3:
        return transfer(True, [register], 8, _source(left), number)
    if opcode in (_IMMEDIATE, _IMMEDIATE_32) and kind == 0:
        return assign(register, _source(left), number)
    if opcode == _IMMEDIATE and kind == 1 and word >> 26 == 0:
        return _shift(register, left, number)
    if opcode == _LUI:
        return assign(register, CONSTANT, signed(word >> 12, 20) << 12)
    if opcode == _REGISTERS and kind == 0 and word >> 25 in (0, 0x20):
        return combine(register, _source(left), _source(right), subtracts=word >> 25 != 0)
    return lose(register) if _writes_general(word) else ()


def _writes_general(word: int) -> bool:
    opcode, kind = word & 0x7F, word >> 12 & 7
    if opcode == _FLOAT:  # a comparison, a conversion or a move
        return word >> 27 in (0x14, 0x18, 0x1C)
    if opcode == _VECTOR:  # vsetvli, or a move or a count
        return kind == 7 or (kind == 2 and word >> 26 in (0x0C, 0x10))
    integer = (_IMMEDIATE, _IMMEDIATE_32, _REGISTERS, _REGISTERS_32)
    return opcode in (*integer, _LOAD, _AUIPC, _ATOMIC, _SYSTEM)


def _thead(word: int) -> _Effects:
    """The toolchains of C906 and C910 boards save registers in pairs."""
    register, kind, base, form = word >> 7 & 31, word >> 12 & 7, word >> 15 & 31, word >> 27
    if kind not in (4, 5):  # neither a load nor a store
        return lose(register) if kind in (1, 2, 3) else ()
    loads, registers = kind == 4, [register]
    if form >= 0x1C:
        registers.append(word >> 20 & 31)
    if form == 0x1F:
        return transfer(loads, registers, 8, base, 16 * (word >> 25 & 3))
    moves = signed(word >> 20, 5) << (word >> 25 & 3) if form < 0x1C and form & 1 else 0
    return (lose(*registers) if loads else ()) + (assign(base, base, moves) if moves else ())


def _compressed(half: int, address: int) -> Instruction:
    quadrant, kind = half & 3, half >> 13
    register, right = half >> 7 & 31, half >> 2 & 31
    if half in (0, 0x9002):  # c.unimp and c.ebreak
        return Instruction(2, flow=Flow.TRAP)
    if (quadrant, kind) == (1, 5):
        fields = (12, 1), (8, 1), (9, 2), (6, 1), (7, 1), (2, 1), (11, 1), (3, 3)
        return _jump(2, _ZERO, _ZERO, address + 2 * signed(_gather(half, *fields), 11))
    if quadrant == 1 and kind > 5:
        distance = signed(_gather(half, (12, 1), (5, 2), (2, 1), (10, 2), (3, 2)), 8)
        return Instruction(2, flow=Flow.BRANCH, target=address + 2 * distance)
    if (quadrant, kind, right) == (2, 4, _ZERO):
        return _jump(2, _RA if half >> 12 & 1 else _ZERO, register, None)
    return Instruction(2, (_quadrant_0, _quadrant_1, _quadrant_2)[quadrant](half))


def _quadrant_0(half: int) -> _Effects:
    kind, register, base = half >> 13, 8 + (half >> 2 & 7), 8 + (half >> 7 & 7)
    if kind == 0:
        return assign(register, _SP, 4 * _gather(half, (7, 4), (11, 2), (5, 1), (6, 1)))
    if kind in (3, 7):
        return transfer(kind == 3, [register], 8, base, 8 * _gather(half, (5, 2), (10, 3)))
    is_short_load = kind == 2 or half >> 11 == 0x10  # c.lw, or one of Zcb's
    return lose(register) if is_short_load else ()


def _quadrant_1(half: int) -> _Effects:
    kind, register, number = half >> 13, half >> 7 & 31, signed(_gather(half, (12, 1), (2, 5)), 6)
    if kind == 4:  # arithmetic on the eight commonest registers
        return lose(8 + (register & 7))
    if register == _ZERO:
        return ()
    if kind < 2:
        return assign(register, register, number)
    if kind == 2:
        return assign(register, CONSTANT, number)
    if register == _SP:
        size = signed(_gather(half, (12, 1), (3, 2), (5, 1), (2, 1), (6, 1)), 6)
        return assign(_SP, _SP, 16 * size)
    return assign(register, CONSTANT, number << 12)


def _quadrant_2(half: int) -> _Effects:
    kind, register, right = half >> 13, half >> 7 & 31, half >> 2 & 31
    if kind == 7:
        return transfer(False, [right], 8, _SP, 8 * _gather(half, (7, 3), (10, 3)))
    if kind in (1, 5, 6) or register == _ZERO:  # on floating-point registers, or c.swsp
        return ()
    if kind == 0:
        return _shift(register, register, _gather(half, (12, 1), (2, 5)))
    if kind == 3:
        return transfer(True, [register], 8, _SP, 8 * _gather(half, (2, 3), (12, 1), (5, 2)))
    if kind == 4:
        adds = half >> 12 & 1
        return combine(register, register, right, False) if adds else assign(register, right)
    return lose(register)
