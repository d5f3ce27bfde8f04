"""A suite's build commands, run on the host."""

import contextlib
import logging
import os
import re
import signal
import subprocess
import sysconfig
import time
from pathlib import Path

from hilbench._suite.suite import Suite
from hilbench_base.architectures import Arch
from hilbench_base.cache import CacheError
from hilbench_base.errors import BenchError

_log = logging.getLogger("hilbench")
DEADLINE = 3600
_OUR_COMPLAINT = re.compile(r"^(hilbench|clawtool): (.*)", re.MULTILINE)


def run_build(suite: Suite, arch: Arch, log: Path) -> None:
    # `clawtool` must be found even when the virtual environment was never activated.
    search = os.pathsep.join([sysconfig.get_path("scripts"), *os.get_exec_path()])
    environment = {**os.environ, "HILBENCH_ARCH": arch, "PATH": search}
    for index, command in enumerate(suite.subject.build):
        _log.info(
            "building %s: step %d of %d", suite.subject.name, index + 1, len(suite.subject.build)
        )
        start = log.stat().st_size if log.exists() else 0
        code = _run(command, suite.path.absolute().parent, environment, log)
        if code != 0:
            problem = (
                f"did not finish within {DEADLINE} s" if code is None else f"exited with {code}"
            )
            if trouble := _bench_trouble(code, log.read_bytes()[start:].decode(errors="replace")):
                raise BenchError(f"build step {index + 1}: {trouble}; see {log}")
            ending = "".join(
                f"\n  {line}" for line in log.read_text(errors="replace").splitlines()[-10:]
            )
            raise suite.document.error(
                ("subject", "build", index), f"the command {problem}; see {log}{ending}"
            )


def _bench_trouble(code: int | None, output: str) -> str | None:
    """What one of the bench's own commands said, if the fault was not the suite's. `make` would hide its exit code."""
    for _, complaint in _OUR_COMPLAINT.findall(output):
        if code == BenchError.exit_code or complaint.startswith(CacheError.OPENING):
            return str(complaint)
    return None


def _run(command: str, folder: Path, environment: dict[str, str], log: Path) -> int | None:
    """Its exit code, or None if it ran out of time."""
    with log.open("ab") as output, log.open(errors="replace") as follower:
        follower.read()
        process = subprocess.Popen(
            ["sh", "-ec", command],
            cwd=folder,
            env=environment,
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
            start_new_session=True,
        )
        try:
            deadline = time.monotonic() + DEADLINE
            while time.monotonic() < deadline:
                with contextlib.suppress(subprocess.TimeoutExpired):
                    return process.wait(3)
                if news := follower.read().strip():
                    _log.info("  %s", news.splitlines()[-1])
            return None
        finally:
            if process.poll() is None:
                os.killpg(process.pid, signal.SIGKILL)
                process.wait()
