"""ARMv7 threads under a 64-bit kernel, and those of an ABI that the probe cannot follow."""

import contextlib
import functools
import re
import struct
import subprocess
from importlib.resources import files
from pathlib import Path

import pytest

from hilbench._probe.program import SOURCE, probe_program
from hilbench._probe.script import Script, Tracing
from hilbench._subject.payload import FOLDER, Payload
from hilbench._targets import find_target
from hilbench_toolchain.compiler import compile_static
from support.bench import HOST_ARCH, MIB, specimen

FAR = 5 << 30
PAGE = 4096
MEMORY = {"kind": "memory", "requests": "requests.txt", "limits": {"peak_rss": "100 MiB"}}
LATENCY = {"kind": "latency", "requests": "requests.txt", "limits": {"latency_p99": "20 s"}}
on_x86_64 = pytest.mark.skipif(HOST_ARCH != "x86_64", reason="the code is for x86")


def call_numbers(machine):
    header = files("ziglang") / f"lib/libc/include/{machine}-linux-musl/bits/syscall.h"
    defined = re.findall(r"#define __NR_(\w+)\s+(\d+)\s", header.read_text())
    return {name: int(number) for name, number in defined}


def test_each_armv7_call_that_the_probe_knows_has_its_aarch64_call():
    arm, aarch64 = call_numbers("arm"), call_numbers("aarch64")
    table = (SOURCE / "architecture_aarch32_calls.h").read_text()
    rows = re.findall(r"\[(\d+)\] = SYS_(\w+),(?: +/\* (\w+) \*/)?", table)
    listed = {own_name or name: int(number) for number, name, own_name in rows}
    sources = "".join(path.read_text() for path in SOURCE.glob("*.[ch]"))
    known = set(re.findall(r"(?:\bSYS_|\bCALL\(|\bROW\()(\w+)", sources))
    shared = {name for name, number in arm.items() if number >= 424 and aarch64.get(name) == number}
    assert listed == {
        name: arm[name] for name in arm.keys() & (known | aarch64.keys()) - shared
    } | {name: arm[name] for name in listed}


@pytest.fixture(scope="module")
def guest(tmp_path_factory):
    """A 64-bit guest with two ARMv7 programs."""
    file_calls = compile_static("file-calls", [Path(__file__).with_name("file_calls.c")], "armv7")
    with (
        contextlib.closing(find_target("qemu-a53")) as target,
        target.session(tmp_path_factory.mktemp("logs")) as probe,
    ):
        Payload(specimen("armv7"), [file_calls]).deploy(probe, FOLDER)
        yield probe


def run_in_shell(probe, command, *steps, tracing=Tracing.ON):
    """The shell is the guest's own, so the tree has processes of both ABIs."""
    script = Script(FOLDER, 60, tracing=tracing)
    for step in steps:
        script.add(*step)
    script.spawn(["sh", "-c", f"{command}; exit $?"], {})
    script.await_exit()
    if ("count-writes",) in steps:
        script.add("report-writes")
    return probe.run(script)


@pytest.mark.needs("qemu")
class TestArmv7UnderAarch64:
    @pytest.fixture
    def run(self, guest):
        run = functools.partial(run_in_shell, guest)
        assert run("./file-calls make").exit_code == 0
        return run

    def test_each_form_of_read_gives_its_range(self, run):
        trace = run("./file-calls read", ("watch-file", "data"))
        ranges = [(read.start, read.end - read.start) for read in trace.file_access.reads]
        assert (trace.exit_code, ranges) == (
            0,
            [(0, 10), (MIB, 43), (FAR, 20), (FAR + MIB, 43), (FAR + 2 * MIB, 30), (2 * MIB, 50)],
        )

    @pytest.mark.parametrize(("size", "is_cut"), [(FAR, True), (FAR + PAGE, False)])
    def test_a_mapping_s_offset_is_in_pages(self, run, size, is_cut):
        trace = run("./file-calls map", ("watch-file", "data"), ("cut-when-mapped", size))
        assert (trace.file_access.mapped, trace.file_access.touched) == (True, is_cut)
        crashes = [(crash.signal, crash.offset, crash.in_child) for crash in trace.all_crashes]
        assert crashes == [("SIGBUS", FAR, True)] * is_cut

    def test_each_form_of_write_is_counted_at_its_offset(self, run):
        trace = run("./file-calls write", ("count-writes",))
        assert (trace.exit_code, list(trace.life.written.values())) == (0, [4 * PAGE])

    @pytest.mark.parametrize(
        ("step", "inside", "outside"),
        [("read", False, False), ("creat", True, False), ("mkdir", False, True)],
    )
    def test_calls_that_aarch64_lacks_have_their_effects(self, run, step, inside, outside):
        trace = run(f"./file-calls {step}", ("follow-effects",))
        assert (trace.exit_code, trace.effects) == (0, (inside, outside))

    def test_a_spike_is_seen_and_other_calls_do_not_stop_it(self, run):
        trace = run(f"./specimen spike={20 * MIB} writes=2000", ("measure-memory", False, False))
        assert 20 * MIB < trace.peak.rss < 24 * MIB
        assert trace.tracing.stops < 200

    @pytest.mark.parametrize(
        ("steps", "exit_codes"),
        [
            ("catch=0 segv", [0]),
            ("altstack catch=3 segv", [3]),
            ("catch=panic segv", [2]),
            ("catch=jump segv say=on", []),
            ("catch=throw segv say=on", []),
        ],
    )
    def test_an_exit_from_a_handler_is_told_from_a_recovery(self, run, steps, exit_codes):
        trace = run(f"./specimen {steps}")
        assert not trace.timed_out
        assert [crash.handler_exit_code for crash in trace.all_crashes] == exit_codes

    def test_an_ignored_signal_interrupts_no_wait(self, run):
        trace = run("./specimen epoll epoll epoll")
        assert (trace.exit_code, trace.stderr.content) == (0, b"")

    @pytest.mark.parametrize("tracing", [Tracing.ON, Tracing.OFF])
    @pytest.mark.parametrize(("step", "listens"), [("serve", True), ("hang", False)])
    def test_what_it_waits_for_is_known(self, guest, tracing, step, listens):
        script = Script(FOLDER, 60, tracing=tracing)
        script.spawn(["./specimen", "say=READY", step], {})
        script.await_ready()
        script.settle()
        script.add("timeout", 10_000_000)
        script.add("await-end", False)
        trace = guest.run(script)
        assert (trace.timed_out, trace.listening_at_timeout) == (True, listens)


