"""Where a thread was, as a record gives it. None of its stack's memory is kept."""

from dataclasses import dataclass, field
from typing import ClassVar

from pydantic import ConfigDict


@dataclass(frozen=True)
class Frame:
    """One call in a backtrace."""

    __pydantic_config__: ClassVar[ConfigDict] = ConfigDict(extra="forbid")

    # As the module's own file numbers it, which is what addr2line takes. It is an offset in the
    # file if that could not be read, and the plain address if there is no module. In a caller, it
    # is where the call returns to.
    offset: int
    module: str | None = None  # the name of the program or library, or a region such as [vdso]
    function: str | None = None
    file: str | None = None  # of its source
    line: int | None = None
    is_inlined: bool = False  # into the next frame

    @property
    def place(self) -> str:
        """Its module and offset, such as libc.so.6+0x1e7e6."""
        return f"{self.module}+{self.offset:#x}" if self.module else f"{self.offset:#x}"

    @property
    def source(self) -> str | None:
        return f"{self.file}:{self.line}" if self.file and self.line else self.file

    def __str__(self) -> str:
        if not self.function:
            return self.place
        where = f"at {self.source}" if self.source else f"in {self.place}"
        return f"{self.function}{' (inlined)' if self.is_inlined else ''} {where}"


@dataclass(frozen=True)
class Backtrace:
    """The calls that led to where a thread was, the innermost first."""

    __pydantic_config__: ClassVar[ConfigDict] = ConfigDict(extra="forbid")

    frames: tuple[Frame, ...] = ()
    cut_short: str = ""  # why it does not reach the thread's first function, as a phrase
    notes: tuple[str, ...] = ()  # sentences on why frames lack names or lines, and what to do


@dataclass(frozen=True)
class Thread:
    """One of the subject's threads, at a crash or a hang."""

    __pydantic_config__: ClassVar[ConfigDict] = ConfigDict(extra="forbid")

    name: str  # as the kernel knows it
    process_id: int
    thread_id: int
    backtrace: Backtrace
    registers: dict[str, int] = field(default_factory=dict, hash=False)  # by gdb's names
    doing: str | None = None  # at a hang: "running", or a phrase such as "waits in futex"
