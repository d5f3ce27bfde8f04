"""The types of the fixtures `hil_target` and `hil_scenario`. The plugin makes them.

See docs/python.md.
"""

import contextlib
import copy
import errno
import math
import os
from collections.abc import Iterable, Iterator, Mapping
from numbers import Integral
from pathlib import Path
from typing import Any, NoReturn, get_args, overload

import pytest

from hilbench._judging.findings import Metric
from hilbench._judging.judge import judge, python_criteria
from hilbench._probe.client import Probe
from hilbench._probe.roots import NEEDS_MOUNTS
from hilbench._probe.script import Tracing
from hilbench._probe.trace import Trace
from hilbench._record import Better, Nature, ScenarioResult, ScenarioVerdict, Unit
from hilbench._record.backtrace import Backtrace, Frame, Thread
from hilbench._record.crash import Crash
from hilbench._reports.terminal import explain
from hilbench._run.preflight import check_deployment, plan_deployment
from hilbench._run.qualification import Qualification
from hilbench._subject.banded import Banded, add_sample
from hilbench._subject.board_clock import BoardClock
from hilbench._subject.debug_options import DebugOptions
from hilbench._subject.debugging.debugger import CORE_NAME
from hilbench._subject.deployment import Deployment
from hilbench._subject.execution import Execution, Program
from hilbench._subject.fetching import Fetched, NoSuchFile, fetch
from hilbench._subject.live.arguments import launch_settings
from hilbench._subject.live.results import Ending, Reply, SubjectFailure, SubjectTimeout
from hilbench._subject.live.running import RunningSubject
from hilbench._subject.live.traced_times import TracedTimes
from hilbench._subject.logs import log_outputs, record_excerpts, record_hang
from hilbench._subject.payload import Payload
from hilbench._subject.settings import LaunchSettings
from hilbench._subject.simulated_samples import new_findings
from hilbench._subject.testbed import FOLDER, Skipped, Testbed
from hilbench_base.errors import BenchError, HilbenchError, UsageError, as_bench_errors
from hilbench_base.units import parse_quantity

__all__ = [
    "Backtrace",
    "Crash",
    "Ending",
    "Execution",
    "Frame",
    "Reply",
    "RunningSubject",
    "ScenarioFixture",
    "SubjectFailure",
    "SubjectTimeout",
    "TargetFixture",
    "Thread",
]

# Where `exec` puts its binary while a subject runs, since that one's folder must not be cleared.
_VISITOR_FOLDER = "visitor"
_MOST_NOTES = 10  # about one fetch

_StrPath = str | os.PathLike[str]


def _paths(given: _StrPath | Iterable[_StrPath]) -> list[Path]:
    if isinstance(given, str | os.PathLike):
        return [Path(given)]
    return [Path(path) for path in given]


