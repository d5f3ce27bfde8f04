"""The runs of a fault scenario: its control, and those with the fault armed."""

from dataclasses import dataclass

from hilbench._judging.findings import Findings
from hilbench._probe.script import Tracing
from hilbench._scenarios.classification import LARGEST_OUTPUT, Classification, answers_of, classify
from hilbench._scenarios.faults.base import Fault
from hilbench._subject.conversation import Conversation
from hilbench._subject.observation import observe
from hilbench._subject.run import SubjectRun
from hilbench._subject.testbed import Skipped, Testbed


@dataclass(frozen=True)
class FaultTrial:
    """Runs one set of requests with and without faults, each on a fresh copy of the subject."""

    testbed: Testbed
    findings: Findings
    requests: list[str]
    answer_pattern: str | None

    def control(self, fault: Fault) -> SubjectRun:
        """A run with the fault's steps, unarmed."""
        return observe(lambda tracing: self._run(fault, tracing, "control"), self.findings)

    def faulted(self, fault: Fault, control: SubjectRun) -> SubjectRun:
        """A run with the fault armed. It is made again if tracing spoiled it."""

        def attempt(tracing: Tracing) -> SubjectRun:
            must_exit = control.trace.exit_time is not None
            return self._run(fault, tracing, "faulted", armed=True, must_exit=must_exit)

        run = attempt(Tracing.ON)
        if run.trace.tracing.escaped:
            return attempt(Tracing.PATIENT)
        if run.trace.slowed_by_tracing and not attempt(Tracing.OFF).trace.timed_out:
            return attempt(Tracing.PATIENT)
        return run

    def unjudged(self, fault: Fault, label: str) -> SubjectRun:
        """An unarmed run that only shows what the subject touches."""
        return self._run(fault, Tracing.ON, label)

    def _run(
        self,
        fault: Fault,
        tracing: Tracing,
        label: str,
        *,
        armed: bool = False,
        must_exit: bool = False,
    ) -> SubjectRun:
        self.testbed.deploy()
        # With no requests, the whole output is the result.
        keep = None if self.requests else LARGEST_OUTPUT
        conversation = Conversation(self.testbed, self.requests, tracing, keep=keep)
        script = conversation.script
        fault.before_start(self.testbed, script, armed=armed)
        if not self.requests:
            script.watch_input()
        conversation.start()
        fault.after_ready(self.testbed, script, armed=armed)
        if fault.strikes_after_ready:
            script.check_alive()
        conversation.ask()
        return conversation.finish(label, must_exit=must_exit)

    def classify(self, control: SubjectRun, faulted: SubjectRun) -> Classification:
        return classify(control, faulted, self.answer_pattern)

    def count_results(self, control: SubjectRun) -> int:
        """Those that are not blank. What a server prints before it is asked is only a banner."""
        is_server = control.trace.file_access.read_input or control.trace.stopped_by
        if is_server and not self.requests:
            return 0
        return sum(1 for answer in answers_of(control, self.answer_pattern) if answer.strip())

    def repeat_control(self, fault: Fault, control: SubjectRun, *, same_answers: bool) -> bool:
        """Shows that a difference is the fault's doing. False if the subject fails without it."""
        again = self.control(fault)
        again.require_restart()
        if failure := again.failure():
            again.fail(self.findings, failure, "in a second run with no fault")
            return False
        pattern = self.answer_pattern
        if same_answers and answers_of(again, pattern) != answers_of(control, pattern):
            control.require_trust()
            raise Skipped(
                "the replies vary even with no fault; set `answer` to the part that should not"
            )
        return True
