"""The options that `hilbench run` and the plugin share."""

import shlex
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from hilbench_base.errors import UsageError


@dataclass(frozen=True)
class RunOptions:
    lab: Path | None = None
    keywords: str = ""
    baseline: Path | None = None
    threshold: str | None = None
    sign_key: Path | None = None
    test_paths: Sequence[str] = ()  # as pytest was given them

    def __post_init__(self) -> None:
        if self.threshold is not None and not self.baseline:
            raise UsageError("a threshold means nothing without a baseline; give one")

    def command(self, target: str, suite: Path | None, *, tests: bool) -> str:
        """What runs it again. It is made from known options alone, since any other might hold a password."""
        given = {
            "target": target,
            "lab": self.lab,
            "baseline": self.baseline,
            "threshold": self.threshold,
        }
        if tests or not suite:
            words, prefix, given = ["pytest", *self.test_paths], "--hil-", given | {"suite": suite}
        else:
            words, prefix = ["hilbench", "run", str(suite)], "--"
        words += [
            word for name, value in given.items() if value for word in (prefix + name, str(value))
        ]
        return shlex.join([*words, "-k", self.keywords] if self.keywords else words)
