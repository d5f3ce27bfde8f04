"""Backtraces of real crashes, against gdb's on the same core."""

import struct
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import pytest

from hilbench._symbols.elf import Elf
from hilbench._symbols.registers import Registers
from hilbench._symbols.symbol_table import SymbolTable
from hilbench._symbols.symbols import Symbols
from hilbench_toolchain.compiler import symbols_path
from support.cores import calls, functions, gdb_frames, places, unwind

pytestmark = pytest.mark.needs("apt")
each_machine = pytest.mark.parametrize("build", ["arm", "thumb", "aarch64", "riscv64", "x86_64"])
CHAIN = ["store", "leaf", "large_frame", "moving_frame", "with_floats", "variadic", "chain"]


def with_symbols(program, core):
    return unwind(core, debug_sources=[symbols_path(program)])


def without_tables(program, folder):
    """A copy with no section headers, and no segment that points to unwind tables."""
    content, word = bytearray(program.read_bytes()), 4 if program.read_bytes()[4] == 1 else 8
    table = int.from_bytes(content[24 + word :][:word], "little")
    size, count = struct.unpack_from("<HH", content, 30 + 3 * word)
    struct.pack_into("<HH", content, 36 + 3 * word, 0, 0)
    for header in range(table, table + size * count, size):
        if struct.unpack_from("<I", content, header)[0] in (0x70000001, 0x6474E550):
            struct.pack_into("<I", content, header, 0)
    (folder / "crash").write_bytes(content)
    return folder / "crash"


@each_machine
def test_a_static_program_agrees_with_gdb(crashed, build):
    program, core = crashed(build, "chain")
    backtrace = with_symbols(program, core)
    assert functions(backtrace) == [*CHAIN, "dispatch", "main"]
    assert calls(backtrace) == gdb_frames(symbols_path(program), core)
    assert [frame.is_inlined for frame in backtrace.frames[:2]] == [True, False]
    assert (backtrace.cut_short, backtrace.notes) == ("", ())
    if build in ("arm", "thumb"):
        assert bool(core.registers.values["cpsr"] & 0x20) == (build == "thumb")


@pytest.mark.parametrize(
    ("flags", "how"),
    [
        ("-O2 -g", "library"),
        ("-O0 -gdwarf-2", "library"),
        ("-Os -gdwarf-4 -gz -fno-asynchronous-unwind-tables", "siginfo"),
        ("-O2 -g -gdwarf64", "qsort"),  # through the C library's debug package
    ],
)
def test_a_dynamic_program_agrees_with_gdb(built_by_gcc, flags, how):
    program, core = built_by_gcc(flags, how)
    backtrace = unwind(core)

    def by_base_name(frames):
        return [(name, file and Path(file).name, line) for name, file, line in frames]

    assert by_base_name(calls(backtrace)) == by_base_name(gdb_frames(program, core))
    assert len({frame.module for frame in backtrace.frames if frame.line}) == 2 or how == "siginfo"
    assert (functions(backtrace)[-1], backtrace.cut_short) == ("main", "")


@each_machine
@pytest.mark.parametrize(
    ("how", "expected"),
    [
        ("strlen", ["strlen", "dispatch", "main"]),  # a leaf, with no tables
        ("null", [None, "dispatch", "main"]),
        ("wild", [None, "dispatch", "main"]),
        ("signal", ["store", "leaf", "handler", "<signal handler called>", "trap", "dispatch"]),
        ("siginfo", ["store", "leaf", "informed_handler", "<signal handler called>", "trap"]),
        ("thread", [*CHAIN, "in_thread", "start"]),
    ],
)
def test_awkward_frames_are_passed(crashed, build, how, expected):
    backtrace = with_symbols(*crashed(build, how))
    assert functions(backtrace)[: len(expected)] == expected
    assert backtrace.cut_short == ""


@each_machine
@pytest.mark.parametrize("how", ["chain", "qsort", "signal"])
def test_the_same_frames_are_found_with_no_symbols_and_no_tables(crashed, tmp_path, build, how):
    program, core = crashed(build, how)
    expected = places(with_symbols(program, core))
    for copy in (program, without_tables(program, tmp_path)):
        backtrace = unwind(core, {program: copy})
        assert places(backtrace)[: len(expected)] == expected
        assert set(functions(backtrace)) <= {None, "<signal handler called>"}
        assert backtrace.cut_short == ""
        assert "crash has no symbols" in backtrace.notes[0]


