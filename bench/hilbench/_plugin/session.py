"""The plugin proper: one pytest item for each scenario on each target, and a record for each target."""

import contextlib
import re
import secrets
from collections.abc import Generator, Iterator, Sequence
from pathlib import Path

import pytest

from hilbench._plugin.refusal import refusal
from hilbench._plugin.suite_items import collect_suite
from hilbench._plugin.summary import TerminalSummary
from hilbench._plugin.xdist import Controller, Worker
from hilbench._record import ScenarioResult, ScenarioVerdict
from hilbench._record.details import Interruption
from hilbench._results.baseline import Baseline, read_baselines
from hilbench._results.contents import earlier_run_in
from hilbench._results.folder import ResultFolder, file_name
from hilbench._results.rejudging import interrupted
from hilbench._run.options import RunOptions
from hilbench._run.qualification import Qualification, RunPlan, result_folders
from hilbench._run.summary import RunSummary
from hilbench._suite.suite import Suite, load_suite
from hilbench._targets import find_targets
from hilbench._targets.base import Target
from hilbench.fixtures import Ending, ScenarioFixture, TargetFixture
from hilbench_base.errors import HilbenchError, as_bench_errors
from hilbench_base.progress import progress_to
from hilbench_base.text import printable

_QUALIFICATION = "_hil_qualification"
_FIXTURE = pytest.StashKey[TargetFixture]()


@contextlib.contextmanager
def _as_refusal() -> Iterator[None]:
    try:
        with as_bench_errors():
            yield
    except HilbenchError as error:
        raise refusal(printable(str(error)), error.exit_code) from None


def _path(given: str | None) -> Path | None:
    return Path(given) if given else None


def _run_options(config: pytest.Config) -> RunOptions:
    given = config.option
    baseline, sign_key = _path(given.hil_baseline), _path(given.hil_sign_key)
    return RunOptions(
        _path(given.hil_lab), given.keyword, baseline, given.hil_threshold, sign_key, config.args
    )


def register(config: pytest.Config, default_suite: pytest.StashKey[str]) -> None:
    with _as_refusal():
        targets = find_targets(config.option.hil_target, _path(config.option.hil_lab))
        folders = result_folders(targets, _path(config.option.hil_out))
        if not hasattr(config, "workerinput") and not config.option.collectonly:
            for folder in folders.values():
                earlier_run_in(folder)  # every folder is accepted before any is changed
    config.pluginmanager.register(
        BenchPlugin(config, targets, folders, default_suite), "hilbench-run"
    )


def _parameter(item: pytest.Item, name: str) -> str | None:
    value = item.callspec.params.get(name) if hasattr(item, "callspec") else None
    return str(value) if value else None


def _label(target: str) -> str:
    return "on:" + file_name(target).encode("ascii", "replace").decode()


def _uses(item: pytest.Item, fixture: str) -> bool:
    return fixture in getattr(item, "fixturenames", ())


def _ending(call: pytest.CallInfo[None], report: pytest.TestReport) -> Ending:
    verdict: ScenarioVerdict = "skipped" if report.skipped else "fail" if report.failed else "pass"
    if report.failed and (
        call.when != "call" or (call.excinfo and call.excinfo.errisinstance(HilbenchError))
    ):
        verdict = "error"
    raised = call.excinfo.value if call.excinfo else None
    reason = (str(raised) or type(raised).__name__) if raised else report.longreprtext
    return Ending(verdict, reason, round(call.duration, 3))


def _show_verdict(result: ScenarioResult, item: pytest.Item, report: pytest.TestReport) -> None:
    """pytest must not show a test as better than its record has it."""
    reason = printable(result.reason)
    if result.verdict in ("fail", "error") and not report.failed:
        report.outcome, report.longrepr = "failed", reason
    elif result.verdict == "skipped" and report.passed:
        report.outcome, report.longrepr = (
            "skipped",
            (str(item.path), (item.location[1] or 0) + 1, f"Skipped: {reason}"),
        )


