"""A program that needs what its target lacks is refused, and one that only may is not."""

import random
import re
import shutil
import struct
from pathlib import Path
from types import SimpleNamespace

import pytest
from elftools.elf.elffile import ELFFile

from hilbench._record.target_info import TargetInfo
from hilbench._subject.binary import Binary
from hilbench._subject.cpu_features import features_built_for, features_of_cpu
from hilbench._subject.deployment import Deployment
from hilbench._subject.illegal_instructions import features_behind
from hilbench._subject.loader_output import find_problem
from hilbench._subject.requirements import check_kernel_version, check_page_size
from hilbench_base.errors import UsageError
from hilbench_toolchain.compiler import compile_static, zig_cc
from support.bench import HOST_ARCH, in_process

LATENCY = {"kind": "latency", "requests": "requests.txt", "limits": {"latency_p99": "60 s"}}
A7 = {"vfp", "vfpv3", "vfpv4", "vfpd32", "neon", "idiva"}
ARM_INSTRUCTIONS = {
    "vadd.f32 s0, s1, s2": "vfp",
    "vpush {d8}": "vfp",
    "vldr d0, [r0]": "vfp",
    "vadd.i32 q0, q1, q2": "neon",
    "vld1.8 {d0}, [r0]": "neon",
    "sdiv r0, r1, r2": "idiva",
    "udiv r0, r1, r2": "idiva",
    "lda r0, [r1]": "armv8",
    "stlex r0, r1, [r2]": "armv8",
    "crc32b r0, r1, r2": "armv8",
    "vmaxnm.f32 s0, s1, s2": "armv8",
    "vsdot.s8 q0, q1, q2": "asimddp",
    "udf #254": None,
    "ldrex r0, [r1]": None,
    "ldrexb r0, [r1]": None,
    "mrc p15, 0, r0, c9, c13, 0": None,
}
# For each: its target, its CPU, the first lines, and what each instruction needs.
INSTRUCTIONS = {
    "arm": ("arm-linux-musleabihf", "cortex_a55", ".arm", ARM_INSTRUCTIONS),
    "thumb": ("arm-linux-musleabihf", "cortex_a55", ".thumb", ARM_INSTRUCTIONS),
    "aarch64": (
        "aarch64-linux-musl",
        "generic",
        ".arch armv8.6-a+sve+fp16+crypto",
        {
            "ldaddal w0, w1, [x2]": "atomics",
            "casal x0, x1, [x2]": "atomics",
            "ldapr x0, [x1]": "lrcpc",
            "sdot v0.4s, v1.16b, v2.16b": "asimddp",
            "udot v0.4s, v1.16b, v2.4b[1]": "asimddp",
            "smmla v0.4s, v1.16b, v2.16b": "i8mm",
            "fadd h0, h1, h2": "fphp",
            "fmla v0.8h, v1.8h, v2.8h": "fphp",
            "fmla v0.8h, v1.8h, v2.h[0]": "fphp",
            "cntb x0": "sve",
            "aese v0.16b, v1.16b": "aes",
            "sha256h q0, q1, v2.4s": "sha2",
            "crc32cx w0, w1, x2": "crc32",
            "udf #0": None,
            "mrs x0, pmccntr_el0": None,
            "ldaxr x0, [x1]": None,
            "fmla v0.4s, v1.4s, v2.4s": None,
        },
    ),
    "riscv64": (
        "riscv64-linux-musl",
        "baseline_rv64",
        ".option arch, +v, +zfh, +zba",
        {
            "vsetvli t0, a0, e8, m1, ta, ma": "v",
            "vle8.v v0, (a0)": "v",
            "vse32.v v0, (a0)": "v",
            "csrr a0, vlenb": "v",
            "flh fa0, 0(a0)": "zfh",
            "sh1add a0, a1, a2": "zba",
            "fld fa0, 2047(a0)": None,
            "rdcycle a0": None,
            "unimp": None,
        },
    ),
}


