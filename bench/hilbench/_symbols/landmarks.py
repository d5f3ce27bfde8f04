"""Code that is known by its bytes: a call, a return from a signal, and a thread's first function.

On ARM, an address of Thumb code is odd here, as it is in the link register.
"""

import re
import struct
from collections.abc import Callable, Iterator
from typing import NamedTuple

from hilbench._symbols.cursor import signed
from hilbench._symbols.machines import AARCH64, ARM, RISCV64, X86_64, Machine
from hilbench._symbols.rules import Rule, Value

ReadCode = Callable[[int, int], bytes]  # from an address and a size
_LONGEST_RUN = 256  # bytes that are searched for a sure end of one of RISC-V's instructions


class Call(NamedTuple):
    """A call instruction."""

    target: int | None = None  # of a direct one
    register: int | None = None  # that holds the target, on ARM


def call_before(machine: Machine, read: ReadCode, address: int) -> Call | None:
    """The call that returns to an address."""
    end = address & ~1 if machine is ARM else address
    code = (read(end - 8, 8) or read(end - 4, 4)).rjust(8, b"\0")
    if machine is X86_64:
        return _x86_call(code, address)
    if machine is RISCV64:
        return _riscv_call(read, code, address)
    word = int.from_bytes(code[4:], "little")
    if machine is ARM and address & 1:
        return thumb_call(word & 0xFFFF, word >> 16, end)
    if address & 3:
        return None
    if machine is ARM:
        # Before ARMv5, `mov lr, pc` and any jump made a call.
        return Call() if code[:3] == b"\x0f\xe0\xa0" else arm_call(word, address)
    return aarch64_call(word, address)


def thumb_call(first: int, second: int, end: int) -> Call | None:
    if first & 0xF800 == 0xF000 and second & 0xC000 == 0xC000:
        distance = thumb_distance(first, second)
        return Call(end + distance | 1 if second & 0x1000 else (end & ~3) + distance)
    return Call(register=second >> 3 & 15) if second & 0xFF87 == 0x4780 else None


def thumb_distance(first: int, second: int) -> int:
    """Of BL, BLX and the unconditional B.W."""
    sign = first >> 10 & 1
    high = sign << 2 | (second >> 13 & 1 == sign) << 1 | (second >> 11 & 1 == sign)
    return signed(high << 22 | (first & 0x3FF) << 12 | (second & 0x7FF) << 1, 25)


def arm_call(word: int, end: int) -> Call | None:
    if word >> 25 == 0x7D:
        return Call(end + 4 + 4 * signed(word, 24) + (word >> 23 & 2) | 1)
    if word >> 24 & 15 == 0xB:
        return Call(end + 4 + 4 * signed(word, 24))
    return Call(register=word & 15) if word & 0x0FFFFFF0 == 0x012FFF30 else None


def direct_arm_calls(code: bytes, address: int) -> Iterator[tuple[int, int]]:
    """The return address and target of whatever reads as a direct call, in ARM or in Thumb."""
    for end, (word,) in enumerate(struct.iter_unpack("<I", code[: len(code) & ~3]), 1):
        if (call := arm_call(word, address + 4 * end)) and call.target:
            yield address + 4 * end, call.target
    for found in re.finditer(rb"(?s)(?=.[\xf0-\xf7].[\xc0-\xff])", code):
        end = address + found.start() + 4
        first, second = struct.unpack_from("<HH", code, found.start())
        call = thumb_call(first, second, end)
        if not end & 1 and call and call.target:
            yield end | 1, call.target


def aarch64_call(word: int, end: int) -> Call | None:
    if word >> 26 == 0x25:
        return Call(end - 4 + 4 * signed(word, 26))
    return Call() if word & 0xFEFFF000 == 0xD63F0000 else None  # BLR, with or without a key


def _riscv_call(read: ReadCode, code: bytes, end: int) -> Call | None:
    before, word = struct.unpack("<II", code)
    if end & 1 or not is_riscv_instruction(read, end):
        return None
    if is_riscv_instruction(read, end - 2):
        return Call() if word >> 16 & 0xF07F == 0x9002 and word >> 23 & 31 else None  # c.jalr
    if word & 0xFFF == 0x0EF or word & 0x7FFF == 0x0E7:  # jal or jalr, with ra for its link
        return Call(riscv_jump_target(before, word, end - 4))
    return None


def is_riscv_instruction(read: ReadCode, address: int) -> bool:
    """Whether one begins here. Any half that cannot begin a long instruction ends one."""
    for distance in range(2, _LONGEST_RUN, 2):
        low_byte = read(address - distance, 1)
        if not low_byte or low_byte[0] & 3 != 3:
            return distance % 4 == 2
    return True


