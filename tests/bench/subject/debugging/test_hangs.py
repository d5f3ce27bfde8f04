"""Where each thread of a subject was when it missed its deadline."""

import json

import pytest

from support.bench import QUICK, in_process
from support.crashers import calls, crasher, own_calls

pytestmark = pytest.mark.needs("apt")
BUILDS = {
    "local": "host",
    "qemu-a7-exact": "thumb",
    "qemu-a53": "aarch64",
    "qemu-a53-exact/armv7": "thumb",
    "qemu-riscv64-exact": "riscv64",
}


def places(threads):
    """What each thread does, and its innermost call in the specimen."""
    return sorted((own_calls(thread)[0], thread["doing"].split(",")[0]) for thread in threads)


@pytest.mark.parametrize(
    "target", ["local", "qemu-a7-exact", "qemu-a53-exact/armv7", "qemu-riscv64-exact"]
)
def test_every_thread_has_its_backtrace_and_its_call_whether_or_not_it_is_traced(bench, target):
    result = bench.run(
        {"name": "traced", "kind": "memory"},
        {"name": "untraced", "kind": "startup", "cache": "warm"},
        target=target,
        binary=str(crasher(BUILDS[target]) / "crasher"),
        args="hang",
        timeout="0.1 s" if "exact" in target else "3 s",
    )
    events, hang, spin, lock = calls("await_events", "hang", "spin", "take_lock")
    for scenario in result.record["scenarios"]:
        assert "printed no line matching" in scenario["reason"]
        assert "crash" not in scenario["details"]
        threads = scenario["details"]["hang"]
        assert places(threads) == [
            (events, "waits in epoll_pwait"),
            (hang, "waits in read"),
            (spin, "running"),
            (lock, "waits in futex"),
            (lock, "waits in futex"),
        ]
        assert len({thread["process_id"] for thread in threads}) == 2
        assert all(thread["registers"] for thread in threads)
    assert "waits in read, on a pipe (descriptor " in result.output


def test_looking_at_a_hang_does_not_change_how_the_subject_ends():
    """It would exit with 9 if its epoll_wait were seen to be interrupted."""
    program = crasher("host") / "crasher"
    _, output = in_process("exec", "--json", "--target=local", "--timeout=0.5s", program, "events")
    result = json.loads(output)
    assert (result["timed_out"], result["exit_code"], result["crash"]) == (True, None, None)
    assert len(result["hang"]) == 1


@pytest.mark.parametrize("target", ["local", "qemu-a53"])
def test_a_python_test_that_times_out_records_the_hang(pytester, target):
    pytester.makepyfile(f"""
        import pytest
        from hilbench.fixtures import SubjectTimeout

        PROGRAM = "{crasher(BUILDS[target]) / "crasher"}"

        def test_fails(hil_target):
            hil_target.start("events", binary=PROGRAM, ready="READY").ask("x", timeout=1)

        @pytest.mark.parametrize("traced", [True, False])
        def test_expects_it(hil_target, traced):
            subject = hil_target.start("events", binary=PROGRAM, ready="READY", traced=traced)
            with pytest.raises(SubjectTimeout):
                subject.wait(timeout=0.5)
            assert subject.stop(timeout=0.5).signal in ("SIGTERM", "SIGKILL")
    """)
    options = ("--hil-target", target, "--hil-out", "out")
    pytester.runpytest_subprocess(*QUICK, *options).assert_outcomes(failed=1, passed=2)
    failed, *passed = json.loads((pytester.path / "out/record.json").read_text())["scenarios"]
    assert places(failed["details"]["hang"]) == [(*calls("await_events"), "waits in epoll_pwait")]
    assert not any("hang" in scenario["details"] for scenario in passed)
