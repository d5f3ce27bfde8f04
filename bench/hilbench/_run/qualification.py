"""One run on one target, from its first record to its last. The command and the plugin share it."""

import dataclasses
import functools
import logging
import sys
from datetime import UTC, datetime
from importlib.metadata import version
from pathlib import Path

from hilbench._judging.findings import Findings
from hilbench._judging.judge import judge, python_criteria
from hilbench._record import RULES, Record, ReportInfo, ScenarioResult, SubjectInfo
from hilbench._record.target_info import TargetInfo
from hilbench._results.folder import ResultFolder, file_name
from hilbench._results.signature import sign, signature_of
from hilbench._run.plan import RunPlan
from hilbench._run.runner import Runner
from hilbench._subject.payload import describe_file
from hilbench._targets.base import Target
from hilbench_base.errors import HilbenchError, as_bench_errors

_log = logging.getLogger("hilbench")


def _now() -> str:
    return datetime.now(UTC).isoformat(timespec="seconds")


def _first_record(plan: RunPlan, target: Target) -> Record:
    """Every planned scenario is in it, as skipped."""
    suite = plan.suite
    offered = suite.scenarios if suite else []
    not_run = Findings().interrupt("skipped", "it was not run")
    results = [scenario.result(not_run) for scenario in offered if scenario.name in plan.selected]
    results += [judge(python_criteria(name, {}, {}), not_run) for name in plan.tests]
    left_out = [scenario.name for scenario in offered if scenario.name not in plan.selected]

    test_files = list(dict.fromkeys(plan.tests.values()))
    source = suite.path if suite else test_files[0]
    options = plan.options
    if baseline := plan.baselines.get(target.name):
        options = dataclasses.replace(options, baseline=baseline.path)
    return Record(
        rules=RULES,
        label=plan.label,
        started=_now(),
        bench_version=version("hilbench"),
        suite=describe_file(source, str(source)),
        inputs=[describe_file(path) for path in test_files if path != source],
        subject=SubjectInfo(name=suite.subject.name if suite else source.stem),
        target=TargetInfo(
            name=target.name,
            emulated=True if target.emulator else None,
            evidence=target.emulator or "",
            clock=target.clock,
        ),
        scenarios=results,
        left_out=[*left_out, *plan.tests_left_out],
        command=options.command(target.name, suite.path if suite else None, tests=bool(plan.tests)),
        report=suite.report.for_target(target.name) if suite else ReportInfo(),
    )


class Qualification:
    """One target's run, and its record so far. Call `prepare`, `run` or `add`, then `finish`."""

    def __init__(self, plan: RunPlan, target: Target, folder: Path) -> None:
        """Writes the record at once, as incomplete, so that a killed run cannot read as a pass."""
        self._plan = plan
        self._baseline = plan.baselines.get(target.name)
        self.target = target
        offered = plan.suite.scenarios if plan.suite else []
        self.scenarios = {each.name: each for each in offered if each.name in plan.selected}
        if plan.options.sign_key:
            signature_of(b"", plan.options.sign_key)  # a bad key is better found before a soak
        self.folder = ResultFolder(folder)
        self.record = _first_record(plan, target)
        self._positions = {result.name: index for index, result in enumerate(self.record.scenarios)}
        self.folder.write(self.record)

    @functools.cached_property
    def _runner(self) -> Runner:
        assert self._plan.suite
        return Runner(
            self._plan.suite,
            list(self.scenarios.values()),
            self.target,
            self.folder.evidence(),
            run_id=self._plan.run_id,
            lab=self._plan.options.lab,
        )

    def prepare(self) -> None:
        """Builds and checks the subject, and describes the target. An error goes in the record."""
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

    def _describe(self) -> None:
        if self.scenarios:
            self.record.target = self._runner.target_info
            self.record.subject.files = list(self._runner.payload.files.values())
            self.record.inputs += self._runner.inputs
        else:
            self.record.target = self.target.examine(self.folder.evidence(), self.target.describe)

    def result(self, name: str) -> ScenarioResult:
        return self.record.scenarios[self._positions[name]]

    def logs(self, name: str) -> Path:
        """The scenario's own folder among the evidence."""
        # The locale's encoding may lack some of the name's characters.
        encoding = sys.getfilesystemencoding()
        encodable = name.encode(encoding, "replace").decode(encoding)
        return self.folder.evidence(f"{self._positions[name] + 1:02}-{file_name(encodable)}")

    def add(self, result: ScenarioResult) -> None:
        """Records a result, in place of the planned scenario or the earlier result of that name."""
        result.logs = str(self.logs(result.name).relative_to(self.folder.path))
        suite = self._plan.suite
        if suite and suite.report.show_arguments and result.name in self.scenarios:
            result.arguments = self.scenarios[result.name].args
        position = self._positions[result.name]
        self.record.scenarios[position] = result
        self.folder.write(self.record, changed=position)

    def run(self, name: str) -> ScenarioResult:
        """Runs a scenario, once. A plugin that reruns failures gets the same result again."""
        if self.result(name).logs is None:
            _log.info("running %s (%d of %d)", name, self._positions[name] + 1, len(self.scenarios))
            self.add(self._runner.run(self.scenarios[name], self.logs(name), self.add))
        return self.result(name)

    def finish(self) -> Record:
        """Writes the reports and the manifest, and lets the target go. It may be called again."""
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
        """A failure leaves the record as it is. `RunSummary` then finds the signature missing."""
        if key := self._plan.options.sign_key:
            try:
                with as_bench_errors():
                    sign(self.folder.path, key)
            except HilbenchError as error:
                _log.warning("the results were not signed: %s", error)
