"""x86-64's instructions. Of most, only the length is needed."""

from hilbench._symbols.code.instructions import Effect, Flow, Instruction, assign, lose, transfer
from hilbench._symbols.landmarks import ReadCode, x86_operand_size

_RBP, _RSP, _RIP = 6, 7, 16
_NUMBERS = (0, 2, 1, 3, _RSP, _RBP, 4, 5, *range(8, 16))  # DWARF's, by the encoding's
_PREFIXES = b"\x26\x2e\x36\x3e\x64\x65\x66\x67\xf0\xf2\xf3"
_LONGEST = 15
# What follows each opcode, sixteen to a line. m: a ModRM operand. b, w: a byte or two. z: four
# bytes, or two after the prefix 66. B, Z: ModRM, and then b or z. q: eight bytes. !: it traps.
_ONE_BYTE = (
    "mmmmbz!!mmmmbz!!"
    "mmmmbz!!mmmmbz!!"
    "mmmmbz!!mmmmbz!!"
    "mmmmbz!!mmmmbz!!"
    "!!!!!!!!!!!!!!!!"
    "................"
    "!!!m!!!!zZbB!!!!"
    "bbbbbbbbbbbbbbbb"
    "BZ!Bmmmmmmmmmmmm"
    "..........!....."
    "qqqq....bz......"
    "bbbbbbbbzzzzzzzz"
    "BBw.!!BZ!.!!!b!!"
    "mmmm!!!.mmmmmmmm"
    "bbbb!!!!zz!b!!!!"
    "!!!!!.mm..!!..mm"
)
_AFTER_0F = (
    "mmmm!.!!!!!!!m!!"
    "mmmmmmmmmmmmmmmm"
    "!!!!!!!!mmmmmmmm"
    "!.!.!!!!m!B!!!!!"
    "mmmmmmmmmmmmmmmm"
    "mmmmmmmmmmmmmmmm"
    "mmmmmmmmmmmmmmmm"
    "BBBBmmm.mm!!mmmm"
    "zzzzzzzzzzzzzzzz"
    "mmmmmmmmmmmmmmmm"
    "!!.mBm!!!!!mBmmm"
    "mmmmmmmmm!Bmmmmm"
    "mmBmBBBm........"
    "mmmmmmmmmmmmmmmm"
    "mmmmmmmmmmmmmmmm"
    "mmmmmmmmmmmmmmm!"
)


def decode(read: ReadCode, address: int) -> Instruction:
    whole = read(address, _LONGEST)
    code = whole.lstrip(_PREFIXES)
    is_short = 0x66 in whole[: len(whole) - len(code)]
    rex = code[0] if code and code[0] >> 4 == 4 else 0
    size = len(whole) - len(code) + bool(rex)
    code = code[bool(rex) :].ljust(_LONGEST, b"\0")
    opcode_size, form = _form(code, rex)
    size += opcode_size
    if form in "mBZ":
        size += x86_operand_size(code[opcode_size:])
    wide = 2 if is_short and not rex & 8 else 4
    number_size = {"b": 1, "B": 1, "w": 2, "z": wide, "Z": wide, "q": 8}.get(form, 0)
    number = int.from_bytes(whole[size : size + number_size], "little", signed=True)
    size += number_size
    if form == "!" or size > len(whole):
        return Instruction(size, flow=Flow.TRAP)
    flow = _flow(code)
    return Instruction(size, _effects(code, rex, number), flow, address + size + number)


def _form(code: bytes, rex: int) -> tuple[int, str]:
    """The size of the opcode, and what follows it."""
    if code[0] == 0x0F:
        return 3 if code[1] in (0x38, 0x3A) else 2, _AFTER_0F[code[1]]
    if code[0] in (0xC5, 0xC4, 0x62):  # VEX and EVEX
        size = {0xC5: 3, 0xC4: 4, 0x62: 5}[code[0]]
        table = 1 if code[0] == 0xC5 else code[1] & 7
        form = _AFTER_0F[code[size - 1]] if table == 1 else "B" if table == 3 else "m"
        return size, form if form == "B" or (table, code[size - 1]) == (1, 0x77) else "m"
    if code[0] in (0xF6, 0xF7) and code[1] >> 3 & 7 < 2:  # test
        return 1, "B" if code[0] == 0xF6 else "Z"
    return 1, "q" if code[0] >> 3 == 0x17 and rex & 8 else _ONE_BYTE[code[0]]


def _flow(code: bytes) -> Flow:
    opcode, extension = code[0], code[1] >> 3 & 7
    if opcode == 0xE8 or (opcode, extension) == (0xFF, 2):
        return Flow.CALL
    if opcode >> 4 == 7 or 0xE0 <= opcode < 0xE4 or (opcode, code[1] >> 4) == (0x0F, 8):
        return Flow.BRANCH
    if (opcode, extension) == (0xFF, 4):
        return Flow.COMPUTED
    return {0xE9: Flow.JUMP, 0xEB: Flow.JUMP, 0xC3: Flow.RETURN}.get(opcode, Flow.NEXT)


def _pop(register: int) -> tuple[Effect, ...]:
    return transfer(True, [register], 8, _RSP, 0, 8)


def _effects(code: bytes, rex: int, number: int) -> tuple[Effect, ...]:
    opcode, mode, extension = code[0], code[1] >> 6, code[1] >> 3 & 7
    if opcode >> 4 == 5:
        register = _NUMBERS[opcode & 7 | (rex & 1) << 3]
        return _pop(register) if opcode & 8 else transfer(False, [register], 8, _RSP, -8, -8)
    if opcode in (0x68, 0x6A, 0x9C, 0x9D) or (opcode, extension) == (0xFF, 6):
        return assign(_RSP, _RSP, 8 if opcode == 0x9D else -8)
    if opcode == 0xC3:
        return _pop(_RIP)
    if opcode == 0xC9:  # leave
        return assign(_RSP, _RBP) + _pop(_RBP)
    register = _NUMBERS[extension | (rex & 4) << 1]
    other = _NUMBERS[code[1] & 7 | (rex & 1) << 3]
    if mode == 3 and opcode in (0x81, 0x83) and extension != 7:
        if rex & 8 and extension in (0, 5):
            return assign(other, other, -number if extension else number)
        return lose(other)
    if mode == 3 and opcode in (0x89, 0x8B) and rex & 8:
        return assign(other, register) if opcode == 0x89 else assign(register, other)
    if mode == 3 and opcode in (0x01, 0x21, 0x29, 0x31, 0x89):
        return lose(other)
    has_index = code[1] & 7 == 4 and (code[2] != 0x24 or rex & 2)
    if opcode in (0x8B, 0x8D) and rex & 8 and mode in (1, 2) and not has_index:
        start = 3 if code[1] & 7 == 4 else 2
        offset = int.from_bytes(code[start:][: 1 if mode == 1 else 4], "little", signed=True)
        if opcode == 0x8D:
            return assign(register, other, offset)
        return transfer(True, [register], 8, other, offset)
    return lose(register) if opcode in (0x03, 0x2B, 0x8B, 0x8D) else ()
