"""`clawtool build` and `clawtool cc`."""

import subprocess
import sys

import pytest
from elftools.elf.elffile import ELFFile

from hilbench_base.cache import cache_root
from hilbench_toolchain.compiler import symbols_path, zig_cc
from hilbench_toolchain.engine import SOURCE, build_library
from support.claw import DEADLINE, HOST, clawtool


@pytest.mark.parametrize(
    ("arch", "machine"),
    [("armv7", "ARM"), ("aarch64", "AArch64"), ("riscv64", "RISC-V"), ("x86_64", "x64")],
)
def test_build_gives_a_static_program(tmp_path, arch, machine):
    result = clawtool("build", "--arch", arch, "--out", tmp_path / "new")
    assert result.returncode == 0, result.stderr
    names = sorted(path.name for path in (tmp_path / "new").iterdir())
    programs = ["pico-claw", "pico-claw.debug", "pico-cnn", "pico-cnn.debug"]
    assert names == ["libpico_claw.a", "libpico_cnn.a", *programs, "pico_claw.h", "pico_cnn.h"]
    for program in (tmp_path / "new/pico-claw", tmp_path / "new/pico-cnn"):
        with program.open("rb") as file, symbols_path(program).open("rb") as copy_file:
            elf, copy = ELFFile(file), ELFFile(copy_file)
            assert elf.get_machine_arch() == machine
            assert not list(elf.iter_segments("PT_INTERP"))
            assert loaded(elf) == loaded(copy)
            assert ".note.gnu.build-id" in loaded(elf)
            for name in (".symtab", ".debug_info", ".debug_line"):
                assert copy.get_section_by_name(name)
                assert not elf.get_section_by_name(name)


def test_build_for_a_microcontroller_gives_only_the_cnn_library(tmp_path):
    result = clawtool("build", "--arch", "cortex-m4", "--out", tmp_path)
    assert result.returncode == 0, result.stderr
    assert sorted(path.name for path in tmp_path.iterdir()) == ["libpico_cnn.a", "pico_cnn.h"]


def test_cc_for_a_microcontroller_says_what_to_do_instead(tmp_path):
    (tmp_path / "main.c").write_text("int main(void) { return 0; }")
    result = clawtool("cc", "--arch", "cortex-m4", "--out", tmp_path / "it", tmp_path / "main.c")
    assert result.returncode == 2
    assert "Run `clawtool build --arch cortex-m4`" in result.stderr


def test_a_library_names_no_folder_of_this_machine():
    """Or the programs' build ids would differ between two installations."""
    content = build_library("cnn", HOST).read_bytes()
    assert b"cnn/pico_cnn.c" in content
    for folder in (str(SOURCE), "site-packages", str(cache_root())):
        assert folder.encode() not in content


def loaded(elf):
    sections = [one for one in elf.iter_sections() if one["sh_addr"]]
    return {one.name: (one["sh_addr"], one.data()) for one in sections}


@pytest.mark.slow
def test_cc_gives_the_lines_of_todays_sources_wherever_they_are(tmp_path):
    def build(folder, header):
        folder.mkdir()
        (folder / "my main.c").write_text('#include "code.h"\n')
        (folder / "code.h").write_text(header + "int main(void) { return 0; }\n")
        result = clawtool("cc", "--arch", HOST, "--out", folder / "it", folder / "my main.c")
        assert result.returncode == 0, result.stderr
        with (folder / "it.debug").open("rb") as file:
            dwarf = ELFFile(file).get_dwarf_info()
            rows = dwarf.line_program_for_CU(next(dwarf.iter_CUs())).get_entries()
            return (folder / "it").read_bytes(), next(row.state.line for row in rows if row.state)

    first, line = build(tmp_path / "a b", "")
    assert line == 1
    assert build(tmp_path / "moved", "") == (first, 1)
    longer, line = build(tmp_path / "longer", "/* A comment. */\n")
    assert line == 2
    assert longer != first  # by its build id


@pytest.mark.slow
def test_cc_notices_a_change_in_an_included_header(tmp_path):
    (tmp_path / "main.c").write_text('#include "outer.h"\nint main(void) { return STATUS; }\n')
    (tmp_path / "outer.h").write_text('#include "inner.h"\n')
    for status in (3, 4):
        (tmp_path / "inner.h").write_text(f"#define STATUS {status}\n")
        result = clawtool("cc", "--arch", HOST, "--out", tmp_path / "program", tmp_path / "main.c")
        assert result.returncode == 0, result.stderr
        assert subprocess.run([tmp_path / "program"], timeout=DEADLINE).returncode == status


@pytest.mark.parametrize(
    ("source", "out", "message"),
    [
        ("bad.c", "old", "bad.c:1:"),
        ("none.c", "old", "no such file"),
        ("bad.c", "bad.c", "overwrite an input"),
    ],
)
def test_failed_cc_says_why_and_loses_nothing(tmp_path, source, out, message):
    (tmp_path / "bad.c").write_text("int main(void) { return nothing; }")
    (tmp_path / "old").write_text("the last good build")
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    result = clawtool("cc", "--arch", HOST, "--out", tmp_path / out, tmp_path / source)
    assert result.returncode == 2
    assert message in result.stderr
    assert "Traceback" not in result.stderr
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


def test_one_c_library_serves_every_working_folder(tmp_path, monkeypatch):
    """zig builds one for each path to its own sources, which lie below one of these folders."""
    (tmp_path / "main.c").write_text("#include <stdio.h>\n")
    named = []
    for folder in (tmp_path, sys.prefix):
        monkeypatch.chdir(folder)
        expanded = zig_cc(["-target", f"{HOST}-linux-musl", "-c", "-E", str(tmp_path / "main.c")])
        named.append(next(line for line in expanded.splitlines() if "stdio.h" in line))
    assert named[0] == named[1]
