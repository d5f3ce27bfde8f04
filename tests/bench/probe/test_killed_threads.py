"""When one thread ends a process, the others are killed even while the tracer has them stopped.

Each subject meets that race in only a few runs of a hundred, so it runs many times.
"""

import contextlib
import signal

import pytest

from hilbench._probe.script import Script, Tracing
from hilbench._run.preflight import check_deployment, plan_deployment
from hilbench._subject.testbed import FOLDER
from hilbench._targets import find_target
from support.bench import specimen_for


@pytest.fixture
def run_traced(tmp_path):
    def run(steps, *, times, on="local"):
        target = cleanup.enter_context(contextlib.closing(find_target(on)))
        probe = cleanup.enter_context(target.session(tmp_path))
        deployment = plan_deployment(target, specimen_for(on), (), ())
        info = target.describe(probe)
        check_deployment(deployment, target, info, probe)
        deployment.payload.deploy(probe, FOLDER)
        script = Script(FOLDER, 30, virtual=info.clock == "instructions", tracing=Tracing.ON)
        script.measure_memory()
        script.spawn([*deployment.payload.command, *steps.split()], {})
        script.await_exit()
        script.stop(0, 30)
        for _ in range(times):
            trace = probe.run(script)
            assert (trace.error, trace.exit_code) == (None, 0)
            yield trace

    with contextlib.ExitStack() as cleanup:
        yield run


@pytest.mark.parametrize("handler", ["delegate", "delegate-busy"])
def test_a_thread_that_is_killed_in_its_handler_has_crashed(run_traced, handler):
    for trace in run_traced(f"catch={handler} segv", times=150):
        crashes = trace.all_crashes
        assert [(crash.signal, crash.address, crash.handler_exit_code) for crash in crashes] == [
            ("SIGSEGV", 8, 0)
        ]


@pytest.mark.needs("qemu")
def test_a_thread_that_faults_by_design_has_not(run_traced):
    """On the instruction clock, where no stall of the host makes it look stuck in its handler."""
    for trace in run_traced("catch=wait-and-jump meanwhile segv", times=30, on="qemu-a7-exact"):
        assert trace.all_crashes == []


def test_a_child_is_not_left_stopped_when_its_parent_is_killed_in_the_fork(run_traced):
    for trace in run_traced("meanwhile spawn", times=150):
        assert trace.stopped_by != signal.SIGKILL
