"""A kernel in the cache."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from hilbench_base.errors import BenchError


class MissingModule(BenchError):
    """The kernel has that driver neither built in nor as a module."""


@dataclass(frozen=True)
class KernelLayer:
    """A folder with `kernel`, `packages.json`, the device trees and the recipe's modules.

    Its `modules.json` has, for each module that the kernel has, the files to load. One that is
    built in has none.
    """

    folder: Path

    def modules(self, names: Sequence[str]) -> list[Path]:
        """The files to load for those, each after the ones that it depends on."""
        needs: dict[str, list[str]] = json.loads((self.folder / "modules.json").read_text())
        files: list[str] = []
        for name in names:
            if module_name(name) not in needs:
                raise MissingModule(f"the guest's kernel has no module '{name}'")
            files += needs[module_name(name)]
        return [self.folder / file for file in dict.fromkeys(files)]


def module_name(name_or_path: str) -> str:
    """As the kernel spells it."""
    return Path(name_or_path).name.partition(".ko")[0].replace("-", "_")
