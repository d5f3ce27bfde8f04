"""The engines as libraries, linked as their users link them."""

import io
import re
import shutil
import subprocess
from pathlib import Path

import pytest
from elftools.elf.constants import SH_FLAGS
from elftools.elf.elffile import ELFFile

from hilbench_toolchain.cnn.inspect import read_contents
from hilbench_toolchain.compiler import zig_cc
from hilbench_toolchain.engine import (
    build_claw,
    build_cortex_m_library,
    build_library,
    header,
    library_sources,
)
from hilbench_toolchain.intents.examples import read_examples
from support.claw import DEADLINE, HOST, ROOT, clawtool, sanitised, tiny_sections, write_model
from support.cnn import export, infer, random_inputs, serve
from support.operator_cases import build_case

USER = Path(__file__).with_name("user.c")
CNN_MODEL = ROOT / "tests/engine/cnn/format_1.pcnn"
ENGINES = ("claw", "cnn")
INCLUDE = [f"-iquote{header(engine).parent}" for engine in ENGINES]
STRICT = ["-Wall", "-Wextra", "-Wpedantic", "-Werror"]
REQUEST = "aa aaaa b"
MISTAKES = {
    "small-arena": "0D03",
    "tiny-arena": "0D03",
    "no-arena": "0D03",
    "misaligned-arena": "0D04",
    "misaligned-model": "0C08",
    "no-model": "0C04",
    "short-model": "0C04",
    "damaged-model": "0C05",
    "other-model": "0C02",
}


def run(*command, **options):
    """The standard output of a command that must succeed, and warn of nothing."""
    result = subprocess.run(command, capture_output=True, timeout=DEADLINE, **options)
    assert (result.returncode, result.stderr.decode()) == (0, "")
    return result.stdout.decode()


def libraries(arch):
    return [build_library(engine, arch) for engine in ENGINES]


@pytest.fixture(scope="module")
def claw_model(tmp_path_factory):
    folder = tmp_path_factory.mktemp("model")
    rows = "text,intent,reply\naaa aa,a,Ay.\nbbb bb,b,Bee.\nlock the door,lock,Locking.\n"
    (folder / "examples.csv").write_text(rows)
    examples = read_examples(folder / "examples.csv")[0]
    return write_model(folder / "tiny.pcla", tiny_sections(examples))


@pytest.fixture(scope="module")
def check_user(claw_model):
    """Runs a build of user.c. It must answer as the programs do, and refuse each mistake."""
    values = random_inputs(3, 128)[2].tobytes()
    input_file = claw_model.with_name("input")
    input_file.write_bytes(values)
    expected = {
        "claw": run(build_claw(HOST), "--weights", claw_model, "--ask", REQUEST).rstrip("\n"),
        "claw-empty": "the request is empty",
        "cnn": serve(CNN_MODEL, values.hex().encode(), "host").stdout.decode().splitlines()[1],
        "cnn-arena": str(read_contents(CNN_MODEL).arena),
        "cnn-short-input": "0A11",
        "cnn-long-input": "0A01",
        **{f"{engine}-{name}": code for engine in ENGINES for name, code in MISTAKES.items()},
    }

    def check(*command):
        output = run(*command, claw_model, CNN_MODEL, REQUEST, input_file)
        assert dict(line.split(" ", 1) for line in output.splitlines()) == expected

    return check


@pytest.mark.needs("apt")
def test_gcc_links_both_libraries_into_a_pie_or_a_shared_library(tmp_path, check_user):
    inputs = [*STRICT, *INCLUDE, USER, *libraries(HOST)]
    run("gcc", "-fPIE", "-pie", *inputs, "-o", tmp_path / "user")
    check_user(tmp_path / "user")
    run("gcc", "-fPIC", "-shared", "-Wl,-z,text,-z,defs", *inputs, "-o", tmp_path / "user.so")


@pytest.mark.needs("apt")
def test_the_headers_serve_cpp(tmp_path, check_user):
    target = ["-target", f"{HOST}-linux-gnu", "-O1", "-fPIC", "-fno-exceptions"]
    zig_cc([*target, *STRICT, *INCLUDE, "-c", "-x", "c++", str(USER), "-o", f"{tmp_path}/user.o"])
    run("gcc", tmp_path / "user.o", *libraries(HOST), "-o", tmp_path / "user")
    check_user(tmp_path / "user")


