"""What a target offers to a scenario that cuts its power. Neither then need know the other."""

import abc
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from hilbench._probe.client import Probe


@dataclass(frozen=True)
class DisposableKernel:
    """The bench's own guest, in which a scenario may load modules and leave devices behind.

    Attributes:
        modules: The files to load for those modules, in order. It raises MissingModule.
    """

    modules: Callable[[Sequence[str]], list[Path]]


class PowerSwitch(abc.ABC):
    """The real power of a board that has opted in to its being cut."""

    @abc.abstractmethod
    def keep_work_folder(self) -> None:
        """Replaces the session's work folder with an empty one that outlasts a cut."""

    @abc.abstractmethod
    def cut_during(self, work: Callable[[Callable[[], bool]], object], delay: float) -> Probe:
        """Switches the board off `delay` seconds into `work`, and then on again.

        `work` uses the probe until that raises LinkError, or returns if it has no more to do. It is
        given a function that says whether the switching has begun. The result is a new probe in
        the same work folder. If the board does not come back with that, it raises BenchError.
        """


PowerCutMeans = DisposableKernel | PowerSwitch
