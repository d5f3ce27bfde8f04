"""What a user's test is given as `hil_scenario` and `hil_target`."""

import contextlib
import math
import os
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from numbers import Integral
from pathlib import Path
from typing import get_args

import pytest

from hilbench._judging.findings import Findings, Metric
from hilbench._judging.judge import judge, python_criteria
from hilbench._probe.client import Probe
from hilbench._probe.trace import Trace
from hilbench._record import Better, ScenarioResult, ScenarioVerdict, Unit
from hilbench._reports.terminal import explain
from hilbench._run.preflight import check_deployment, plan_deployment
from hilbench._run.qualification import Qualification
from hilbench._subject.execution import Execution, Program
from hilbench._subject.logs import log_outputs, record_excerpts
from hilbench._subject.testbed import FOLDER
from hilbench_base.errors import BenchError, HilbenchError, UsageError
from hilbench_base.units import parse_quantity

StrPath = str | os.PathLike[str]


def _paths(given: StrPath | Iterable[StrPath]) -> list[Path]:
    return [Path(given)] if isinstance(given, str | os.PathLike) else [Path(path) for path in given]


@dataclass(frozen=True)
class Ending:
    """How the body of a test ended. It is an error if it raised one of the bench's own exceptions."""

    verdict: ScenarioVerdict
    reason: str
    duration: float


class ScenarioFixture:
    """`hil_scenario`."""

    def __init__(self, name: str, qualification: Qualification) -> None:
        self.name = name
        self._qualification = qualification

    def run(self) -> None:
        """Run the scenario and record it. The test then passes, fails or is skipped as the scenario was."""
        result = self._qualification.run(self.name)
        message = explain(result, self._qualification.folder.path)
        if result.verdict == "skipped":
            pytest.skip(message)
        if result.verdict != "pass":
            blame = "bench or board error, not the subject's: " if result.verdict == "error" else ""
            pytest.fail(blame + message, pytrace=False)


class TargetFixture:
    """`hil_target`. The test that has it is a scenario in the target's record, and has the target to itself."""

    def __init__(self, scenario: str, qualification: Qualification) -> None:
        info = qualification.record.target
        self.name, self.arch, self.emulated = info.name, info.arch, info.emulated
        self._scenario = scenario
        self._qualification = qualification
        self._session = contextlib.ExitStack()
        self._probe: Probe | None = None
        self._program: Program | None = None
        self._findings = Findings()
        self._metrics: dict[str, tuple[Metric, float | None]] = {}
        self._last: Trace | None = None
        self._trouble: str | None = None

    def deploy(
        self, binary: StrPath, *, files: Iterable[StrPath] = (), libraries: Iterable[StrPath] = ()
    ) -> None:
        """Puts fresh copies on the target, in place of what was deployed before."""
        record = self._qualification.record
        with self._noting_trouble():
            deployment = plan_deployment(
                self._qualification.target, Path(binary), _paths(files), _paths(libraries)
            )
            check_deployment(deployment, self._qualification.target, record.target, self._connect())
            deployment.payload.deploy(self._connect(), FOLDER)
        self._program = Program(self._connect(), record.target, deployment.payload)
        record.subject.files += [
            file for file in deployment.payload.files.values() if file not in record.subject.files
        ]

    def run(
        self,
        *args: str,
        stdin: str | bytes = b"",
        env: Mapping[str, str] | None = None,
        timeout: float = 30,
    ) -> Execution:
        """Runs the deployed binary to its end. The result's attributes are the keys of `hilbench exec --json`."""
        details = self._findings.details
        with self._noting_trouble():
            if not self._program:
                raise UsageError("nothing is deployed; call hil_target.deploy(binary) first")
            arguments = [str(word) for word in args]
            result, self._last = self._program.run(arguments, timeout, env, stdin)
        details.runs += 1
        self._findings.add_crashes(self._last.all_crashes)
        log_outputs(self._last, f"run {details.runs}", self._qualification.logs(self._scenario))
        return result

    def exec(self, binary: StrPath, *args: str, timeout: float = 30) -> Execution:
        """`deploy`, then `run`."""
        self.deploy(binary)
        return self.run(*args, timeout=timeout)

    def record(
        self,
        name: str,
        value: float,
        unit: Unit,
        *,
        limit: float | str | None = None,
        better: Better = "lower",
    ) -> None:
        """Adds a sample. The measurement is the worst of its samples, and past its limit it fails the test."""
        with self._noting_trouble():
            if unit not in get_args(Unit) or better not in get_args(Better):
                raise UsageError(
                    f"{name}: `unit` is one of {get_args(Unit)}, and `better` one of {get_args(Better)}"
                )
            try:
                bound = parse_quantity(limit, unit) if isinstance(limit, str) else limit
                sample = int(value) if isinstance(value, Integral) else float(value)
                if not all(map(math.isfinite, (sample, bound or 0))):
                    raise ValueError("a sample and its limit must be finite")
            except (TypeError, ValueError) as error:
                raise UsageError(f"{name}: {error}") from None
            declared = Metric(unit, name, min if better == "higher" else max, better), bound
            if self._metrics.setdefault(name, declared) != declared:
                raise UsageError(f"{name}: give every sample the same `unit`, `limit` and `better`")
        self._findings.add(name, sample)

    def _connect(self) -> Probe:
        if not self._probe:
            logs = self._qualification.logs(self._scenario)
            self._probe = self._session.enter_context(self._qualification.target.session(logs))
        return self._probe

    @contextlib.contextmanager
    def _noting_trouble(self) -> Iterator[None]:
        """Even if the test catches it, so that it can never pass or be blamed on the subject."""
        try:
            try:
                yield
            except BenchError as error:
                self._probe = self._program = None
                self._session.__exit__(
                    type(error), error, error.__traceback__
                )  # the target may know the cause
                raise
        except HilbenchError as error:
            self._trouble = self._trouble or str(error)
            raise

    def _conclude(self, ending: Ending) -> ScenarioResult:
        """The plugin records what this returns, and fails a passing test whose result is a failure or an error."""
        findings = self._findings
        if self._trouble or ending.verdict == "error":
            findings = findings.interrupt("error", self._trouble or ending.reason)
        elif ending.verdict == "fail":
            findings.details.failure = ending.reason or "the test failed"
        elif ending.verdict == "skipped":
            findings.details.unproven.append(ending.reason or "the test was skipped")
        metrics = {name: metric for name, (metric, _) in self._metrics.items()}
        limits = {name: limit for name, (_, limit) in self._metrics.items() if limit is not None}
        criteria = python_criteria(self._scenario, metrics, limits)
        if self._last and judge(criteria, findings).verdict == "fail":
            record_excerpts(self._last, findings)
        return judge(criteria, findings).model_copy(update={"duration": ending.duration})

    def _close(self) -> None:
        """Called when the test is torn down, whether or not it was concluded."""
        self._session.close()
