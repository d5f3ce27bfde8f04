"""Runs a suite's scenarios on one target, and returns the result of each.

It knows nothing of pytest, and leaves it to its caller to put the results in a record.
"""

import contextlib
import time
import traceback
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from hilbench._judging.findings import Findings
from hilbench._probe.client import Probe
from hilbench._record import ScenarioResult
from hilbench._record.target_info import TargetInfo
from hilbench._run.build import build_once
from hilbench._run.preflight import check_deployment, plan_deployment
from hilbench._run.subject_arch import arch_to_build, archs_as_built
from hilbench._run.trial_start import crashes_in_trial, scenario_to_try
from hilbench._scenarios.kinds.base import Scenario
from hilbench._scenarios.sample_folder import describe_input
from hilbench._subject.debug_options import DebugOptions
from hilbench._subject.simulated_samples import new_findings
from hilbench._subject.testbed import Skipped, Testbed
from hilbench._suite.suite import Suite
from hilbench._targets import find_target
from hilbench._targets.base import Target
from hilbench_base.config import NestedError
from hilbench_base.errors import BenchError, HilbenchError

_REFERENCE_LOGS = "reference"
_TRIAL_LOGS = "trial-start"


def _note_resent_requests(testbed: Testbed, findings: Findings) -> None:
    if testbed.most_resent:
        findings.note(
            f"In one run, {testbed.most_resent:,} of the requests had to be sent twice, because the"
            " subject closed a connection with no reply. Their times cover both attempts."
        )


class Runner:
    """A suite that has been built and checked for one target."""

    def __init__(
        self,
        suite: Suite,
        scenarios: Sequence[Scenario],
        target: Target,
        logs: Path,
        *,
        run_id: str = "",
        lab: Path | None = None,
    ) -> None:
        """Builds the subject, and checks all that can be checked before those scenarios run.

        Targets with the same `run_id` share a build. `lab` is where a reference target is found.
        """
        self._suite = suite
        self._target = target
        self._logs = logs
        self._run_id = run_id
        self._lab = lab

        target.open()
        subject = suite.subject
        built = arch_to_build(suite, target)
        build_once(suite, built, run_id, logs / "build.log")
        archs = archs_as_built(suite, target, built)
        deployment = plan_deployment(
            target,
            subject.binary[built],
            subject.files,
            subject.libraries.get(archs[0], ()),
            root=subject.root.get(built),
            archs=archs,
        )
        arch = deployment.arch
        if any(scenario.setup or scenario.teardown for scenario in scenarios):
            deployment.check_shell()
        self.payload = deployment.payload
        self.payload.debugging = DebugOptions(subject.symbols.get(arch, ()), subject.keep_core)
        input_paths = self._check_inputs(scenarios)
        may_get_libraries_later = any(
            scenario.setup or "LD_LIBRARY_PATH" in scenario.env for scenario in suite.scenarios
        )

        def describe_and_check(probe: Probe) -> TargetInfo:
            info = target.describe(probe)
            info.arch = arch
            check_deployment(
                deployment, target, info, probe, with_libraries=not may_get_libraries_later
            )
            return info

        self.target_info = info = target.examine(logs, describe_and_check)
        if deployment.may_exceed_cpu(info) and (trial := scenario_to_try(scenarios)):
            (logs / _TRIAL_LOGS).mkdir(exist_ok=True)
            with self.testbed(trial, logs / _TRIAL_LOGS) as testbed:
                deployment.check_crashes(crashes_in_trial(testbed, trial), info, testbed.probe)
        self.inputs = [describe_input(path) for path in input_paths]

    def _check_inputs(self, scenarios: Sequence[Scenario]) -> list[Path]:
        """Returns the files that they read, each once."""
        paths: list[Path] = []
        for scenario in scenarios:
            try:
                paths += scenario.check_inputs(self.payload)
            except NestedError as error:
                location = ("scenarios", self._suite.scenarios.index(scenario), *error.location)
                raise self._suite.document.error(location, str(error)) from None
        return list(dict.fromkeys(paths))

    def run(
        self,
        scenario: Scenario,
        logs: Path,
        save_partial: Callable[[ScenarioResult], object] | None = None,
    ) -> ScenarioResult:
        """Runs one scenario. Trouble of any kind becomes its result, so that the others can run.

        A long scenario hands `save_partial` what it has so far, in case the run is cut short.
        """
        started = time.monotonic()
        findings = new_findings(self.target_info)

        def checkpoint() -> None:
            if save_partial:
                save_partial(scenario.result(findings.interrupt("skipped", "it was cut short")))

        findings.checkpoint = checkpoint
        is_reachable = False
        try:
            with self.testbed(scenario, logs) as testbed:
                scenario.run(testbed, findings)
                findings.details.unproven += testbed.timeout_doubts
                _note_resent_requests(testbed, findings)
                findings.details.notes += testbed.debugger.notes
                is_reachable = bool(testbed.probe.describe())
            if not findings.details.failure:
                self._run_reference(scenario, findings, logs / _REFERENCE_LOGS)
        except Skipped as why:
            findings = findings.interrupt("skipped", str(why))
        except (HilbenchError, OSError) as error:
            findings = findings.interrupt("error", f"{self._target.name}: {error}")
        except Exception as bug:
            (logs / "traceback.log").write_text(traceback.format_exc())
            reason = f"a bug in hilbench ({bug!r}); please report it with traceback.log"
            findings = findings.interrupt("error", reason)

        # A board on its way down takes its programs with it, and that is not their failure.
        if findings.details.failure and not is_reachable:
            findings.note(f"Before that, {findings.details.failure}.")
            findings.details.failure = None
        result = scenario.result(findings)
        result.duration = round(time.monotonic() - started, 3)
        return result

    def _run_reference(self, scenario: Scenario, findings: Findings, logs: Path) -> None:
        """The second half of a scenario that takes another target as its reference."""
        name = scenario.reference_target_name()
        if name is None or name == self._target.name:
            return
        setup_logs = self._logs / _REFERENCE_LOGS
        for folder in (logs, setup_logs):
            folder.mkdir(exist_ok=True)
        with contextlib.closing(find_target(name, self._lab)) as target:
            runner = Runner(self._suite, [], target, setup_logs, run_id=self._run_id)
            with runner.testbed(scenario, logs) as testbed:
                scenario.run_reference(testbed, findings)

    @contextlib.contextmanager
    def testbed(self, scenario: Scenario, logs: Path) -> Iterator[Testbed]:
        """A session on the target, in which to run the subject as that scenario says."""
        with self._target.session(logs) as probe:
            testbed = Testbed(
                name=scenario.name,
                settings=scenario,
                probe=probe,
                payload=self.payload,
                target=self.target_info,
                logs=logs,
                emulator_pid=self._target.emulator_pid(),
                samples=scenario.sample_files(),
                power=self._target.power_cut_means(),
            )
            try:
                yield testbed
            except BaseException:
                with contextlib.suppress(BenchError):  # the first error is the one to report
                    testbed.tear_down()
                raise
            testbed.tear_down()
