"""Running the instructions of call frame information up to one address."""

from enum import IntEnum
from typing import NamedTuple

from hilbench._symbols.cursor import Cursor, DamagedError
from hilbench._symbols.machines import Machine
from hilbench._symbols.rules import CFA, Expression, Rule, Value

_MAX_REMEMBERED = 64
_Row = dict[int, Value | Expression | None]  # by register, and by CFA


class _Op(IntEnum):
    """DW_CFA_*. The last three hold an operand in their low six bits."""

    NOP = 0x00
    ADVANCE_LOC1 = 0x02
    ADVANCE_LOC2 = 0x03
    ADVANCE_LOC4 = 0x04
    OFFSET_EXTENDED = 0x05
    RESTORE_EXTENDED = 0x06
    UNDEFINED = 0x07
    SAME_VALUE = 0x08
    REGISTER = 0x09
    REMEMBER_STATE = 0x0A
    RESTORE_STATE = 0x0B
    DEF_CFA = 0x0C
    DEF_CFA_REGISTER = 0x0D
    DEF_CFA_OFFSET = 0x0E
    DEF_CFA_EXPRESSION = 0x0F
    EXPRESSION = 0x10
    OFFSET_EXTENDED_SF = 0x11
    DEF_CFA_SF = 0x12
    DEF_CFA_OFFSET_SF = 0x13
    VAL_OFFSET = 0x14
    VAL_OFFSET_SF = 0x15
    VAL_EXPRESSION = 0x16
    NEGATE_RA_STATE_WITH_PC = 0x2C
    NEGATE_RA_STATE = 0x2D
    GNU_ARGS_SIZE = 0x2E
    ADVANCE_LOC = 0x40
    OFFSET = 0x80
    RESTORE = 0xC0


class Preamble(NamedTuple):
    """What a CIE says of all its functions."""

    code_unit: int
    data_unit: int
    return_column: int
    is_signal_frame: bool
    program: bytes


def run(machine: Machine, preamble: Preamble, program: bytes, distance: int) -> Rule:
    """The rule at `distance` bytes into the function."""
    first = _run(machine, preamble, preamble.program, distance, {})
    row = _run(machine, preamble, program, distance, first)
    cfa = row.pop(CFA, None)
    if cfa is None:
        raise DamagedError("an entry does not say where its frame is")
    return_address = row.get(preamble.return_column, Value(preamble.return_column))
    if not preamble.is_signal_frame:
        kept = machine.preserved | {machine.sp}
        row = {number: value for number, value in row.items() if number in kept}
    return Rule(cfa, return_address, row, preamble.is_signal_frame)


def _run(machine: Machine, preamble: Preamble, program: bytes, distance: int, first: _Row) -> _Row:
    cursor, row, unit = Cursor(program), dict(first), preamble.data_unit
    remembered: list[_Row] = []
    while not cursor.is_at_end and distance >= 0:
        byte = cursor.unsigned(1)
        operation, operand = byte & 0xC0 or byte, byte & 0x3F
        match operation:
            case _Op.ADVANCE_LOC:
                distance -= operand * preamble.code_unit
            case _Op.ADVANCE_LOC1 | _Op.ADVANCE_LOC2 | _Op.ADVANCE_LOC4:
                distance -= cursor.unsigned(1 << operation - _Op.ADVANCE_LOC1) * preamble.code_unit
            case _Op.OFFSET:
                row[operand] = Value(CFA, cursor.uleb() * unit, is_stored=True)
            case _Op.RESTORE | _Op.RESTORE_EXTENDED:
                number = operand if operation == _Op.RESTORE else cursor.uleb()
                row[number] = first.get(number, Value(number))
            case _Op.REMEMBER_STATE if len(remembered) < _MAX_REMEMBERED:
                remembered.append(dict(row))
            case _Op.RESTORE_STATE if remembered:
                row = remembered.pop()
            case _Op.DEF_CFA:
                row[CFA] = Value(cursor.uleb(), cursor.uleb())
            case _Op.DEF_CFA_SF:
                row[CFA] = Value(cursor.uleb(), cursor.sleb() * unit)
            case _Op.DEF_CFA_REGISTER:
                row[CFA] = _plain_cfa(row)._replace(base=cursor.uleb())
            case _Op.DEF_CFA_OFFSET:
                row[CFA] = _plain_cfa(row)._replace(offset=cursor.uleb())
            case _Op.DEF_CFA_OFFSET_SF:
                row[CFA] = _plain_cfa(row)._replace(offset=cursor.sleb() * unit)
            case _Op.DEF_CFA_EXPRESSION:
                row[CFA] = Expression(cursor.take(cursor.uleb()), is_stored=False)
            case _Op.GNU_ARGS_SIZE:
                cursor.uleb()
            case _Op.NOP | _Op.NEGATE_RA_STATE | _Op.NEGATE_RA_STATE_WITH_PC:
                pass  # the unwinder takes a signature off any return address that has one
            case _:
                number = cursor.uleb()
                value = _register_rule(operation, number, cursor, unit)
                if number < len(machine.names):
                    row[number] = value
    return row


def _plain_cfa(row: _Row) -> Value:
    cfa = row.get(CFA)
    return cfa if isinstance(cfa, Value) else Value(CFA)


def _register_rule(
    operation: int, number: int, cursor: Cursor, unit: int
) -> Value | Expression | None:
    match operation:
        case _Op.UNDEFINED:
            return None
        case _Op.SAME_VALUE:
            return Value(number)
        case _Op.REGISTER:
            return Value(cursor.uleb())
        case _Op.OFFSET_EXTENDED | _Op.VAL_OFFSET:
            return Value(CFA, cursor.uleb() * unit, operation == _Op.OFFSET_EXTENDED)
        case _Op.OFFSET_EXTENDED_SF | _Op.VAL_OFFSET_SF:
            return Value(CFA, cursor.sleb() * unit, operation == _Op.OFFSET_EXTENDED_SF)
        case _Op.EXPRESSION | _Op.VAL_EXPRESSION:
            return Expression(cursor.take(cursor.uleb()), operation == _Op.EXPRESSION)
    raise DamagedError(f"an entry has an unknown or misplaced instruction, {operation:#x}")
