"""What a scenario kind provides: its settings, a way to take raw samples, and its metrics."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, ClassVar, Self

from pydantic import Field, ValidationInfo, field_validator

from hilbench._judging.findings import Findings, Metric, Objection
from hilbench._judging.judge import Criteria, judge
from hilbench._record import Outcome, ScenarioResult
from hilbench._scenarios.fingerprint import launch_of
from hilbench._scenarios.sample_folder import list_samples, requests_for_samples
from hilbench._subject.conversation import check_requests
from hilbench._subject.payload import Payload
from hilbench._subject.reported_figures import explain_missing_figures
from hilbench._subject.reported_metric import ReportedMetric
from hilbench._subject.routes.process import OUTPUT
from hilbench._subject.settings import INPUT, LaunchSettings
from hilbench._subject.testbed import Testbed
from hilbench_base.config import FilePath, NestedError, Section, suggest
from hilbench_base.errors import UsageError
from hilbench_base.tables import read_lines
from hilbench_base.units import parse_quantity

# These have a place of their own in a result.
_RECORDED_ELSEWHERE = {"name", "kind", "description", "limits"}
_MAY_HOLD_PASSWORDS = {"args", "env", "setup", "teardown", "request_format", "headers"}
_MERGED = ("env", "headers", "reported_metrics")
_MOST_SAMPLES_AS_REQUESTS = 10_000  # each start of the subject has a fresh copy of them all


def _why_not_measured(name: str, measured: Iterable[str]) -> str:
    from hilbench._scenarios.kinds import kinds  # which imports this module

    owners = [f"`kind: {kind}`" for kind, model in sorted(kinds().items()) if name in model.metrics]
    if owners:
        return f"this kind has no such measurement; it belongs to {' or '.join(owners)}"
    return f"this kind has no such measurement; {suggest(name, measured)}"


class Scenario(LaunchSettings):
    """One scenario of a suite. A kind is a subclass, whose fields are the keys that it adds."""

    metrics: ClassVar[dict[str, Metric]] = {}
    # Figures that are compared between two runs, but are neither recorded nor limited.
    comparison_metrics: ClassVar[dict[str, Metric]] = {}

    name: str = Field(min_length=1, max_length=200)
    kind: str
    description: str = Field(default="", max_length=2000)
    limits: dict[str, int | float] = Field(default_factory=dict)

    @field_validator("name")
    @classmethod
    def _check_printable(cls, name: str) -> str:
        if not name.isprintable():
            raise ValueError("must be one line of printable text")
        return name

    @field_validator("limits", mode="before")
    @classmethod
    def _parse_limits(cls, limits: Any, info: ValidationInfo) -> Any:
        if not isinstance(limits, dict):
            return limits
        subject = (info.context or {}).get("subject")
        inherited = subject.reported_metrics if subject else {}
        reported = inherited | info.data.get("reported_metrics", {})
        parsed = {}
        for name, text in limits.items():
            if name not in cls.metrics and name not in reported:
                raise NestedError((name,), _why_not_measured(name, [*cls.metrics, *reported]))
            try:
                if name in reported:
                    parsed[name] = reported[name].parse_limit(str(text))
                else:
                    parsed[name] = parse_quantity(str(text), cls.metrics[name].unit)
            except ValueError as error:
                raise NestedError((name,), str(error)) from None
        return parsed

    @classmethod
    def models_of_extra_keys(cls) -> list[type[Section]]:
        """Those that declare further keys of this kind, for its JSON Schema."""
        return []

    def inherit(self, subject: LaunchSettings) -> Self:
        """With the subject's settings for those that it does not set. Mappings are merged."""
        unset = LaunchSettings.model_fields.keys() - self.model_fields_set
        defaults = {name: getattr(subject, name) for name in unset}
        merged = {name: getattr(subject, name) | getattr(self, name) for name in _MERGED}
        return self.model_copy(update=defaults | merged)

    def check_settings(self) -> None:
        """Raises NestedError for settings that do not go together, the inherited ones included."""
        self.check_route()
        for name in self.reported_metrics:
            if name in self.metrics or name in self.comparison_metrics:
                problem = f"`kind: {self.kind}` measures this itself; name it own_{name}"
                raise NestedError(("metrics", name), problem)

    def check_inputs(self, payload: Payload) -> list[Path]:
        """Reads and lists the files that it needs, so that a bad one is refused before any run."""
        return []

    def attached_files(self, requests: Iterable[str]) -> list[Path]:
        """The files on the host whose content those requests carry, each once."""
        files = map(self.route.attached_file, dict.fromkeys(requests))
        return list(dict.fromkeys(file for file in files if file))

    def sample_files(self) -> Mapping[str, Path]:
        """The samples that its requests name, by their paths in the subject's working directory."""
        return {}

    def run(self, testbed: Testbed, findings: Findings) -> None:
        """Runs the subject and fills in the findings. It raises Skipped if that cannot be done."""
        raise NotImplementedError

    def reference_target_name(self) -> str | None:
        """Another target, on which the runner calls `run_reference` if `run` found no failure."""
        return None

    def run_reference(self, testbed: Testbed, findings: Findings) -> None:
        """Runs the subject on that target, and adds to the same findings."""

    def expected_outcomes(self) -> list[Outcome] | None:
        """The outcomes that pass, if this kind applies a fault."""
        return None

    def describe_fault(self) -> str:
        """What is done to the subject, if this kind applies a fault."""
        return ""

    def objections(self, findings: Findings) -> Iterable[Objection]:
        """Those beyond its limits. They may rest only on what the record keeps."""
        return ()

    def metric_table(self) -> dict[str, Metric]:
        """The metrics of this scenario, by name, in a dictionary that the caller may change.

        A kind overrides it where a metric depends on its settings. In a scenario that is rebuilt
        from a record, those are as JSON has them, and one that the record lacks has its default.
        """
        reported = {
            name: ReportedMetric.model_validate(entry).metric(name)
            for name, entry in self.reported_metrics.items()
        }
        return self.metrics | reported

    def criteria(self) -> Criteria:
        metrics, outcomes = self.metric_table(), self.expected_outcomes()
        return Criteria(self.name, self.kind, metrics, self.limits, outcomes, self.objections)

    def result(self, findings: Findings) -> ScenarioResult:
        """The findings, judged, with the settings that they were made under."""
        for name, why in explain_missing_figures(self, findings).items():
            if name not in self.limits:  # or else the verdict has the reason
                findings.note(f"There is no figure for {name}: {why}.")
        result = judge(self.criteria(), findings)
        result.description = str(self.description)
        result.fault_description = self.describe_fault()
        result.launch = launch_of(self)
        left_out = _RECORDED_ELSEWHERE | _MAY_HOLD_PASSWORDS
        result.settings = self.model_dump(mode="json", by_alias=True, exclude=left_out)
        return result


