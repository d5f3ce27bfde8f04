"""Power control by commands on the host."""

import tempfile
import time
from pathlib import Path
from typing import Self

from pydantic import PrivateAttr, ValidationInfo, model_validator

from hilbench_base.config import Section
from hilbench_base.errors import BenchError
from hilbench_base.fields import Text, Timeout
from hilbench_base.processes import run_program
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
            self.switch_off()
        finally:  # not even Ctrl-C leaves it off
            self.switch_on()

    def switch_off(self) -> None:
        """It returns after the pause."""
        self._run("off", self.off)
        time.sleep(self.pause)

    def switch_on(self) -> None:
        self._run("on", self.on)

    def _run(self, label: str, command: str) -> None:
        """The command may hold a password, so no message repeats it.

        Its output goes to a file, since a daemon that it starts would hold a pipe open.
        """
        name = f"the power {label} command"
        with tempfile.TemporaryFile() as output:
            exit_code = run_program(
                ["sh", "-ec", command],
                _TIMEOUT,
                name=name,
                cwd=self._lab_folder,
                stdout=output,
                stderr=output,
                start_new_session=True,
            ).exit_code
            if exit_code == 0:
                return
            output.seek(0)
            printed = output.read(_LONGEST_OUTPUT).decode(errors="replace")
        message = f"{name} exited with {exit_code}"
        if last_line := printed.strip().rpartition("\n")[2]:
            message += f": {quote(last_line)}"
        raise BenchError(message)
