"""A file loses its second half, as after a cut-off download or an update in place."""

from hilbench._faults.base import Contacts, Meeting
from hilbench._faults.damage import FileFault, bytes_read, share
from hilbench._probe.script import Script
from hilbench._stage import Stage


class TruncatedBeforeStart(FileFault):
    """The file is short from the start."""

    def before_start(self, stage: Stage, script: Script, *, armed: bool) -> None:
        if armed:
            script.truncate(self.file)
        script.watch_file(self.file)

    def meeting(self, stage: Stage, contacts: Contacts) -> Meeting:
        size = self.size(stage)
        cut = size // 2
        if contacts.faulted.touched:
            return Meeting(True, "it took SIGBUS in the part that was cut off, and went on")
        if read := bytes_read([*contacts.control.reads, *contacts.faulted.reads], cut, size):
            return Meeting(True, f"it reads {share(read, size - cut)} that were cut off")
        if self.touches_past(cut, contacts):
            return Meeting(True, "it reads the part that was cut off through a mapping")
        return self.unmet(f"the half of {self.file} that was cut off")


class TruncatedAfterReady(TruncatedBeforeStart):
    """The file is cut in place, between readiness and the requests."""

    strikes_after_ready = True

    def before_start(self, stage: Stage, script: Script, *, armed: bool) -> None:
        script.watch_file(self.file)

    def after_ready(self, stage: Stage, script: Script, *, armed: bool) -> None:
        script.strike(self.size(stage) // 2)
        if armed:
            script.truncate(self.file)

    def meeting(self, stage: Stage, contacts: Contacts) -> Meeting:
        size, faulted = self.size(stage), contacts.faulted
        later = [read for read in (*contacts.control.reads, *faulted.reads) if read.after_strike]
        if not faulted.mapped_at_strike or faulted.touched or bytes_read(later, size // 2, size):
            return super().meeting(stage, contacts)
        # It still has the lost pages mapped, so having read them earlier, as for a checksum, protects it from nothing.
        if faulted.copied_at_strike:
            return Meeting(True, "it had a copy in its own memory of the part that was cut off")
        return self.unmet(f"the half of {self.file} that it still had mapped, once that was cut off")


FAULTS = {"truncated-before-start": TruncatedBeforeStart, "truncated-after-ready": TruncatedAfterReady}
