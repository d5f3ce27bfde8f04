"""Whether the subject comes back from a power cut, and with what it should have kept."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated

from pydantic import AfterValidator, Field

from hilbench._judging.findings import Findings, Objection
from hilbench._probe.files import check_target_path
from hilbench._probe.power import DisposableKernel
from hilbench._record import Outcome, ScenarioResult
from hilbench._record.power_cuts import PowerCuts
from hilbench._scenarios.kinds.base import ScenarioWithRequests
from hilbench._scenarios.power.emulated import EmulatedTrial
from hilbench._scenarios.power.file_systems import FileSystemName
from hilbench._scenarios.power.real import RealTrial
from hilbench._scenarios.power.trial import Plan
from hilbench._subject.conversation import check_requests
from hilbench._subject.json_path import PatternOrPath
from hilbench._subject.payload import Payload
from hilbench._subject.testbed import Skipped, Testbed
from hilbench_base.config import FilePath, NestedError, any_case, one_or_many
from hilbench_base.errors import UsageError
from hilbench_base.fields import Size, Text, between, parse_timeout

_CUT_NAME = re.compile(
    r"(when-asked|every-call|metadata|file-[1-9])/(0|[1-9][0-9]{0,6})\.[1-9][0-9]{0,5}"
    r"|timed/[1-9][0-9]{0,4}"
)
_MOST_SPACE = 512 << 20  # bytes


def _check_cut_name(name: str) -> str:
    if not _CUT_NAME.fullmatch(name):
        raise ValueError("must name a cut as a failure does, such as every-call/0.7")
    return name


def _check_space(size: int) -> int:
    if size > _MOST_SPACE:
        raise ValueError("must be at most 512 MiB")
    return size


class PowerCutScenario(ScenarioWithRequests):
    """`kind: power-cut`."""

    after: FilePath | None = None  # with none, the `requests` again
    answer: PatternOrPath | None = None
    expected: Annotated[list[Text], one_or_many] = Field(default_factory=list)
    durable: bool = False
    cuts: Annotated[int, Field(ge=1, le=10_000)] | None = None
    seed: int = Field(default=1, ge=0)
    replay: Annotated[str, any_case, AfterValidator(_check_cut_name)] | None = None
    filesystem: Annotated[FileSystemName, any_case] | None = None
    folder: Annotated[Text, AfterValidator(check_target_path)] = "."
    volatile: Annotated[list[Text], one_or_many] = Field(default_factory=list)
    space: Annotated[Size, AfterValidator(_check_space)] | None = None
    within: Annotated[float, between(parse_timeout, "1 ms", "1 h")] = 2

    def check_settings(self) -> None:
        super().check_settings()
        if not self.requests:
            raise NestedError(("requests",), "is required, to make the subject write")
        if "expected" in self.model_fields_set and not self.expected:
            raise NestedError(("expected",), "is empty; for an empty answer, write ['']")

    def check_inputs(self, payload: Payload) -> list[Path]:
        inputs = super().check_inputs(payload)
        if not self.after:
            return inputs
        if self.after.is_dir():
            raise UsageError(
                f"{self.after}: is a folder; give a file with one request on each line"
            )
        after = self._read_after()
        check_requests(self, after, self.after)
        return [*inputs, self.after, *self.attached_files(after)]

    def _read_after(self) -> list[str]:
        return self.model_copy(update={"requests": self.after or self.requests}).read_requests()

    def expected_outcomes(self) -> list[Outcome]:
        return ["survives"]

    def run(self, testbed: Testbed, findings: Findings) -> None:
        if testbed.power is None:
            raise Skipped(
                f"the power of {testbed.target.name} cannot be cut; use a built-in guest such as"
                " qemu-a7, or give a board `power` commands and `allow: power-cut` in the lab file"
            )
        plan = Plan(
            requests=self.read_requests(),
            after=self._read_after(),
            answer=self.answer,
            expected=self.expected,
            durable=self.durable,
            cuts=self.cuts,
            seed=self.seed,
            replay=self.replay,
            filesystem=self.filesystem,
            folder=self.folder,
            volatile=self.volatile,
            space=self.space,
            within=self.within,
        )
        if isinstance(testbed.power, DisposableKernel):
            EmulatedTrial(testbed, findings, plan, testbed.power).run()
        else:
            RealTrial(testbed, findings, plan, testbed.power).run()
        if findings.outcome == "survives":
            self._note_what_was_not_checked(findings)

    def _note_what_was_not_checked(self, findings: Findings) -> None:
        if not self.after:
            findings.note(
                "The same requests were sent after each cut, so data that they write again was not"
                " checked; give `after` requests that only read."
            )
        if not (self.answer or self.expected or self.durable):
            findings.note(
                "This shows that the subject starts again and gives no error, and not what it"
                " kept; `expected` or `durable` checks that."
            )

    def objections(self, findings: Findings) -> Iterator[Objection]:
        cuts = findings.details.power_cuts
        if findings.outcome != "survives":
            return
        if not cuts or not cuts.cuts or len(cuts.cuts) != cuts.planned:
            yield Objection("error", "the record does not hold the cuts that were planned")
            return
        for failed in cuts.with_result("failed"):
            yield Objection("fail", f"after the cut {failed.name}, the subject {failed.problem}")
        yield from _objections_to_file_system(cuts)
        # An emulated cut is among the writes by its making. A timed one may precede them all.
        if cuts.is_real and not any(cut.answered for cut in cuts.cuts):
            yield Objection("skipped", "every cut came before the first reply; raise `within`")
        if self.replay:
            reason = f"the subject survived the replay of {self.replay}; remove `replay` for a pass"
            yield Objection("skipped", reason)

    def describe_fault(self) -> str:
        return "The power is cut among the subject's writes, and it is started again"

    def result(self, findings: Findings) -> ScenarioResult:
        result = super().result(findings)
        if cuts := findings.details.power_cuts:
            power = "The target's power" if cuts.is_real else "The power of an emulated disk"
            result.fault_description = (
                f"{power} is cut among the subject's writes to {cuts.filesystem}, and it is started"
                " again"
            )
        return result


def _objections_to_file_system(cuts: PowerCuts) -> Iterator[Objection]:
    """A cut that the file system does not survive says nothing of the subject."""
    broken = cuts.with_result("unmountable", "damaged")
    if not broken:
        return
    others = f", as at {len(broken) - 1:,} more" if len(broken) > 1 else ""
    survived = len(cuts.with_result("survived"))
    yield Objection(
        "error",
        f"after the cut {broken[0].name}, {broken[0].problem}{others}; that is the file system's"
        f" failure and not the subject's, which survived {survived:,} of {len(cuts.cuts):,} cuts",
    )


KINDS = {"power-cut": PowerCutScenario}
