"""When the subject's unsynced writes go to the disk. The probe's side is write_back.c."""

from collections.abc import Sequence
from pathlib import PurePosixPath
from typing import NamedTuple

from hilbench._probe.script import Script
from hilbench_base.text import quote

_MOST_FILE_POLICIES = 6


class WriteBack(NamedTuple):
    """One of the ways in which a kernel may behave."""

    name: str  # the first part of a cut's name
    description: str
    policy: str  # as the probe names it
    first: int = 0  # for one file: each `stride`th that is written, from this one
    stride: int = 1

    def begin(self, script: Script, folder: str) -> None:
        """Adds the step, which must come before the subject starts."""
        script.add("write-back", self.policy, folder, self.first, self.stride)


EVERY_CALL = WriteBack("every-call", "all was written back after each call", "every-call")
WHEN_ASKED = WriteBack("when-asked", "only what was synced was written back", "when-asked")
METADATA = WriteBack("metadata", "metadata was written back before data", "metadata")


def one_file_each(paths: Sequence[str]) -> list[WriteBack]:
    """For each file that was written, that it reaches the disk ahead of the others."""
    count = min(len(paths), _MOST_FILE_POLICIES)
    if count < 2:
        return []
    policies = []
    for first in range(count):
        name = quote(PurePosixPath(paths[first]).name)
        others = " and others were" if len(paths[first::count]) > 1 else " was"
        description = f"{name}{others} written back ahead of the other files"
        policies.append(WriteBack(f"file-{first + 1}", description, "one-file", first, count))
    return policies
