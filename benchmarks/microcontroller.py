"""pico-cnn's instructions and memory in examples/firmware, on QEMU's STM32F405.

The counts are emulated, and instructions are not cycles. It needs gcc-arm-none-eabi.

Usage: python benchmarks/microcontroller.py [instructions] [memory]
"""

import re
import shutil
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from _common import ROOT, Row, run_parts
from elftools.elf.elffile import ELFFile

from hilbench_base.processes import find_program, run_program
from hilbench_toolchain.cnn import data
from hilbench_toolchain.cnn.c_array import write_header
from hilbench_toolchain.cnn.export import export_cnn
from hilbench_toolchain.cnn.inspect import Contents, parse_contents
from hilbench_toolchain.engine import build_cortex_m_library, header
from hilbench_toolchain.public_data import PublicFile, fetch

CLOCK = 168_000_000  # Hz
BUDGET = CLOCK // 10  # the cycles in 100 ms
_INSTRUCTIONS_IN_A_SECOND = 10**9  # of emulated time, with the Makefile's -icount shift=0
_DEADLINE = 300  # seconds
_WITH_DSP = "cortex_m4"
_WITHOUT_DSP = "cortex_m4-dsp"  # the same core less that feature, which gets the plain C kernels
# Each model, and the requests that `clawtool data` writes for it.
_MODELS = {
    "MNIST": (data.MNIST_INT8, "requests.txt"),
    "Keyword spotting": (data.KEYWORDS_INT8, "keywords-requests.txt"),
    "ResNet-8": (data.RESNET_INT8, "resnet-requests.txt"),
}


@dataclass(frozen=True)
class Costs:
    """What one firmware took. The sizes are in bytes."""

    model: Contents
    replies: str
    instructions: int  # of the longest run
    static_ram: int
    stack: int
    flash: int


def _measure(file: PublicFile, requests: Path, cpu: str, folder: Path) -> Costs:
    model = export_cnn(fetch(file), None, print)
    contents = parse_contents(model, Path(file.name))
    (folder / "model.h").write_text(write_header("model", model, contents))
    for product in (build_cortex_m_library(cpu), header("cnn")):
        shutil.copyfile(product, folder / product.name)
    command = ["make", "-sC", str(ROOT / "examples/firmware"), f"BUILD={folder}", "run"]
    result = run_program(command, _DEADLINE, stdin=requests.read_bytes(), start_new_session=True)
    if result.exit_code:
        sys.exit(result.stderr)
    logged = {name: int(value) for name, value in re.findall(r"(.+): (\d+)", result.stderr)}
    with (folder / "firmware.elf").open("rb") as stream:
        flash = sum(segment["p_filesz"] for segment in ELFFile(stream).iter_segments("PT_LOAD"))
    return Costs(
        contents,
        result.stdout,
        instructions=logged["ticks of the longest run"] * _INSTRUCTIONS_IN_A_SECOND // CLOCK,
        static_ram=logged["bytes of data and bss"],
        stack=logged["bytes of stack"],
        flash=flash,
    )


def _write_requests(folder: Path) -> None:
    data.write_mnist(folder)
    data.write_mlperf_tiny(folder)


def instructions(folder: Path) -> Iterator[Row]:
    _write_requests(folder)
    yield ("emulated", "products", "instructions", f"of {BUDGET:,} cycles", "without DSP", "gain")
    for name, (file, requests) in _MODELS.items():
        dsp = _measure(file, folder / requests, _WITH_DSP, folder)
        plain = _measure(file, folder / requests, _WITHOUT_DSP, folder)
        if dsp.replies != plain.replies:
            sys.exit(f"{name}: the two builds gave different replies")
        products = sum(layer.products for layer in dsp.model.layers)
        share = f"{dsp.instructions / BUDGET:.1%}"
        gain = f"{plain.instructions / dsp.instructions:.2f}"
        yield (name, products, dsp.instructions, share, plain.instructions, gain)


def memory(folder: Path) -> Iterator[Row]:
    _write_requests(folder)
    yield ("bytes", "arena", "data and bss", "stack", "all RAM", "model", "all flash")
    for name, (file, requests) in _MODELS.items():
        costs = _measure(file, folder / requests, _WITH_DSP, folder)
        ram = (costs.model.arena, costs.static_ram, costs.stack, costs.static_ram + costs.stack)
        yield (name, *ram, costs.model.size, costs.flash)


if __name__ == "__main__":
    find_program("arm-none-eabi-gcc", "gcc-arm-none-eabi")
    run_parts([instructions, memory])
