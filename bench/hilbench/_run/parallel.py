"""Several targets at once. Each has a process, so that none can stall or take down another."""

import contextlib
import logging
import multiprocessing
import multiprocessing.connection
import signal
import sys
import traceback
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from multiprocessing.process import BaseProcess

from hilbench._run.qualification import Qualification
from hilbench._targets.base import Target
from hilbench_base.errors import BenchError, HilbenchError, UsageError, as_bench_errors
from hilbench_base.processes import die_with_parent
from hilbench_base.progress import name_progress

_log = logging.getLogger("hilbench")
_SECONDS_TO_CLEAN_UP = 120
_MOST_THREADS = 32


def run_all_scenarios(qualification: Qualification) -> None:
    """One target's whole run. After Ctrl-C it still finishes, with what it has."""
    try:
        qualification.prepare()
        for name in qualification.scenarios:
            qualification.run(name)
    except KeyboardInterrupt:
        _log.info("interrupted")
    finally:
        qualification.finish()


def run_in_parallel(qualifications: Sequence[Qualification], jobs: int) -> set[int]:
    """Runs at most `jobs` at a time. Returns the exit codes of the errors that stopped any."""
    context = multiprocessing.get_context("fork")
    tie_to_parent = die_with_parent()
    processes: list[BaseProcess] = []
    try:
        for qualification in qualifications:
            _wait_until_fewer_run(processes, jobs)
            process = context.Process(target=_run_in_child, args=[qualification, tie_to_parent])
            process.start()
            processes.append(process)
        _wait_until_fewer_run(processes, 1)
    except KeyboardInterrupt:
        _stop([process for process in processes if process.is_alive()])
    # One that was killed or interrupted has left a record that says incomplete.
    exit_codes = {process.exitcode or 0 for process in processes}
    return exit_codes & {UsageError.exit_code, BenchError.exit_code}


def _run_in_child(qualification: Qualification, tie_to_parent: Callable[[], None]) -> None:
    tie_to_parent()
    # Ctrl-C reaches it once, as SIGTERM from its parent. A second would cut the cleaning short.
    signal.signal(signal.SIGINT, lambda *_: None)
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    name_progress(qualification.target.name)
    try:
        with as_bench_errors():
            run_all_scenarios(qualification)
    except HilbenchError as error:
        _log.info("%s", error)
        sys.exit(error.exit_code)
    except Exception:
        traceback.print_exc()
        sys.exit(BenchError.exit_code)


def _wait_until_fewer_run(processes: Sequence[BaseProcess], count: int) -> None:
    while True:
        running = [process.sentinel for process in processes if process.is_alive()]
        if len(running) < count:
            return
        multiprocessing.connection.wait(running)


def _stop(processes: Sequence[BaseProcess]) -> None:
    for process in processes:
        process.terminate()
    for process in processes:
        process.join(_SECONDS_TO_CLEAN_UP)
        process.kill()


def target_states(targets: Sequence[Target]) -> list[str]:
    """Whether each is free, held or unreachable. They are asked all at once."""

    def state(target: Target) -> str:
        try:
            with contextlib.closing(target):
                return target.state()
        except HilbenchError as error:
            return f"unreachable: {error}"

    with ThreadPoolExecutor(_MOST_THREADS) as pool:
        return list(pool.map(state, targets))