class BenchPlugin:
    """Registered once a target is named."""

    def __init__(
        self,
        config: pytest.Config,
        targets: Sequence[Target],
        folders: dict[str, Path],
        default_suite: pytest.StashKey[str],
    ) -> None:
        self._config = config
        self._default_suite = default_suite
        self._targets = {target.name: target for target in targets}
        self._folders = folders
        self._suite: Suite | None = None
        self._collected: list[pytest.Item] = []  # before -k and the like
        self._plans: dict[str, RunPlan] = {}
        self._to_run: dict[str, set[pytest.Item]] = {}
        self._begun: dict[str, Qualification] = {}
        self._prepared: dict[str, HilbenchError | None] = {}
        self._baselines: dict[str, Baseline] = {}
        self._outcomes = RunSummary(must_be_signed=bool(config.option.hil_sign_key))
        self._worker = Worker(config, folders) if hasattr(config, "workerinput") else None
        config.pluginmanager.register(self._worker or TerminalSummary(self._outcomes))

    def _target_of(self, item: pytest.Item) -> str:
        return _parameter(item, _QUALIFICATION) or next(iter(self._targets))

    def _test_name(self, item: pytest.Item) -> str:
        """The same on every target, and with or without xdist, so that records can be compared."""
        name = f"{item.parent.nodeid if item.parent else ''}::{item.name}"
        if target := _parameter(item, _QUALIFICATION):
            label = re.escape(_label(target))
            name = re.sub(rf"\[{label}\]|(?<=\[){label}-|-{label}(?=[]-])", "", name, count=1)
        return name

    def _begin(self, target: str) -> Qualification:
        if target not in self._begun:
            self._begun[target] = Qualification(
                self._plans[target], self._targets[target], self._folders[target]
            )
        return self._begun[target]

    def _prepare(self, target: str) -> HilbenchError | None:
        if target not in self._prepared:
            self._prepared[target] = None
            try:
                with as_bench_errors():
                    if self._worker:
                        self._worker.claim(target)
                    self._begin(target).prepare()
            except HilbenchError as error:
                self._prepared[target] = error
                self._outcomes.error_codes.add(error.exit_code)
        return self._prepared[target]

    @pytest.fixture
    def _hil_qualification(self, request: pytest.FixtureRequest) -> Qualification:
        target = self._target_of(request.node)
        if request.node not in self._to_run.get(target, ()):
            pytest.fail(
                "name `hil_target` or `hil_scenario` among the arguments, so that it is planned",
                pytrace=False,
            )
        if error := self._prepare(target):
            pytest.fail(printable(str(error)), pytrace=False)
        return self._begun[target]

    @pytest.fixture
    def hil_target(
        self, request: pytest.FixtureRequest, _hil_qualification: Qualification
    ) -> Iterator[TargetFixture]:
        """Each target named by --hil-target. The test is a scenario in that target's record."""
        fixture = request.node.stash[_FIXTURE] = TargetFixture(
            self._test_name(request.node), _hil_qualification
        )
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
        config = self._config
        with (
            _as_refusal()
        ):  # a bad suite is one message here, and would be a traceback for each test file later
            if given := _path(
                config.option.hil_suite or config.stash.get(self._default_suite, None)
            ):
                self._suite = load_suite(given)
            options = _run_options(config)
            self._baselines = (
                self._worker.baselines
                if self._worker
                else read_baselines(options.baseline, options.threshold, self._targets)
            )
            if config.pluginmanager.has_plugin("dsession"):
                for folder in self._folders.values():
                    ResultFolder(
                        folder
                    ).release()  # no earlier verdict may stand for a target that never starts
                self._outcomes.folders = self._folders
                config.pluginmanager.register(Controller(config, self._outcomes, self._baselines))

    def pytest_generate_tests(self, metafunc: pytest.Metafunc) -> None:
        if _QUALIFICATION in metafunc.fixturenames and len(self._targets) > 1:
            metafunc.parametrize(_QUALIFICATION, list(self._targets), ids=_label, indirect=True)
        if "hil_scenario" in metafunc.fixturenames and self._suite:
            metafunc.parametrize(
                "hil_scenario", [scenario.name for scenario in self._suite.scenarios], indirect=True
            )

    @pytest.hookimpl(tryfirst=True)
    def pytest_collection_modifyitems(
        self, session: pytest.Session, items: list[pytest.Item]
    ) -> None:
        if (
            self._suite
            and self._config.option.hil_suite
            and not any(_uses(item, "hil_scenario") for item in items)
        ):
            items += collect_suite(session, self._suite.path)
        scenarios = (
            {scenario.name: scenario for scenario in self._suite.scenarios} if self._suite else {}
        )
        self._collected = [item for item in items if _uses(item, _QUALIFICATION)]
        order = {item: list(self._targets).index(self._target_of(item)) for item in self._collected}
        # One target after another, since two runs that each held a board and awaited the other's would never end.
        items.sort(key=lambda item: order.get(item, 0))
        for item in self._collected:
            if name := _parameter(item, "hil_scenario"):
                item.extra_keyword_matches |= {name, scenarios[name].kind}
            if self._worker:
                item.add_marker(pytest.mark.xdist_group(f"hil{order[item]}"))

    def _make_plans(self, items: Sequence[pytest.Item]) -> None:
        if not self._suite and any(_uses(item, "hil_scenario") for item in items):
            raise refusal("`hil_scenario` needs a suite; add --hil-suite FILE")
        suite = (
            self._suite if any(_uses(item, "hil_scenario") for item in self._collected) else None
        )
        run_id = self._worker.run_id if self._worker else secrets.token_hex()
        options = _run_options(self._config)
        for target in self._targets:
            ours = [
                item
                for item in items
                if _uses(item, _QUALIFICATION) and self._target_of(item) == target
            ]
            tests = {self._test_name(item): item.path for item in ours if _uses(item, "hil_target")}
            offered = dict.fromkeys(
                self._test_name(item) for item in self._collected if _uses(item, "hil_target")
            )
            selected = {name for item in ours if (name := _parameter(item, "hil_scenario"))}
            if ours:
                left_out = [name for name in offered if name not in tests]
                self._plans[target] = RunPlan(
                    suite, selected, tests, left_out, run_id, options, self._baselines
                )
                self._to_run[target] = set(ours)
        if not self._plans and (
            asked := self._config.option.hil_suite or self._config.option.hil_baseline
        ):
            raise refusal(
                f"no scenario is selected, so {printable(asked)} would go unchecked; see -k and -m"
            )

    def _begin_all(self) -> None:
        with _as_refusal():
            for target, folder in self._folders.items():
                if target in self._plans:
                    self._begin(target)
                else:
                    ResultFolder(
                        folder
                    ).release()  # no earlier verdict may stand for a target that never starts
        if len(self._targets) == 1 and (error := self._prepare(*self._targets)):
            raise refusal(printable(str(error)), error.exit_code)
        self._outcomes.folders = self._folders

    def _finish(self, qualification: Qualification) -> None:
        try:
            with as_bench_errors():
                qualification.finish()
        except HilbenchError as error:
            self._outcomes.error_codes.add(error.exit_code)
            self._show_progress(f"{qualification.target.name}: {error}")

    @pytest.hookimpl(wrapper=True)
    def pytest_runtestloop(self, session: pytest.Session) -> Generator[None, object, object]:
        with progress_to(self._show_progress):
            if not self._config.option.collectonly and not self._config.pluginmanager.has_plugin(
                "dsession"
            ):
                self._make_plans(session.items)
            if (
                self._plans and not self._worker
            ):  # which learns only from its items what targets it has
                self._begin_all()
            return (yield)

    @pytest.hookimpl(
        wrapper=True, tryfirst=True
    )  # outermost, to see what xfail and other plugins made of the report
    def pytest_runtest_makereport(
        self, item: pytest.Item, call: pytest.CallInfo[None]
    ) -> Generator[None, pytest.TestReport, pytest.TestReport]:
        report = yield
        target = self._target_of(item)
        if item not in self._to_run.get(target, ()):
            return report
        if self._worker and call.when == "setup":
            self._prepare(target)  # even for a skipped item, whose fixtures never ran
        if qualification := self._begun.get(target):
            if _uses(item, "hil_target") and not qualification.record.finished:
                self._record_test(qualification, item, _ending(call, report), report)
            if call.when == "teardown":
                self._to_run[target].remove(item)
                if not self._to_run[target]:
                    self._finish(qualification)
            if self._worker:
                self._worker.send_home(target, report)
        if self._worker:
            self._worker.send_error_codes(self._outcomes, report)
        return report

    def _record_test(
        self,
        qualification: Qualification,
        item: pytest.Item,
        ending: Ending,
        report: pytest.TestReport,
    ) -> None:
        result = qualification.result(self._test_name(item))
        if report.when == "call":
            qualification.add(result := item.stash[_FIXTURE]._conclude(ending))
            _show_verdict(result, item, report)
        elif ending.verdict != "pass" and result.verdict not in ("fail", "error"):
            trouble = Interruption(
                verdict="skipped" if report.skipped else "error", reason=ending.reason
            )
            qualification.add(interrupted(result, trouble))

    def _show_progress(self, line: str) -> None:
        terminal = self._config.pluginmanager.get_plugin("terminalreporter")
        capture = self._config.pluginmanager.get_plugin("capturemanager")
        if terminal:
            with capture.global_and_fixture_disabled() if capture else contextlib.nullcontext():
                terminal.write_line(printable(line))
                terminal.flush()

    @pytest.hookimpl(tryfirst=True)
    def pytest_sessionfinish(self) -> None:
        for qualification in self._begun.values():
            self._finish(qualification)
