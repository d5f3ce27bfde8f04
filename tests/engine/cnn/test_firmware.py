"""examples/firmware on QEMU's STM32F405.

Debian's compiler for Linux builds it, since `make test` has that one. The library is the same.
"""

import re
import shutil
import subprocess
from collections import Counter

import numpy as np
import pytest
from elftools.elf.elffile import ELFFile

from hilbench_base.arrays import read_samples
from hilbench_toolchain.cnn import data
from hilbench_toolchain.cnn.c_array import write_header
from hilbench_toolchain.cnn.inspect import read_contents
from hilbench_toolchain.engine import build_cortex_m_library, header
from hilbench_toolchain.public_data import fetch
from support.claw import DEADLINE, ROOT
from support.cnn import export, needs_data, random_inputs, serve
from support.operator_cases import CASES, build_case
from support.tflite_models import Model, litert

pytestmark = pytest.mark.needs("qemu")

SOFT_FLOAT = "-mfloat-abi=soft"
HARD_FLOAT = "-mfloat-abi=hard -mfpu=fpv4-sp-d16"
QEMU = "qemu-system-arm -M netduinoplus2 -display none -monitor none -serial none -semihosting"
FLASH = range(0x0800_0000, 0x0810_0000)
TICKS_IN_A_MICROSECOND = 168  # with -icount shift=0, a microsecond is 1,000 instructions


def make(folder, *arguments):
    command = ["make", "-sC", ROOT / "examples/firmware", "CC=arm-linux-gnueabihf-gcc"]
    command += [f"BUILD={folder}", *arguments]
    return subprocess.run(command, input="", capture_output=True, text=True, timeout=DEADLINE)


def prepare(content, folder):
    """Leaves model.pcnn beside what the Makefile needs."""
    model = export(content, folder)
    (folder / "model.h").write_text(write_header("model", model.read_bytes(), read_contents(model)))
    shutil.copy(build_cortex_m_library(), folder)
    shutil.copy(header("cnn"), folder)


def build(content, folder, float_abi=SOFT_FLOAT):
    prepare(content, folder)
    result = make(folder, f"FLOAT={float_abi}")
    assert (result.returncode, result.stderr) == (0, "")
    return folder / "firmware.elf"


def run(firmware, requests, *options):
    """The lines after READY, and the figures that were logged."""
    command = [*QEMU.split(), "-icount", "shift=0", *options, "-kernel", firmware]
    result = subprocess.run(
        command, input=requests, capture_output=True, text=True, timeout=DEADLINE
    )
    ready, *lines = result.stdout.splitlines() or [""]
    assert (result.returncode, ready) == (0, "READY"), result.stderr
    figures = re.findall(r"(?m)^(.+): (\d+)$", result.stderr)
    return lines, {name: int(value) for name, value in figures}


def as_requests(inputs):
    return "".join(values.tobytes().hex() + "\n" for values in inputs)


def as_replies(outputs):
    return [f"0000\t{values.argmax()}\t{values.tobytes().hex()}" for values in outputs]


def digits(count):
    return (read_samples(fetch(data.MNIST_IMAGES))[:count] ^ 128).view(np.int8)


@needs_data
@pytest.mark.parametrize(
    ("file", "like_real", "float_abi"),
    [(data.MNIST_INT8, digits, SOFT_FLOAT), (data.KEYWORDS_INT8, data.seeded_spectra, HARD_FLOAT)],
    ids=["mnist", "keywords"],
)
def test_100_inputs_give_litert_s_bytes_in_under_100_kb(tmp_path, file, like_real, float_abi):
    content = fetch(file).read_bytes()
    real = like_real(80).reshape(80, -1)
    inputs = np.concatenate([real, random_inputs(20, real.shape[1])])
    expected = litert(content, inputs)
    assert len(np.unique(expected, axis=0)) > 20
    firmware = build(content, tmp_path, float_abi)
    replies, figures = run(firmware, as_requests(inputs))
    assert replies == as_replies(expected)

    with firmware.open("rb") as stream:
        elf = ELFFile(stream)
        sizes = {section.name: section["sh_size"] for section in elf.iter_sections()}
        (model,) = elf.get_section_by_name(".symtab").get_symbol_by_name("model_pcnn")
    assert model["st_value"] in FLASH
    static = sizes.get(".data", 0) + sizes[".bss"]
    assert figures["bytes of data and bss"] == static
    # A convolution alone keeps 1 KiB there, and a full stack would mean that it was not measured.
    assert 1024 < figures["bytes of stack"] < sizes[".stack"]
    assert static + figures["bytes of stack"] < 100_000


@pytest.mark.parametrize(
    "case", ["residual network", "add broadcast", "pad, then conv", "max same", "average same"]
)
def test_other_layers_give_litert_s_bytes(tmp_path, case):
    content = build_case(case).content()
    inputs = random_inputs(6, int(np.prod(CASES[case][0])))
    replies, _ = run(build(content, tmp_path), as_requests(inputs))
    assert replies == as_replies(litert(content, inputs))


def test_bad_requests_get_the_replies_of_the_linux_program(tmp_path):
    firmware = build(build_case("softmax").content(), tmp_path)
    requests = "\n".join(["", "00", "zz" * 10, "00" * 11, "f" * 9999, "0A" * 10 + "\r", "7f" * 10])
    expected = serve(tmp_path / "model.pcnn", requests.encode(), "host").stdout.decode()
    assert run(firmware, requests)[0] == expected.splitlines()[1:]


def test_a_trace_shows_the_dsp_instructions_and_agrees_with_the_ticks(tmp_path):
    firmware = build(build_case("residual network").content(), tmp_path)
    contents = read_contents(tmp_path / "model.pcnn")
    tracing = ["-singlestep", "-d", "exec,nochain", "-D", tmp_path / "trace"]
    _, figures = run(firmware, "5a" * contents.input.size, *tracing)
    steps = re.findall(r"(?m)^Trace .*?/(\w+)/.*\] (\w*)$", (tmp_path / "trace").read_text())
    functions = [function for _, function in steps]
    timed = steps[functions.index("pico_cnn_run") : functions.index("ticks_stop")]
    by_ticks = figures["ticks of the longest run"] * 1000 / TICKS_IN_A_MICROSECOND
    assert by_ticks == pytest.approx(len(timed), rel=0.001, abs=30)

    with firmware.open("rb") as stream:
        code = ELFFile(stream).get_section_by_name(".text").data()
    dual_products = 0
    for address, count in Counter(address for address, _ in timed).items():
        at = int(address, 16) - FLASH.start
        is_smlad = int.from_bytes(code[at : at + 2], "little") & 0xFFF0 == 0xFB20
        dual_products += 2 * count if is_smlad else 0
    convolutions = [layer for layer in contents.layers if layer.kind.name == "CONVOLUTION"]
    assert dual_products >= sum(layer.products for layer in convolutions) > 0


def test_a_model_that_fits_qemu_s_ram_but_not_the_chip_s_does_not_link(tmp_path):
    model = Model((70_000,))
    model.unary(model.input, "RELU")
    prepare(model.content(), tmp_path)
    assert 128 << 10 < read_contents(tmp_path / "model.pcnn").arena < 180 << 10
    result = make(tmp_path)
    assert result.returncode
    assert "region `RAM' overflowed" in result.stderr


def test_make_names_a_missing_step_and_then_runs_the_firmware(tmp_path):
    assert "run `clawtool export cnn" in make(tmp_path).stderr
    prepare(build_case("softmax").content(), tmp_path)
    result = make(tmp_path, "run")
    assert (result.returncode, result.stdout) == (0, "READY\n"), result.stderr
