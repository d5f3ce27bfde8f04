"""One run on one target, from its first record to its last. The command and the plugin both drive this."""

import contextlib
import functools
import logging
import secrets
import sys
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from importlib.metadata import version
from pathlib import Path

import filelock

from hilbench._judging.findings import Findings
from hilbench._judging.judge import judge, python_criteria
from hilbench._record import RULES, Record, ReportInfo, ScenarioResult, SubjectInfo
from hilbench._record.target_info import TargetInfo
from hilbench._results.baseline import Baseline
from hilbench._results.folder import ResultFolder, file_name
from hilbench._results.signature import sign, signature_of
from hilbench._run.build import run_build
from hilbench._run.options import RunOptions
from hilbench._run.runner import Runner, prepare
from hilbench._subject.payload import describe_file
from hilbench._suite.suite import Suite
from hilbench._targets import find_target
from hilbench._targets.base import Target
from hilbench_base.cache import cache_root, content_key, writing_to_cache
from hilbench_base.errors import HilbenchError, UsageError, as_bench_errors

_log = logging.getLogger("hilbench")


def _now() -> str:
    return datetime.now(UTC).isoformat(timespec="seconds")


@dataclass(frozen=True)
class RunPlan:
    """What is to run on a target. It has a suite, or tests, or both."""

    suite: Suite | None
    selected: Collection[str]  # of the suite's scenarios
    tests: Mapping[str, Path] = field(
        default_factory=dict
    )  # Python scenarios, and the file that each is in
    tests_left_out: Sequence[str] = ()
    run_id: str = field(default_factory=secrets.token_hex)  # shared by the targets of one command
    options: RunOptions = field(default_factory=RunOptions)
    baselines: Mapping[str, Baseline] = field(default_factory=dict)  # by target


def result_folders(targets: Sequence[Target], out: Path | None) -> dict[str, Path]:
    if out and len(targets) == 1:
        return {targets[0].name: out}
    names: dict[Path, str] = {}
    for target in targets:
        folder = (out or Path("hil-results")) / file_name(target.name)
        if names.setdefault(folder, target.name) != target.name:
            raise UsageError(
                f"{names[folder]} and {target.name} would share the folder {folder}; rename one"
            )
    return {name: folder for folder, name in names.items()}


