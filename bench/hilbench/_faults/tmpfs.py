"""A tmpfs has no room, so that a shared mapping on it has no pages behind it."""

from hilbench._faults.base import Fault
from hilbench._probe.script import Script
from hilbench._stage import FOLDER, Stage


class TmpfsFull(Fault):
    takes = ("folder",)

    def before_start(self, stage: Stage, script: Script, *, armed: bool) -> None:
        stage.require("mounts", "to mount a tmpfs (log in as root, or allow user namespaces)")
        if not self.folder.startswith("/"):
            stage.probe.make_folder(f"{FOLDER}/{self.folder}")
        script.tmpfs(self.folder, full=armed)  # the control gets an empty one, so that only the room differs
        script.watch(self.folder)

    def why_unexercised(self) -> str:
        return f"the subject never used {self.folder}"


FAULTS = {"tmpfs-full": TmpfsFull}
