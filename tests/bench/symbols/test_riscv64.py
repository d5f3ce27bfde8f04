"""RISC-V's instructions, against an assembler, and the frames that only its compilers make."""

import random
import subprocess

import pytest
from elftools.elf.elffile import ELFFile

from hilbench._symbols.code import riscv64
from hilbench._symbols.code.analysis import Code
from hilbench._symbols.code.instructions import CONSTANT, Action, Effect, Flow
from hilbench._symbols.landmarks import Call, call_before, is_riscv_instruction
from hilbench._symbols.machines import RISCV64
from hilbench._symbols.memory import Memory
from hilbench._symbols.rules import CFA, Value

pytestmark = pytest.mark.needs("apt")
START = 0x400000
RA, SP, FP = 1, 2, 8


@pytest.fixture
def assemble(tmp_path):
    """Gives a reader of the code, and the address of each label."""

    def assemble(text):
        header = '.option norelax\n.attribute arch, "rv64gc_xtheadmempair_xtheadmemidx"\n'
        command = ["riscv64-linux-gnu-as", "-o", tmp_path / "code.o"]
        subprocess.run(command, input=f"{header}{text}\n", text=True, check=True, timeout=60)
        with (tmp_path / "code.o").open("rb") as file:
            elf = ELFFile(file)
            symbols = elf.get_section_by_name(".symtab").iter_symbols()
            labels = {symbol.name: START + symbol["st_value"] for symbol in symbols}
            return Memory((), {START: elf.get_section_by_name(".text").data()}).read, labels

    return assemble


def random_case(rng):
    """An instruction, which often has a compressed form, and its effect or its distance."""
    one, other = (rng.choice([SP, rng.randrange(8, 16), rng.randrange(1, 32)]) for _ in range(2))
    number = rng.randrange(-(1 << 11), 1 << 11) >> rng.choice([0, 2, 6])
    number &= ~rng.choice([0, 7, 15])
    far = (rng.randrange(-(1 << 19), 1 << 19) >> rng.choice([0, 9])) * 2
    near = (far >> 8 | far & 0x3E) & ~1
    bits = number & 63 or 1
    return rng.choice(
        [
            (f"addi x{one}, x{other}, {number}", Effect(Action.SET, one, other, number)),
            (f"addi x{one}, x{one}, {number}", Effect(Action.SET, one, one, number)),
            (f"li x{one}, {number}", Effect(Action.SET, one, CONSTANT, number)),
            (f"lui x{one}, {number & 0xFFFFF}", Effect(Action.SET, one, CONSTANT, number << 12)),
            (f"slli x{one}, x{one}, {bits}", Effect(Action.SHIFT, one, one, bits)),
            (f"ld x{one}, {number}(x{other})", Effect(Action.LOAD, one, other, number)),
            (f"sd x{one}, {number}(x{other})", Effect(Action.STORE, one, other, number)),
            (f"add x{one}, x{one}, x{other}", Effect(Action.ADD, one, one, other)),
            (f"sub x{one}, sp, x{other}", Effect(Action.SUBTRACT, one, SP, other)),
            (f"lw x{one}, {number}(x{other})", Effect(Action.LOSE, one)),
            (f"andi x{one}, x{one}, {number}", Effect(Action.LOSE, one)),
            (f"fmv.x.d x{one}, f{other}", Effect(Action.LOSE, one)),
            (f"fld f{one}, {number}(x{other})", None),
            (f"sw x{one}, {number}(x{other})", None),
            (f"j .{far:+}", far),
            (f"beqz x{one}, .{near:+}", near),
        ]
    )


def test_each_instruction_is_read_as_it_was_written(assemble):
    rng = random.Random(16)
    cases = [random_case(rng) for _ in range(3000)]
    read, labels = assemble("\n".join(f"at{n}: {text}" for n, (text, _) in enumerate(cases)))
    addresses = [labels[f"at{n}"] for n in range(len(cases))]
    for (text, expected), address, end in zip(cases, addresses, addresses[1:], strict=False):
        instruction = riscv64.decode(read, address)
        assert instruction.size == end - address, text
        assert is_riscv_instruction(read, end - 2) == (instruction.size == 2), text
        assert call_before(RISCV64, read, end) is None, text
        if isinstance(expected, int):
            assert instruction.target == address + expected, text
        else:
            assert instruction.effects == ((expected,) if expected else ()), text


def test_calls_are_told_from_tail_calls_and_returns(assemble):
    read, at = assemble("""
        nop; nop; nop; nop
        start: jal start
        short: auipc ra, 1; jalr ra, -16(ra)
        long: jalr a5
        pointer: auipc t1, 1
        tail: jr 8(t1)
        stub: jalr t1, t3
        end: ret
    """)
    calls = [call_before(RISCV64, read, at[name]) for name in ("short", "long", "pointer", "stub")]
    assert calls == [Call(at["start"]), Call(at["short"] + 4080), Call(), None]
    flows = [riscv64.decode(read, at[name]).flow for name in ("long", "tail", "stub", "end")]
    assert flows == [Flow.CALL, Flow.JUMP, Flow.COMPUTED, Flow.RETURN]
    assert riscv64.decode(read, at["tail"]).target == at["pointer"] + 4104


@pytest.mark.parametrize(
    ("prologue", "epilogue", "size"),
    [
        ("addi sp, sp, -48; th.sdd s0, ra, (sp), 2, 4", "th.ldd s0, ra, (sp), 2, 4", 48),
        (
            "addi sp, sp, -48; sd ra, 40(sp); sd s0, 32(sp); li a0, 17; slli a0, a0, 8;"
            " sub sp, sp, a0",
            "li a1, 17; slli a1, a1, 8; add sp, sp, a1; ld ra, 40(sp); ld s0, 32(sp)",
            48 + (17 << 8),
        ),
    ],
    ids=["t-head", "large"],
)
def test_a_frame_is_found_from_either_end(assemble, prologue, epilogue, size):
    read, at = assemble(
        f"ret; {prologue}; li s0, 1; jalr a5; back: {epilogue}; addi sp, sp, 48; ret"
    )
    code = Code(RISCV64, read, is_thumb=False)
    assert code.from_nearest_prologue(at["back"], is_caller=True)[:3] == (
        Value(SP, size),
        Value(CFA, -8, True),
        {FP: Value(CFA, -16, True)},
    )
    rule, _ = code.from_return(at["back"], is_caller=True)
    assert rule[:2] == (Value(SP, size), Value(SP, size - 8, True))


def test_the_next_function_is_not_taken_for_the_rest_of_one_that_never_returns(assemble):
    read, at = assemble("""
        addi sp, sp, -16; sd ra, 8(sp); jalr a5
        next: addi sp, sp, -32; sd ra, 24(sp); jalr a4
        back: ld ra, 24(sp); addi sp, sp, 32; ret
    """)
    code = Code(RISCV64, read, is_thumb=False)
    assert code.from_return(at["next"], is_caller=True) is None
    assert code.function(START, None).rule_at(at["back"], is_caller=True) is None
    assert code.from_nearest_prologue(at["back"], is_caller=True).cfa == Value(SP, 32)


def test_a_frame_that_a_routine_builds_gives_no_false_rule(assemble):
    read, at = assemble("jal t0, save; jalr a5; back: j back; save: addi sp, sp, -16; jr t0")
    function = Code(RISCV64, read, is_thumb=False).function(START, at["save"])
    assert function.rule_at(at["back"], is_caller=True) is None
