"""What the user has given for explaining a subject's failures."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from hilbench_base.errors import UsageError


@dataclass(frozen=True)
class DebugOptions:
    """The subject's keys `symbols` and `keep_core`."""

    symbols: Sequence[Path] = ()  # files and folders on the host
    keep_core: bool = False

    def __post_init__(self) -> None:
        for path in self.symbols:
            if not path.exists():
                raise UsageError(f"{path}: no such file of symbols; build it, or correct the path")
