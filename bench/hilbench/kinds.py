"""For a package that adds a scenario kind, under the entry point group `hilbench.kinds`. See docs/python.md."""

import math
from collections.abc import Sequence
from typing import NamedTuple, NoReturn

from hilbench._judging.findings import Findings, Metric
from hilbench._probe.script import Tracing
from hilbench._record.crash import Crash
from hilbench._scenarios.kinds.base import Scenario
from hilbench._subject.conversation import Conversation, check_requests
from hilbench._subject.execution import Execution, Program
from hilbench._subject.logs import log_outputs
from hilbench._subject.observation import observe
from hilbench._subject.run import SubjectRun
from hilbench._subject.testbed import Skipped, Testbed

__all__ = ["Crash", "Execution", "Kind", "Metric", "Reply", "Subject"]


class Reply(NamedTuple):
    text: str
    seconds: float


class _Failed(Exception):
    pass


class Subject:
    """The subject, deployed on the target and set up. The bench makes it."""

    def __init__(self, testbed: Testbed, findings: Findings) -> None:
        self._testbed, self._findings = testbed, findings

    def ask(self, requests: Sequence[str]) -> list[Reply]:
        """Starts it as the suite says, and gives one reply for each request. If it breaks down, the scenario fails."""
        check_requests(self._testbed.settings, requests, self._testbed.name)

        def attempt(tracing: Tracing) -> SubjectRun:
            talk = Conversation(self._testbed, requests, tracing)
            talk.script.follow_effects()
            talk.start()
            talk.ask()
            return talk.finish("ask")

        run = attempt(Tracing.ON)
        trace = run.trace
        # As for `run`, a run that counts is repeated only where nobody can tell: the kind may rely on what it leaves.
        if not any(trace.effects or ()) or trace.slowed or trace.tracing.escaped:
            run = observe(attempt, self._findings, run)
        if failure := run.failure():
            run.cite(self._findings)
            self.fail(f"the subject {failure}")
        run.require_trust()
        timed = run
        if (
            trace.was_held_up
            and not any(trace.effects or ())
            and not (untraced := attempt(Tracing.OFF)).failure()
        ):
            timed = untraced
        pairs = zip(run.trace.replies, timed.trace.replies, strict=True)
        return [Reply(reply.text, same.answered - same.asked) for reply, same in pairs]

    def run(self, *args: str, stdin: str | bytes = b"") -> Execution:
        """Runs it to its end with these arguments alone. How it ended is for the kind to judge."""
        testbed, settings = self._testbed, self._testbed.settings
        program = Program(testbed.probe, testbed.target, testbed.payload, is_as_deployed=False)
        result, trace = program.run(args, settings.timeout, settings.env, stdin)
        self._findings.add_crashes(trace.all_crashes)
        log_outputs(trace, "run", testbed.logs)
        return result

    def add(self, series: str, value: float) -> None:
        """One raw sample, for the metrics that name this series."""
        if not math.isfinite(value):
            raise ValueError(f"{series}: a sample must be finite")
        self._findings.add(series, value)

    def fail(self, reason: str) -> NoReturn:
        self._findings.details.failure = reason or "the subject failed"
        raise _Failed

    def skip(self, reason: str) -> NoReturn:
        raise Skipped(reason)


class Kind(Scenario):
    """A pydantic model, whose fields are the scenario's own keys. Set `metrics`, and write `measure`."""

    def measure(self, subject: Subject) -> None:
        raise NotImplementedError

    def run(self, testbed: Testbed, findings: Findings) -> None:
        testbed.deploy()
        try:
            self.measure(Subject(testbed, findings))
        except _Failed:
            return
