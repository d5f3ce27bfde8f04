"""Where a scenario happens: a probe, the subject's files, and a folder for logs."""

import functools
import logging
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from hilbench._probe.client import Probe
from hilbench._probe.kernel_features import lacks_capability
from hilbench._probe.power import PowerCutMeans
from hilbench._probe.roots import NEEDS_MOUNTS
from hilbench._probe.script import Script, Tracing
from hilbench._probe.trace import Trace
from hilbench._record.target_info import TargetInfo
from hilbench._subject.deadlines import allow_overtime, judge_waits
from hilbench._subject.debugging.debugger import CORE_NAME, Debugger
from hilbench._subject.logs import log_outputs
from hilbench._subject.payload import FOLDER as FOLDER
from hilbench._subject.payload import Payload
from hilbench._subject.samples import send_samples
from hilbench._subject.settings import LaunchSettings
from hilbench._symbols.symbols import Symbols
from hilbench_base.errors import BenchError

_log = logging.getLogger("hilbench")
_PROGRESS_INTERVAL = 5  # seconds


class Skipped(Exception):
    """The scenario cannot be run truthfully on this target. The message says why."""


@dataclass
class Testbed:
    """All that a scenario needs to run its subject, for one session on one target."""

    name: str  # the scenario's
    settings: LaunchSettings
    probe: Probe
    payload: Payload
    target: TargetInfo
    logs: Path
    emulator_pid: int | None = None  # of the process on this host that emulates the target
    samples: Mapping[str, Path] = field(default_factory=dict)  # files that the requests name
    power: PowerCutMeans | None = None  # how its power can be cut, if it can
    # Why the subject may miss its timeout on a real board, though it met it on a simulated one.
    timeout_doubts: list[str] = field(default_factory=list)
    has_escaped_tracing: bool = False  # in an earlier run
    most_resent: int = 0  # requests that had to be sent twice, in any one run
    _is_set_up: bool = False
    _last_progress: float = field(default_factory=time.monotonic)

    @property
    def counts_instructions(self) -> bool:
        return self.target.counts_instructions

    @functools.cached_property
    def debugger(self) -> Debugger:
        return Debugger(self.probe, self.target, self.payload, self.logs / CORE_NAME)

    @property
    def symbols(self) -> Symbols:
        """Names the addresses of whatever the subject runs."""
        return self.debugger.symbols

    def carry_on_with(self, probe: Probe) -> None:
        """After a power cut, which leaves the subject's folder and takes the probe and the root."""
        self.probe = probe
        self.__dict__.pop("debugger", None)
        if self.payload.root:
            self.payload.root.deploy(probe)

    def script(
        self, keep: int | None = None, timeout: float | None = None, tracing: Tracing = Tracing.ON
    ) -> Script:
        """An empty script for the subject's folder. `keep` is the bytes to keep of each output."""
        timeout = timeout or self.settings.timeout
        script = Script(FOLDER, timeout, keep, virtual=self.counts_instructions, tracing=tracing)
        allow_overtime(script, self.target)
        return self.debugger.prepare(self.payload.enter(script))

    def deploy(self, *, list_files: bool = False) -> list[str]:
        """Puts a fresh copy of the subject on the target, and runs its `setup` commands.

        With `list_files`, returns the files on disk that those commands wrote.
        """
        self.tear_down()
        if self.payload.root:
            self.require("mounts", NEEDS_MOUNTS)
        self.payload.deploy(self.probe, FOLDER)
        send_samples(self.probe, self.samples, FOLDER)
        return self.set_up(list_files=list_files)

    def set_up(self, *, list_files: bool = False) -> list[str]:
        """Runs the `setup` commands in the folder as it is."""
        self._is_set_up = True
        return self._run_commands("setup", self.settings.setup, list_files=list_files)

    def tear_down(self) -> None:
        """Runs the `teardown` commands, once for each run of `setup`."""
        if self._is_set_up:
            self._is_set_up = False
            self._run_commands("teardown", self.settings.teardown)

    def require(self, capability: str, purpose: str) -> None:
        """Skips the scenario on a target that lacks the capability."""
        if capability not in self.target.capabilities:
            raise Skipped(lacks_capability(self.target.name, capability, purpose))

    def run(
        self, script: Script, label: str, watch: Callable[[Trace], object] | None = None
    ) -> Trace:
        """Runs a script, and logs its output under `label`.

        It raises if the bench or the board was in trouble, so a trace is the subject's own doing.
        """
        trace = self._run(script, label, watch, self.timeout_doubts)
        self.debugger.examine(trace)
        return trace

    def _run(
        self, script: Script, label: str, watch: Callable[[Trace], object] | None, doubts: list[str]
    ) -> Trace:
        trace = self.probe.run(script, watch)
        judge_waits(trace, self.target, doubts)
        log_outputs(trace, label, self.logs)
        if trace.tracing.escaped:
            self.has_escaped_tracing = True
        self.most_resent = max(self.most_resent, trace.resent_count)
        if trace.error:
            raise BenchError(trace.error)
        if trace.skip_reason:
            raise Skipped(trace.skip_reason)
        return trace

    def progress(self, how_far: str) -> None:
        """Shows a line of progress, unless one was shown a moment ago."""
        if time.monotonic() - self._last_progress >= _PROGRESS_INTERVAL:
            self._last_progress = time.monotonic()
            _log.info("%s: %s", self.name, how_far)

    def _run_commands(
        self, label: str, commands: Sequence[str], *, list_files: bool = False
    ) -> list[str]:
        written = []
        for number, command in enumerate(commands, 1):
            script = self.script()
            if list_files:
                script.follow_files(list_them=True)
            script.spawn(["sh", "-ec", command], self.settings.env)
            script.await_exit()
            trace = self._run(script, label, None, doubts=[])  # its speed is not the subject's
            if trace.exit_code != 0:
                ending = "timed out" if trace.status is None else "failed"
                raise BenchError(f"{label} command {number} {ending}; its output is in the logs")
            written += trace.files_written
        return written
