"""A crash, as a record and a run's result give it."""

from dataclasses import dataclass
from typing import ClassVar

from pydantic import ConfigDict


@dataclass(frozen=True)
class Crash:
    """A signal that killed one of the subject's processes, or a fault signal from whose handler it exited."""

    __pydantic_config__: ClassVar[ConfigDict] = ConfigDict(extra="forbid")

    signal: str
    si_code: str | None = None
    address: int | None = None
    mapping: str | None = None  # the file or region that holds the address
    offset: int | None = None  # within that file
    cause: str | None = None
    in_child: bool = False  # in a process other than the first
    in_thread: bool = False  # in a thread other than its process's first
    handler_exit_code: int | None = None  # if it caught the signal, and exited

    def __str__(self) -> str:
        words = self.signal
        if self.mapping:
            words += f" at offset {self.offset or 0:#x} of {self.mapping.rsplit('/', 1)[-1].removesuffix(' (deleted)')}"
        elif self.address is not None:
            words += f" at address {self.address:#x}"
        if self.cause:
            words += f", {self.cause}"
        if self.si_code:
            words += f" ({self.si_code})"
        if self.in_thread:
            words += " in a thread of a child process" if self.in_child else " in a thread"
        elif self.in_child:
            words += " in a child process"
        if self.handler_exit_code is not None:
            words += f" (it caught the signal, and exited with {self.handler_exit_code})"
        return words
