"""A suite's build commands, run on the host."""

import contextlib
import logging
import os
import signal
import subprocess
import sysconfig
import time
from pathlib import Path

from hilbench._suite.suite import Suite
from hilbench_toolchain._compiler import Arch

_log = logging.getLogger("hilbench")
DEADLINE = 3600


def run_build(suite: Suite, arch: Arch, log: Path) -> None:
    # `clawtool` must be found even when the virtual environment was never activated.
    search = os.pathsep.join([sysconfig.get_path("scripts"), *os.get_exec_path()])
    environment = {**os.environ, "HILBENCH_ARCH": arch, "PATH": search}
    for index, command in enumerate(suite.subject.build):
        _log.info("building %s: step %d of %d", suite.subject.name, index + 1, len(suite.subject.build))
        problem = _run(command, suite.path.absolute().parent, environment, log)
        if problem:
            ending = "".join(f"\n  {line}" for line in log.read_text(errors="replace").splitlines()[-10:])
            raise suite.document.error(("subject", "build", index), f"the command {problem}; see {log}{ending}")


def _run(command: str, folder: Path, environment: dict[str, str], log: Path) -> str | None:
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
                    return f"exited with {code}" if (code := process.wait(3)) else None
                if news := follower.read().strip():
                    _log.info("  %s", news.splitlines()[-1])
            return f"did not finish within {DEADLINE} s"
        finally:
            if process.poll() is None:
                os.killpg(process.pid, signal.SIGKILL)
                process.wait()
