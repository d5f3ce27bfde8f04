"""The options that `hilbench run` and the plugin share."""

import shlex
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from hilbench._run.label import check_label
from hilbench_base.errors import UsageError


@dataclass(frozen=True)
class RunOptions:
    """The options of a run, as the user gave them."""

    lab: Path | None = None
    keywords: str = ""  # -k
    baseline: Path | None = None
    threshold: str | None = None
    sign_key: Path | None = None
    label: str | None = None  # None for the git commit, and empty for no label
    test_paths: Sequence[str] = ()  # as pytest was given them

    def __post_init__(self) -> None:
        if self.threshold is not None and not self.baseline:
            raise UsageError("a threshold means nothing without a baseline; give one")
        check_label(self.label or "")

    def command(self, target: str, suite: Path | None, *, tests: bool) -> str:
        """The command that repeats the run. Unknown options are left out: one may be a password."""
        options = {
            "target": target,
            "lab": self.lab,
            "baseline": self.baseline,
            "threshold": self.threshold,
        }
        if tests or not suite:
            arguments, prefix = ["pytest", *self.test_paths], "--hil-"
            options["suite"] = suite
        else:
            arguments, prefix = ["hilbench", "run", str(suite)], "--"
        for name, value in options.items():
            if value:
                arguments += [prefix + name, str(value)]
        if self.label is not None:  # in one word, since it may begin with a dash
            arguments.append(f"{prefix}label={self.label}")
        if self.keywords:
            arguments += ["-k", self.keywords]
        return shlex.join(arguments)
