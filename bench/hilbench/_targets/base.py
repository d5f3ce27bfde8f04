"""What the bench needs from a target: a fresh probe, on request."""

import abc
import contextlib
import logging
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any, Literal, get_args

from hilbench._probe.client import Probe
from hilbench._probe.link import LinkError
from hilbench._probe.power import PowerCutMeans
from hilbench._probe.roots import Root
from hilbench._record.target_info import Clock, TargetInfo
from hilbench._targets.discovery import discover
from hilbench_base.architectures import ARCHITECTURES, Arch
from hilbench_base.errors import UsageError

_log = logging.getLogger("hilbench")

BoardWideFault = Literal["strict-alignment", "read-error"]
BOARD_WIDE_FAULTS: tuple[BoardWideFault, ...] = get_args(BoardWideFault)
# What a lab file may allow. No target allows a cut of its real power unasked.
OptIn = Literal[BoardWideFault, "power-cut"]
STARTED_IN_QEMU = "the bench started it in QEMU"
ON_DEMAND = "on demand"


class Reconnected(LinkError):
    """The session was lost, but the target is back and can give another."""


class Target(abc.ABC):
    """A place to run a subject: this machine, a QEMU guest or a board."""

    name: str
    # Tried in order. Those on a disk come first, since only they can be cold.
    workdirs: Sequence[str]
    # How the bench knows that the target is emulated, if it does.
    emulator: str | None = None
    # Whether the lab file says so.
    physical = False
    clock: Clock = "board"
    # Faults that touch the whole board, and that this one has opted in to.
    allowed_faults: Sequence[str] = ()
    # For its subjects, where the user has added that to its name, as in `qemu-a53/armv7`.
    chosen_arch: Arch | None = None

    def open(self) -> None:  # noqa: B027
        """Logs in to a board, or checks that the host has what a guest needs.

        It may be called again.
        """

    @abc.abstractmethod
    def arch(self) -> Arch:
        """That of its probe, which is its kernel's unless the lab file says otherwise.

        It starts nothing and connects to nothing. A board's is known once it has been opened.
        """

    def subject_archs(self) -> list[Arch]:
        """Those that a subject may be built for, the default first. It must have been opened.

        Only trying shows whether a 64-bit kernel and its CPU do run the 32-bit one.
        """
        archs = [self.arch()]
        if compat := ARCHITECTURES[self.arch()].compat:
            archs.append(compat.arch)
        if not self.chosen_arch:
            return archs
        if self.chosen_arch not in archs:
            raise UsageError(
                f"{self.name}: it can run only {' or '.join(archs)}; choose another target"
            )
        return [self.chosen_arch]

    def _kernel_arch(self, probe: Probe) -> Arch:
        machine = probe.describe()["machine"]
        named = (arch for arch, row in ARCHITECTURES.items() if machine in row.uname_machines)
        return next(named, self.arch())

    def emulator_pid(self) -> int | None:
        """The process on this host that emulates the target in the current session, if one does."""
        return None

    @abc.abstractmethod
    def connect(self, logs: Path) -> AbstractContextManager[Probe]:
        """A probe on a target that is as clean as this kind of target can be made.

        `logs` is a folder to write in.
        """

    def provenance(self) -> dict[str, Any]:
        return {}

    def state(self) -> str:
        """For `hilbench targets`. It waits for no lock, and switches no power."""
        self.open()
        return ON_DEMAND

    def power_cut_means(self) -> PowerCutMeans | None:
        """How a scenario can cut the power in a session, if it can."""
        return None

    def make_space(self, probe: Probe, sizes: Sequence[tuple[str, int]]) -> None:  # noqa: B027
        """Gives up what the bench keeps there to save time, if files need the space.

        `sizes` has the hash and size of each. It may open the work folder again, empty, and
        `probe.workdir_space` is then up to date.
        """

    def expect_root(self, root: Root | None) -> None:  # noqa: B027
        """Says which root later sessions will deploy, so that it need not be sent to each."""

    def _bring_root(self, probe: Probe) -> None:  # noqa: B027
        """Links that root into a new work folder, if the target keeps it elsewhere."""

    def close(self) -> None:  # noqa: B027
        """Lets go of whatever is held between sessions, such as a board's link and lock."""

    @contextlib.contextmanager
    def session(self, logs: Path) -> Iterator[Probe]:
        """A probe with an empty work folder. Raises LinkError if the target is gone at the end."""
        with self.connect(logs) as probe:
            probe.open_workdir(self.workdirs)
            self._bring_root(probe)
            # A target that is going down kills the subject first, so what was seen counts only if
            # the target is still up.
            try:
                yield probe
            except Exception:
                self._check_is_up(probe)
                raise
            self._check_is_up(probe)

    def examine(self, logs: Path, look: Callable[[Probe], TargetInfo]) -> TargetInfo:
        """A session before the first scenario. It judges nothing, so a lost one is made again."""
        try:
            with self.session(logs) as probe:
                return look(probe)
        except Reconnected as loss:
            _log.info("%s: %s", self.name, loss)
        with self.session(logs) as probe:
            return look(probe)

    def _check_is_up(self, probe: Probe) -> None:
        """`probe` is the one that the session began with."""
        probe.ping()

    def describe(self, probe: Probe) -> TargetInfo:
        info = discover(probe, self.name, self.emulator, physical=self.physical)
        info.arch = self.subject_archs()[0]
        info.kernel_arch = self._kernel_arch(probe)
        info.clock = self.clock
        info.provenance = self.provenance()
        info.capabilities += self.allowed_faults
        return info
