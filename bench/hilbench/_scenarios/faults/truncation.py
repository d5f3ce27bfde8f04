"""A file loses its second half, as after a cut-off download or an update in place."""

from hilbench._probe.script import Script
from hilbench._scenarios.faults.base import ExposureCheck, Observations, RunningFault, exposed
from hilbench._scenarios.faults.damage import FileFault, bytes_read, describe_part
from hilbench._subject.testbed import Testbed


class TruncatedBeforeStart(FileFault):
    """The file is short from the start."""

    def describe(self) -> str:
        return f"{self.file} is cut to half its length before the start"

    def before_start(self, testbed: Testbed, script: Script, *, armed: bool) -> None:
        if armed:
            script.truncate(self.file)
        script.watch_file(self.file)

    def check_exposure(self, testbed: Testbed, seen: Observations) -> ExposureCheck:
        size = self.size(testbed)
        cut = size // 2
        if seen.faulted.touched:
            return exposed("it took SIGBUS in the part that was cut off, and went on")
        if read := bytes_read(seen.reads, cut, size):
            return exposed(f"it reads {describe_part(read, size - cut)} that were cut off")
        if self.touches_past(cut, seen):
            return exposed("it reads the part that was cut off through a mapping")
        return self.never_read(f"the half of {self.file} that was cut off")


class TruncatedAfterReady(RunningFault, TruncatedBeforeStart):
    """The file is cut in place, between readiness and the requests or in the first reply."""

    @property
    def file_changed_in_use(self) -> str:
        return self.file

    def describe(self) -> str:
        moment = "in the middle of a reply" if self.strikes_mid_reply else "while in use"
        return f"{self.file} is cut to half its length {moment}"

    def before_start(self, testbed: Testbed, script: Script, *, armed: bool) -> None:
        script.watch_file(self.file)

    def after_ready(self, testbed: Testbed, script: Script, *, armed: bool) -> None:
        script.strike(self.size(testbed) // 2)
        if armed:
            script.truncate(self.file)

    def check_exposure(self, testbed: Testbed, seen: Observations) -> ExposureCheck:
        size, faulted = self.size(testbed), seen.faulted
        later_reads = [read for read in seen.reads if read.after_strike]
        if (
            not faulted.mapped_at_strike
            or faulted.touched
            or bytes_read(later_reads, size // 2, size)
        ):
            return super().check_exposure(testbed, seen)
        # It still has the lost pages mapped, so an earlier read, as for a checksum, proves nothing.
        if faulted.copied_at_strike:
            return exposed("it had a copy in its own memory of the part that was cut off")
        return self.never_read(
            f"the half of {self.file} that it still had mapped, once that was cut off"
        )


FAULTS = {
    "truncated-before-start": TruncatedBeforeStart,
    "truncated-after-ready": TruncatedAfterReady,
}
