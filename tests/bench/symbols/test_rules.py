"""The rule at each instruction, for frames that a crash seldom stops in."""

import platform
import struct
from contextlib import closing, suppress
from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from hilbench._symbols.code import aarch64, arm, riscv64, thumb, x86_64
from hilbench._symbols.code.analysis import Code
from hilbench._symbols.cursor import DamagedError
from hilbench._symbols.debug_files import DebugFiles
from hilbench._symbols.ehabi import ExceptionTables
from hilbench._symbols.elf import Segment
from hilbench._symbols.expressions import evaluate
from hilbench._symbols.machines import AARCH64, ARM, machine_of_arch
from hilbench._symbols.memory import Memory, Region
from hilbench._symbols.modules import Modules
from hilbench._symbols.registers import Registers, decode_registers
from hilbench._symbols.rules import CFA, Value
from hilbench._symbols.symbols import Symbols
from hilbench_base.architectures import ARCHITECTURES

SP, LR = 13, 14
START = 0x4000


def reader(content):
    return Memory((), {START: content}).read


def thumb_code(text):
    halves = b"".join(bytes.fromhex(half)[::-1] for half in text.split())
    return Code(ARM, reader(halves), is_thumb=True)


def test_each_instruction_of_a_function_that_returns_early():
    # push {r4, lr}; sub sp, 16; cmp r0, 0; itt eq; addeq sp, 16; popeq {r4, pc}; blx r1;
    # add sp, 16; pop {r4, pc}
    code = thumb_code("b510 b084 2800 bf04 b004 bd10 4788 b004 bd10")
    for offset, size in {0: 0, 2: 8, 4: 24, 6: 24, 12: 24, 14: 24, 16: 8}.items():
        from_start = code.function(START, None).rule_at(START + offset, is_caller=False)
        from_return, _ = code.from_return(START + offset, is_caller=False)
        assert from_start.cfa == from_return.cfa == Value(SP, size)
        assert from_start.return_address == (Value(CFA, -4, True) if size else Value(LR))
        assert from_return.return_address == (Value(SP, size - 4, True) if size else Value(LR))


def test_the_next_function_is_not_taken_for_the_rest_of_one_that_never_returns():
    # push {r3, lr}; blx r1; and then: push {r4, r5, r6, lr}; blx r2; pop {r4, r5, r6, pc}
    code = thumb_code("b508 4788 b570 4790 bd70")
    assert code.from_return(START + 4, is_caller=True) is None
    assert code.from_nearest_prologue(START + 4, is_caller=True).cfa == Value(SP, 8)
    assert code.function(START, None).rule_at(START + 8, is_caller=True) is None


def test_a_constant_is_not_taken_for_a_prologue():
    # ldr r0, [pc, 0]; bx lr; .word 0xb440, as if push {r6}; and then: push {r3, lr}; blx r1
    code = thumb_code("4800 4770 b440 0000 b508 4788")
    assert code.from_nearest_prologue(START + 12, is_caller=True).cfa == Value(SP, 8)


@pytest.mark.parametrize(
    ("table", "cfa", "link"),
    [
        ("8001a8b0", Value(SP, 16), 12),  # 8 bytes, and then r4 and lr
        ("8101c981 978408b0", Value(7, 8), 4),  # d8 and d9; sp from r7; r7 and lr
        ("00001234 01b201d0 abb0b0b0", Value(SP, 0x208 + 8 + 20), 0x208 + 8 + 16),  # a personality
        ("808000b0", None, None),  # it refuses
    ],
)
def test_the_models_of_arm_exception_tables(table, cfa, link):
    words = [0, 12, 0x100 - 8, 1, *(int(word, 16) for word in table.split())]
    content = b"".join(word.to_bytes(4, "little") for word in words)
    index = Segment("PT_ARM_EXIDX", START, 0, 16, False)
    tables = ExceptionTables(SimpleNamespace(segment=lambda _: index, read=reader(content)))
    rule = tables.rule_at(START + 0xFE)
    assert (rule and rule[:2]) == (cfa and (cfa, Value(cfa.base, link, True)))
    assert tables.rule_at(START + 0x100) is None  # it cannot be unwound