@pytest.mark.needs("qemu")
def test_a_32_bit_probe_skips_a_64_bit_program(monkeypatch, tmp_path):
    monkeypatch.setattr("hilbench._targets.qemu.probe_program", lambda _: probe_program("armv7"))
    measure = ("measure-memory", False, False)
    with contextlib.closing(find_target("qemu-a53")) as target, target.session(tmp_path) as probe:
        probe.make_folder(FOLDER)
        assert "ran a 64-bit program" in run_in_shell(probe, "true", measure).skip_reason
        unobserved = run_in_shell(probe, "true")
        assert (unobserved.exit_code, unobserved.skip_reason) == (0, None)


def x86_program(path, bits, code):
    """The smallest ELF file that holds that machine code."""
    base = 0x400000
    if bits == 32:
        size = 84
        header = struct.pack("<HHIIIIIHHH6x", 2, 3, 1, base + size, 52, 0, 0, 52, 32, 1)
        segment = struct.pack("<8I", 1, 0, base, base, *[size + len(code)] * 2, 5, PAGE)
    else:
        size = 120
        header = struct.pack("<HHIQQQIHHH6x", 2, 62, 1, base + size, 64, 0, 0, 64, 56, 1)
        segment = struct.pack("<2I6Q", 1, 5, 0, base, base, *[size + len(code)] * 2, PAGE)
    path.write_bytes(b"\x7fELF" + bytes([bits // 32, 1, 1]) + bytes(9) + header + segment + code)
    path.chmod(0o755)
    with contextlib.suppress(OSError):
        if subprocess.run([path]).returncode == 0:
            return path
    pytest.skip("this kernel runs no i386 code")


EXIT = bytes.fromhex("b801000000 31db cd80")  # exit(0), by int 0x80


def run_before_the_specimen(bench, helper, *scenarios):
    wrapper = bench.folder / "wrapper"
    wrapper.write_text(f"#!/bin/sh\n./{helper.name}; exec ./specimen say=READY serve echo\n")
    return bench.run(*scenarios, binary="wrapper", files=[helper.name, str(specimen())])


@on_x86_64
@pytest.mark.parametrize("bits", [32, 64])
def test_i386_calls_skip_only_what_rests_on_calls(bench, bits):
    helper = x86_program(bench.folder / "helper", bits, EXIT)
    result = run_before_the_specimen(bench, helper, MEMORY, LATENCY)
    assert (result["s1"]["verdict"], result["s2"]["verdict"]) == ("skipped", "pass"), result.output
    assert "ran 32-bit code" in result["s1"]["reason"]


@on_x86_64
def test_an_i386_program_that_exits_from_its_fault_handler_is_no_pass(bench):
    handler = 0x400000 + 84 + 19
    # signal(SIGSEGV, handler), and a load from address 0.
    code = bytes.fromhex("b830000000 6a0b5b b9") + handler.to_bytes(4, "little")
    code += bytes.fromhex("cd80 31c0 8b00") + EXIT
    result = run_before_the_specimen(bench, x86_program(bench.folder / "helper", 32, code), LATENCY)
    assert result.scenario["verdict"] == "skipped", result.output
    assert "ran 32-bit code" in result.scenario["reason"]