def assemble(folder, target, cpu, lines):
    source = folder / "code.s"
    source.write_text("\n".join(lines) + "\n")
    zig_cc(["-target", target, f"-mcpu={cpu}", "-c", str(source), "-o", f"{source}.o"])
    return folder / "code.s.o"


@pytest.mark.slow
@pytest.mark.parametrize("state", INSTRUCTIONS)
def test_an_instruction_names_its_feature_and_a_trap_names_none(tmp_path, state):
    target, cpu, first, needs = INSTRUCTIONS[state]
    lines = [first, *(f".p2align 3\n{instruction}" for instruction in needs), ".word 0"]
    with assemble(tmp_path, target, cpu, lines).open("rb") as file:
        code = ELFFile(file).get_section_by_name(".text").data()
    found = [features_behind(code[8 * i :], state, set(), {"zba"}) for i in range(len(needs))]
    assert dict(zip(needs, found, strict=True)) == {
        instruction: [feature] if feature else [] for instruction, feature in needs.items()
    }


def test_the_attributes_tell_which_addition_a_cpu_lacks():
    vfma = bytes.fromhex("810aa0ee")
    cortex_a9 = A7 - {"vfpv4", "idiva"}
    assert features_behind(vfma, "arm", cortex_a9, A7) == ["vfpv4"]
    assert features_behind(vfma, "arm", cortex_a9, cortex_a9) == []


@pytest.mark.slow
def test_attributes_are_read_and_damaged_ones_break_nothing(tmp_path):
    vector = assemble(
        tmp_path, "riscv64-linux-musl", "baseline_rv64", ['.attribute arch, "rv64gcv"']
    )
    assert {"v", "d"} <= features_built_for(vector)
    path = assemble(
        tmp_path,
        "arm-linux-musleabihf",
        "cortex_a7",
        [".cpu cortex-a7", ".fpu neon-vfpv4", ".eabi_attribute 44, 2"],
    )
    assert features_built_for(path) == A7
    whole = path.read_bytes()
    start, chance = whole.index(b"aeabi") - 5, random.Random(1)
    for _ in range(60):
        damaged = bytearray(whole)
        for _ in range(3):
            damaged[start + chance.randrange(50)] = chance.choice(
                [0, 1, 2, 255, chance.randrange(256)]
            )
        path.write_bytes(damaged)
        assert features_built_for(path) <= A7 | {"armv8"}


def test_a_64_bit_core_has_vfp_though_its_kernel_does_not_say_so():
    target = TargetInfo(name="pi", kernel_arch="aarch64", cpu_features=["fp", "asimd"])
    assert features_of_cpu(target) >= A7 | {"armv8"}


# It uses NEON at the request that its argument numbers, and never if it has none.
NEON_MAIN = r"""
#include <stdio.h>
#include <stdlib.h>
void with_neon(void);
int main(int count, char **words) {
    char line[64];
    puts("READY");
    for (int number = 0;; number++) {
        if (count > 2) __builtin_trap();
        if (count > 1 && atoi(words[1]) == number) with_neon();
        if (number) puts("ok");
        if (fflush(stdout) || !fgets(line, sizeof line, stdin)) return 0;
    }
}
"""


@pytest.fixture
def neon_program(tmp_path):
    (tmp_path / "main.c").write_text(NEON_MAIN)
    (tmp_path / "a_neon.c").write_text(
        'void with_neon(void) { __asm__ volatile("vadd.i32 q0, q0, q0" : : : "q0"); }\n'
    )
    built = compile_static("neon", [tmp_path / "main.c", tmp_path / "a_neon.c"], "armv7")
    # GNU ld would merge the objects' attributes, where lld keeps the first's. So NEON's tag is put
    # in the place of the one that follows Thumb's.
    program = tmp_path / "neon"
    program.write_bytes(built.read_bytes().replace(b"\x09\x02\x0e\x00", b"\x09\x02\x0c\x01"))
    assert features_built_for(program) == {"neon"}
    return str(program)