def riscv_jump_target(before: int, word: int, address: int) -> int | None:
    """Of JAL, or of a JALR for which the instruction before it is the AUIPC."""
    if word & 0x7F == 0x6F:
        low = word & 0xFF000 | word >> 9 & 0x800 | word >> 20 & 0x7FE
        return address + signed(word >> 31 << 20 | low, 21)
    if before & 0xFFF == (word >> 15 & 31) << 7 | 0x17:
        return address - 4 + signed(before & ~0xFFF, 32) + signed(word >> 20, 12)
    return None


def _x86_call(code: bytes, end: int) -> Call | None:
    if code[3] == 0xE8:
        return Call(end + int.from_bytes(code[4:], "little", signed=True))
    for start in range(1, 7):
        is_call = code[start] == 0xFF and code[start + 1] >> 3 & 7 == 2
        if is_call and start + 1 + x86_operand_size(code[start + 1 :] + b"\0") == 8:
            return Call()
    return None


def x86_operand_size(code: bytes) -> int:
    """The bytes of a ModRM operand."""
    mode, base = code[0] >> 6, code[0] & 7
    if mode == 3:
        return 1
    size = 2 if base == 4 else 1
    if mode == 0:
        return size + (4 if (code[1] & 7 if base == 4 else base) == 5 else 0)
    return size + (1 if mode == 1 else 4)


def _signal_rule(machine: Machine, offset: int, names: tuple[str, ...]) -> Rule:
    """For registers that the kernel saved in this order, at an offset from the stack pointer."""
    saved = {
        machine.names.index(name): Value(machine.sp, offset + index * machine.word, is_stored=True)
        for index, name in enumerate(names)
    }
    return Rule(saved[machine.sp], saved[machine.pc], saved, is_signal_frame=True)


_ARM_SIGNAL = _signal_rule(ARM, 32, ARM.names)
_ARM_RT_SIGNAL = _signal_rule(ARM, 128 + 32, ARM.names)
_X86_SIGNAL = _signal_rule(
    X86_64, 40, (*X86_64.names[8:16], "rdi", "rsi", "rbp", "rbx", "rdx", "rax", "rcx", "rsp", "rip")
)
# The instruction that loads the number of sigreturn or rt_sigreturn, the system call, and the rule.
_SIGNAL_RETURNS = {
    ARM: [
        (bytes.fromhex(load.format(number)), bytes.fromhex(call.format(number)), rule)
        for number, rule in (("77", _ARM_SIGNAL), ("ad", _ARM_RT_SIGNAL))
        for load, call in (
            ("{}70a0e3", "000000ef"),
            ("{}70a0e3", "{}0090ef"),
            ("{}27", "00df"),
            ("4ff0{}07", "00df"),
        )
    ],
    AARCH64: [
        (
            bytes.fromhex("681180d2"),
            bytes.fromhex("010000d4"),
            _signal_rule(AARCH64, 128 + 184, AARCH64.names),
        )
    ],
    RISCV64: [
        (
            bytes.fromhex("9308b008"),
            bytes.fromhex("73000000"),
            _signal_rule(RISCV64, 128 + 176, RISCV64.in_status),
        )
    ],
    X86_64: [
        (bytes.fromhex(load), bytes.fromhex("0f05"), _X86_SIGNAL)
        for load in ("48c7c00f000000", "b80f000000")
    ],
}


def signal_return(machine: Machine, read: ReadCode, address: int) -> Rule | None:
    """The rule at the code to which a signal's handler returns."""
    if machine is ARM:
        address &= ~1
    code = read(address, 12)
    for load, call, rule in _SIGNAL_RETURNS[machine]:
        if code.startswith(load + call):
            return rule
        if code.startswith(call) and read(address - len(load), len(load)) == load:
            return rule
    return None


# clone() calls a new thread's function, and hands the result straight to the exit system call.
_THREAD_EXIT = {
    ARM: re.compile(rb"\x01\x70\xa0\xe3\0\0\0\xef|(\x01\x27|\x4f\xf0\x01\x07)\0\xdf"),
    AARCH64: re.compile(rb"\xa8\x0b\x80[\xd2\x52]\x01\0\0\xd4"),
    RISCV64: re.compile(rb"\x93\x08\xd0\x05\x73\0\0\0"),
    X86_64: re.compile(rb"(\x89\xc7\x31\xc0\xb0\x3c|\x48\x89\xc7\xb8\x3c\0\0\0)\x0f\x05"),
}


def ends_thread(machine: Machine, read: ReadCode, return_address: int) -> bool:
    start = return_address & ~1 if machine is ARM else return_address
    return _THREAD_EXIT[machine].match(read(start, 12)) is not None
