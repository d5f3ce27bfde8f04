import os

import pytest

from support.bench import HOST_ARCH, hilbench, specimen

GOOD = {"kind": "memory", "args": "say=READY serve", "limits": {"peak_rss": "10 MiB"}}


def assert_refused(code, output, *phrases, expected_code=2):
    assert code == expected_code, output
    assert "Traceback" not in output
    assert output.count("hilbench: ") == 1
    for phrase in phrases:
        assert phrase in output


def test_an_unknown_target(bench):
    done = hilbench("run", bench.write(GOOD), "--target", "qemu-a8", cwd=bench.folder)
    assert_refused(
        done.returncode, done.stderr, "unknown target 'qemu-a8'", "did you mean 'qemu-a7'"
    )


def test_a_missing_qemu(bench):
    suite = bench.write(GOOD, target="qemu-a7")
    done = hilbench(
        "run",
        suite,
        "--target",
        "qemu-a7",
        cwd=bench.folder,
        env=os.environ | {"PATH": str(bench.folder)},
    )
    assert_refused(done.returncode, done.stderr, "apt-get install qemu-system-arm", expected_code=3)


@pytest.mark.parametrize(
    ("scenario", "subject", "phrases"),
    [
        (GOOD | {"limit": "3"}, {}, ["suite.yaml:", "limit: unknown key; did you mean 'limits'?"]),
        (GOOD, {"binary": "absent"}, ["absent: no such binary", "build it"]),
        (GOOD, {"binary": "requests.txt"}, ["neither a whole ELF program"]),
        (GOOD, {"binary": {"armv7": "app"}}, [f"none is given for {HOST_ARCH}"]),
        (GOOD, {"files": ["absent.bin"]}, ["absent.bin: no such file"]),
        (GOOD, {"build": "echo no compiler; false"}, ["exited with 1", "no compiler", "build.log"]),
        (GOOD | {"requests": "absent.txt"}, {}, ["absent.txt"]),
        (
            {"kind": "fault", "fault": "truncated-before-start", "file": "modle.bin"},
            {},
            ["did you mean 'model.bin'"],
        ),
    ],
)
def test_a_bad_suite(bench, scenario, subject, phrases):
    result = bench.run(scenario, **subject)
    assert_refused(result.code, result.output, *phrases)
    assert not (result.folder / "record.json").exists() or result.record["verdict"] == "error"


def test_a_binary_for_another_architecture(bench):
    result = bench.run(GOOD, binary=str(specimen("armv7")))
    assert_refused(
        result.code,
        result.output,
        f"it is armv7, and local is {HOST_ARCH}",
        f"build it for {HOST_ARCH}",
    )


def test_a_cut_off_binary(bench):
    (bench.folder / "app").write_bytes(specimen().read_bytes()[:9000])
    result = bench.run(GOOD, binary="app")
    assert_refused(result.code, result.output, "neither a whole ELF program")


@pytest.mark.needs("qemu")
def test_a_hard_float_binary_on_a_cpu_with_no_vfp(bench):
    program = bytearray(specimen("armv7").read_bytes())
    program[37] = 4  # e_flags: the hard-float ABI
    (bench.folder / "app").write_bytes(program)
    result = bench.run(GOOD, binary="app", target="qemu-a7-novfp")
    assert_refused(result.code, result.output, "needs VFP, which qemu-a7-novfp lacks")


def test_a_script_whose_interpreter_is_missing(bench):
    (bench.folder / "app").write_text("#!/opt/absent/python\n")
    result = bench.run(GOOD, binary="app")
    assert_refused(
        result.code, result.output, "needs the interpreter '/opt/absent/python', which local lacks"
    )
