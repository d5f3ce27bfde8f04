"""Under pytest-xdist, each target goes whole to one worker, which writes its record."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import pytest

from hilbench._record import EXIT_CODES, Record
from hilbench._results.baseline import Baseline
from hilbench._results.contents import EARLIER
from hilbench._results.record_files import RECORD
from hilbench._run.summary import RunSummary
from hilbench_base.cache import cache_root, content_key, writing_to_cache
from hilbench_base.errors import BenchError
from hilbench_base.output import write_output

# Attributes of a test's report, which xdist carries to the controller.
_RESULT_FILES = "hil_result_files"
_ERROR_CODES = "hil_error_codes"


def is_controller(config: pytest.Config) -> bool:
    return config.pluginmanager.has_plugin("dsession")


def is_worker(config: pytest.Config) -> bool:
    return hasattr(config, "workerinput")


class WorkerDied(BenchError):
    """The run that it left is incomplete, as is any that was killed."""

    exit_code = EXIT_CODES["incomplete"]


class Controller:
    """Sends the workers their baselines, and takes in what they send back."""

    def __init__(
        self, config: pytest.Config, summary: RunSummary, baselines: Mapping[str, Baseline]
    ) -> None:
        config.option.dist = "loadgroup"
        self._summary = summary
        self._baselines = baselines
        self._first_senders: dict[str, object] = {}  # the worker's node, by target

    def pytest_configure_node(self, node: Any) -> None:
        spec = node.gateway.spec
        node.workerinput["hil_is_remote"] = bool(not spec.popen or spec.via or spec.chdir)
        node.workerinput["hil_baselines"] = {
            target: (str(baseline.path), baseline.record.model_dump_json(), baseline.threshold)
            for target, baseline in self._baselines.items()
        }

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        self._summary.error_codes.update(vars(report).pop(_ERROR_CODES, ()))
        target, files = vars(report).pop(_RESULT_FILES, (None, {}))
        # A worker that took over from a dead one must not write over what that one had finished.
        if not files or self._first_senders.setdefault(target, report.node) is not report.node:
            return
        for name, content in files.items():
            if not Path(name).is_absolute() and ".." not in Path(name).parts:
                write_output(self._summary.folders[target] / name, content)


class Worker:
    """A worker's side of that exchange."""

    def __init__(self, config: pytest.Config, folders: Mapping[str, Path]) -> None:
        config.option.loadgroup = True
        given: dict[str, Any] = vars(config)["workerinput"]
        self.run_id: str = given["testrunuid"]
        self.baselines = {
            target: Baseline(Path(path), Record.model_validate_json(record), threshold)
            for target, (path, record, threshold) in given["hil_baselines"].items()
        }
        self._is_remote: bool = given["hil_is_remote"]
        self._folders = folders
        self._sent: dict[Path, tuple[int, int]] = {}  # each file's time and size when last sent

    def claim(self, target: str) -> None:
        """Refuses a target that a dead worker had: a new record would push its results aside."""
        folder = self._folders[target]
        stamp = cache_root() / "claims" / content_key(str(folder.resolve()))
        if stamp.exists() and stamp.read_text() == self.run_id:
            raise WorkerDied(f"{target}: its worker died; what it had finished is in {folder}")
        with writing_to_cache():
            stamp.parent.mkdir(parents=True, exist_ok=True)
            stamp.write_text(self.run_id)

    def attach_error_codes(self, summary: RunSummary, report: pytest.TestReport) -> None:
        setattr(report, _ERROR_CODES, list(summary.error_codes))

    def attach_results(self, target: str, report: pytest.TestReport) -> None:
        """A remote worker's results travel with each report, in case the worker is lost."""
        if not self._is_remote:
            return
        folder = self._folders[target]
        changed_files = {}
        record_last = sorted(folder.rglob("*"), key=lambda path: path.name == RECORD)
        for path in record_last:
            name = path.relative_to(folder)
            if not path.is_file() or name.parts[0] == EARLIER:
                continue
            version = path.stat().st_mtime_ns, path.stat().st_size
            if self._sent.get(path) != version:
                self._sent[path] = version
                changed_files[str(name)] = path.read_bytes()
        setattr(report, _RESULT_FILES, (target, changed_files))
