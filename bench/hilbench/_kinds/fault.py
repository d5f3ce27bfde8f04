"""What the subject does under a fault, told by comparing it with an unfaulted control."""

from pathlib import Path, PurePosixPath
from typing import Annotated

from pydantic import Field, field_validator

from hilbench._details import Exposure
from hilbench._faults import faults
from hilbench._faults.cap import UNCHARGED_FILES
from hilbench._findings import Findings
from hilbench._kinds.base import ScenarioWithRequests
from hilbench._payload import Payload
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
        trial = Trial(stage, self.read_requests(), self.answer)
        control = trial.attempt(fault, None)
        if failure := control.failure():
            findings.fail(f"in the control run, with no fault, the subject {failure}", control.trace)
            return
        faulted = trial.attempt(fault, control)
        if fault.can_be_missed and "used" not in control.trace.marks | faulted.trace.marks:
            raise Skipped(f"the fault was not exercised: {fault.why_unexercised()}")
        outcome, diagnosis = trial.classify(control, faulted)
        if "armed" not in faulted.trace.marks or (fault.strikes_after_ready and "alive" not in control.trace.marks):
            if not fault.strikes_after_ready:
                raise Skipped("the target did not let the fault be armed")
            if faulted.trace.ready is None and (failure := faulted.breakdown()):
                findings.fail(f"before the fault struck, the subject {failure}", faulted.trace)
                return
            raise Skipped("the fault was not exercised: the subject had ended before it struck")
        if outcome == "corrupts":
            trial.require_steady_answers(fault, control)
        if "cached" in faulted.trace.marks:
            findings.note(UNCHARGED_FILES)
        findings.outcome = outcome
        findings.details.diagnosis = diagnosis
        findings.details.exposure = Exposure(met=True, how="it opened the file", compared=1)
        if outcome != "survives":
            findings.cite(faulted.trace)


KINDS = {"fault": FaultScenario}
