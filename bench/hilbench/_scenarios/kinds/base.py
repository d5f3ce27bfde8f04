"""What a scenario kind provides: its settings, a way to take raw samples, and its metrics."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any, ClassVar, Self

from pydantic import Field, field_validator

from hilbench._judging.findings import Findings, Metric, Objection
from hilbench._judging.judge import Criteria, judge
from hilbench._record import Outcome, ScenarioResult
from hilbench._scenarios.fingerprint import launch_of
from hilbench._subject.conversation import check_requests
from hilbench._subject.payload import Payload
from hilbench._subject.settings import INPUT, LaunchSettings
from hilbench._subject.testbed import Testbed
from hilbench_base.config import FilePath, NestedError, suggest
from hilbench_base.errors import UsageError
from hilbench_base.tables import read_lines
from hilbench_base.units import parse_quantity

# Commands and variables stay out of the record, since they may hold passwords.
_NOT_SETTINGS = {
    "name",
    "kind",
    "description",
    "limits",
    "args",
    "env",
    "setup",
    "teardown",
    "request_format",
}


class Scenario(LaunchSettings):
    metrics: ClassVar[dict[str, Metric]] = {}
    # Figures that are compared between two runs, but are neither recorded nor limited.
    comparison_metrics: ClassVar[dict[str, Metric]] = {}

    name: str = Field(min_length=1, max_length=200)
    kind: str
    description: str = Field(default="", max_length=2000)
    limits: dict[str, int | float] = Field(default_factory=dict)

    @field_validator("name")
    @classmethod
    def _printable(cls, name: str) -> str:
        if not name.isprintable():
            raise ValueError("must be one line of printable text")
        return name

    @field_validator("limits", mode="before")
    @classmethod
    def _in_their_units(cls, limits: Any) -> Any:
        if not isinstance(limits, dict):
            return limits
        parsed = {}
        for name, text in limits.items():
            if name not in cls.metrics:
                raise NestedError(
                    (name,), f"this kind has no such measurement; {suggest(name, cls.metrics)}"
                )
            try:
                parsed[name] = parse_quantity(str(text), cls.metrics[name].unit)
            except ValueError as error:
                raise NestedError((name,), str(error)) from None
        return parsed

    def inherit(self, subject: LaunchSettings) -> Self:
        defaults = {
            name: getattr(subject, name)
            for name in LaunchSettings.model_fields.keys() - self.model_fields_set
        }
        return self.model_copy(update={**defaults, "env": subject.env | self.env})

    def check_settings(self) -> None:
        """Raises NestedError for settings that do not go together. The subject's defaults are in by now."""
        self.check_route()

    def check_inputs(self, payload: Payload) -> list[Path]:
        """Reads the files that it needs, so that a bad one is refused before anything runs, and lists them."""
        return []

    def expected_outcomes(self) -> list[Outcome] | None:
        return None

    def describe_fault(self) -> str:
        """What is done to the subject, if this kind applies a fault."""
        return ""

    def objections(self, findings: Findings) -> Iterable[Objection]:
        """Against a pass, beyond its limits. They may rest only on what the record keeps."""
        return ()

    def run(self, testbed: Testbed, findings: Findings) -> None:
        raise NotImplementedError

    def criteria(self) -> Criteria:
        return Criteria(
            self.name,
            self.kind,
            self.metrics,
            self.limits,
            self.expected_outcomes(),
            self.objections,
        )

    def result(self, findings: Findings) -> ScenarioResult:
        result = judge(self.criteria(), findings)
        result.description, result.launch = str(self.description), launch_of(self)
        result.fault_description = self.describe_fault()
        result.settings = self.model_dump(mode="json", exclude=_NOT_SETTINGS)
        return result


class ScenarioWithRequests(Scenario):
    requests: FilePath | None = None

    @property
    def subject_waits(self) -> bool:
        """Whether the subject stays up after it is ready, where it can be measured or struck."""
        return not self.has_process_per_request and bool(self.requests or self.announces_itself)

    def check_settings(self) -> None:
        super().check_settings()
        if self.mentions(INPUT) and not self.requests:
            raise NestedError(("requests",), f"is required, to fill in {INPUT}")
        for name in self.limits:
            if self.metrics[name].needs_requests and not self.requests:
                raise NestedError(("limits", name), "is measured over requests; add `requests`")

    def check_inputs(self, payload: Payload) -> list[Path]:
        check_requests(self, self.read_requests(), self.requests)
        return [self.requests] if self.requests else []

    def read_requests(self) -> list[str]:
        if not self.requests:
            return []
        lines = read_lines(self.requests)
        if not lines:
            raise UsageError(f"{self.requests}: holds no request; write one on each line")
        return lines
