"""Runs a suite's scenarios on one target and returns their results. It knows neither pytest nor the record."""

import contextlib
import functools
import time
import traceback
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from pathlib import Path

from hilbench._judging.findings import Findings
from hilbench._record import FileInfo, ScenarioResult
from hilbench._record.target_info import TargetInfo
from hilbench._run.preflight import check_deployment, plan_deployment
from hilbench._scenarios.kinds.base import Scenario
from hilbench._subject.payload import Payload, describe_file
from hilbench._subject.testbed import Skipped, Testbed
from hilbench._suite.suite import Suite
from hilbench._targets.base import Target
from hilbench_base.config import NestedError
from hilbench_base.errors import BenchError, HilbenchError

# Given a target's name, the suite built and prepared for it.
Elsewhere = Callable[[str], AbstractContextManager["Runner"]]


@dataclass(frozen=True)
class Runner:
    target: Target
    target_info: TargetInfo
    payload: Payload
    inputs: list[FileInfo]
    elsewhere: Elsewhere | None = None

    def run(
        self, scenario: Scenario, logs: Path, keep: Callable[[ScenarioResult], object] | None = None
    ) -> ScenarioResult:
        """A long scenario hands `keep` what it has so far, as skipped, in case the run is cut short."""
        started, findings = time.monotonic(), Findings()
        if keep:
            findings.checkpoint = lambda: keep(
                scenario.result(findings.interrupt("skipped", "it was cut short"))
            )
        is_reachable = False
        try:
            with self._testbed(scenario, logs) as testbed:
                scenario.run(testbed, findings)
                is_reachable = bool(testbed.probe.describe())
        except Skipped as why:
            findings = findings.interrupt("skipped", str(why))
        except (HilbenchError, OSError) as error:
            findings = findings.interrupt("error", f"{self.target.name}: {error}")
        except (
            Exception
        ) as bug:  # our own bug must neither blame the subject nor cost the other scenarios
            (logs / "traceback.log").write_text(traceback.format_exc())
            findings = findings.interrupt(
                "error", f"a bug in hilbench ({bug!r}); please report it with traceback.log"
            )
        if (
            findings.details.failure and not is_reachable
        ):  # a board on its way down takes its programs with it
            findings.note(f"Before that, {findings.details.failure}.")
            findings.details.failure = None
        result = scenario.result(findings)
        result.duration = round(time.monotonic() - started, 3)
        return result

    @contextlib.contextmanager
    def _testbed(self, scenario: Scenario, logs: Path) -> Iterator[Testbed]:
        elsewhere = functools.partial(self._stage_elsewhere, scenario, logs / "reference")
        with self.target.session(logs) as probe:
            testbed = Testbed(
                scenario.name,
                scenario,
                probe,
                self.payload,
                self.target_info,
                logs,
                elsewhere,
                self.target.emulator_pid(),
            )
            try:
                yield testbed
            except BaseException:
                with contextlib.suppress(BenchError):  # the first trouble is the one to report
                    testbed.tear_down()
                raise
            testbed.tear_down()

    @contextlib.contextmanager
    def _stage_elsewhere(self, scenario: Scenario, logs: Path, target: str) -> Iterator[Testbed]:
        assert self.elsewhere
        logs.mkdir(exist_ok=True)
        with self.elsewhere(target) as runner, runner._testbed(scenario, logs) as testbed:
            yield testbed


def prepare(
    suite: Suite,
    scenarios: Sequence[Scenario],
    target: Target,
    logs: Path,
    elsewhere: Elsewhere | None = None,
) -> Runner:
    """Checks all that can be checked before a scenario runs, the quickest first. The subject is built by now."""
    target.open()
    arch, subject = target.arch(), suite.subject
    if arch not in subject.binary:
        raise suite.document.error(
            ("subject", "binary"), f"none is given for {arch}, which {target.name} is; add one"
        )
    deployment = plan_deployment(
        target, subject.binary[arch], subject.files, subject.libraries.get(arch, ())
    )
    inputs: dict[Path, None] = {}
    for scenario in scenarios:
        try:
            inputs |= dict.fromkeys(scenario.check_inputs(deployment.payload))
        except NestedError as error:
            location = ("scenarios", suite.scenarios.index(scenario), *error.location)
            raise suite.document.error(location, str(error)) from None
    with target.session(logs) as probe:
        info = target.describe(probe)
        has_all_libraries = not any(
            each.setup or "LD_LIBRARY_PATH" in each.env for each in suite.scenarios
        )
        check_deployment(deployment, target, info, probe, with_libraries=has_all_libraries)
    return Runner(
        target, info, deployment.payload, [describe_file(path) for path in inputs], elsewhere
    )
