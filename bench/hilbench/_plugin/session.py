"""A pytest session that has targets: an item for each scenario on each, and a record for each."""

import contextlib
import secrets
from collections.abc import Generator, Iterator, Sequence
from pathlib import Path

import pytest

from hilbench._plugin.items import (
    QUALIFICATION_FIXTURE,
    parameter,
    reason_of,
    scenario_name,
    show_verdict,
    target_label,
    uses,
    verdict_of,
)
from hilbench._plugin.refusal import as_refusal, refusal
from hilbench._plugin.suite_items import collect_suite
from hilbench._plugin.summary import TerminalSummary
from hilbench._plugin.xdist import Controller, Worker, is_controller, is_worker
from hilbench._record.details import Interruption
from hilbench._results.baseline import Baseline, read_baselines
from hilbench._results.contents import earlier_run_in
from hilbench._results.folder import ResultFolder
from hilbench._results.rejudging import interrupted
from hilbench._run.label import build_label
from hilbench._run.options import RunOptions
from hilbench._run.plan import RunPlan, result_folders
from hilbench._run.qualification import Qualification
from hilbench._run.summary import RunSummary
from hilbench._suite.suite import Suite, load_suite
from hilbench._targets import find_targets
from hilbench._targets.base import Target
from hilbench.fixtures import ScenarioFixture, TargetFixture
from hilbench_base.errors import HilbenchError, as_bench_errors
from hilbench_base.progress import progress_to
from hilbench_base.text import printable

_TARGET_FIXTURE = pytest.StashKey[TargetFixture]()


def _path(given: str | None) -> Path | None:
    return Path(given) if given else None


def _run_options(config: pytest.Config) -> RunOptions:
    return RunOptions(
        lab=_path(config.option.hil_lab),
        keywords=config.option.keyword,
        baseline=_path(config.option.hil_baseline),
        threshold=config.option.hil_threshold,
        sign_key=_path(config.option.hil_sign_key),
        label=config.option.hil_label,
        test_paths=config.args,
    )


def _move_earlier_run_aside(folder: Path) -> None:
    """For a target that may never start, so that no earlier verdict stands for it."""
    ResultFolder(folder).release()


def register(config: pytest.Config, default_suite: pytest.StashKey[str]) -> None:
    with as_refusal():
        targets = find_targets(config.option.hil_target, _path(config.option.hil_lab))
        folders = result_folders(targets, _path(config.option.hil_out))
        if not is_worker(config) and not config.option.collectonly:
            for folder in folders.values():
                earlier_run_in(folder)  # every folder is accepted before any is changed
    plugin = BenchPlugin(config, targets, folders, default_suite)
    config.pluginmanager.register(plugin, "hilbench-run")


