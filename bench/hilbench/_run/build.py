"""A suite's build commands, run on the host."""

import logging
import os
import re
import sysconfig
from pathlib import Path

import filelock

from hilbench._suite.suite import Suite
from hilbench_base.architectures import Arch
from hilbench_base.cache import CacheError, cache_root, content_key, writing_to_cache
from hilbench_base.errors import BenchError
from hilbench_base.processes import ProgramTimeout, run_program

_log = logging.getLogger("hilbench")
_TIMEOUT = 3600  # seconds, for each command
_QUOTED_LINES = 10
_OUR_ERROR = re.compile(r"^(?:hilbench|clawtool): (.*)", re.MULTILINE)


def build_once(suite: Suite, arch: Arch, run_id: str, log: Path) -> None:
    """Builds the subject, unless another target of this run has built it for that architecture.

    Targets that run side by side share the build's folder, so they build one at a time.
    """
    if not suite.subject.build:
        return
    suite_path = str(suite.path.resolve())
    stamp = cache_root() / "builds" / content_key(suite_path, arch)
    with writing_to_cache():
        lock = filelock.FileLock(stamp.with_name(f"{content_key(suite_path)}.lock")).acquire()
    with lock:
        if not stamp.exists() or stamp.read_text() != run_id:
            _build(suite, arch, log)
            with writing_to_cache():
                stamp.write_text(run_id)


def _build(suite: Suite, arch: Arch, log: Path) -> None:
    # `clawtool` must be found even when the virtual environment was never activated.
    search_path = os.pathsep.join([sysconfig.get_path("scripts"), *os.get_exec_path()])
    environment = {**os.environ, "HILBENCH_ARCH": arch, "PATH": search_path}
    commands = suite.subject.build
    for index, command in enumerate(commands):
        _log.info("building %s: step %d of %d", suite.subject.name, index + 1, len(commands))
        log_start = log.stat().st_size if log.exists() else 0
        exit_code = _run_command(command, suite.path.absolute().parent, environment, log)
        if exit_code == 0:
            continue
        output = log.read_bytes()[log_start:].decode(errors="replace")
        if bench_error := _bench_error_in(output, exit_code):
            raise BenchError(f"build step {index + 1}: {bench_error}; see {log}")
        problem = f"exited with {exit_code}"
        if exit_code is None:
            problem = f"did not finish within {_TIMEOUT} s"
        last_lines = log.read_text(errors="replace").splitlines()[-_QUOTED_LINES:]
        message = "\n  ".join([f"the command {problem}; see {log}", *last_lines])
        raise suite.document.error(("subject", "build", index), message)


def _bench_error_in(output: str, exit_code: int | None) -> str | None:
    """What one of the bench's own commands said, if the fault was not the suite's.

    A full cache is known by its message too, since `make` would hide the exit code.
    """
    for message in _OUR_ERROR.findall(output):
        if exit_code == BenchError.exit_code or message.startswith(CacheError.OPENING):
            return str(message)
    return None


def _run_command(command: str, folder: Path, environment: dict[str, str], log: Path) -> int | None:
    """Its exit code, or None if it ran out of time."""
    with log.open("ab") as output, log.open(errors="replace") as reader:
        reader.read()

        def show_latest_line() -> None:
            if printed := reader.read().strip():
                _log.info("  %s", printed.splitlines()[-1])

        try:
            return run_program(
                ["sh", "-ec", command],
                _TIMEOUT,
                while_waiting=show_latest_line,
                cwd=folder,
                env=environment,
                stdout=output,
                stderr=output,
                start_new_session=True,
            ).exit_code
        except ProgramTimeout:
            return None
