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

_PARCEL = "hil_parcel"
_ERROR_CODES = "hil_error_codes"


class WorkerDied(BenchError):
    """The run that it left is incomplete, as is any that was killed."""

    exit_code = EXIT_CODES["incomplete"]


class Controller:
    """Sends the workers their baselines, and takes in what they send back."""

    def __init__(
        self, config: pytest.Config, outcomes: RunSummary, baselines: Mapping[str, Baseline]
    ) -> None:
        config.option.dist = "loadgroup"
        self._outcomes = outcomes
        self._baselines = baselines
        self._senders: dict[str, object] = {}

    def pytest_configure_node(self, node: Any) -> None:
        spec = node.gateway.spec
        node.workerinput["hil_is_remote"] = bool(not spec.popen or spec.via or spec.chdir)
        node.workerinput["hil_baselines"] = {
            target: (str(each.path), each.record.model_dump_json(), each.threshold)
            for target, each in self._baselines.items()
        }

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        self._outcomes.error_codes.update(vars(report).pop(_ERROR_CODES, ()))
        target, files = vars(report).pop(_PARCEL, (None, {}))
        if not files or self._senders.setdefault(target, report.node) is not report.node:
            return  # a worker that took over from a dead one must not write over what that one had finished
        for name, content in files.items():
            if not Path(name).is_absolute() and ".." not in Path(name).parts:
                write_output(self._outcomes.folders[target] / name, content)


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
        self._sent: dict[Path, tuple[int, int]] = {}

    def claim(self, target: str) -> None:
        """xdist hands a dead worker's items to another, whose new record would push the finished results aside."""
        stamp = cache_root() / "claims" / content_key(str(self._folders[target].resolve()))
        if stamp.exists() and stamp.read_text() == self.run_id:
            raise WorkerDied(
                f"{target}: its worker died; what it had finished is in {self._folders[target]}"
            )
        with writing_to_cache():
            stamp.parent.mkdir(parents=True, exist_ok=True)
            stamp.write_text(self.run_id)

    def send_error_codes(self, outcomes: RunSummary, report: pytest.TestReport) -> None:
        setattr(report, _ERROR_CODES, list(outcomes.error_codes))

    def send_home(self, target: str, report: pytest.TestReport) -> None:
        """A remote worker's results travel with each report, so the controller has them if the worker is lost."""
        if not self._is_remote:
            return
        folder, files = self._folders[target], {}
        for path in sorted(folder.rglob("*"), key=lambda path: path.name == RECORD):
            name = path.relative_to(folder)
            if path.is_file() and name.parts[0] != EARLIER:
                state = path.stat().st_mtime_ns, path.stat().st_size
                if self._sent.get(path) != state:
                    self._sent[path], files[str(name)] = state, path.read_bytes()
        setattr(report, _PARCEL, (target, files))