@pytest.mark.needs("qemu")
class TestBuiltForNeon:
    def test_one_that_uses_it_at_once_gets_no_verdict(self, bench, neon_program):
        result = bench.run(LATENCY, target="qemu-a7-novfp", binary=neon_program, args="1")
        assert result.code == 2, result.output
        assert "needs NEON, which qemu-a7-novfp lacks" in result.record["error"]
        assert result.scenario["verdict"] == "skipped"

    def test_one_that_keeps_from_it_passes_and_a_later_use_is_explained(self, bench, neon_program):
        result = bench.run(
            LATENCY, LATENCY | {"args": "3"}, target="qemu-a7-novfp", binary=neon_program
        )
        assert (result["s1"]["verdict"], result["s2"]["verdict"]) == ("pass", "fail"), result.output
        assert "an instruction that needs NEON, which this CPU lacks" in result["s2"]["reason"]

    def test_exec_refuses_it_but_not_for_a_trap(self, neon_program):
        command = ("exec", "--target", "qemu-a7-novfp", "--json", "--", neon_program, "0")
        code, output = in_process(*command)
        assert (code, "needs NEON" in output) == (2, True), output
        code, output = in_process(*command, "trap")
        assert (code, '"signal": "SIGILL"' in output, "NEON" in output) == (0, True, False), output


def elf32(path, *, machine=40, flags=0x5000000, address=0x10000, notes=b"", loader=b""):
    """The headers of a program, with no code."""
    start = 52 + 3 * 32
    segments = [(1, 0, address, start), (4, start, 0, len(notes))]
    segments.append((3 if loader else 0, start + len(notes), 0, len(loader)))
    content = b"\x7fELF\1\1\1" + bytes(9)
    content += struct.pack("<HHIIIIIHHH6x", 2, machine, 1, 0, 52, 0, flags, 52, 32, 3)
    for kind, offset, place, size in segments:
        content += struct.pack("<8I", kind, offset, place, place, size, size, 5, 4)
    path.write_bytes(content + notes + loader)
    path.chmod(0o755)
    return Binary(path)


@pytest.mark.parametrize(
    ("header", "kind"),
    [
        ({"machine": 62}, "32-bit X86_64"),
        ({"machine": 183}, "32-bit AARCH64"),
        ({"flags": 0}, "old ABI"),
    ],
)
def test_another_abi_of_the_same_machine_is_refused(tmp_path, header, kind):
    with pytest.raises(UsageError, match=kind):
        elf32(tmp_path / "app", **header).check_arch("board", ["armv7", "aarch64", "x86_64"])


@pytest.mark.parametrize(
    ("kernel", "is_too_old"),
    [
        ("4.1.15-g3924425", True),
        ("4.9.88", True),
        ("4.19.0", False),
        ("4.19", False),
        ("5.4-rc1", False),
        ("odd", False),
    ],
)
def test_the_abi_note_gives_the_oldest_kernel(tmp_path, kernel, is_too_old):
    build_id = struct.pack("<3I4s", 4, 4, 3, b"GNU") + b"1234"
    program = elf32(
        tmp_path / "app", notes=build_id + struct.pack("<3I4s4I", 4, 16, 1, b"GNU", 0, 4, 19, 0)
    )
    target = TargetInfo(name="board", kernel=kernel)
    if is_too_old:
        with pytest.raises(
            UsageError, match=f"needs Linux 4.19.0 or later, and board has {kernel}"
        ):
            check_kernel_version(program, target)
    else:
        assert check_kernel_version(program, target) is None


