"""For a package that adds a scenario kind, under the entry point group `hilbench.kinds`. See docs/python.md."""

import math
from collections.abc import Sequence
from typing import NamedTuple, NoReturn

from hilbench._conduct import Conduct
from hilbench._conversation import Conversation, check_requests
from hilbench._crash import Crash
from hilbench._execution import Execution, Program
from hilbench._findings import Findings, Metric
from hilbench._kinds.base import Scenario
from hilbench._observation import observe
from hilbench._probe.script import Tracing
from hilbench._stage import Skipped, Stage, log_outputs

__all__ = ["Crash", "Execution", "Kind", "Metric", "Reply", "Subject"]


class Reply(NamedTuple):
    text: str
    seconds: float


class _Failed(Exception):
    pass


class Subject:
    """The subject, deployed on the target and set up. The bench makes it."""

    def __init__(self, stage: Stage, findings: Findings) -> None:
        self._stage, self._findings = stage, findings

    def ask(self, requests: Sequence[str]) -> list[Reply]:
        """Starts it as the suite says, and gives one reply for each request. If it breaks down, the scenario fails."""
        check_requests(self._stage.behaviour, requests, self._stage.name)

        def attempt(tracing: Tracing) -> Conduct:
            talk = Conversation(self._stage, requests, tracing)
            talk.script.follow_effects()
            talk.start()
            talk.ask()
            return talk.finish("ask")

        conduct = attempt(Tracing.ON)
        trace = conduct.trace
        # As for `run`, a run that counts is repeated only where nobody can tell: the kind may rely on what it leaves.
        if not any(trace.effects or ()) or trace.slowed or trace.tracing.escaped:
            conduct = observe(attempt, self._findings, conduct)
        if failure := conduct.failure():
            conduct.cite(self._findings)
            self.fail(f"the subject {failure}")
        conduct.require_trust()
        timed = conduct
        if trace.was_held_up and not any(trace.effects or ()) and not (untraced := attempt(Tracing.OFF)).failure():
            timed = untraced
        pairs = zip(conduct.trace.replies, timed.trace.replies, strict=True)
        return [Reply(reply.text, same.answered - same.asked) for reply, same in pairs]

    def run(self, *args: str, stdin: str | bytes = b"") -> Execution:
        """Runs it to its end with these arguments alone. How it ended is for the kind to judge."""
        stage, settings = self._stage, self._stage.behaviour
        program = Program(stage.probe, stage.target, stage.payload, is_as_deployed=False)
        result, trace = program.run(args, settings.timeout, settings.env, stdin)
        self._findings.add_crashes(trace.all_crashes)
        log_outputs(trace, "run", stage.logs)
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

    def run(self, stage: Stage, findings: Findings) -> None:
        stage.deploy()
        try:
            self.measure(Subject(stage, findings))
        except _Failed:
            return
