"""The subject is killed with no warning, and started again among whatever it left."""

from pathlib import Path

from hilbench._probe.script import Script
from hilbench._scenarios.faults.base import ExposureCheck, Observations, RunningFault, exposed
from hilbench._subject.testbed import Testbed
from hilbench_base.config import FilePath


class KilledAndRestarted(RunningFault):
    """SIGKILL after the `requests`. `_scenarios/restart.py` makes its runs."""

    # Whatever restarts a service cannot repair it, so one that then refuses to work stays down.
    passing_outcomes = ("survives",)

    requests_after: FilePath | None = None  # the restart; with none, the `requests` again

    def describe(self) -> str:
        moment = " in the middle of a reply" if self.strikes_mid_reply else ""
        return f"the subject is killed with SIGKILL{moment}, and started again in the same folder"

    def request_files(self) -> list[Path]:
        return [self.requests_after] if self.requests_after else []

    def after_ready(self, testbed: Testbed, script: Script, *, armed: bool) -> None:
        if armed:
            script.add("kill")

    def check_exposure(self, testbed: Testbed, seen: Observations) -> ExposureCheck:
        return exposed("it was still running when the signal came")


FAULTS = {"killed-and-restarted": KilledAndRestarted}