class Qualification:
    """One target's run, and its record so far."""

    def __init__(self, plan: RunPlan, target: Target, folder: Path) -> None:
        """Writes the record at once, as incomplete, so that a run killed at any later moment cannot read as a pass."""
        self._plan, self.target = plan, target
        offered = plan.suite.scenarios if plan.suite else []
        self.scenarios = {
            scenario.name: scenario for scenario in offered if scenario.name in plan.selected
        }
        not_run = Findings().interrupt("skipped", "it was not run")
        results = [scenario.result(not_run) for scenario in self.scenarios.values()]
        results += [judge(python_criteria(name, {}, {}), not_run) for name in plan.tests]
        self._positions = {result.name: position for position, result in enumerate(results)}
        source = plan.suite.path if plan.suite else next(iter(plan.tests.values()))
        self._baseline = plan.baselines.get(target.name)
        options = (
            replace(plan.options, baseline=self._baseline.path) if self._baseline else plan.options
        )
        if options.sign_key:
            signature_of(b"", options.sign_key)  # a bad key is better found now than after a soak
        self.folder = ResultFolder(folder)
        self.record = Record(
            rules=RULES,
            started=_now(),
            bench_version=version("hilbench"),
            suite=describe_file(source, str(source)),
            inputs=[
                describe_file(path) for path in dict.fromkeys(plan.tests.values()) if path != source
            ],
            subject=SubjectInfo(name=plan.suite.subject.name if plan.suite else source.stem),
            target=TargetInfo(
                name=target.name,
                emulated=bool(target.emulator) or None,
                evidence=target.emulator or "",
            ),
            scenarios=results,
            left_out=[
                *(each.name for each in offered if each.name not in plan.selected),
                *plan.tests_left_out,
            ],
            command=options.command(
                target.name, plan.suite.path if plan.suite else None, tests=bool(plan.tests)
            ),
            report=plan.suite.report.for_target(target.name) if plan.suite else ReportInfo(),
        )
        self.folder.write(self.record)

    @functools.cached_property
    def _runner(self) -> Runner:
        assert self._plan.suite
        suite = self._plan.suite
        self._build_once(suite, self.target)
        return prepare(
            suite,
            list(self.scenarios.values()),
            self.target,
            self.folder.evidence(),
            self._elsewhere,
        )

    @contextlib.contextmanager
    def _elsewhere(self, name: str) -> Iterator[Runner]:
        """For a scenario that takes another target as its reference."""
        assert self._plan.suite
        with contextlib.closing(find_target(name, self._plan.options.lab)) as target:
            self._build_once(self._plan.suite, target)
            yield prepare(
                self._plan.suite, [], target, self.folder.evidence("reference"), self._elsewhere
            )

    def _build_once(self, suite: Suite, target: Target) -> None:
        """Targets that run side by side share the build's folder, so they take turns, and none builds over another."""
        target.open()
        arch = target.arch()
        if not suite.subject.build or arch not in suite.subject.binary:
            return
        stamp = cache_root() / "builds" / content_key(str(suite.path.resolve()), arch)
        with writing_to_cache():
            turn = filelock.FileLock(
                stamp.with_name(content_key(str(suite.path.resolve())) + ".lock")
            ).acquire()
        with turn:
            if not stamp.exists() or stamp.read_text() != self._plan.run_id:
                run_build(suite, arch, self.folder.evidence() / "build.log")
                with writing_to_cache():
                    stamp.write_text(self._plan.run_id)

    def _describe(self) -> None:
        if self.scenarios:
            self.record.target = self._runner.target_info
            self.record.subject.files = list(self._runner.payload.files.values())
            self.record.inputs += self._runner.inputs
        else:
            with self.target.session(self.folder.evidence()) as probe:
                self.record.target = self.target.describe(probe)

    def prepare(self) -> None:
        try:
            with as_bench_errors():
                self._describe()
            if self._baseline:
                self._baseline.check(self.record.target)
        except HilbenchError as error:
            self.record.error = str(error)
            raise
        finally:
            self.folder.write(self.record)

    def result(self, name: str) -> ScenarioResult:
        return self.record.scenarios[self._positions[name]]

    def logs(self, name: str) -> Path:
        encoding = (
            sys.getfilesystemencoding()
        )  # the locale's, which may lack some of the name's characters
        spelled = name.encode(encoding, "replace").decode(encoding)
        return self.folder.evidence(f"{self._positions[name] + 1:02}-{file_name(spelled)}")

    def add(self, result: ScenarioResult) -> None:
        """Takes the place of the planned scenario of that name, or of an earlier result for it."""
        result.logs = str(self.logs(result.name).relative_to(self.folder.path))
        if (
            self._plan.suite
            and self._plan.suite.report.show_arguments
            and result.name in self.scenarios
        ):
            result.arguments = self.scenarios[result.name].args
        self.record.scenarios[self._positions[result.name]] = result
        self.folder.write(self.record, changed=self._positions[result.name])

    def run(self, name: str) -> ScenarioResult:
        """A scenario runs once. Asking again, as a plugin that reruns failures would, gives the same result."""
        if self.result(name).logs is None:
            _log.info("running %s (%d of %d)", name, self._positions[name] + 1, len(self.scenarios))
            self.add(self._runner.run(self.scenarios[name], self.logs(name), self.add))
        return self.result(name)

    def finish(self) -> Record:
        """Lets the target go. It may be called again."""
        try:
            if not self.record.finished:
                self.record.finished = _now()
                if self._baseline and not self.record.error:
                    self._baseline.apply(self.record, self.folder.evidence())
                self.folder.close(self.record)
                self._sign()
        finally:
            self.target.close()
        return self.record

    def _sign(self) -> None:
        """A failure leaves the record as it is. `RunSummary` finds the signature missing, and exits with an error."""
        if key := self._plan.options.sign_key:
            try:
                with as_bench_errors():
                    sign(self.folder.path, key)
            except HilbenchError as error:
                _log.warning("the results were not signed: %s", error)
