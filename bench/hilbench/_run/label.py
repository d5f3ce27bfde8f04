"""The label that names the build under test: the user's own, or else the git commit."""

import os
import re
from pathlib import Path

from hilbench_base.errors import BenchError, UsageError
from hilbench_base.processes import run_program

_LONGEST_LABEL = 200  # characters
_GIT_TIMEOUT = 10  # seconds
# Git's own abbreviation grows with the repository, so two clones could name one commit differently.
_COMMIT_DIGITS = 8
# `describe --dirty` and `diff` rewrite the index, and so would `status` with its optional locks. A
# file system monitor is a program that the repository names.
_GIT_STATUS = (
    "git",
    "--no-optional-locks",
    *("-c", "core.fsmonitor="),
    "status",
    "--porcelain=v2",
    "--branch",
    "--no-ahead-behind",
    "--no-renames",
    "--untracked-files=no",
)
# A git hook sets these, and they would override the folder.
_REPOSITORY_VARIABLES = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR")


def check_label(label: str) -> None:
    if len(label) > _LONGEST_LABEL:
        problem = f"has {len(label):,} characters, and the limit is {_LONGEST_LABEL}"
        raise UsageError(f"the label {problem}; give a shorter one")
    try:
        label.encode()
    except UnicodeEncodeError:
        raise UsageError("the label is not valid text in this locale; give it in UTF-8") from None


def build_label(given: str | None, folder: Path) -> str:
    """The given label on one line, even if it is empty, or else the commit of that folder."""
    return _git_label(folder) if given is None else " ".join(given.split())


def _git_label(folder: Path) -> str:
    """Empty if git is missing, finds no commit there, refuses or takes too long."""
    environment = {
        name: value for name, value in os.environ.items() if name not in _REPOSITORY_VARIABLES
    }
    try:
        status = run_program(
            _GIT_STATUS, _GIT_TIMEOUT, cwd=folder, env=environment, start_new_session=True
        )
    except BenchError:
        return ""
    commit = re.search(r"^# branch\.oid ([0-9a-f]+)$", status.stdout, re.MULTILINE)
    if status.exit_code or not commit:
        return ""
    is_dirty = any(not line.startswith("#") for line in status.stdout.splitlines())
    return commit[1][:_COMMIT_DIGITS] + ("-dirty" if is_dirty else "")
