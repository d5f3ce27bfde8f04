"""For a package that adds a scenario kind, under the entry point group `hilbench.kinds`.

See docs/python.md.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple, NoReturn

from hilbench._judging.findings import Findings, Metric
from hilbench._probe.script import Tracing
from hilbench._record.crash import Crash
from hilbench._scenarios.kinds.base import Scenario
from hilbench._subject.banded import add_sample
from hilbench._subject.board_clock import BoardClock
from hilbench._subject.conversation import Conversation, check_requests
from hilbench._subject.execution import Execution, Program
from hilbench._subject.logs import log_outputs
from hilbench._subject.observation import observe
from hilbench._subject.reported_figures import FigureReader, take_figures
from hilbench._subject.run import SubjectRun
from hilbench._subject.testbed import Skipped, Testbed

__all__ = ["Crash", "Execution", "Kind", "Metric", "Reply", "Subject"]


class Reply(NamedTuple):
    """The subject's reply to one request, and the time from that request to it."""

    text: str
    seconds: float


class _SubjectFailed(Exception):
    """Ends `Kind.measure` once the failure is in the findings."""


class Subject:
    """The subject, deployed on the target and set up. The bench makes it."""

    def __init__(self, testbed: Testbed, findings: Findings) -> None:
        self._testbed = testbed
        self._findings = findings
        self._clock = BoardClock(testbed.target, findings, self.skip)

    def ask(self, requests: Sequence[str]) -> list[Reply]:
        """Starts it as the suite says, and gives one reply for each request.

        If it breaks down, the scenario fails.
        """
        check_requests(self._testbed.settings, requests, self._testbed.name)

        def attempt(tracing: Tracing) -> SubjectRun:
            conversation = Conversation(self._testbed, requests, tracing)
            conversation.script.follow_effects()
            conversation.start()
            conversation.ask()
            return conversation.finish("ask")

        # The kind may rely on what a run leaves, so one is repeated only if it left nothing, or if
        # tracing made it void.
        run = attempt(Tracing.ON)
        first = run.trace
        may_repeat = not any(first.effects or ())
        if may_repeat or first.slowed_by_tracing or first.tracing.escaped:
            run = observe(attempt, self._findings, run)
        if failure := run.failure():
            run.cite(self._findings)
            self.fail(f"the subject {failure}")
        run.require_trust()

        timed = run
        if first.was_held_up and may_repeat:
            untraced = attempt(Tracing.OFF)
            if not untraced.failure():
                timed = untraced
        take_figures(timed, self._findings)
        replies = []
        for reply, timing in zip(run.trace.replies, timed.trace.replies, strict=True):
            span = (timing.asked, timing.answered)
            seconds = self._clock.time(timing.answered - timing.asked, timed.trace, span)
            replies.append(Reply(reply.text, seconds))
        return replies

    def run(self, *args: str, stdin: str | bytes = b"") -> Execution:
        """Runs it to its end with these arguments alone. How it ended is for the kind to judge."""
        testbed = self._testbed
        program = Program(
            testbed.probe,
            testbed.target,
            testbed.payload,
            is_as_deployed=False,
            timeout_doubts=testbed.timeout_doubts,
        )
        program.debugger = testbed.debugger
        result, trace = program.run(args, testbed.settings.timeout, testbed.settings.env, stdin)
        self._findings.add_crashes(trace.all_crashes)
        log_outputs(trace, "run", testbed.logs)
        figures = FigureReader(testbed.settings)
        for output in trace.outputs.values():
            figures.consume_output(output)
        figures.add_to(self._findings)
        return self._clock.execution(result, trace)

    def add(self, series: str, value: float) -> None:
        """Adds one raw sample, for the metrics that name this series."""
        if not math.isfinite(value):
            raise ValueError(f"{series}: a sample must be finite")
        add_sample(self._findings, series, value)

    def fail(self, reason: str) -> NoReturn:
        """Ends the scenario as failed."""
        self._findings.details.failure = reason or "the subject failed"
        raise _SubjectFailed

    def skip(self, reason: str) -> NoReturn:
        """Ends the scenario as skipped, which leaves the run incomplete."""
        raise Skipped(reason)


class Kind(Scenario):
    """A pydantic model, whose fields are the scenario's own keys.

    A subclass sets `metrics`, and writes `measure`.
    """

    def measure(self, subject: Subject) -> None:
        """Exercises the subject, and adds the samples that `metrics` are computed from."""
        raise NotImplementedError

    def run(self, testbed: Testbed, findings: Findings) -> None:
        testbed.deploy()
        try:
            self.measure(Subject(testbed, findings))
        except _SubjectFailed:
            return
