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
from hilbench_base.text import quote

_DEADLINE = 60


class Power(Section):
    on: Text
    off: Text
    pause: Timeout = 2
    _folder: Path = PrivateAttr()

    @model_validator(mode="after")
    def _note_folder(self, info: ValidationInfo) -> Self:
        self._folder = (info.context or {}).get("folder", Path())
        return self

    def power_cycle(self) -> None:
        try:
            self._run("off", self.off)
            time.sleep(self.pause)
        finally:  # not even Ctrl-C leaves it off
            self._run("on", self.on)

    def _run(self, label: str, command: str) -> None:
        """The command may hold a password, so no message repeats it."""
        with tempfile.TemporaryFile() as output:  # a pipe would stay open if it started a daemon
            try:
                code = subprocess.call(
                    ["sh", "-ec", command],
                    cwd=self._folder,
                    stdin=subprocess.DEVNULL,
                    stdout=output,
                    stderr=output,
                    timeout=_DEADLINE,
                    start_new_session=True,
                )
            except subprocess.TimeoutExpired:
                raise BenchError(
                    f"the power {label} command did not finish within {_DEADLINE} s"
                ) from None
            output.seek(0)
            said = output.read(1 << 16).decode(errors="replace").strip().rpartition("\n")[2]
        if code:
            raise BenchError(
                f"the power {label} command exited with {code}" + f": {quote(said)}" * bool(said)
            )
