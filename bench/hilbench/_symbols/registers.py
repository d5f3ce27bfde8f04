"""A thread's registers, and what the unwinder must know of each machine's."""

import struct
from dataclasses import dataclass
from typing import Literal

MachineName = Literal["arm", "aarch64", "x86_64"]


@dataclass(frozen=True)
class Registers:
    """A thread's general registers."""

    machine: MachineName
    values: dict[str, int]  # by gdb's names and in its order; some may be absent


@dataclass(frozen=True, eq=False)
class Machine:
    """An instruction set. Its registers have DWARF's numbers."""

    name: MachineName
    word: int  # bytes
    names: tuple[str, ...]  # by number
    sp: int
    pc: int
    link: int | None  # where a call leaves its return address, if not on the stack
    preserved: frozenset[int]  # across a call
    frame_pointers: tuple[int, ...]


def _numbered(prefix: str, start: int, end: int) -> tuple[str, ...]:
    return tuple(f"{prefix}{number}" for number in range(start, end))


ARM = Machine(
    name="arm",
    word=4,
    names=(*_numbered("r", 0, 13), "sp", "lr", "pc", "cpsr"),
    sp=13,
    pc=15,
    link=14,
    preserved=frozenset(range(4, 12)),
    frame_pointers=(7, 11),
)
AARCH64 = Machine(
    name="aarch64",
    word=8,
    names=(*_numbered("x", 0, 31), "sp", "pc", "cpsr"),
    sp=31,
    pc=32,
    link=30,
    preserved=frozenset(range(19, 30)),
    frame_pointers=(29,),
)
X86_64 = Machine(
    name="x86_64",
    word=8,
    names=("rax", "rdx", "rcx", "rbx", "rsi", "rdi", "rbp", "rsp", *_numbered("r", 8, 16), "rip"),
    sp=7,
    pc=16,
    link=None,
    preserved=frozenset({3, 6, 12, 13, 14, 15}),
    frame_pointers=(6,),
)
MACHINES = {machine.name: machine for machine in (ARM, AARCH64, X86_64)}
CPSR = ARM.names.index("cpsr")
THUMB_STATE = 0x20  # in cpsr

_X86_64_IN_KERNEL = (
    *("r15", "r14", "r13", "r12", "rbp", "rbx", "r11", "r10", "r9", "r8", "rax", "rcx", "rdx"),
    *("rsi", "rdi", "orig_rax", "rip", "cs", "eflags", "rsp"),
)
_X86_64_IN_GDB = ("rax", "rbx", "rcx", "rdx", *X86_64.names[4:], "eflags")


def decode_registers(raw: bytes) -> Registers | None:
    """Reads PTRACE_GETREGSET's NT_PRSTATUS, whose size tells the machine."""
    if len(raw) == 72:
        return Registers("arm", dict(zip(ARM.names, struct.unpack("<18I", raw), strict=False)))
    if len(raw) == 272:
        values = dict(zip(AARCH64.names, struct.unpack("<34Q", raw), strict=True))
        return Registers("aarch64", values)
    if len(raw) == 216:
        values = dict(zip(_X86_64_IN_KERNEL, struct.unpack("<27Q", raw), strict=False))
        return Registers("x86_64", {name: values[name] for name in _X86_64_IN_GDB})
    return None
