"""What a run is to do, and where its results go."""

import secrets
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from hilbench._results.baseline import Baseline
from hilbench._results.folder import file_name
from hilbench._run.options import RunOptions
from hilbench._suite.suite import Suite
from hilbench._targets.base import Target
from hilbench_base.errors import UsageError


@dataclass(frozen=True)
class RunPlan:
    """What is to run on a target: a suite, Python tests, or both.

    Attributes:
        selected: The names of the suite's scenarios that are to run.
        tests: The Python tests that are to run, and the file that each is in.
        run_id: Shared by all the targets of one command.
        baselines: The earlier run to compare with, by target.
        label: Names the build. It is taken before anything is built or written.
    """

    suite: Suite | None
    selected: Collection[str]
    tests: Mapping[str, Path] = field(default_factory=dict)
    tests_left_out: Sequence[str] = ()
    run_id: str = field(default_factory=secrets.token_hex)
    options: RunOptions = field(default_factory=RunOptions)
    baselines: Mapping[str, Baseline] = field(default_factory=dict)
    label: str = ""


def result_folders(targets: Sequence[Target], out: Path | None) -> dict[str, Path]:
    """By target. A single target writes into `out` itself, and several into folders below it."""
    if out and len(targets) == 1:
        return {targets[0].name: out}
    owners: dict[Path, str] = {}
    for target in targets:
        folder = (out or Path("hil-results")) / file_name(target.name)
        owner = owners.setdefault(folder, target.name)
        if owner != target.name:
            raise UsageError(
                f"{owner} and {target.name} would share the folder {folder}; rename one"
            )
    return {name: folder for folder, name in owners.items()}
