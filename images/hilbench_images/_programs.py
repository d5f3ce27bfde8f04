"""The host's own programs that images and guests need."""

import os
import shutil
import subprocess
from collections.abc import Sequence

from hilbench_toolchain._errors import BenchError


def find_program(name: str, package: str) -> str:
    # Debian keeps mke2fs in sbin, which is not on an ordinary user's PATH.
    found = shutil.which(name, path=os.pathsep.join([*os.get_exec_path(), "/usr/sbin", "/sbin"]))
    if not found:
        raise BenchError(f"{name} is not installed; run: sudo apt-get install {package}")
    return found


def run_program(name: str, package: str, arguments: Sequence[str], deadline: float = 60) -> str:
    """Returns what it printed."""
    try:
        done = subprocess.run(
            [find_program(name, package), *arguments],
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            errors="replace",
            timeout=deadline,
        )
    except subprocess.TimeoutExpired:
        raise BenchError(f"{name} did not finish within {deadline:g} s") from None
    if done.returncode:
        raise BenchError(f"{name} failed:\n" + "\n".join(done.stderr.splitlines()[-12:]))
    return done.stdout
