"""A suite file, read and checked."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import BeforeValidator, Field, ValidationInfo, model_validator

from hilbench._scenarios.kinds import kinds
from hilbench._scenarios.kinds.base import Scenario
from hilbench._subject.settings import SubjectSettings
from hilbench._suite.report import ReportSection
from hilbench_base.config import NestedError, Section, YamlDocument, suggest

MOST_SCENARIOS = 10_000


def _parse_scenario(data: Any, info: ValidationInfo) -> Any:
    """By the model of its own kind, with the subject's settings as defaults."""
    if not isinstance(data, dict):
        return data
    if "kind" not in data:
        raise NestedError(("kind",), f"is required; {suggest('', kinds())}")
    kind = str(data["kind"]).strip().lower()
    if kind not in kinds():
        raise NestedError(("kind",), f"unknown kind {data['kind']!r}; {suggest(kind, kinds())}")
    context = {**(info.context or {}), "subject": info.data.get("subject")}
    scenario = kinds()[kind].model_validate({**data, "kind": kind}, context=context)
    if "subject" in info.data:  # or else the subject's own error is the one reported
        scenario = scenario.inherit(info.data["subject"])
        scenario.check_settings()
    return scenario


_AnyScenario = Annotated[Scenario, BeforeValidator(_parse_scenario)]


class SuiteFile(Section):
    """The top level of a suite file."""

    subject: SubjectSettings
    scenarios: list[_AnyScenario] = Field(min_length=1, max_length=MOST_SCENARIOS)
    report: ReportSection = ReportSection()

    @model_validator(mode="after")
    def _check_names_differ(self) -> Self:
        seen = set()
        for index, scenario in enumerate(self.scenarios):
            if scenario.name in seen:
                problem = f"{scenario.name!r} is used twice; rename one"
                raise NestedError(("scenarios", index, "name"), problem)
            seen.add(scenario.name)
        return self

    @model_validator(mode="after")
    def _check_requirement_names(self) -> Self:
        known = set()
        for scenario in self.scenarios:
            known.add(scenario.name)
            known.update(f"{scenario.name}.{limit}" for limit in scenario.limits)
        for name in self.report.requirements:
            if name not in known:
                problem = f"is neither a scenario nor a `scenario.limit`; {suggest(name, known)}"
                raise NestedError(("report", "requirements", name), problem)
        return self


@dataclass(frozen=True)
class Suite:
    """A suite, with the document that gives a later error its line."""

    document: YamlDocument
    subject: SubjectSettings
    scenarios: list[Scenario]
    report: ReportSection

    @property
    def path(self) -> Path:
        return self.document.path


def load_suite(path: Path) -> Suite:
    """Files that the suite names are not looked at yet, since its build command may make them."""
    document = YamlDocument(path)
    parsed = document.parse(SuiteFile)
    return Suite(document, parsed.subject, parsed.scenarios, parsed.report)