@pytest.mark.parametrize("build", ["arm", "thumb"])
def test_the_caller_of_abort_is_named_only_if_no_other_fits(crashed, build):
    """Clang's abort() for ARM keeps no return address, and gdb gets no further."""
    for how, callers in (("abort", ["dispatch", "main"]), ("check", ["check", "dispatch", "main"])):
        backtrace = with_symbols(*crashed(build, how))
        assert functions(backtrace)[-len(callers) - 1 :] == ["abort", *callers]
        assert backtrace.notes[0].startswith("abort kept no return address")
    backtrace = with_symbols(*crashed(build, "either"))
    assert functions(backtrace)[-1] == "abort"
    assert backtrace.cut_short == "abort never returns, and so did not keep its return address"


def test_a_frame_that_inline_assembly_makes_is_passed(crashed):
    backtrace = with_symbols(*crashed("arm", "assembly"))
    assert functions(backtrace) == ["store", "leaf", "in_assembly", "dispatch", "main"]
    assert backtrace.notes == ()


def test_signed_return_addresses_are_followed(crashed):
    program, core = crashed("signed", "chain")
    assert core.registers.values["x30"] >> 48
    assert functions(with_symbols(program, core)) == [*CHAIN, "dispatch", "main"]


@each_machine
@pytest.mark.parametrize("how", ["smash", "zeros", "return", "return-zeros"])
def test_a_smashed_stack_gives_no_false_frame_and_none_of_its_content(crashed, build, how):
    program, core = crashed(build, how)
    backtrace, stripped = with_symbols(program, core), unwind(core)
    assert functions(backtrace) in (["store", "leaf", "smash"], ["smash"], [])
    assert len(backtrace.frames) == 3 or how.startswith("return")
    assert places(stripped) == places(backtrace)
    for one in (backtrace, stripped):
        assert "damaged" in one.cut_short
        assert "414141" not in f"{[str(frame) for frame in one.frames]} {one.cut_short} {one.notes}"


@each_machine
def test_endless_recursion_is_named(crashed, build):
    backtrace = with_symbols(*crashed(build, "recursion"))
    assert functions(backtrace) == ["recurse"] * 64
    assert backtrace.cut_short.startswith("recurse repeats")


@each_machine
def test_a_stack_that_was_captured_in_part(crashed, build):
    program, core = crashed(build, "chain")
    pieces = {start: content[:2048] for start, content in core.memory.pieces.items()}
    backtrace = with_symbols(program, core._replace(memory=replace(core.memory, pieces=pieces)))
    assert functions(backtrace) == CHAIN[:3]
    assert backtrace.cut_short == "the stack beyond large_frame was not captured"


@pytest.mark.parametrize("build", ["arm", "thumb"])
def test_the_instruction_set_is_found_without_the_status_register(crashed, tmp_path, build):
    program, core = crashed(build, "chain")
    values = {name: value for name, value in core.registers.values.items() if name != "cpsr"}
    bare = {program: without_tables(program, tmp_path)}
    assert unwind(core._replace(registers=Registers("arm", values)), bare) == unwind(core, bare)


def test_a_program_with_no_copy_gives_its_offset(crashed):
    program, core = crashed("arm", "chain")
    backtrace = unwind(core, {program: None})
    assert [frame.module for frame in backtrace.frames] == ["crash"]
    assert "could not be read" in backtrace.cut_short
    assert backtrace.notes == ("crash could not be read: there is no copy of it on the host.",)


@each_machine
def test_a_call_chain_is_named_as_a_backtrace_is(crashed, build):
    program, core = crashed(build, "chain")
    asked = []

    def find_file(path):
        asked.append(path)
        return program if path == str(program) else None

    with closing(Symbols(find_file, [symbols_path(program)])) as symbols:
        chain, regions = symbols.call_chain(core.registers, core.memory), core.memory.regions
        names = [symbols.function_at(address, regions).function for address in chain]
        assert names == [*CHAIN[1:], "dispatch", "main"]
        lines = [frame.line for address in chain for frame in symbols.frames_at(address, regions)]
        assert lines == [frame.line for frame in with_symbols(program, core).frames]
    assert asked == [str(program)]


def test_with_no_symbol_a_function_is_known_by_its_start(crashed):
    program, core = crashed("aarch64", "chain")
    pc, regions = core.registers.values["pc"], core.memory.regions
    with closing(Symbols(lambda path: Path(path) if path == str(program) else None)) as symbols:
        frame = symbols.function_at(pc, regions)
    with closing(Elf(symbols_path(program))) as elf:
        assert (frame.function, frame.offset) == (None, SymbolTable(elf).at(pc).start)
    assert frame.offset < pc
