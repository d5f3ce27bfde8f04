"""All that backtraces, core files and profiles need to know of each machine, but its instructions.

Those are in landmarks.py and code/.
"""

from dataclasses import dataclass
from typing import Literal

from hilbench_base.architectures import ARCHITECTURES

MachineName = Literal["arm", "aarch64", "riscv64", "x86_64"]  # as musl has them


@dataclass(frozen=True, eq=False)
class Machine:
    """An instruction set. Its registers have DWARF's numbers, and gdb's names."""

    name: MachineName
    elf_machine: str
    word: int  # bytes
    names: tuple[str, ...]  # by number
    sp: int
    pc: int
    link: int | None  # where a call leaves its return address, if not on the stack
    preserved: frozenset[int]  # across a call
    frame_pointers: tuple[int, ...]
    stack_alignment: int  # bytes, at a call
    shown: tuple[str, ...]  # in a record, in this order
    in_status: tuple[str, ...]  # the words of NT_PRSTATUS
    in_samples: dict[int, str]  # what unwinding needs, by the numbers of the kernel's perf_regs.h
    float_note: tuple[str, int] = ("CORE", 2)  # the owner and type, in a core file: NT_PRFPREG


def _numbered(prefix: str, start: int, end: int) -> tuple[str, ...]:
    return tuple(f"{prefix}{number}" for number in range(start, end))


_ARM_NAMES = (*_numbered("r", 0, 13), "sp", "lr", "pc", "cpsr")
ARM = Machine(
    name="arm",
    elf_machine="EM_ARM",
    word=4,
    names=_ARM_NAMES,
    sp=13,
    pc=15,
    link=14,
    preserved=frozenset(range(4, 12)),
    frame_pointers=(7, 11),
    stack_alignment=4,
    shown=_ARM_NAMES,
    in_status=(*_ARM_NAMES, "orig_r0"),
    in_samples=dict(enumerate(_ARM_NAMES[:-1])),
    float_note=("LINUX", 0x400),  # NT_ARM_VFP
)
CPSR = ARM.names.index("cpsr")
THUMB_STATE = 0x20  # in cpsr

_AARCH64_NAMES = (*_numbered("x", 0, 31), "sp", "pc", "cpsr")
AARCH64 = Machine(
    name="aarch64",
    elf_machine="EM_AARCH64",
    word=8,
    names=_AARCH64_NAMES,
    sp=31,
    pc=32,
    link=30,
    preserved=frozenset(range(19, 30)),
    frame_pointers=(29,),
    stack_alignment=16,
    shown=_AARCH64_NAMES,
    in_status=_AARCH64_NAMES,
    in_samples=dict(enumerate(_AARCH64_NAMES[:-1])),
)

_RISCV_GENERAL = (
    *("ra", "sp", "gp", "tp", *_numbered("t", 0, 3), "fp", "s1"),
    *(*_numbered("a", 0, 8), *_numbered("s", 2, 12), *_numbered("t", 3, 7)),
)
RISCV64 = Machine(
    name="riscv64",
    elf_machine="EM_RISCV",
    word=8,
    names=("zero", *_RISCV_GENERAL, "pc"),
    sp=2,
    pc=32,  # DWARF gives it no number. This is that of f0, which no function preserves
    link=1,
    preserved=frozenset({8, 9, *range(18, 28)}),
    frame_pointers=(8,),
    stack_alignment=16,
    shown=(*_RISCV_GENERAL, "pc"),
    in_status=("pc", *_RISCV_GENERAL),
    in_samples=dict(enumerate(("pc", *_RISCV_GENERAL))),
)

_X86_FIRST = ("rax", "rbx", "rcx", "rdx", "rsi", "rdi", "rbp", "rsp")
_X86_NUMBERED = _numbered("r", 8, 16)
X86_64 = Machine(
    name="x86_64",
    elf_machine="EM_X86_64",
    word=8,
    names=("rax", "rdx", "rcx", "rbx", "rsi", "rdi", "rbp", "rsp", *_X86_NUMBERED, "rip"),
    sp=7,
    pc=16,
    link=None,
    preserved=frozenset({3, 6, 12, 13, 14, 15}),
    frame_pointers=(6,),
    stack_alignment=16,
    shown=(*_X86_FIRST, *_X86_NUMBERED, "rip", "eflags"),
    in_status=(
        *("r15", "r14", "r13", "r12", "rbp", "rbx", "r11", "r10", "r9", "r8", "rax", "rcx", "rdx"),
        *("rsi", "rdi", "orig_rax", "rip", "cs", "eflags", "rsp", "ss", "fs_base", "gs_base"),
        *("ds", "es", "fs", "gs"),
    ),
    in_samples=dict(enumerate((*_X86_FIRST, "rip"))) | dict(enumerate(_X86_NUMBERED, 16)),
)

MACHINES = {machine.name: machine for machine in (ARM, AARCH64, RISCV64, X86_64)}


def machine_of_elf(elf_machine: str, word: int) -> Machine | None:
    matches = (each for each in MACHINES.values() if each.elf_machine == elf_machine)
    return next((each for each in matches if each.word == word), None)


def machine_of_arch(arch: str | None) -> Machine | None:
    """None for an architecture that has no row here. Its failures then have no backtraces."""
    elf_machines = [row.elf_machine for name, row in ARCHITECTURES.items() if name == arch]
    return next((each for each in MACHINES.values() if each.elf_machine in elf_machines), None)
