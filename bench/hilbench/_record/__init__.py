"""record.json: everything that a run found. Every report is drawn from it alone."""

from typing import Any, Literal

from pydantic import BaseModel, Field

from hilbench._record.details import Details
from hilbench._record.explanation import Explanation
from hilbench._record.target_info import TargetInfo
from hilbench_base.units import Unit as Unit

Better = Literal["lower", "higher"]
Verdict = Literal["pass", "fail", "error", "incomplete"]
ScenarioVerdict = Literal["pass", "fail", "error", "skipped"]
# What a figure is, if it depends on the target's clock: a duration, something for each second, the
# change in a duration over a run, a count of instructions, or a share of a core's time. It is
# `unknown` for a self-reported figure that may be any of these.
Nature = Literal["time", "rate", "drift", "instructions", "load", "unknown"]
# What the subject did under a fault.
Outcome = Literal["crashes", "killed", "hangs", "corrupts", "refuses", "stops", "survives"]

# The edition of the rules by which verdicts follow from findings. Raise it when a rule changes, and
# keep the old rule for old records.
RULES = 2
PYTHON_KIND = "python"
ROOT_NAME = "/"  # stands for the root file system among the subject's files

EXIT_CODES: dict[Verdict, int] = {"pass": 0, "fail": 1, "error": 3, "incomplete": 4}


class SelfReport(BaseModel):
    """Marks a figure as the subject's own claim, which the bench read but did not measure."""

    statistic: str  # which of the numbers that it printed, such as `worst` or `median`
    unit: str = ""  # what a count is of, such as tokens/s

    def with_unit(self, number: str) -> str:
        return f"{number} {self.unit}".rstrip()


class Measurement(BaseModel):
    """One figure, computed from a scenario's samples and held to its limit."""

    value: int | float | None  # None if a limit asked for it and it could not be taken
    unit: Unit  # of the value, the limit, the interval and the warm-up
    limit: int | float | None = None  # the worst value that passes
    better: Better = "lower"  # which side of the limit passes
    verdict: Literal["pass", "fail"] | None = None  # None if it was not judged
    source: str = ""  # how the samples were taken
    interval: tuple[float, float] | None = None  # the 95% confidence interval
    band: tuple[float, float] | None = None  # where a board's figure should lie, if it is simulated
    sample_count: int | None = None  # in its series; rules 1 did not record it
    series: str | None = None  # the key of the scenario's samples that it is computed from
    nature: Nature | None = None  # None if it does not depend on the target's clock
    percentile: int | None = None  # which one it is, by nearest rank, if it is one
    is_median: bool = False  # whether it is the median of its series
    warmup: float | None = None  # the worst warm-up sample, if that would have broken the limit
    self_reported: SelfReport | None = None  # None if the bench measured it

    @property
    def depends_on_clock(self) -> bool:
        """Whether it means something else on another target's clock."""
        return self.unit == "s" or self.nature is not None


class Launch(BaseModel):
    """Hashes of how the subject was started. The values themselves may hold passwords."""

    arguments: str  # of its command line
    environment: str  # of the variables that the suite sets
    setup: str  # of the commands that prepare the target


class ScenarioResult(BaseModel):
    """One scenario or Python test: what was asked, what was found, and the verdict."""

    name: str  # unique within the run
    kind: str  # the suite's `kind`, or PYTHON_KIND
    description: str = ""  # the suite's own
    fault_description: str = ""  # what was done to the subject, as a sentence
    verdict: ScenarioVerdict  # `fail` blames the subject, and `error` the bench or the board
    reason: str = ""  # why it did not pass
    outcome: Outcome | None = None  # None without a fault, or if it could not be told
    expect: list[Outcome] | None = None  # the outcomes that pass
    measurements: dict[str, Measurement] = {}  # by the metric's name
    samples: dict[str, list[int | float]] = {}  # raw, by series
    details: Details = Details()  # what was found besides samples
    settings: dict[str, Any] = {}  # the scenario's keys, except those that may hold passwords
    launch: Launch | None = None  # None for a Python test, and under rules 1
    arguments: list[str] | None = None  # the subject's, only if the suite chose to show them
    logs: str | None = None  # its folder among the evidence, relative to the record
    duration: float | None = None  # seconds, on the host's clock


