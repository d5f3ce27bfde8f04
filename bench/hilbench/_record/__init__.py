"""record.json: everything that a run found. Every report is drawn from it alone."""

from typing import Any, Literal

from pydantic import BaseModel, Field

from hilbench._record.details import Details
from hilbench._record.target_info import TargetInfo
from hilbench_base.units import Unit as Unit

Better = Literal["lower", "higher"]
Verdict = Literal["pass", "fail", "error", "incomplete"]
ScenarioVerdict = Literal["pass", "fail", "error", "skipped"]
# What a figure is, if it depends on the target's clock: a duration, something for each second, the
# change in a duration over a run, or a count of instructions.
Nature = Literal["time", "rate", "drift", "instructions"]
Outcome = Literal["crashes", "killed", "hangs", "corrupts", "refuses", "stops", "survives"]

# The edition of the rules by which verdicts follow from findings. Raise it when one changes, and keep the old ones.
RULES = 2
PYTHON_KIND = "python"

EXIT_CODES: dict[Verdict, int] = {"pass": 0, "fail": 1, "error": 3, "incomplete": 4}


class Measurement(BaseModel):
    value: int | float | None  # None if a limit asked for it and it could not be taken
    unit: Unit
    limit: int | float | None = None
    better: Better = "lower"
    verdict: Literal["pass", "fail"] | None = None
    source: str = ""
    interval: tuple[float, float] | None = None  # 95%
    sample_count: int | None = None
    series: str | None = None  # the scenario's samples that it is computed from
    nature: Nature | None = None
    percentile: int | None = None  # which one it is, by nearest rank, if it is one
    is_median: bool = False
    warmup: float | None = None  # the worst warm-up sample, if that would have broken the limit

    @property
    def depends_on_clock(self) -> bool:
        """Whether it means something else on another target's clock."""
        return self.unit == "s" or self.nature is not None


class Launch(BaseModel):
    """Hashes of how the subject was started. The values themselves may hold passwords."""

    arguments: str
    environment: str
    setup: str


class ScenarioResult(BaseModel):
    name: str
    kind: str
    description: str = ""
    fault_description: str = ""  # what was done to the subject, as a sentence
    verdict: ScenarioVerdict
    reason: str = ""
    outcome: Outcome | None = None
    expect: list[Outcome] | None = None
    measurements: dict[str, Measurement] = {}
    samples: dict[str, list[int | float]] = {}
    details: Details = Details()
    settings: dict[str, Any] = {}
    launch: Launch | None = None
    arguments: list[str] | None = None  # only if the suite chose to show them
    logs: str | None = None  # a folder, relative to the record
    duration: float | None = None


class FileInfo(BaseModel):
    name: str
    size: int
    sha256: str


class SubjectInfo(BaseModel):
    name: str
    files: list[FileInfo] = []  # the binary comes first


class ReportInfo(BaseModel):
    """What the suite adds to the report."""

    title: str = ""
    vendor: str = ""
    product: str = ""
    serial_number: str = ""
    operator: str = ""
    logo: str | None = Field(
        default=None, pattern=r"^data:image/(png|jpeg|svg\+xml);base64,[A-Za-z0-9+/=]+$"
    )
    requirements: dict[str, str] = {}  # the id of each `scenario` or `scenario.measurement`
    sign_off: list[str] = []  # the roles of those who sign


class Change(BaseModel):
    scenario: str
    measurement: str | None = None  # None for a scenario that has broken down
    unit: Unit = "count"
    old: int | float | None = None
    new: int | float | None = None
    threshold: float = 0
    verdict: Literal["regression", "improvement", "unchanged", "unproven"]
    basis: str = ""


class Comparison(BaseModel):
    """A run, against an earlier one."""

    started: str  # of the earlier run
    threshold: float | None = None  # None if each measurement had its default
    changes: list[Change] = []
    gaps: list[str] = []  # what should have been compared and could not be
    notes: list[str] = []

    @property
    def regressed(self) -> list[str]:
        return list(
            dict.fromkeys(
                change.scenario for change in self.changes if change.verdict == "regression"
            )
        )


class Record(BaseModel):
    format: Literal[1] = 1
    rules: int = Field(default=1, ge=1)  # the edition that judged it; the first did not name itself
    verdict: Verdict = "incomplete"
    reason: str = ""
    error: str | None = None  # what stopped the run as a whole
    started: str
    finished: str | None = None
    bench_version: str
    suite: FileInfo
    inputs: list[FileInfo] = []
    subject: SubjectInfo
    target: TargetInfo
    scenarios: list[ScenarioResult]
    left_out: list[str] = []
    command: str = ""  # runs it again
    report: ReportInfo = ReportInfo()
    baseline: Comparison | None = None
