"""The DWARF expressions that call frame information may hold."""

import operator
from collections.abc import Callable, Mapping

from hilbench._symbols.cursor import Cursor, DamagedError, signed
from hilbench._symbols.memory import Memory

_MAX_STEPS = 200
_DEREF, _CONSTU, _CONSTS, _DUP, _DROP, _OVER, _PICK, _SWAP, _ROT = 0x06, *range(0x10, 0x18)
_CONST1U, _CONST8S = 0x08, 0x0F
_PLUS_UCONST, _SHR, _BRA, _SKIP, _LIT0, _BREG0 = 0x23, 0x25, 0x28, 0x2F, 0x30, 0x70
_BREGX, _DEREF_SIZE, _NOP = 0x92, 0x94, 0x96
_UNARY: dict[int, Callable[[int], int]] = {0x19: abs, 0x1F: operator.neg, 0x20: operator.invert}
_BINARY: dict[int, Callable[[int, int], int]] = {
    0x1A: operator.and_,
    0x1C: operator.sub,
    0x1E: operator.mul,
    0x21: operator.or_,
    0x22: operator.add,
    0x24: lambda value, count: value << (count & 127),
    0x26: lambda value, count: value >> (count & 127),
    0x27: operator.xor,
    0x29: operator.eq,
    0x2A: operator.ge,
    0x2B: operator.gt,
    0x2C: operator.le,
    0x2D: operator.lt,
    0x2E: operator.ne,
}


def evaluate(
    code: bytes, stack: list[int], registers: Mapping[int, int], memory: Memory, word: int
) -> int | None:
    """The result, or None if it needs a register or memory that was not captured."""
    cursor, mask = Cursor(code), (1 << 8 * word) - 1
    try:
        for _ in range(_MAX_STEPS):
            if cursor.is_at_end:
                return stack[-1] & mask
            operation = cursor.unsigned(1)
            if operation in (_DEREF, _DEREF_SIZE):
                size = word if operation == _DEREF else cursor.unsigned(1)
                if (value := memory.number(stack.pop() & mask, size)) is None:
                    return None
                stack.append(value)
            elif operation == _BREGX or _BREG0 <= operation < _BREG0 + 32:
                number = cursor.uleb() if operation == _BREGX else operation - _BREG0
                if number not in registers:
                    return None
                stack.append(registers[number] + cursor.sleb())
            else:
                _compute(operation, cursor, stack, 8 * word)
    except IndexError as error:
        raise DamagedError("an expression lacks an operand") from error
    raise DamagedError("an expression does not end")


def _compute(operation: int, cursor: Cursor, stack: list[int], bits: int) -> None:
    if _LIT0 <= operation < _LIT0 + 32:
        stack.append(operation - _LIT0)
    elif _CONST1U <= operation <= _CONST8S:
        size = 1 << (operation - _CONST1U) // 2
        stack.append(cursor.signed(size) if operation & 1 else cursor.unsigned(size))
    elif operation in (_CONSTU, _CONSTS):
        stack.append(cursor.uleb() if operation == _CONSTU else cursor.sleb())
    elif operation in (_DUP, _OVER, _PICK):
        depth = cursor.unsigned(1) if operation == _PICK else int(operation == _OVER)
        stack.append(stack[-1 - depth])
    elif operation == _DROP:
        stack.pop()
    elif operation in (_SWAP, _ROT):
        stack.insert(-1 if operation == _SWAP else -2, stack.pop())
    elif operation == _PLUS_UCONST:
        stack[-1] += cursor.uleb()
    elif operation == _SHR:
        count = stack.pop() & 127
        stack[-1] = stack[-1] % (1 << bits) >> count
    elif operation in _UNARY:
        stack[-1] = _UNARY[operation](signed(stack[-1], bits))
    elif operation in _BINARY:
        right = signed(stack.pop(), bits)
        stack[-1] = int(_BINARY[operation](signed(stack[-1], bits), right))
    elif operation in (_SKIP, _BRA):
        distance = cursor.signed(2)
        if operation == _SKIP or stack.pop():
            cursor.position += distance
    elif operation != _NOP:
        raise DamagedError(f"an expression has the unknown operation {operation:#x}")