class BenchPlugin:
    """The fixtures and hooks of a session that has targets. The hooks are in the order of use.

    A target is planned after collection, begun when its first record is written, prepared before
    its first item runs, and finished after its last.
    """

    def __init__(
        self,
        config: pytest.Config,
        targets: Sequence[Target],
        folders: dict[str, Path],
        default_suite: pytest.StashKey[str],
    ) -> None:
        self._config = config
        self._default_suite = default_suite
        self._suite: Suite | None = None
        self._collected: list[pytest.Item] = []  # those that need a target, before -k and the like
        self._summary = RunSummary(must_be_signed=bool(config.option.hil_sign_key))
        self._worker = Worker(config, folders) if is_worker(config) else None
        # The rest are by the target's name.
        self._targets = {target.name: target for target in targets}
        self._folders = folders
        self._baselines: dict[str, Baseline] = {}
        self._plans: dict[str, RunPlan] = {}
        self._pending: dict[str, set[pytest.Item]] = {}
        self._begun: dict[str, Qualification] = {}
        self._prepared: dict[str, HilbenchError | None] = {}  # with the error that stopped it
        config.pluginmanager.register(self._worker or TerminalSummary(self._summary))

    @pytest.fixture
    def _hil_qualification(self, request: pytest.FixtureRequest) -> Qualification:
        target = self._target_of(request.node)
        if request.node not in self._pending.get(target, ()):
            fix = "name `hil_target` or `hil_scenario` among the arguments, so that it is planned"
            pytest.fail(fix, pytrace=False)
        if error := self._prepare(target):
            pytest.fail(printable(str(error)), pytrace=False)
        return self._begun[target]

    @pytest.fixture
    def hil_target(
        self, request: pytest.FixtureRequest, _hil_qualification: Qualification
    ) -> Iterator[TargetFixture]:
        """Each target named by --hil-target. The test is a scenario in that target's record."""
        fixture = TargetFixture(scenario_name(request.node), _hil_qualification)
        request.node.stash[_TARGET_FIXTURE] = fixture
        yield fixture
        fixture._close()

    @pytest.fixture
    def hil_scenario(
        self, request: pytest.FixtureRequest, _hil_qualification: Qualification
    ) -> ScenarioFixture:
        """Each scenario of --hil-suite in turn. Call its `run`."""
        return ScenarioFixture(request.param, _hil_qualification)

    @pytest.hookimpl(tryfirst=True)
    def pytest_sessionstart(self) -> None:
        """A bad suite is one message here. Later it would be a traceback for each test file."""
        config = self._config
        with as_refusal():
            if suite := config.option.hil_suite or config.stash.get(self._default_suite, None):
                self._suite = load_suite(Path(suite))
            options = _run_options(config)
            if self._worker:
                self._baselines = self._worker.baselines
            else:
                self._baselines = read_baselines(options.baseline, options.threshold, self._targets)
            if is_controller(config):
                for folder in self._folders.values():
                    _move_earlier_run_aside(folder)
                self._summary.folders = self._folders
                config.pluginmanager.register(Controller(config, self._summary, self._baselines))

    def pytest_generate_tests(self, metafunc: pytest.Metafunc) -> None:
        if QUALIFICATION_FIXTURE in metafunc.fixturenames and len(self._targets) > 1:
            targets = list(self._targets)
            metafunc.parametrize(QUALIFICATION_FIXTURE, targets, ids=target_label, indirect=True)
        if "hil_scenario" in metafunc.fixturenames and self._suite:
            names = [scenario.name for scenario in self._suite.scenarios]
            metafunc.parametrize("hil_scenario", names, indirect=True)

    @pytest.hookimpl(tryfirst=True)
    def pytest_collection_modifyitems(
        self, session: pytest.Session, items: list[pytest.Item]
    ) -> None:
        suite = self._suite
        is_suite_taken = any(uses(item, "hil_scenario") for item in items)
        if suite and self._config.option.hil_suite and not is_suite_taken:
            items += collect_suite(session, suite.path)
        self._collected = [item for item in items if uses(item, QUALIFICATION_FIXTURE)]

        # One target after another: two runs that each held a board and awaited the other's would
        # never end.
        targets = list(self._targets)
        position = {item: targets.index(self._target_of(item)) for item in self._collected}
        items.sort(key=lambda item: position.get(item, 0))

        kinds = {scenario.name: scenario.kind for scenario in suite.scenarios} if suite else {}
        for item in self._collected:
            if name := parameter(item, "hil_scenario"):
                item.extra_keyword_matches |= {name, kinds[name]}
            if self._worker:
                item.add_marker(pytest.mark.xdist_group(f"hil{position[item]}"))

    @pytest.hookimpl(wrapper=True)
    def pytest_runtestloop(self, session: pytest.Session) -> Generator[None, object, object]:
        with progress_to(self._show_progress):
            if not self._config.option.collectonly and not is_controller(self._config):
                self._make_plans(session.items)
            # A worker learns only from the items that it is sent which targets it has.
            if self._plans and not self._worker:
                self._begin_all()
            return (yield)

    # It is the outermost wrapper, to see what xfail and other plugins have made of the report.
    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_runtest_makereport(
        self, item: pytest.Item, call: pytest.CallInfo[None]
    ) -> Generator[None, pytest.TestReport, pytest.TestReport]:
        report = yield
        target = self._target_of(item)
        if item not in self._pending.get(target, ()):
            return report
        if self._worker and call.when == "setup":
            self._prepare(target)  # even for a skipped item, whose fixtures never ran
        if qualification := self._begun.get(target):
            if uses(item, "hil_target") and not qualification.record.finished:
                _record_test(qualification, item, call, report)
            if call.when == "teardown":
                self._pending[target].remove(item)
                if not self._pending[target]:
                    self._finish(qualification)
            if self._worker:
                self._worker.attach_results(target, report)
        if self._worker:
            self._worker.attach_error_codes(self._summary, report)
        return report

    @pytest.hookimpl(tryfirst=True)
    def pytest_sessionfinish(self) -> None:
        for qualification in self._begun.values():
            self._finish(qualification)

    def _target_of(self, item: pytest.Item) -> str:
        return parameter(item, QUALIFICATION_FIXTURE) or next(iter(self._targets))

    def _make_plans(self, selected: Sequence[pytest.Item]) -> None:
        if not self._suite and any(uses(item, "hil_scenario") for item in selected):
            raise refusal("`hil_scenario` needs a suite; add --hil-suite FILE")
        run_id = self._worker.run_id if self._worker else secrets.token_hex()
        needing_target = [item for item in selected if uses(item, QUALIFICATION_FIXTURE)]
        for target in self._targets:
            items = [item for item in needing_target if self._target_of(item) == target]
            if items:
                self._plans[target] = self._plan_for(items, run_id)
                self._pending[target] = set(items)
        to_check = self._config.option.hil_suite or self._config.option.hil_baseline
        if to_check and not self._plans:
            problem = f"no scenario is selected, so {printable(to_check)} would go unchecked"
            raise refusal(f"{problem}; see -k and -m")

    def _plan_for(self, items: Sequence[pytest.Item], run_id: str) -> RunPlan:
        is_suite_taken = any(uses(item, "hil_scenario") for item in self._collected)
        scenarios = [parameter(item, "hil_scenario") for item in items]
        tests = {scenario_name(item): item.path for item in items if uses(item, "hil_target")}
        all_tests = [scenario_name(item) for item in self._collected if uses(item, "hil_target")]
        suite = self._suite if is_suite_taken else None
        options = _run_options(self._config)
        source = suite.path if suite else items[0].path
        return RunPlan(
            suite=suite,
            selected={name for name in scenarios if name},
            tests=tests,
            tests_left_out=[name for name in dict.fromkeys(all_tests) if name not in tests],
            run_id=run_id,
            options=options,
            baselines=self._baselines,
            label=build_label(options.label, source.parent),
        )

    def _begin_all(self) -> None:
        with as_refusal():
            for target, folder in self._folders.items():
                if target in self._plans:
                    self._begin(target)
                else:
                    _move_earlier_run_aside(folder)
        # With one target, an error in preparing it is one message, and not one for each item.
        if len(self._targets) == 1:
            (target,) = self._targets
            if error := self._prepare(target):
                raise refusal(printable(str(error)), error.exit_code)
        self._summary.folders = self._folders

    def _begin(self, name: str) -> Qualification:
        if name not in self._begun:
            self._begun[name] = Qualification(
                self._plans[name], self._targets[name], self._folders[name]
            )
        return self._begun[name]

    def _prepare(self, target: str) -> HilbenchError | None:
        """Prepares the target once, and gives the error that stopped that, if one did."""
        if target not in self._prepared:
            self._prepared[target] = None
            try:
                with as_bench_errors():
                    if self._worker:
                        self._worker.claim(target)
                    self._begin(target).prepare()
            except HilbenchError as error:
                self._prepared[target] = error
                self._summary.error_codes.add(error.exit_code)
        return self._prepared[target]

    def _finish(self, qualification: Qualification) -> None:
        try:
            with as_bench_errors():
                qualification.finish()
        except HilbenchError as error:
            self._summary.error_codes.add(error.exit_code)
            self._show_progress(f"{qualification.target.name}: {error}")

    def _show_progress(self, line: str) -> None:
        terminal = self._config.pluginmanager.get_plugin("terminalreporter")
        capture = self._config.pluginmanager.get_plugin("capturemanager")
        if terminal:
            with capture.global_and_fixture_disabled() if capture else contextlib.nullcontext():
                terminal.write_line(printable(line))
                terminal.flush()


def _record_test(
    qualification: Qualification,
    item: pytest.Item,
    call: pytest.CallInfo[None],
    report: pytest.TestReport,
) -> None:
    """Records one phase of a test that takes `hil_target`: its set-up, body or tear-down."""
    verdict, reason = verdict_of(call, report), reason_of(call, report)
    # A fixture may start the subject, and must not turn its crash into an error of the bench's.
    failed_to_start = report.when == "setup" and verdict == "fail"
    if report.when == "call" or failed_to_start:
        result = item.stash[_TARGET_FIXTURE]._conclude(verdict, reason)
        result.duration = round(call.duration, 3)
        qualification.add(result)
        show_verdict(result, item, report)
        return
    if report.when == "setup" and verdict != "pass" and _TARGET_FIXTURE in item.stash:
        item.stash[_TARGET_FIXTURE]._stop_subjects()
    result = qualification.result(scenario_name(item))
    if verdict != "pass" and result.verdict not in ("fail", "error"):
        interruption = Interruption(verdict="skipped" if report.skipped else "error", reason=reason)
        qualification.add(interrupted(result, interruption))