def test_a_program_must_fit_the_kernel_s_pages(tmp_path):
    def check(address, kilobytes):
        probe = SimpleNamespace(read=lambda path: f"Size: 64 kB\nKernelPageSize:  {kilobytes} kB\n")
        target = TargetInfo(name="pi5", kernel_arch="aarch64")
        check_page_size(elf32(tmp_path / "app", address=address), target, probe)

    check(0x11000, 4)
    check(0x8000, 16)
    with pytest.raises(UsageError, match="pages of 16 KiB that pi5 has"):
        check(0x11000, 16)


def test_a_root_s_loader_must_have_the_program_s_float_abi(tmp_path):
    elf32(tmp_path / "ld.so", flags=0x5000400)
    elf32(tmp_path / "app", flags=0x5000200, loader=b"/ld.so\0")
    with pytest.raises(UsageError, match=r"soft-float armv7, and its loader /ld\.so is hard-float"):
        Deployment(Path("/app"), "board", "armv7", root=tmp_path)


def test_the_loader_s_words_are_read(tmp_path):
    soft = elf32(tmp_path / "app", flags=0x5000200)

    def problem(output):
        found = find_problem(output, soft, "the root")
        return found and (found.what, found.is_of_c_library)

    old = "./app: /lib/{}: {}version `{}' not found (required by ./app)\n".format
    assert problem(old("libstdc++.so.6", "", "GLIBCXX_3.4.32")) == (
        "it needs GLIBCXX_3.4.32, and libstdc++.so.6 there is older",
        False,
    )
    assert problem(old("libc.so.6", "weak ", "GLIBC_2.38")) is None
    assert problem("FATAL: kernel too old\n") == (
        "its C library was built for a newer kernel",
        True,
    )
    assert "hard-float" in problem("\tlibc.so.6 => /lib/arm-linux-gnueabihf/libc.so.6 (0xb6)")[0]
    assert problem("\tlibc.so.6 => /lib/arm-linux-gnueabi/libc.so.6 (0xb6)") is None
    assert "symbol not found" in problem("Error relocating ./app: qsort_r: symbol not found")[0]


@pytest.fixture
def host_program():
    """The host's own `true`, as bytes."""
    return Path(shutil.which("true")).read_bytes()


@pytest.mark.parametrize("setup", [None, "true"])
def test_a_newer_glibc_is_refused_even_where_setup_may_add_libraries(bench, host_program, setup):
    (bench.folder / "app").write_bytes(
        re.sub(rb"GLIBC_2\.3(\d)\0", b"GLIBC_9.3\\1\0", host_program)
    )
    result = bench.run(LATENCY, binary="app", setup=setup)
    assert result.code == 2, result.output
    assert re.search(
        r"it needs GLIBC_9\.3\d.*, and libc.so.6 there is older", result.record["error"]
    )


@pytest.mark.skipif(HOST_ARCH != "x86_64", reason="the loaders' names must be as long")
def test_a_missing_loader_names_both_c_libraries(bench, host_program):
    musl = host_program.replace(b"/lib64/ld-linux-x86-64.so.2", b"/xyz/ld-musl-x86_64.so.1\0\0\0")
    (bench.folder / "app").write_bytes(musl)
    result = bench.run(LATENCY, binary="app")
    assert result.code == 2, result.output
    assert "it is built for musl, and the target has glibc" in result.record["error"]


def test_only_a_program_that_brings_its_c_library_is_held_to_its_abi_note(tmp_path):
    """One that uses the target's has the note of the library that it was linked against."""
    note = struct.pack("<3I4s4I", 4, 16, 1, b"GNU", 0, 5, 15, 0)
    target, probe = TargetInfo(name="board", kernel="4.9.0"), SimpleNamespace(is_executable=bool)

    def check(loader):
        program = elf32(tmp_path / "app", notes=note, loader=loader)
        Deployment(program.path, "board", "armv7").check_cpu_and_loader(target, probe)

    check(b"/lib/ld-linux.so.3\0")
    with pytest.raises(UsageError, match=r"needs Linux 5\.15"):
        check(b"")