@pytest.mark.parametrize(
    ("arch", "triple", "emulator"),
    [
        ("armv7", "arm-linux-gnueabihf", "qemu-arm"),
        ("aarch64", "aarch64-linux-gnu", "qemu-aarch64"),
        ("riscv64", "riscv64-linux-gnu", "qemu-riscv64"),
    ],
)
@pytest.mark.needs("qemu")
def test_debian_s_cross_compilers_link_both_libraries(tmp_path, check_user, arch, triple, emulator):
    run(f"{triple}-gcc", *STRICT, *INCLUDE, USER, *libraries(arch), "-o", tmp_path / "user")
    check_user(emulator, "-L", f"/usr/{triple}", tmp_path / "user")


@pytest.mark.needs("qemu")
def test_clawtool_cc_links_both_libraries_for_a_processor_with_no_vfp(tmp_path, check_user):
    assert clawtool("build", "--arch", "armv7", "--out", tmp_path).returncode == 0
    archives = sorted(tmp_path.glob("*.a"))
    result = clawtool("cc", "--arch", "armv7", "--out", tmp_path / "user", USER, *archives)
    assert result.returncode == 0, result.stderr
    check_user("qemu-arm", "-cpu", "cortex-a7,vfp=off,neon=off", tmp_path / "user")


@pytest.mark.needs("apt")
def test_an_arena_of_the_stated_size_never_upsets_the_sanitisers(tmp_path, check_user, monkeypatch):
    for engine in ENGINES:
        shutil.copy(header(engine), tmp_path)
    monkeypatch.setenv("ASAN_OPTIONS", "detect_leaks=0")
    # Built from source, the engines' own names are not hidden.
    user = tmp_path / "user.c"
    user.write_text(re.sub(r"void \w+\(void\) \{ abort\(\); \}", "", USER.read_text()))
    sources = sorted({source for engine in ENGINES for source in library_sources(engine)})
    check_user(sanitised("user", [user, *sources]))


def member_of(library):
    content = library.read_bytes()
    return ELFFile(io.BytesIO(content[content.index(b"\x7fELF") :]))


def shared_names(elf):
    """Those that it defines for others, and those that it takes from them."""
    symbols = elf.get_section_by_name(".symtab").iter_symbols()
    shared = [symbol for symbol in symbols if symbol["st_info"]["bind"] != "STB_LOCAL"]
    taken = {symbol.name for symbol in shared if symbol["st_shndx"] == "SHN_UNDEF"}
    return {symbol.name for symbol in shared} - taken, taken


@pytest.mark.parametrize("arch", ["armv7", "x86_64"])
@pytest.mark.parametrize("engine", ENGINES)
def test_a_library_exports_its_header_and_has_no_system_call_or_variable(engine, arch):
    elf = member_of(build_library(engine, arch))
    exported, taken = shared_names(elf)
    assert exported == set(re.findall(r"\b(pico_\w+)\(", header(engine).read_text()))
    allowed = r"mem\w+|bcmp|str\w+|getauxval|__stack_chk_\w+|__aeabi_(u?[il]div|unwind|mem)\w*"
    assert [name for name in taken if not re.fullmatch(allowed, name)] == []
    writable = [one for one in elf.iter_sections() if one["sh_flags"] & SH_FLAGS.SHF_WRITE]
    assert [one.name for one in writable if not one.name.startswith(".data.rel.ro")] == []


def test_the_microcontroller_s_library_takes_only_four_functions():
    _, taken = shared_names(member_of(build_cortex_m_library()))
    assert taken == {"memcmp", "memcpy", "memmove", "memset"}


def build_example(engine, folder):
    manual = (ROOT / "docs/library.md").read_text(encoding="utf-8")
    (source,) = [one for one in re.findall(r"(?s)```c\n(.*?)```", manual) if f"_{engine}.h" in one]
    assert len(source.splitlines()) <= 10
    (folder / "example.c").write_text(source)
    inputs = [folder / "example.c", build_library(engine, HOST)]
    run("gcc", *STRICT, *INCLUDE, *inputs, "-o", folder / "example")
    return folder / "example"


@pytest.mark.needs("apt")
def test_the_manual_s_example_for_pico_claw(tmp_path, claw_model):
    example = build_example("claw", tmp_path)
    assert run(example, input=claw_model.read_bytes()) == "Locking.\n"
    assert "not a model file" in run(example, input=CNN_MODEL.read_bytes())


@pytest.mark.needs("apt")
def test_the_manual_s_example_for_pico_cnn(tmp_path):
    model = export(build_case("dense").content(), tmp_path)
    result = clawtool("export", "cnn", tmp_path / "model", "--out", tmp_path / "mnist.h")
    assert result.returncode == 0, result.stderr
    example = build_example("cnn", tmp_path)
    inputs = random_inputs(8, read_contents(model).input.size)
    classes = infer(model, inputs, "host").argmax(axis=1).tolist()
    assert len(set(classes)) > 1
    assert [int(run(example, input=values.tobytes())) for values in inputs] == classes
