"""Which architecture a subject runs as, on a target that has two."""

import json
from types import SimpleNamespace

import pytest

from hilbench._record.target_info import TargetInfo
from hilbench._results.comparison import target_differences
from hilbench._run.subject_arch import arch_to_build, archs_as_built
from hilbench._subject.compat import why_no_armv7
from hilbench._suite.suite import load_suite
from hilbench._targets import find_target, find_targets
from hilbench._targets.connector import Connector
from hilbench._targets.discovery import arch_of
from hilbench_base.errors import UsageError
from support.bench import HOST_ARCH, MIB, in_process, specimen

START = {"kind": "startup", "runs": 1, "limits": {"startup_p95": "60 s"}}
MEMORY = {"kind": "memory", "requests": "requests.txt", "limits": {"peak_rss": "4 MiB"}}
BOTH = {"armv7": "a", "aarch64": "b"}


def suite_of(bench, **subject):
    return load_suite(bench.write(START, **subject))


@pytest.mark.parametrize(
    ("suffix", "subject", "arch"),
    [
        ("", {"binary": BOTH}, "aarch64"),
        ("/armv7", {"binary": BOTH}, "armv7"),
        ("/ARMv7", {"binary": "a"}, "armv7"),
        ("", {"binary": {"armv7": "a"}}, "armv7"),
        ("", {"binary": "/a", "root": {"armv7": "."}}, "armv7"),
    ],
)
def test_the_native_one_is_built_unless_the_name_or_the_suite_says_otherwise(
    bench, suffix, subject, arch
):
    assert arch_to_build(suite_of(bench, **subject), find_target(f"qemu-a53{suffix}")) == arch


def test_a_choice_that_cannot_be_met_is_refused(bench):
    only_armv7 = suite_of(bench, binary={"armv7": "a"})
    for name, problem in [
        ("qemu-a53/aarch64", "none is given for aarch64"),
        ("qemu-a7/aarch64", "it can run only armv7"),
        ("qemu-a53/arm7", "unknown architecture in 'qemu-a53/arm7'; did you mean 'armv7'"),
        ("sim-rpi3", "its timing model knows only aarch64 instructions"),
        ("sim-rpi3/armv7", "its timing model knows only aarch64 instructions"),
    ]:
        with pytest.raises(UsageError, match=problem):
            arch_to_build(only_armv7, find_target(name))


def test_a_path_for_every_architecture_is_of_that_of_its_programs(bench):
    target, armv7 = find_target("qemu-a53"), str(specimen("armv7"))
    (bench.folder / "script").write_text("#!/bin/sh\n")
    for subject, arch in [
        ({"binary": armv7}, "armv7"),
        ({"binary": "script", "files": [armv7]}, "armv7"),
        ({"binary": "script"}, "aarch64"),
        ({"binary": {"aarch64": "script"}, "files": [armv7]}, "aarch64"),
    ]:
        assert archs_as_built(suite_of(bench, **subject), target, "aarch64") == [arch]
    with pytest.raises(UsageError, match="is built for armv7, and is given here for aarch64"):
        archs_as_built(suite_of(bench, binary={"aarch64": armv7}), target, "aarch64")


def test_tags_and_addresses_take_an_architecture_too(tmp_path):
    lab = tmp_path / "lab.yaml"
    lab.write_text("targets:\n  pi: {ssh: pi@127.0.0.1, tags: [all]}\n")
    targets = find_targets(["all", "all/armv7", "ssh://pi@127.0.0.1:22/armv7"], lab)
    assert [(target.name, target.chosen_arch) for target in targets] == [
        ("pi", None),
        ("pi/armv7", "armv7"),
        ("ssh://pi@127.0.0.1:22/armv7", "armv7"),
    ]


@pytest.mark.parametrize(
    ("machine", "archs"),
    [("aarch64", ["aarch64", "armv7"]), ("armv8l", ["armv7", "aarch64"]), ("armv7l", ["armv7"])],
)
def test_a_board_s_default_is_what_uname_says(monkeypatch, machine, archs):
    probe = SimpleNamespace(describe=lambda: {"machine": machine})
    monkeypatch.setattr(Connector, "connection", lambda self: SimpleNamespace(probe=probe))
    board = find_target("ssh://pi@127.0.0.1")
    board._connector.arch = arch_of(machine)
    assert board.subject_archs() == archs


def test_runs_that_differ_in_either_architecture_are_unlike():
    def differences(old, new):
        infos = (
            TargetInfo(name="pi", arch=arch, kernel_arch=kernel) for arch, kernel in (old, new)
        )
        return target_differences(*infos)

    assert differences(("aarch64", "aarch64"), ("armv7", "aarch64")) == [
        "arch was aarch64, is armv7"
    ]
    assert differences(("armv7", "armv7"), ("armv7", "aarch64")) == [
        "the kernel was armv7, is aarch64"
    ]
    assert differences(("armv7", None), ("armv7", "aarch64")) == []


@pytest.mark.skipif(HOST_ARCH != "x86_64", reason="the host must be unable to run ARMv7")
def test_a_kernel_that_cannot_run_armv7_is_found_by_trying(tmp_path):
    target = find_target("local")
    with target.session(tmp_path) as probe:
        why = why_no_armv7(probe, target.describe(probe))
    assert "CONFIG_COMPAT" in why or "binfmt_misc" in why


@pytest.mark.needs("qemu")
def test_a_suite_runs_as_armv7_and_is_no_baseline_for_aarch64(bench):
    binaries = {arch: str(specimen(arch)) for arch in ("armv7", "aarch64")}
    result = bench.run(
        MEMORY,
        target="qemu-a53",
        binary={"armv7": binaries["armv7"]},
        build="echo $HILBENCH_ARCH >built",
        args=f"say=READY serve 3:spike={6 * MIB} echo",
    )
    assert (result.code, (bench.folder / "built").read_text()) == (1, "armv7\n"), result.output
    assert 6 * MIB < result.value("peak_rss") < 7 * MIB
    target = result.record["target"]
    assert (target["arch"], target["kernel_arch"]) == ("armv7", "aarch64")
    assert "armv7 under an aarch64 kernel" in result.output
    assert "armv7 under an aarch64 kernel" in (result.folder / "report.html").read_text()
    assert in_process("verify", result.folder)[0] == 0

    baseline = result.folder.rename(bench.folder / "baseline")
    native = bench.run(MEMORY, target="qemu-a53", binary=binaries, options=["--baseline", baseline])
    assert (native.code, "arch was armv7, is aarch64" in native.output) == (2, True), native.output


@pytest.mark.needs("qemu", "apt")
def test_a_hard_float_program_runs_with_its_libraries_or_its_root(tmp_path):
    root = tmp_path / "root"
    assert in_process("debian", "busybox", "--arch", "armv7", "--bare", "--out", root)[0] == 0
    busybox, asking = root / "bin/busybox", ("awk", "BEGIN { print 1.5 * 3 }")

    def execute(*options):
        return in_process("exec", "--target", "qemu-a53", "--json", *options, *asking)

    code, output = execute("--", busybox)
    assert (code, "built for hard-float glibc, and the target has no usual" in output) == (2, True)
    for options in (("--library", root, "--", busybox), ("--root", root, "--", "/bin/busybox")):
        code, output = execute(*options)
        assert (code, json.loads(output.splitlines()[-1])["stdout"]) == (0, "4.5\n"), output
