"""What the probe and the guest must do differently on RISC-V."""

import contextlib

import pytest

from hilbench._probe.script import Script, Tracing
from hilbench._subject.payload import FOLDER, Payload
from hilbench._targets import find_target
from hilbench_base.architectures import check_release
from hilbench_base.errors import BenchError
from support.bench import MIB, specimen

in_guest = pytest.mark.needs("qemu")


@pytest.fixture(scope="module")
def guest(tmp_path_factory):
    with (
        contextlib.closing(find_target("qemu-riscv64")) as target,
        target.session(tmp_path_factory.mktemp("logs")) as probe,
    ):
        Payload(specimen("riscv64"), []).deploy(probe, FOLDER)
        yield target.describe(probe), probe


def run(guest, command, *steps):
    script = Script(FOLDER, 60, tracing=Tracing.ON)
    for step in steps:
        script.add(*step)
    script.spawn(command.split(), {})
    script.await_exit()
    if ("count-writes",) in steps:
        script.add("report-writes")
    return guest[1].run(script)


@in_guest
def test_the_cpu_is_discovered_and_is_plain_rv64gc(guest):
    info, _ = guest
    assert (info.arch, info.cpu, info.cores) == ("riscv64", "rv64imafdc", 2)
    assert {*"imafdc", "zicsr"} < set(info.cpu_features)
    assert {"v", "zba", "zbb"}.isdisjoint(info.cpu_features)


@in_guest
@pytest.mark.parametrize("cores", ["1", "2"])
def test_a_sleep_ends_on_each_core_of_the_restored_guest(guest, cores):
    assert run(guest, f"taskset {cores} sleep 0.01").exit_code == 0


@in_guest
def test_a_call_keeps_its_first_argument_which_is_here_a_descriptor(guest):
    trace = run(guest, "dd if=/dev/zero of=data bs=4096 count=3 conv=fsync", ("count-writes",))
    assert list(trace.life.written.values()) == [3 * 4096]
    trace = run(guest, "dd if=data of=/dev/null bs=10 skip=2 count=1", ("watch-file", "data"))
    assert [(read.start, read.end) for read in trace.file_access.reads] == [(20, 30)]


@in_guest
def test_a_spike_is_seen_and_other_calls_do_not_stop_it(guest):
    steps = f"spike={20 * MIB} writes=2000"
    trace = run(guest, f"./specimen {steps}", ("measure-memory", False, False))
    assert 20 * MIB < trace.peak.rss < 24 * MIB
    assert trace.tracing.stops < 200


@in_guest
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
def test_an_exit_from_a_handler_is_told_from_a_recovery(guest, steps, exit_codes):
    trace = run(guest, f"./specimen {steps}")
    assert not trace.timed_out
    assert [crash.handler_exit_code for crash in trace.all_crashes] == exit_codes


@in_guest
def test_an_ignored_signal_interrupts_no_wait(guest):
    trace = run(guest, "./specimen epoll epoll epoll")
    assert (trace.exit_code, trace.stderr.content) == (0, b"")


def test_a_kernel_whose_calls_cannot_be_followed_is_refused():
    with pytest.raises(BenchError, match=r"Linux 4\.17, and on riscv64 hilbench needs 5\.3"):
        check_release("riscv64", "4.17.0-k510")
    check_release("riscv64", "5.10.4-tag-")
    check_release("armv7", "3.10.65")