def _plain_number(value: float) -> float:
    return int(value) if isinstance(value, Integral) else float(value)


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
        self.simulated = info.clock == "simulated"
        self._scenario = scenario
        self._qualification = qualification
        self._session = contextlib.ExitStack()
        self._probe: Probe | None = None
        self._deployment: Deployment | None = None
        self._program: Program | None = None
        self._findings = new_findings(info)
        self._metrics: dict[str, Metric] = {}
        self._limits: dict[str, float] = {}
        self._last_trace: Trace | None = None
        self._first_error: str | None = None
        self._subjects: list[RunningSubject] = []  # all that were started
        self._traced_times = TracedTimes()
        self._clock = BoardClock(info, self._findings, self._skip)
        self._timeout_doubts: list[str] = []

    def deploy(
        self,
        binary: _StrPath,
        *,
        files: Iterable[_StrPath] = (),
        libraries: Iterable[_StrPath] = (),
        root: _StrPath | None = None,
        symbols: _StrPath | Iterable[_StrPath] = (),
        keep_core: bool = False,
    ) -> None:
        """Puts fresh copies on the target, in place of what was deployed before.

        With a `root`, an absolute `binary` is a path inside that. `symbols` and `keep_core` are
        those of a suite's subject.
        """
        target, record = self._qualification.target, self._qualification.record
        with self._remembering_errors():
            if self._has_running_subject:
                raise UsageError(
                    "deploying would clear the folder of a subject that is still running; stop it"
                    " first, or deploy everything at the start"
                )
            deployment = plan_deployment(
                target,
                Path(binary),
                _paths(files),
                _paths(libraries),
                root=None if root is None else Path(root),
            )
            deployment.payload.debugging = DebugOptions(_paths(symbols), keep_core)
            if root is not None and "mounts" not in record.target.capabilities:
                raise Skipped(f"{self.name} lacks the capability 'mounts', needed {NEEDS_MOUNTS}")
            probe = self._connect()
            check_deployment(deployment, target, record.target, probe)
            deployment.payload.deploy(probe, FOLDER)
        self._deployment = deployment
        if deployment.arch != self.arch:
            self._findings.note(
                f"{Path(binary).name} ran as {deployment.arch}, and not as {self.arch}."
            )
        self._program = Program(
            probe,
            record.target.model_copy(update={"arch": deployment.arch}),
            deployment.payload,
            timeout_doubts=self._timeout_doubts,
            core=self._qualification.logs(self._scenario) / CORE_NAME,
        )
        self._list_in_record(deployment.payload)

    def run(
        self,
        *args: _StrPath,
        stdin: str | bytes = b"",
        env: Mapping[str, str] | None = None,
        timeout: float = 30,
    ) -> Execution:
        """Runs the deployed binary to its end."""
        return self._run(self._deployed(), args, timeout, env, stdin)

    def exec(self, binary: _StrPath, *args: _StrPath, timeout: float = 30) -> Execution:
        """`deploy`, then `run`. While a subject runs, it leaves what is deployed as it is."""
        if self._has_running_subject:
            return self._run(self._deploy_visitor(Path(binary)), args, timeout)
        self.deploy(binary)
        return self.run(*args, timeout=timeout)

    def start(
        self,
        *args: _StrPath,
        binary: _StrPath | None = None,
        files: Iterable[_StrPath] = (),
        libraries: Iterable[_StrPath] = (),
        root: _StrPath | None = None,
        traced: bool = True,
        **settings: Any,
    ) -> RunningSubject:
        """Starts the deployed binary in its folder as that is now, and waits until it is ready.

        With `binary`, it calls `deploy` first. `settings` are those of a suite's subject.
        """
        __tracebackhide__ = True
        with self._remembering_errors():
            if args and "args" in settings:
                raise UsageError("give the arguments by position or as `args`, but not both")
            launch = launch_settings({"args": args} | settings)
            if binary is None and (files or libraries or root):
                raise UsageError("`files`, `libraries` and `root` go with `binary`, or to `deploy`")
            if binary is not None:
                self.deploy(binary, files=files, libraries=libraries, root=root)
            self._deployed().is_as_deployed = False
            if self._deployment and (launch.setup or launch.teardown):
                self._deployment.check_shell()
            testbed = self._testbed(launch)
            testbed.set_up()
            self._findings.details.runs += 1
            subject = RunningSubject(
                testbed,
                f"run {self._findings.details.runs}",
                Tracing.ON if traced else Tracing.OFF,
                self._traced_times,
                self._clock,
                self._remembering_errors,
            )
            self._subjects.append(subject)
        subject._start()
        return subject

    @overload
    def fetch(self, path: _StrPath) -> bytes: ...
    @overload
    def fetch(self, path: _StrPath, to: _StrPath) -> Path: ...
    def fetch(self, path: _StrPath, to: _StrPath | None = None) -> bytes | Path:
        """The content of a file on the target. With `to`, it saves a file or a folder as that.

        A relative path begins in the subject's folder. A missing one raises FileNotFoundError.
        """
        __tracebackhide__ = True
        with self._remembering_errors():
            fetched = self._fetch(os.fspath(path))
            if to is None:
                if fetched.content is None:
                    raise UsageError(
                        f"{os.fspath(path)!r} is a folder; say where to put it in `to`"
                    )
                return fetched.content
            with as_bench_errors():
                left_out = fetched.save(Path(to))
        for why in left_out[:_MOST_NOTES]:
            self._findings.note(f"Left out of a fetch: {why}.")
        return Path(to)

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
                sample = value if isinstance(value, Banded) else _plain_number(value)
                if not math.isfinite(sample):
                    raise ValueError("a sample must be finite")
                worst = min if better == "higher" else max
                self._declare(name, Metric(unit, name, worst, better, nature=nature), limit)
            except (TypeError, ValueError) as error:
                raise UsageError(f"{name}: {error}") from None
        add_sample(self._findings, name, sample)

    def _declare(self, name: str, metric: Metric, limit: float | str | None) -> None:
        """The first sample declares a measurement, and each later one must agree with it."""
        units, directions = get_args(Unit), get_args(Better)
        if metric.unit not in units or metric.better not in directions:
            raise ValueError(f"`unit` is one of {units}, and `better` one of {directions}")
        if metric.nature not in (None, *get_args(Nature)):
            raise ValueError(f"`nature` is one of {get_args(Nature)}")
        bound = parse_quantity(limit, metric.unit) if isinstance(limit, str) else limit
        if isinstance(bound, Banded):
            bound = float(bound)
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

    @property
    def _has_running_subject(self) -> bool:
        return any(subject._is_running for subject in self._subjects)

    def _deployed(self) -> Program:
        with self._remembering_errors():
            if not self._program:
                raise UsageError("nothing is deployed; call hil_target.deploy(binary) first")
        return self._program

    def _deploy_visitor(self, binary: Path) -> Program:
        """A program that is kept apart from the subject's files, but runs among them."""
        info = self._qualification.record.target
        with self._remembering_errors():
            arch, *others = self._qualification.target.subject_archs()
            deployment = Deployment(binary, self.name, arch, other_archs=others)
            probe = self._connect()
            deployment.check_cpu_and_loader(info, probe)
            deployment.payload.deploy(probe, _VISITOR_FOLDER)
        self._list_in_record(deployment.payload)
        payload = copy.copy(deployment.payload)
        payload.command = [f"../{_VISITOR_FOLDER}/{binary.name}"]
        return Program(
            probe, info, payload, is_as_deployed=False, timeout_doubts=self._timeout_doubts
        )

    def _list_in_record(self, payload: Payload) -> None:
        listed = self._qualification.record.subject.files
        listed += [file for file in payload.files.values() if file not in listed]

    def _run(
        self,
        program: Program,
        args: Iterable[_StrPath],
        timeout: float,
        env: Mapping[str, str] | None = None,
        stdin: str | bytes = b"",
    ) -> Execution:
        with self._remembering_errors():
            result, trace = program.run([str(arg) for arg in args], timeout, env, stdin)
        self._last_trace = trace
        details = self._findings.details
        details.runs += 1
        self._findings.add_crashes(trace.all_crashes)
        for note in program.debugger.notes:
            self._findings.note(note)
        log_outputs(trace, f"run {details.runs}", self._qualification.logs(self._scenario))
        return self._clock.execution(result, trace)

    def _fetch(self, path: str) -> Fetched:
        __tracebackhide__ = True
        try:
            return fetch(self._testbed(LaunchSettings()), path)
        except NoSuchFile:  # the subject's doing, and one that a test may well expect
            raise FileNotFoundError(errno.ENOENT, "No such file on the target", path) from None

    def _testbed(self, settings: LaunchSettings) -> Testbed:
        program = self._deployed()
        return Testbed(
            name=self._scenario,
            settings=settings,
            probe=program.probe,
            payload=program.payload,
            target=program.target,
            logs=self._qualification.logs(self._scenario),
            timeout_doubts=self._timeout_doubts,
        )

    def _connect(self) -> Probe:
        if not self._probe:
            logs = self._qualification.logs(self._scenario)
            self._probe = self._session.enter_context(self._qualification.target.session(logs))
        return self._probe

    def _skip(self, reason: str) -> NoReturn:
        """Even if the test catches this, it cannot pass."""
        __tracebackhide__ = True
        self._findings.details.unproven.append(reason)
        pytest.skip(reason)

    @contextlib.contextmanager
    def _remembering_errors(self) -> Iterator[None]:
        """Even one that the test catches, so that it can neither pass nor blame the subject."""
        try:
            try:
                yield
            except Skipped as why:
                self._skip(str(why))
            except BenchError as error:
                self._probe = self._program = None
                for subject in self._subjects:
                    subject._lose()
                # The target may know the cause, such as a panic, and then raises that instead.
                self._session.__exit__(type(error), error, error.__traceback__)
                raise
        except HilbenchError as error:
            self._first_error = self._first_error or str(error)
            raise

    def _conclude(self, verdict: ScenarioVerdict, reason: str) -> ScenarioResult:
        """For the plugin: the result to record, given how the body of the test ended."""
        findings = self._findings
        overlooked = self._stop_subjects()
        findings.details.unproven += self._timeout_doubts
        if self._timeout_doubts and verdict == "fail":
            # It may have expected the timeout that a board would have given.
            findings.note(f"After that, the test failed: {reason}")
            verdict, reason = "skipped", self._timeout_doubts[0]
        if overlooked and verdict in ("pass", "skipped"):
            verdict, reason = "fail", f"the subject {overlooked}, and the test never looked at that"
        self._traced_times.label(self._metrics, findings)
        if self._first_error or verdict == "error":
            findings = findings.interrupt("error", self._first_error or reason)
        elif verdict == "fail":
            findings.details.failure = reason or "the test failed"
        elif verdict == "skipped" and reason not in findings.details.unproven:
            findings.details.unproven.append(reason or "the test was skipped")
        elif excuse := self._traced_times.excuse(self._metrics, self._limits, findings):
            findings = findings.interrupt("error", excuse)
        criteria = python_criteria(self._scenario, self._metrics, self._limits)
        if self._last_trace and judge(criteria, findings).verdict == "fail":
            record_excerpts(self._last_trace, findings)
            record_hang(self._last_trace, findings)
        return judge(criteria, findings)

    def _stop_subjects(self) -> str | None:
        """Stops those that are left. Gives the first thing that one did and the test overlooked."""
        for subject in reversed(self._subjects):
            # Either has been remembered.
            with contextlib.suppress(HilbenchError, pytest.skip.Exception):
                if subject._is_running:
                    subject.stop()
        if self._subjects and self._probe:
            # A board on its way down takes its programs with it, and that is not their failure.
            with contextlib.suppress(HilbenchError), self._remembering_errors():
                self._probe.ping()
        first_overlooked = None
        for subject in self._subjects:
            overlooked, trace = subject._account(self._findings)
            if not first_overlooked:
                first_overlooked, self._last_trace = overlooked, trace
        return first_overlooked

    def _close(self) -> None:
        """For the plugin, when the test is torn down, whether or not it was concluded."""
        if self._probe and self._probe.was_interrupted:
            # The session still cleans up, and that its link is out of step is no news.
            with contextlib.suppress(BenchError):
                self._session.close()
        self._session.close()
