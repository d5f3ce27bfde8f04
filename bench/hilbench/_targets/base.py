"""What the bench needs from a target: a fresh probe, on request."""

import abc
import contextlib
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any, Literal, get_args

from hilbench._probe.client import Probe
from hilbench._record.target_info import Clock, TargetInfo
from hilbench._targets.discovery import discover
from hilbench_base.architectures import Arch

BoardWide = Literal["strict-alignment", "read-error"]
BOARD_WIDE: tuple[BoardWide, ...] = get_args(BoardWide)
OUR_QEMU = "the bench started it in QEMU"


class Target(abc.ABC):
    name: str
    workdirs: Sequence[
        str
    ]  # tried in order; those on a disk come first, since only they can be cold
    emulator: str | None = None  # how the bench knows that the target is emulated, if it does
    physical = False  # whether the lab file says so
    clock: Clock = "board"
    allowed: Sequence[
        str
    ] = ()  # faults that touch the whole board, and that this one has opted in to

    def open(self) -> None:  # noqa: B027
        """Logs in to a board, or checks that the host has what a guest needs. It may be called again."""

    @abc.abstractmethod
    def arch(self) -> Arch:
        """It touches neither the host nor the target. A board's is known once it has been opened."""

    def emulator_pid(self) -> int | None:
        """The process on this host that emulates the target in the current session, if one does."""
        return None

    @abc.abstractmethod
    def connect(self, logs: Path) -> AbstractContextManager[Probe]:
        """A probe on a target that is as clean as this kind of target can be made. `logs` is a folder to write in."""

    def provenance(self) -> dict[str, Any]:
        return {}

    def state(self) -> str:
        """For `hilbench targets`. It waits for nobody's turn to end, and switches no power."""
        self.open()
        return "on demand"

    def make_space(self, probe: Probe, sizes: Sequence[tuple[str, int]]) -> None:  # noqa: B027
        """Gives up what the bench keeps there to save time, if files with these hashes and sizes need its room.

        It may open the work folder again, empty, and `probe.room` is then up to date.
        """

    def close(self) -> None:  # noqa: B027
        """Lets go of whatever is held between sessions, such as a board's link and lock."""

    @contextlib.contextmanager
    def session(self, logs: Path) -> Iterator[Probe]:
        with self.connect(logs) as probe:
            probe.open_workdir(self.workdirs)
            try:
                yield probe
            except Exception:
                probe.ping()
                raise
            # A target that is going down kills the subject first, so what was seen counts only if it is still up.
            probe.ping()

    def describe(self, probe: Probe) -> TargetInfo:
        found = discover(probe, self.name, self.emulator, physical=self.physical)
        known = {"arch": self.arch(), "clock": self.clock, "provenance": self.provenance()}
        return found.model_copy(
            update={**known, "capabilities": [*found.capabilities, *self.allowed]}
        )
