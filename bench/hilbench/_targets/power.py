"""Power control by commands on the host."""

import subprocess
import tempfile
import time
from pathlib import Path
from typing import Self

from pydantic import PrivateAttr, ValidationInfo, model_validator

from hilbench_base.config import Section
from hilbench_base.errors import BenchError
from hilbench_base.fields import Text, Timeout
from hilbench_base.processes import start_program, wait_or_kill
from hilbench_base.text import quote

_TIMEOUT = 60  # seconds
_LONGEST_OUTPUT = 1 << 16  # bytes


class Power(Section):
    """Shell commands that switch a board on and off. They run in the lab file's folder."""

    on: Text
    off: Text
    pause: Timeout = 2
    _lab_folder: Path = PrivateAttr()

    @model_validator(mode="after")
    def _remember_lab_folder(self, info: ValidationInfo) -> Self:
        self._lab_folder = (info.context or {}).get("folder", Path())
        return self

    def power_cycle(self) -> None:
        try:
            self._run("off", self.off)
            time.sleep(self.pause)
        finally:  # not even Ctrl-C leaves it off
            self._run("on", self.on)

    def _run(self, label: str, command: str) -> None:
        """The command may hold a password, so no message repeats it.

        It may also start a daemon. So its children are never killed, and its output goes to a file,
        since the daemon would hold a pipe open.
        """
        with tempfile.TemporaryFile() as output:
            process = start_program(
                ["sh", "-ec", command],
                cwd=self._lab_folder,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                start_new_session=True,
            )
            if not wait_or_kill(process, _TIMEOUT):
                raise BenchError(f"the power {label} command did not finish within {_TIMEOUT} s")
            if process.returncode == 0:
                return
            output.seek(0)
            printed = output.read(_LONGEST_OUTPUT).decode(errors="replace")
        message = f"the power {label} command exited with {process.returncode}"
        if last_line := printed.strip().rpartition("\n")[2]:
            message += f": {quote(last_line)}"
        raise BenchError(message)
