"""A tmpfs has no room, so that a shared mapping on it has no pages behind it."""

from pydantic import Field

from hilbench._probe.script import Script
from hilbench._scenarios.faults.base import ExposureCheck, Fault, Observations, exposed, not_exposed
from hilbench._subject.testbed import FOLDER, Testbed
from hilbench_base.fields import Text
from hilbench_base.units import format_quantity


class TmpfsFull(Fault):
    """Mounts a full tmpfs on a folder.

    A folder of the subject's keeps its content, and one of the board's only its sub-folders.
    """

    folder: Text = Field(default="/dev/shm", min_length=1)

    def describe(self) -> str:
        folder = "The subject's own folder" if self.folder == "." else self.folder
        return f"{folder} is a tmpfs with no room"

    def before_start(self, testbed: Testbed, script: Script, *, armed: bool) -> None:
        testbed.require("mounts", "to mount a tmpfs")
        if not self.folder.startswith("/"):
            testbed.probe.make_folder(f"{FOLDER}/{self.folder}")
        # The control gets one with room, so that only the room differs.
        script.tmpfs(self.folder, full=armed)
        script.watch_folder(self.folder)

    def check_exposure(self, testbed: Testbed, seen: Observations) -> ExposureCheck:
        if used := seen.control.room_used:
            size = format_quantity(used, "bytes")
            return exposed(f"where there is room, it takes {size} in {self.folder}")
        return not_exposed(
            f"the subject took no room in {self.folder}; set `folder` to where it writes"
        )


FAULTS = {"tmpfs-full": TmpfsFull}
