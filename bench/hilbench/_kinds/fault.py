"""What the subject does under a fault, told by comparing it with an unfaulted control."""

from pathlib import Path, PurePosixPath
from typing import Annotated

from pydantic import Field, field_validator

from hilbench._conduct import Conduct
from hilbench._details import Exposure
from hilbench._faults import faults
from hilbench._faults.base import Contacts, Fault, Meeting
from hilbench._findings import Findings
from hilbench._kinds.base import ScenarioWithRequests
from hilbench._payload import Payload
from hilbench._probe.readings import Contact
from hilbench._record import Outcome
from hilbench._stage import Skipped, Stage
from hilbench._suite.fields import Pattern, Size, Text
from hilbench._trial import Trial
from hilbench_toolchain._config import NestedError, any_case, nearest, one_or_many

_FAULT_SETTINGS = ("file", "folder", "cap", "seed")


class FaultScenario(ScenarioWithRequests):
    fault: Annotated[str, any_case]
    file: Text = ""
    folder: Text = Field(default="/dev/shm", min_length=1)
    cap: Size | None = None
    seed: int = Field(default=0, ge=0, lt=1 << 63)
    answer: Pattern | None = None
    expect: Annotated[list[Annotated[Outcome, any_case]], one_or_many] = Field(
        default=["survives", "refuses", "stops"], min_length=1
    )

    @field_validator("fault")
    @classmethod
    def _known(cls, name: str) -> str:
        if name not in faults():
            raise ValueError(f"unknown fault {name!r}; {nearest(name, faults())}")
        return name

    def check_settings(self) -> None:
        super().check_settings()
        fault = faults()[self.fault]
        for setting in _FAULT_SETTINGS:
            if setting in fault.needs and setting not in self.model_fields_set:
                raise NestedError((setting,), f"is required for {self.fault}")
            if setting in self.model_fields_set and setting not in fault.needs + fault.takes:
                raise NestedError((setting,), f"means nothing to {self.fault}; remove it")
        if fault.strikes_after_ready and (self.route == "process" or not (self.announces_itself or self.requests)):
            raise NestedError(("fault",), f"{self.fault} needs a subject that waits; add `ready` or `requests`")

    def check_inputs(self, payload: Payload) -> list[Path]:
        files = payload.data
        if "file" in self.model_fields_set and self._landed_name(payload) not in files:
            raise NestedError(("file",), f"{self.file!r} is not among the subject's files; {nearest(self.file, files)}")
        return super().check_inputs(payload)

    def _landed_name(self, payload: Payload) -> str:
        """`file` may be written as it is under `files`, though it lands without its folder."""
        path = PurePosixPath(self.file)
        return str(path) if str(path) in payload.files else path.name

    def expected_outcomes(self) -> list[Outcome]:
        return self.expect

    def run(self, stage: Stage, findings: Findings) -> None:
        fault = faults()[self.fault](self._landed_name(stage.payload), self.folder, self.cap or 0, self.seed)
        trial = Trial(stage, findings, self.read_requests(), self.answer)
        control = trial.control(fault)
        if failure := control.failure():
            control.fail(findings, failure, "in the control run, with no fault")
            return
        faulted = trial.faulted(fault, control)
        if fault.strikes_after_ready and not faulted.trace.armed and (failure := faulted.breakdown()):
            faulted.require_restart()
            faulted.fail(findings, failure, "before the fault struck")
            return
        if not faulted.trace.armed:
            raise Skipped("the target did not let the fault be armed")
        found = trial.classify(control, faulted)
        is_in_doubt = found.rests_on_replies or found.outcome in ("refuses", "stops")
        if is_in_doubt and not trial.confirm(fault, control, same_answers=found.rests_on_replies):
            return
        if found.outcome == "survives":
            control.require_trust()
            faulted.require_trust()
            met, how = self._meeting(fault, trial, control, faulted)
            findings.details.exposure = Exposure(met=met, how=how, compared=trial.count_results(control))
        else:
            faulted.cite(findings)
        findings.outcome, findings.details.diagnosis = found.outcome, found.diagnosis

    def _meeting(self, fault: Fault, trial: Trial, control: Conduct, faulted: Conduct) -> Meeting:
        if fault.strikes_after_ready and not (control.trace.alive and faulted.trace.alive):
            return Meeting(False, "the subject had ended before it struck; add `requests` for it to wait for")

        def under(other: Fault) -> Contact:
            return trial.unjudged(other, "evidence").trace.contact

        def survives(other: Fault) -> bool:
            return trial.classify(control, trial.faulted(other, control)).outcome == "survives"

        seen = control.trace.contact, faulted.trace.contact
        return fault.meeting(trial.stage, Contacts(*seen, faulted.trace.cached, under, survives))


KINDS = {"fault": FaultScenario}
