"""Builds of pico-claw and of driver.c, and a tiny model for them."""

from pathlib import Path

import pytest

from hilbench_toolchain.compiler import compile_static
from hilbench_toolchain.engine import FLAGS, claw_sources
from hilbench_toolchain.intents.examples import read_examples
from support.claw import HOST, PIECES, TRAP, Running, sanitised, tiny_sections, write_model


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


@pytest.fixture(scope="session")
def values_model(tmp_path_factory):
    """With a Unigram vocabulary and values. Only what it cannot spell is out of scope."""
    folder = tmp_path_factory.mktemp("values")
    rows = [
        "text;intent;reply",
        "set the [hall](room) to [22](level);set;Setting {room|everything} to {level}. {x y}",
        "set the [back room](room) to [7](level);set;",
        "set to [19](level);set;",
        "set the heat;set;",
        "set the [hall](room) and the [shed](room) to [5](level);set;",
        "把[客厅](room)调到[二十二](level)度;set;",
        "把[卧室](room)调到[22](level)度;set;",
        "add [1](n) [2](n) [3](n) [4](n);add;{n}",
        "add [5](n) [6](n);add;",
        "say [hello](text);say;" + "{text}" * 42,
        "say [good day to you all](text);say;",
        "开灯;light;Lit.",
    ]
    (folder / "examples.csv").write_text("\n".join(rows), encoding="utf-8")
    examples = read_examples(folder / "examples.csv")[0]
    return write_model(folder / "values.pcla", tiny_sections(examples, PIECES, keep=100))


@pytest.fixture(scope="module")
def driver(driver_program, tiny_model):
    with Running(driver_program, tiny_model) as running:
        yield running
