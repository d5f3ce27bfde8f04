"""A file loses its second half, as after a cut-off download or an update in place."""

from hilbench._faults.base import Fault
from hilbench._probe.script import Script
from hilbench._stage import Stage


class TruncatedBeforeStart(Fault):
    needs = ("file",)

    def before_start(self, stage: Stage, script: Script, *, armed: bool) -> None:
        if armed:
            script.truncate(self.file)
        script.watch(self.file)


class TruncatedAfterReady(Fault):
    needs = ("file",)
    strikes_after_ready = True

    def before_start(self, stage: Stage, script: Script, *, armed: bool) -> None:
        script.watch(self.file)

    def after_ready(self, script: Script, *, armed: bool) -> None:
        if armed:
            script.truncate(self.file)


FAULTS = {"truncated-before-start": TruncatedBeforeStart, "truncated-after-ready": TruncatedAfterReady}