class FileInfo(BaseModel):
    """A file that the run used, or a folder of samples."""

    name: str
    size: int  # bytes
    sha256: str  # of its content, in hexadecimal
    file_count: int | None = None  # None unless it is a folder


class SubjectInfo(BaseModel):
    """The program under test."""

    name: str  # as the suite calls it
    files: list[FileInfo] = []  # the binary comes first

    @property
    def root(self) -> FileInfo | None:
        return next((file for file in self.files if file.name == ROOT_NAME), None)


class ReportInfo(BaseModel):
    """What the suite adds to the report."""

    title: str = ""  # in place of "Qualification report"
    vendor: str = ""  # who makes the product
    product: str = ""  # what is being qualified
    serial_number: str = ""  # of the unit that was tested
    operator: str = ""  # who ran the bench
    # A data URI, so that the page needs no other file.
    logo: str | None = Field(
        default=None, pattern=r"^data:image/(png|jpeg|svg\+xml);base64,[A-Za-z0-9+/=]+$"
    )
    requirements: dict[str, str] = {}  # the id of each `scenario` or `scenario.measurement`
    sign_off: list[str] = []  # the roles of those who sign


class Change(BaseModel):
    """How one figure moved between two runs."""

    scenario: str  # its name
    measurement: str | None = None  # None for a scenario that has broken down
    unit: Unit = "count"  # of `old` and `new`
    old: int | float | None = None  # the earlier run's value
    new: int | float | None = None  # this run's value
    threshold: float = 0  # the smallest change that counts, as a share of `old`
    # `unproven` is past the threshold, but could be noise.
    verdict: Literal["regression", "improvement", "unchanged", "unproven"]
    basis: str = ""  # why it has that verdict
    self_reported: SelfReport | None = None  # as in the measurement


class Comparison(BaseModel):
    """A run, against an earlier one."""

    started: str  # when the earlier run began
    label: str = ""  # of the earlier run's build
    threshold: float | None = None  # None if each measurement had its default
    changes: list[Change] = []  # unchanged figures included
    gaps: list[str] = []  # what should have been compared and could not be
    notes: list[str] = []  # how else the two runs differ
    explanations: list[Explanation] = []  # no verdict rests on them
    explained_by: int | None = None  # the edition of their method; None before there was one

    @property
    def regressed(self) -> list[str]:
        """The names of the scenarios that have a regression."""
        names = [change.scenario for change in self.changes if change.verdict == "regression"]
        return list(dict.fromkeys(names))


class Record(BaseModel):
    """One run of one suite on one target."""

    format: Literal[1] = 1  # raised only for a change that an older reader would misread
    rules: int = Field(default=1, ge=1)  # the edition that judged it; the first did not name itself
    verdict: Verdict = "incomplete"  # so that a run which is killed cannot read as a pass
    reason: str = ""  # why it did not pass
    error: str | None = None  # what stopped the run as a whole
    label: str = ""  # names the build that was tested
    started: str  # ISO 8601
    finished: str | None = None  # None until the run ends
    bench_version: str  # of the hilbench that made the run
    suite: FileInfo  # the suite file
    inputs: list[FileInfo] = []  # the requests and data sets that the scenarios read
    subject: SubjectInfo  # what was tested
    target: TargetInfo  # what it ran on
    scenarios: list[ScenarioResult]  # every one that was planned, in order
    left_out: list[str] = []  # the suite's scenarios that were not selected
    command: str = ""  # runs it again
    report: ReportInfo = ReportInfo()  # the suite's `report` section
    baseline: Comparison | None = None  # None unless the run was held to an earlier one
