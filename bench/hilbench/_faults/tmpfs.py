"""A tmpfs has no room, so that a shared mapping on it has no pages behind it."""

from hilbench._faults.base import Contacts, Fault, Meeting
from hilbench._probe.script import Script
from hilbench._stage import FOLDER, Stage
from hilbench_toolchain._units import format_quantity


class TmpfsFull(Fault):
    """A folder of the subject's keeps its content, and one of the board's only its sub-folders."""

    takes = ("folder",)

    def before_start(self, stage: Stage, script: Script, *, armed: bool) -> None:
        stage.require("mounts", "to mount a tmpfs (log in as root, or allow user namespaces)")
        if not self.folder.startswith("/"):
            stage.probe.make_folder(f"{FOLDER}/{self.folder}")
        script.tmpfs(self.folder, full=armed)  # the control gets one with room, so that only the room differs
        script.watch_folder(self.folder)

    def meeting(self, stage: Stage, contacts: Contacts) -> Meeting:
        if used := contacts.control.room_used:
            return Meeting(True, f"where there is room, it takes {format_quantity(used, 'bytes')} in {self.folder}")
        return Meeting(False, f"the subject took no room in {self.folder}; set `folder` to where it writes")


FAULTS = {"tmpfs-full": TmpfsFull}