class ScenarioWithRequests(Scenario):
    """A kind that may send the subject the lines of a file, or the samples in a folder."""

    requests: FilePath | None = None

    @property
    def subject_waits(self) -> bool:
        """Whether the subject stays up after it is ready, where it can be measured or struck."""
        return not self.has_process_per_request and bool(self.requests or self.announces_itself)

    def check_settings(self) -> None:
        super().check_settings()
        if self.mentions(INPUT) and not self.requests:
            raise NestedError(("requests",), f"is required, to fill in {INPUT}")
        metrics = self.metric_table()
        for name in self.limits:
            if metrics[name].needs_requests and not self.requests:
                raise NestedError(("limits", name), "is measured over requests; add `requests`")

    @property
    def request_folder(self) -> Path:
        return self.requests.parent if self.requests else Path()

    def check_inputs(self, payload: Payload) -> list[Path]:
        requests = self.read_requests()
        check_requests(self, requests, self.requests)
        if not self.requests:
            return []
        if self.requests.is_dir() and self.attaches_input:
            return [self.requests]  # its hash covers what is attached
        return [self.requests, *self.attached_files(requests)]

    def read_requests(self) -> list[str]:
        if not self.requests:
            # The file that it writes is its result, and only a request has a result fetched.
            return [""] if self.mentions(OUTPUT) else []
        if self.requests.is_dir():
            return list(self._read_folder(self.requests)[0].values())
        lines = read_lines(self.requests)
        if not lines:
            raise UsageError(f"{self.requests}: holds no request; write one on each line")
        return lines

    def sample_files(self) -> Mapping[str, Path]:
        if self.requests and self.requests.is_dir():
            return self._read_folder(self.requests)[1]
        return {}

    def _read_folder(self, folder: Path) -> tuple[dict[str, str], dict[str, Path]]:
        names = list_samples(folder)
        if len(names) > _MOST_SAMPLES_AS_REQUESTS:
            limit = f"{_MOST_SAMPLES_AS_REQUESTS:,} samples for `requests`"
            raise UsageError(f"{folder}: past the limit of {limit}; use a part of it")
        return requests_for_samples(folder, names, attached=self.attaches_input)
