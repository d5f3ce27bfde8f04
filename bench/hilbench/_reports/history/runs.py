"""The runs that a history is drawn from, and what differs around two of them."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path

from hilbench._judging.likeness import changed_launch, changed_settings
from hilbench._record import PYTHON_KIND, Record, ScenarioResult
from hilbench._reports.verdicts import broke_down, has_sound_figures, scenario_verdict

# What became of a scenario in a run or a build, the gravest first. Besides the verdicts of a
# report, `broken` is a failure that is not a limit's, and `incomplete` is in a run cut short.
STATES = ("broken", "fail", "pass", "undecided", "unlimited", "error", "incomplete", "skipped")


@dataclass(eq=False)
class Run:
    """One record, without its samples and evidence."""

    path: Path
    record: Record
    started: datetime
    written: float  # its file's time, which orders runs that began within one second
    has_manifest: bool
    results: dict[str, ScenarioResult] = field(init=False)

    def __post_init__(self) -> None:
        self.results = {result.name: result for result in self.record.scenarios}

    @property
    def files(self) -> tuple[tuple[str, str], ...]:
        """The subject's names and hashes. A run that stopped early, or had no suite, has none."""
        return tuple(sorted((file.name, file.sha256) for file in self.record.subject.files))

    @property
    def is_whole(self) -> bool:
        return bool(self.record.finished) and not self.record.error

    def state(self, result: ScenarioResult) -> str:
        if result.verdict == "fail":
            has_bad_outcome = bool(result.expect) and result.outcome not in (result.expect or ())
            return "broken" if broke_down(result) or has_bad_outcome else "fail"
        if self.is_whole or result.verdict == "error":
            return scenario_verdict(result)
        return "error" if self.record.error else "incomplete"

    def state_of(self, scenario: str) -> str | None:
        return self.state(self.results[scenario]) if scenario in self.results else None

    def is_sound(self, result: ScenarioResult) -> bool:
        """Whether its figures may be used. One that merely breaks its limit may."""
        return self.is_whole and has_sound_figures(result) and self.state(result) != "broken"


@dataclass
class Archive:
    """All that was found in the folders."""

    runs: list[Run] = field(default_factory=list)  # oldest first
    left_out: list[str] = field(default_factory=list)  # each names its file, and says why
    copies: int = 0  # of runs that were found already


def changed_surroundings(old: Run, new: Run) -> Iterator[str]:
    """What differs between two runs on one board that may move any figure, besides the subject."""
    before, after = _surroundings(old.record), _surroundings(new.record)
    for what, value in after.items():
        if value and before[what] and value != before[what]:
            yield what


def _surroundings(record: Record) -> dict[str, object]:
    target, root = record.target, record.subject.root
    return {
        "the kernel": target.kernel,
        "the CPU's features": target.cpu_features,
        "the CPU's governor": target.governor,
        "the emulator": target.provenance.get("qemu"),
        "the simulator": target.provenance.get("simulator"),
        "the root file system": root and root.sha256,
        "hilbench's version": record.bench_version,
    }


def changed_scenario(old: Run, new: Run, name: str) -> list[str]:
    """How a scenario was run differently, if both runs got as far as to run it."""
    before, after = old.results.get(name), new.results.get(name)
    if not (before and after and _was_run(before) and _was_run(after)):
        return []
    if before.kind != after.kind:
        return ["the scenario's kind"]
    keys = []
    if before.settings != after.settings or old.record.inputs != new.record.inputs:
        keys = changed_settings(old.record, before, new.record, after)
    # A comparison allows for more samples, but they do move a maximum.
    if before.settings.get("runs") != after.settings.get("runs"):
        keys.append("runs")
    changes = [f"the {what}" for what in changed_launch(before, after)]
    changes += [f"the setting `{key}`" for key in keys]
    if after.kind == PYTHON_KIND and _test_files(old.record) != _test_files(new.record):
        changes.append("the tests' files")
    return changes


def _was_run(result: ScenarioResult) -> bool:
    has_figures = any(figure.value is not None for figure in result.measurements.values())
    return has_figures or bool(result.outcome) or result.verdict in ("pass", "fail")


def _test_files(record: Record) -> set[str]:
    return {file.sha256 for file in (record.suite, *record.inputs) if file.name.endswith(".py")}


def has_other_settings(old: Run, new: Run) -> bool:
    return any(changed_scenario(old, new, name) for name in new.results)
