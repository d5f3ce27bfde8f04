"""A crash, as a record and a run's result give it."""

from dataclasses import dataclass, field
from typing import ClassVar

from pydantic import ConfigDict

from hilbench._record.backtrace import Thread


@dataclass(frozen=True)
class Crash:
    """A signal that killed one of the subject's processes.

    A fault signal also counts if the process caught it and exited from the handler.
    """

    __pydantic_config__: ClassVar[ConfigDict] = ConfigDict(extra="forbid")

    signal: str  # such as SIGBUS
    si_code: str | None = None  # such as BUS_ADRERR
    address: int | None = None  # the one that faulted
    mapping: str | None = None  # the file or region that holds the address
    offset: int | None = None  # within that file
    cause: str | None = None  # such as "past the end of the file"
    in_child: bool = False  # in a process other than the first
    in_thread: bool = False  # in a thread other than its process's first
    handler_exit_code: int | None = None  # if it caught the signal, and exited
    # The one that faulted, if it was traced. Its ids and registers differ from run to run.
    thread: Thread | None = field(default=None, compare=False, repr=False)

    def __str__(self) -> str:
        text = self.signal
        if self.mapping:
            file_name = self.mapping.rsplit("/", 1)[-1].removesuffix(" (deleted)")
            text += f" at offset {self.offset or 0:#x} of {file_name}"
        elif self.address is not None:
            text += f" at address {self.address:#x}"
        if self.cause:
            text += f", {self.cause}"
        if self.si_code:
            text += f" ({self.si_code})"
        if self.in_thread:
            text += " in a thread of a child process" if self.in_child else " in a thread"
        elif self.in_child:
            text += " in a child process"
        if self.handler_exit_code is not None:
            text += f" (it caught the signal, and exited with {self.handler_exit_code})"
        return text
