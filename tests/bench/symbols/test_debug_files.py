"""Which file's symbols are used, and which are refused."""

import subprocess
from contextlib import closing
from pathlib import Path

import pytest

from hilbench._symbols import debug_files
from hilbench._symbols.elf import Elf
from support.cores import calls, functions, unwind

pytestmark = pytest.mark.needs("apt")
NO_BUILD_ID = "-O2 -g -Wl,--build-id=none"


def objcopy(source, out, *options):
    out.parent.mkdir(parents=True, exist_ok=True)
    subprocess.run(["objcopy", *options, source, out], check=True, timeout=60)
    return out


def by_build_id(program):
    with closing(Elf(program)) as elf:
        return f".build-id/{elf.build_id[:2]}/{elf.build_id[2:]}.debug"


@pytest.mark.parametrize("packing", ["none", "zlib", "zlib-gnu", "zstd"])
def test_a_debug_file_is_found_in_a_folder_or_on_the_target(built_by_gcc, tmp_path, packing):
    program, core = built_by_gcc()
    stripped = {program: objcopy(program, tmp_path / "stripped", "--strip-all")}
    options = ["--only-keep-debug", f"--compress-debug-sections={packing}"]
    debug = objcopy(program, tmp_path / "folder" / by_build_id(program), *options)
    assert functions(unwind(core, stripped))[0] is None
    assert unwind(core, stripped, [tmp_path / "folder"]) == unwind(core)
    installed = {Path("/usr/lib/debug", by_build_id(program)): debug}
    assert unwind(core, stripped | installed) == unwind(core)


def test_another_build_is_refused_and_named(built_by_gcc, tmp_path):
    program, core = built_by_gcc()
    stripped = {program: objcopy(program, tmp_path / "stripped", "--strip-all")}
    other = objcopy(built_by_gcc("-O0 -gdwarf-2", "library")[0], tmp_path / "crash.debug")
    backtrace = unwind(core, stripped, [other])
    assert backtrace.frames == unwind(core, stripped).frames
    assert "crash.debug was not used for the crash that ran: its build id is" in backtrace.notes[0]
    assert unwind(core, stripped, [other, program]) == unwind(core)


def test_with_no_build_id_only_proof_is_accepted(built_by_gcc, tmp_path):
    program, core = built_by_gcc(NO_BUILD_ID)
    debug = objcopy(program, tmp_path / "crash.debug", "--only-keep-debug")
    plain = {program: objcopy(program, tmp_path / "plain", "--strip-all")}
    linked = {program: objcopy(program, tmp_path / "linked", "-S", f"--add-gnu-debuglink={debug}")}
    assert unwind(core, plain, [objcopy(program, tmp_path / "any-name")]) == unwind(core)
    assert unwind(core, linked, [debug]) == unwind(core)
    assert unwind(core, linked | {program.parent / ".debug/crash.debug": debug}) == unwind(core)

    changed = bytearray(program.read_bytes())
    with closing(Elf(program)) as elf:
        changed[elf.section(".text").offset + 5] ^= 1
    (tmp_path / "crash").write_bytes(changed)
    for copies, source in (
        (plain, debug),
        (plain, tmp_path / "crash"),
        (linked, tmp_path / "crash"),
    ):
        backtrace = unwind(core, copies, [source])
        assert functions(backtrace)[0] is None
        assert "neither a build id nor the same code" in backtrace.notes[0]


def test_what_dwz_moved_to_a_shared_file_is_read(built_by_gcc, tmp_path):
    program, core = built_by_gcc()
    one, two = objcopy(program, tmp_path / "one"), objcopy(program, tmp_path / "two")
    installed = Path("/usr/lib/debug/.dwz/x86_64-linux-gnu/crash.debug")
    shared = tmp_path / "shared/crash.debug"
    shared.parent.mkdir()
    subprocess.run(["dwz", "-m", shared, "-M", installed, one, two], check=True, timeout=60)
    assert unwind(core, {program: one, installed: shared}) == unwind(core)
    assert unwind(core, {program: one}, [shared.parent]) == unwind(core)
    without = unwind(core, {program: one})
    assert calls(without)[1:] == calls(unwind(core))[1:]
    assert "dwz" in without.notes[0]


def test_a_library_with_no_section_headers_names_only_what_it_exports(built_by_gcc, tmp_path):
    program, core = built_by_gcc()
    library = program.with_name("libcall.so")
    content = bytearray(library.read_bytes())
    content[60:64] = bytes(4)  # e_shnum and e_shstrndx
    (tmp_path / "bare").write_bytes(content)
    names = functions(unwind(core, {library: tmp_path / "bare"}))
    assert names == ["store", "leaf", None, "call_back", "dispatch", "main"]


def test_bad_sources_are_named_and_a_search_has_a_limit(built_by_gcc, tmp_path, monkeypatch):
    program, core = built_by_gcc()
    stripped = {program: objcopy(program, tmp_path / "stripped", "--strip-all")}
    (tmp_path / "text").write_text("no ELF file")
    objcopy(program, tmp_path / "folder/a/b/c/d/crash")
    monkeypatch.setattr(debug_files, "MAX_FILES", 5)
    notes = unwind(
        core, stripped, [tmp_path / "text", tmp_path / "gone", tmp_path / "folder"]
    ).notes
    assert notes[0].startswith("text was not used: it is damaged, or no ELF file")
    assert notes[1] == "gone was not used: there is no such file."
    assert notes[2] == "Only the first 5 files of `symbols:` were searched."
