"""Builds of pico-claw and of driver.c, and a tiny model for them."""

from pathlib import Path

import pytest

from hilbench_toolchain.compiler import compile_static
from hilbench_toolchain.engine import FLAGS, claw_sources
from hilbench_toolchain.intents.examples import read_examples
from support.claw import HOST, TRAP, Running, sanitised, tiny_sections, write_model


@pytest.fixture(scope="session")
def claw():
    return compile_static("pico-claw", claw_sources(), HOST, TRAP)


@pytest.fixture(scope="session")
def sanitised_claw():
    return sanitised("pico-claw", claw_sources())


def build_driver(arch, flags):
    layers = [source for source in claw_sources() if source.name != "main.c"]
    return compile_static("driver", [Path(__file__).with_name("driver.c"), *layers], arch, flags)


@pytest.fixture(scope="session")
def driver_program():
    return build_driver(HOST, TRAP)


@pytest.fixture(scope="session", params=["host", "neon", "dsp", "aarch64", "riscv64"])
def processor(request, driver_program):
    """The command that runs driver.c on each kind of processor."""
    if request.param == "host":
        return [driver_program]
    if request.param in ("aarch64", "riscv64"):
        return [f"qemu-{request.param}", build_driver(request.param, FLAGS)]
    cpu = "cortex-a7" if request.param == "neon" else "cortex-a7,vfp=off,neon=off"
    return ["qemu-arm", "-cpu", cpu, build_driver("armv7", FLAGS)]


@pytest.fixture(scope="session")
def tiny_examples(tmp_path_factory):
    path = tmp_path_factory.mktemp("examples") / "examples.csv"
    rows = [
        "text,intent,reply",
        "aaa aa,a,Ay.",
        "bbb bb,b,Bee.",
        "ccc cc,c,",
        f"开灯,灯,{'好' * 256}",
        "ดี,good,",
        "ดู,look,",
    ]
    path.write_text("\n".join(rows), encoding="utf-8")
    return read_examples(path)[0]


@pytest.fixture(scope="session")
def tiny_model(tmp_path_factory, tiny_examples):
    return write_model(tmp_path_factory.mktemp("model") / "tiny.pcla", tiny_sections(tiny_examples))


@pytest.fixture(scope="module")
def driver(driver_program, tiny_model):
    with Running(driver_program, tiny_model) as running:
        yield running
