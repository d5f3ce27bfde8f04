"""Kernels that trace in another way than today's, or lack seccomp, inotify or namespaces."""

import contextlib
import json
import shutil

import pytest

from hilbench._probe.script import Script, Tracing
from hilbench._subject.payload import FOLDER, Payload
from hilbench._targets import find_target
from support.bench import MIB, in_process, specimen
from support.old_kernels import lack_here

MEMORY = {"kind": "memory", "requests": "requests.txt", "limits": {"peak_rss": "100 MiB"}}
FAULT = {"kind": "fault", "requests": "requests.txt"}
ECHO = 'while read -r line; do echo "$line"; done'


@pytest.fixture
def linux_4_4(monkeypatch):
    lack_here(monkeypatch, LINUX_4_4="1")


@pytest.mark.slow
@pytest.mark.usefixtures("linux_4_4")
class TestLinux44:
    def test_an_entry_stop_is_not_taken_for_the_return(self, bench):
        """If it were, the subject would run past its ready line, and its memfd would be missed."""
        result = bench.run(
            MEMORY
            | {"args": f"first-page={MIB} say=READY fill serve echo"}
            | {"limits": {"populated": "90 %"}},
            MEMORY
            | {"args": f"memfd say=READY serve write={MIB} echo", "limits": {"growth": "1 MiB"}},
        )
        assert result["s1"]["measurements"]["populated"]["value"] < 0.01, result.output
        assert result["s2"]["measurements"]["growth"]["value"] >= 4 * MIB

    def test_a_fault_s_evidence_needs_no_inotify(self, bench):
        cut = FAULT | {"fault": "truncated-after-ready", "file": "model.bin"}
        result = bench.run(cut, args="map=model.bin say=READY serve sum")
        assert (result.scenario["verdict"], result.scenario["outcome"]) == ("fail", "crashes")

    @pytest.mark.parametrize(
        ("making", "has_inotify", "outcome"),
        [
            (": >>up", True, "survives"),
            (": >>up", False, "survives"),
            ("[ -e up ] || : >up; : <up; : >>other", False, "hangs"),
        ],
    )
    def test_a_ready_file_that_is_only_opened_again_is_seen(
        self, bench, monkeypatch, making, has_inotify, outcome
    ):
        if not has_inotify:
            monkeypatch.setenv("NO_INOTIFY", "1")
        (bench.folder / "app").write_text(f"#!/bin/sh\n{making}; {ECHO}\n")
        timeout = "1 s" if outcome == "hangs" else "30 s"
        result = bench.run(
            FAULT | {"fault": "killed-and-restarted"},
            binary="app",
            ready=None,
            ready_file="up",
            timeout=timeout,
        )
        assert result.scenario["outcome"] == outcome, result.output


@pytest.fixture(scope="module")
def minimal(tmp_path_factory):
    """Linux 5.10 on ARMv7, with no seccomp."""
    with (
        contextlib.closing(find_target("qemu-a7-minimal")) as target,
        target.session(tmp_path_factory.mktemp("logs")) as probe,
    ):
        Payload(specimen("armv7")).deploy(probe, FOLDER)
        yield probe


@pytest.mark.needs("qemu")
@pytest.mark.parametrize("tracing", [Tracing.ON, Tracing.OFF])
class TestNoCallNumberInProc:
    @pytest.mark.parametrize(
        ("command", "listens"),
        [
            ("exec ./specimen say=READY serve", True),
            ("echo READY; read -t 99 line", True),
            ("exec ./specimen say=READY hang", False),
            ("exec ./specimen say=READY sleep=99000", False),
        ],
    )
    def test_what_it_waits_for_is_known(self, minimal, tracing, command, listens):
        script = Script(FOLDER, 60, tracing=tracing)
        script.spawn(["sh", "-c", command], {})
        script.await_ready()
        script.settle()
        script.add("timeout", 10_000_000)
        script.add("await-end", False)
        trace = minimal.run(script)
        assert (trace.timed_out, trace.listening_at_timeout) == (True, listens)

    def test_a_request_s_process_may_leave_an_idle_child(self, minimal, tracing):
        script = Script(FOLDER, 60, tracing=tracing)
        script.add("expect-output-file", "out")
        script.run(["sh", "-c", "./specimen daemon; printf done >out"], {}, b"", [0])
        trace = minimal.run(script)
        assert ([reply.text for reply in trace.replies], trace.timed_out) == (["done"], False)

    def test_asking_interrupts_no_wait(self, minimal, tracing):
        """Nor does an ignored signal. The specimen exits with an error at EINTR."""
        script = Script(FOLDER, 60, tracing=tracing)
        script.spawn(["./specimen", "sleep=50", "epoll", "epoll", "say=done"], {})
        script.linger(30, 30)
        script.await_exit()
        trace = minimal.run(script)
        assert (trace.exit_code, trace.stdout.content) == (0, b"done\n")


@pytest.mark.needs("qemu")
def test_a_root_needs_neither_seccomp_nor_namespaces(tmp_path):
    (tmp_path / "bin").mkdir()
    shutil.copy(specimen("armv7"), tmp_path / "bin")
    (tmp_path / "name").write_text("inside\n")
    steps = ("load=/name", "say=inside", f"spike={8 * MIB}", "catch=3", "segv")
    options = ("--target", "qemu-a7-minimal", "--json", "--root", tmp_path)
    code, output = in_process("exec", *options, "--", "/bin/specimen", *steps)
    assert code == 0, output
    result = json.loads(output.splitlines()[-1])
    assert ("inside" in result["stdout"], result["crash"]["handler_exit_code"]) == (True, 3)
    assert 8 * MIB < result["peak_rss"] < 9 * MIB


@pytest.mark.needs("qemu")
def test_a_subject_s_own_use_of_ptrace_is_seen_without_seccomp(minimal):
    """Or else a subject that aborts for want of it would be blamed."""
    script = Script(FOLDER, 60)
    script.notice_escape()
    script.spawn(["./specimen", "trace-me"], {})
    script.await_exit()
    assert minimal.run(script).tracing.uses_ptrace


def test_work_after_a_fault_is_seen_where_the_kernel_counts_no_reads(bench, monkeypatch):
    lack_here(monkeypatch, MISSING="/io")
    result = bench.run(
        MEMORY | {"args": "catch=throw segv in-thread load=model.bin exit=2"},
        MEMORY | {"args": "catch=throw segv exit=2"},
    )
    assert "the subject exited with 2" in result["s1"]["reason"], result.output
    assert "died of SIGSEGV" in result["s2"]["reason"]


def test_a_copy_of_a_mapped_file_is_found_without_smaps(bench, monkeypatch):
    lack_here(monkeypatch, MISSING="smaps")
    cut = FAULT | {"fault": "truncated-after-ready", "file": "model.bin"}
    result = bench.run(
        cut | {"args": "map=model.bin copy say=READY serve sum"},
        cut | {"args": "map=model.bin sum say=READY serve first=1"},
    )
    assert (result["s1"]["verdict"], result["s2"]["verdict"]) == ("pass", "skipped"), result.output
