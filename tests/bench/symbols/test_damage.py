"""Damaged files and stacks give shorter backtraces, and never an error."""

import os
import random
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import pytest

from hilbench._symbols.elf import Elf
from hilbench._symbols.registers import Registers
from hilbench._symbols.symbols import Symbols
from hilbench_toolchain.compiler import symbols_path
from support.cores import functions, places, unwind

pytestmark = pytest.mark.needs("apt")
CASES = 40 * int(os.environ.get("HILBENCH_EFFORT", "1"))


def sections(path):
    with closing(Elf(path)) as elf:
        return {section.name: section for section in elf.sections}


def garbled(content, start, size, rng):
    content = bytearray(content)
    for _ in range(rng.choice([1, 4, 30])):
        place, count = start + rng.randrange(size), rng.choice([1, 1, 4, 8])
        noise = rng.choice([rng.randbytes(count), b"\xff" * count, bytes(count)])
        content[place : place + count] = noise[: start + size - place]
    return content


def check_sound(backtrace):
    assert "the bench failed" not in backtrace.cut_short
    assert len(backtrace.frames) <= 64
    for text in (*map(str, backtrace.frames), backtrace.cut_short, *backtrace.notes):
        assert text.isprintable()
        assert len(text) < 2100


@pytest.mark.parametrize("name", [".debug_info", ".debug_abbrev", ".debug_line", ".debug_frame"])
@pytest.mark.parametrize("byte", [b"\xff", b"\x01"])
def test_ruined_debug_information_leaves_the_symbol_table(crashed, tmp_path, name, byte):
    program, core = crashed("arm", "chain")
    copy = symbols_path(program)
    content, section = bytearray(copy.read_bytes()), sections(copy)[name]
    content[section.offset : section.offset + section.size] = byte * section.size
    (tmp_path / "ruined").write_bytes(content)
    backtrace, whole = unwind(core, {}, [tmp_path / "ruined"]), unwind(core, {}, [copy])
    assert places(backtrace) == places(whole)
    assert functions(backtrace)[-8:] == functions(whole)[-8:]
    assert "debug information of crash could not be read in full" in backtrace.notes[0]


@pytest.mark.parametrize("build", ["thumb", "aarch64", "x86_64", "gcc"])
def test_fuzzed_files(crashed, built_by_gcc, tmp_path, build):
    program, core = built_by_gcc() if build == "gcc" else crashed(build, "chain")
    whole = program if build == "gcc" else symbols_path(program)
    content, rng = whole.read_bytes(), random.Random(15)
    wanted = (".debug", ".eh_frame", ".ARM.ex", ".symtab", ".strtab", ".text", ".note")
    spans = [
        (one.offset, one.size) for one in sections(whole).values() if one.name.startswith(wanted)
    ]
    spans = [(start, min(size, 3000)) for start, size in spans] + [
        (0, 400),
        (len(content) - 900, 900),
    ]
    no_libc = {Path(region.path): None for region in core.memory.regions}
    results = set()
    for _ in range(CASES):
        (tmp_path / "fuzzed").write_bytes(garbled(content, *rng.choice(spans), rng))
        backtrace = unwind(core, no_libc | {program: tmp_path / "fuzzed"})
        check_sound(backtrace)
        results.add(backtrace)
    assert len(results) > 3  # the damage was reached


@pytest.mark.parametrize("build", ["thumb", "aarch64", "x86_64"])
def test_fuzzed_stacks_and_registers(crashed, build):
    program, core = crashed(build, "qsort")
    rng, values = random.Random(15), core.registers.values
    sp, pc = ("rsp", "rip") if build == "x86_64" else ("sp", "pc")
    text, stack = sections(program)[".text"], core.memory.pieces[values[sp]]
    stops = set()
    with closing(Symbols(lambda path: program if path == str(program) else None)) as symbols:
        for _ in range(CASES):
            changed = {name: value for name, value in values.items() if rng.random() < 0.95}
            if rng.random() < 0.5:
                changed[pc] = text.address + rng.randrange(0, text.size, 2)
            pieces = {values[sp]: bytes(garbled(stack, 0, 1000, rng))}
            registers = Registers(core.registers.machine, changed)
            backtrace = symbols.backtrace(registers, replace(core.memory, pieces=pieces))
            check_sound(backtrace)
            assert all(frame.module == "crash" for frame in backtrace.frames)
            stops.add(backtrace.cut_short)
    assert len(stops) > 3
