"""The types of the fixtures `hil_target` and `hil_scenario`. The plugin makes them.

See docs/python.md.
"""

import contextlib
import math
import os
from collections.abc import Iterable, Iterator, Mapping
from numbers import Integral
from pathlib import Path
from typing import get_args

import pytest

from hilbench._judging.findings import Findings, Metric
from hilbench._judging.judge import judge, python_criteria
from hilbench._probe.client import Probe
from hilbench._probe.trace import Trace
from hilbench._record import Better, Nature, ScenarioResult, ScenarioVerdict, Unit
from hilbench._record.crash import Crash
from hilbench._reports.terminal import explain
from hilbench._run.preflight import check_deployment, plan_deployment
from hilbench._run.qualification import Qualification
from hilbench._subject.execution import Execution, Program
from hilbench._subject.logs import log_outputs, record_excerpts
from hilbench._subject.testbed import FOLDER
from hilbench_base.errors import BenchError, HilbenchError, UsageError
from hilbench_base.units import parse_quantity

__all__ = ["Crash", "Execution", "ScenarioFixture", "TargetFixture"]

_StrPath = str | os.PathLike[str]


def _paths(given: _StrPath | Iterable[_StrPath]) -> list[Path]:
    if isinstance(given, str | os.PathLike):
        return [Path(given)]
    return [Path(path) for path in given]


class ScenarioFixture:
    """`hil_scenario`: one scenario of the suite, on one target."""

    def __init__(self, name: str, qualification: Qualification) -> None:
        self.name = name
        self._qualification = qualification

    def run(self) -> None:
        """Runs and records the scenario. The test then passes, fails or is skipped as it was."""
        result = self._qualification.run(self.name)
        message = explain(result, self._qualification.folder.path)
        if result.verdict == "skipped":
            pytest.skip(message)
        if result.verdict == "error":
            pytest.fail(f"bench or board error, not the subject's: {message}", pytrace=False)
        if result.verdict == "fail":
            pytest.fail(message, pytrace=False)


class TargetFixture:
    """`hil_target`. The test is a scenario in the target's record, and has the target to itself."""

    def __init__(self, scenario: str, qualification: Qualification) -> None:
        info = qualification.record.target
        self.name = info.name
        self.arch = info.arch
        self.emulated = info.emulated
        self._scenario = scenario
        self._qualification = qualification
        self._session = contextlib.ExitStack()
        self._probe: Probe | None = None
        self._program: Program | None = None
        self._findings = Findings()
        self._metrics: dict[str, Metric] = {}
        self._limits: dict[str, float] = {}
        self._last_trace: Trace | None = None
        self._first_error: str | None = None

    def deploy(
        self,
        binary: _StrPath,
        *,
        files: Iterable[_StrPath] = (),
        libraries: Iterable[_StrPath] = (),
    ) -> None:
        """Puts fresh copies on the target, in place of what was deployed before."""
        target, record = self._qualification.target, self._qualification.record
        with self._remembering_errors():
            deployment = plan_deployment(target, Path(binary), _paths(files), _paths(libraries))
            probe = self._connect()
            check_deployment(deployment, target, record.target, probe)
            deployment.payload.deploy(probe, FOLDER)
        self._program = Program(probe, record.target, deployment.payload)
        for file in deployment.payload.files.values():
            if file not in record.subject.files:
                record.subject.files.append(file)

    def run(
        self,
        *args: _StrPath,
        stdin: str | bytes = b"",
        env: Mapping[str, str] | None = None,
        timeout: float = 30,
    ) -> Execution:
        """Runs the deployed binary to its end."""
        with self._remembering_errors():
            if not self._program:
                raise UsageError("nothing is deployed; call hil_target.deploy(binary) first")
            result, trace = self._program.run([str(arg) for arg in args], timeout, env, stdin)
        self._last_trace = trace
        details = self._findings.details
        details.runs += 1
        self._findings.add_crashes(trace.all_crashes)
        log_outputs(trace, f"run {details.runs}", self._qualification.logs(self._scenario))
        return result

    def exec(self, binary: _StrPath, *args: _StrPath, timeout: float = 30) -> Execution:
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
        nature: Nature | None = None,
    ) -> None:
        """Adds a sample. The measurement is the worst sample, and past its limit it fails the test.

        `nature` says that a figure which is not in seconds depends on the target's clock.
        """
        with self._remembering_errors():
            try:
                sample = int(value) if isinstance(value, Integral) else float(value)
                if not math.isfinite(sample):
                    raise ValueError("a sample must be finite")
                worst = min if better == "higher" else max
                self._declare(name, Metric(unit, name, worst, better, nature=nature), limit)
            except (TypeError, ValueError) as error:
                raise UsageError(f"{name}: {error}") from None
        self._findings.add(name, sample)

    def _declare(self, name: str, metric: Metric, limit: float | str | None) -> None:
        """The first sample declares a measurement, and each later one must agree with it."""
        units, directions = get_args(Unit), get_args(Better)
        if metric.unit not in units or metric.better not in directions:
            raise ValueError(f"`unit` is one of {units}, and `better` one of {directions}")
        if metric.nature not in (None, *get_args(Nature)):
            raise ValueError(f"`nature` is one of {get_args(Nature)}")
        bound = parse_quantity(limit, metric.unit) if isinstance(limit, str) else limit
        if bound is not None and not math.isfinite(bound):
            raise ValueError("a limit must be finite")
        if name in self._metrics and (self._metrics[name], self._limits.get(name)) != (
            metric,
            bound,
        ):
            raise ValueError("give every sample the same `unit`, `limit`, `better` and `nature`")
        self._metrics[name] = metric
        if bound is not None:
            self._limits[name] = bound

    def _connect(self) -> Probe:
        if not self._probe:
            logs = self._qualification.logs(self._scenario)
            self._probe = self._session.enter_context(self._qualification.target.session(logs))
        return self._probe

    @contextlib.contextmanager
    def _remembering_errors(self) -> Iterator[None]:
        """Even one that the test catches, so that it can neither pass nor blame the subject."""
        try:
            try:
                yield
            except BenchError as error:
                self._probe = self._program = None
                # The target may know the cause, such as a panic, and then raises that instead.
                self._session.__exit__(type(error), error, error.__traceback__)
                raise
        except HilbenchError as error:
            self._first_error = self._first_error or str(error)
            raise

    def _conclude(self, verdict: ScenarioVerdict, reason: str) -> ScenarioResult:
        """For the plugin: the result to record, given how the body of the test ended."""
        findings = self._findings
        if self._first_error or verdict == "error":
            findings = findings.interrupt("error", self._first_error or reason)
        elif verdict == "fail":
            findings.details.failure = reason or "the test failed"
        elif verdict == "skipped":
            findings.details.unproven.append(reason or "the test was skipped")
        criteria = python_criteria(self._scenario, self._metrics, self._limits)
        if self._last_trace and judge(criteria, findings).verdict == "fail":
            record_excerpts(self._last_trace, findings)
        return judge(criteria, findings)

    def _close(self) -> None:
        """For the plugin, when the test is torn down, whether or not it was concluded."""
        self._session.close()
