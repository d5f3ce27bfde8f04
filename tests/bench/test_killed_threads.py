"""When one thread ends a process, the others are killed even while the tracer has them stopped.

Each subject meets that race in about one run of ten, so it runs many times.
"""

import signal

import pytest

from bench_support import specimen
from hilbench._probe.script import Script, Tracing
from hilbench._targets.local import LocalTarget


@pytest.fixture(scope="module")
def run_traced(tmp_path_factory):
    program = str(specimen())
    with LocalTarget().session(tmp_path_factory.mktemp("logs")) as probe:

        def run(steps):
            script = Script(".", 30, tracing=Tracing.ON)
            script.measure_memory()
            script.spawn([program, *steps.split()], {})
            script.await_exit()
            script.stop(0, 30)
            trace = probe.run(script)
            assert (trace.error, trace.exit_code) == (None, 0)
            return trace

        yield run


@pytest.mark.parametrize("handler", ["delegate", "delegate-busy"])
def test_a_thread_that_is_killed_in_its_handler_has_crashed(run_traced, handler):
    for _ in range(150):
        crashes = run_traced(f"catch={handler} segv").all_crashes
        assert [(crash.signal, crash.address, crash.handler_exit_code) for crash in crashes] == [("SIGSEGV", 8, 0)]


def test_a_thread_that_faults_by_design_has_not(run_traced):
    for _ in range(30):
        assert run_traced("catch=call-and-jump meanwhile segv").all_crashes == []


def test_a_child_is_not_left_stopped_when_its_parent_is_killed_in_the_fork(run_traced):
    for _ in range(150):
        assert run_traced("meanwhile spawn").stopped_by != signal.SIGKILL
