"""Several targets at once. A run has a process for each, so that none can stall or take down another."""

import contextlib
import logging
import multiprocessing
import multiprocessing.connection
import signal
import sys
import traceback
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from multiprocessing.process import BaseProcess

from hilbench._run.qualification import Qualification
from hilbench._targets.base import Target
from hilbench_base.errors import BenchError, HilbenchError, UsageError, as_bench_errors
from hilbench_base.processes import die_with_parent
from hilbench_base.progress import name_progress

_log = logging.getLogger("hilbench")
_TIME_TO_CLEAN_UP = 120
_MOST_THREADS = 32


def run_whole(qualification: Qualification) -> None:
    try:
        qualification.prepare()
        for name in qualification.scenarios:
            qualification.run(name)
    except KeyboardInterrupt:
        _log.info("interrupted")
    finally:
        qualification.finish()


def run_side_by_side(qualifications: Sequence[Qualification], jobs: int) -> set[int]:
    """Returns the exit codes of the errors that stopped any of them."""
    tie = die_with_parent()

    def in_child(qualification: Qualification) -> None:
        tie()
        # Ctrl-C reaches it once, as SIGTERM from its parent. A second would cut the cleaning short.
        signal.signal(signal.SIGINT, lambda *_: None)
        signal.signal(signal.SIGTERM, signal.default_int_handler)
        name_progress(qualification.target.name)
        try:
            with as_bench_errors():
                run_whole(qualification)
        except HilbenchError as error:
            _log.info("%s", error)
            sys.exit(error.exit_code)
        except Exception:
            traceback.print_exc()
            sys.exit(BenchError.exit_code)

    started: list[BaseProcess] = []
    running: dict[int, BaseProcess] = {}

    def wait_for_fewer_than(count: int) -> None:
        while len(running) >= count:
            multiprocessing.connection.wait(running)
            for sentinel in [
                sentinel for sentinel, process in running.items() if not process.is_alive()
            ]:
                del running[sentinel]

    try:
        for qualification in qualifications:
            wait_for_fewer_than(jobs)
            process = multiprocessing.get_context("fork").Process(
                target=in_child, args=[qualification]
            )
            process.start()
            started.append(process)
            running[process.sentinel] = process
        wait_for_fewer_than(1)
    except KeyboardInterrupt:
        for each in running.values():
            each.terminate()
        for each in running.values():
            each.join(_TIME_TO_CLEAN_UP)
            each.kill()
    # One that was killed or interrupted has left a record that says incomplete.
    return {process.exitcode or 0 for process in started} & {
        UsageError.exit_code,
        BenchError.exit_code,
    }


def states(targets: Sequence[Target]) -> list[str]:
    def state(target: Target) -> str:
        try:
            with contextlib.closing(target):
                return target.state()
        except HilbenchError as error:
            return f"unreachable: {error}"

    with ThreadPoolExecutor(_MOST_THREADS) as pool:
        return list(pool.map(state, targets))