def test_the_expression_of_a_linkers_stub():
    # rsp + 8 + ((rip & 15 >= 11) << 3)
    code = bytes.fromhex("7708 8000 3f 1a 3b 2a 33 24 22")
    assert evaluate(code, [], {7: 1000, 16: 0x1026}, Memory(()), 8) == 1008
    assert evaluate(code, [], {7: 1000, 16: 0x102B}, Memory(()), 8) == 1016
    assert evaluate(code, [], {7: 1000}, Memory(()), 8) is None
    with pytest.raises(DamagedError, match="does not end"):
        evaluate(bytes.fromhex("2ffdff"), [], {}, Memory(()), 8)


@given(st.binary(max_size=24))
def test_any_bytes_are_an_instruction_and_an_expression_or_damage(content):
    for decoder in (arm, thumb, aarch64, riscv64, x86_64):
        assert decoder.decode(reader(content), START).size > 0
    with suppress(DamagedError):
        assert 0 <= (evaluate(content, [8], {7: 8}, Memory((), {0: content}), 4) or 0) < 1 << 32


@pytest.mark.parametrize(
    ("size", "word", "machine", "expected"),
    [
        (72, 4, "arm", {"r0": 0, "sp": 13, "pc": 15, "cpsr": 16}),
        (272, 8, "aarch64", {"x0": 0, "x30": 30, "sp": 31, "pc": 32, "cpsr": 33}),
        (256, 8, "riscv64", {"pc": 0, "ra": 1, "sp": 2, "fp": 8, "a7": 17, "s2": 18, "t6": 31}),
        (216, 8, "x86_64", {"rax": 10, "rbp": 4, "rip": 16, "eflags": 18, "rsp": 19}),
    ],
)
def test_registers_are_named(size, word, machine, expected):
    raw = b"".join(number.to_bytes(word, "little") for number in range(size // word))
    registers = decode_registers(raw)
    assert registers.machine == machine
    assert expected.items() <= registers.values.items()
    assert decode_registers(raw[1:]) is None


def test_each_architecture_has_its_machine_and_an_unknown_one_has_none():
    machines = [machine_of_arch(arch) for arch in ARCHITECTURES]
    assert None not in machines
    sizes = {machine.word * len(machine.in_status) for machine in machines}
    assert len(sizes) == len(machines)  # by which a thread's registers are known
    assert machine_of_arch("mips") is None


def test_the_vdsos_of_two_abis_are_kept_apart():
    def vdso(elf_class, machine):
        """An ELF header with no segments."""
        head = b"\x7fELF" + bytes([elf_class, 1, 1]) + bytes(9) + struct.pack("<HHI", 3, machine, 1)
        return head.ljust(4096, b"\0")

    modules = Modules(DebugFiles(pytest.fail, ()))
    for start, content, machine in ((1 << 40, vdso(2, 183), AARCH64), (1 << 31, vdso(1, 40), ARM)):
        memory = Memory([Region(start, start + 4096, "r-xp", 0, "[vdso]")], {start: content})
        assert modules.code_at(start, memory.regions, memory).sites.machine is machine


def test_the_vdso_is_read_from_memory():
    with open("/proc/self/maps") as maps, open("/proc/self/mem", "rb") as content:  # noqa: PTH123
        span = next(line for line in maps if "[vdso]" in line).split()[0]
        start, end = (int(number, 16) for number in span.split("-"))
        content.seek(start)
        pieces = {start: content.read(end - start)}
    memory = Memory([Region(start, end, "r-xp", 0, "[vdso]")], pieces)
    machine, pc = ("x86_64", "rip") if platform.machine() == "x86_64" else ("aarch64", "pc")
    with closing(Symbols(pytest.fail)) as symbols:
        symbols.backtrace(Registers(machine, {pc: start}), memory)
        frames = [symbols.function_at(one, memory.regions) for one in range(start, end, 4)]
    assert any("gettimeofday" in (frame.function or "") for frame in frames)
    assert {frame.module for frame in frames} == {"[vdso]"}
