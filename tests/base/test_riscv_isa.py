"""ISA strings, in each spelling that compilers and kernels use."""

import random

import pytest

from hilbench_base.riscv_isa import core_names, cpu_extensions, extensions


def cpuinfo(*isas, more=""):
    return "".join(
        f"processor\t: {n}\nhart\t\t: {n}\nisa\t\t: {isa}\nmmu\t\t: sv39\n{more}\n"
        for n, isa in enumerate(isas)
    )


@pytest.mark.parametrize(
    ("isa", "names"),
    [
        ("rv64gc", "i m a f d zicsr zifencei c"),
        ("rv64imafdcvsu", "i m a f d c v"),
        ("rv64imafdcvxthead", "i m a f d c v xthead"),
        ("rv64imac_zba_sstc", "i m a c zba sstc"),
        ("RV64I2p1_M2p0_v1p0_zve32x1p0_zvl128b1p0", "i m v zve32x zvl128b"),
        ("rv64i2p0m2p0", "i m"),
        ("armv7", ""),
        ("", ""),
    ],
)
def test_each_spelling_gives_the_same_names(isa, names):
    assert extensions(isa) == names.split()


def test_names_survive_any_spelling():
    rng = random.Random(1)
    for _ in range(300):
        letters = ["i", *(letter for letter in "mafdqcbpvh" if rng.random() < 0.5)]
        longer = rng.sample(["zicsr", "zba", "zve64d", "zvl32b", "sstc", "xtheadba"], k=3)
        versioned = "_".join(f"{name}{rng.randrange(3)}p0" for name in letters + longer)
        for text in (versioned, "_".join(["".join(letters), *longer])):
            assert extensions(f"rv64{text}") == letters + longer


def test_a_cpu_has_what_all_its_cores_have():
    assert cpu_extensions(cpuinfo("rv64imafdc_zba", "rv64imac_zba")) == [*"imac", "zba"]
    assert cpu_extensions("Features\t: neon\n") == []


@pytest.mark.parametrize(
    ("more", "vector"),
    [
        ("cpu-vector\t: 0.7.1\n", "xtheadvector"),
        ("uarch\t\t: thead,c906\n", "xtheadvector"),
        ("mvendorid\t: 0x5b7\nmarchid\t\t: 0x0\n", "xtheadvector"),
        ("mvendorid\t: 0x5b7\nmarchid\t\t: 0x8000000009140d00\n", "v"),
        ("", "v"),
    ],
)
def test_the_draft_vector_unit_is_not_taken_for_the_standard_one(more, vector):
    assert cpu_extensions(cpuinfo("rv64imafdcv", more=more)) == [*"imafdc", vector]


def test_a_core_is_named_as_well_as_the_kernel_allows():
    assert core_names(cpuinfo("rv64gc", "rv64gc", more="uarch\t: sifive,u74\n")) == ["sifive,u74"]
    assert core_names(cpuinfo("rv64imafdc_zba")) == ["rv64imafdc"]
    assert core_names("model name\t: Xeon\n") == []
