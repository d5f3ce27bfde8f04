"""The runs of a fault scenario: its control, and those with the fault armed."""

from dataclasses import dataclass, field

from hilbench._judging.findings import Findings
from hilbench._probe.script import Tracing
from hilbench._scenarios.classification import LARGEST_OUTPUT, Classification, answers_of, classify
from hilbench._scenarios.faults.base import Fault
from hilbench._scenarios.output_comparison import count_outputs, differing_output, excuse_damage
from hilbench._subject.conversation import Conversation
from hilbench._subject.observation import observe
from hilbench._subject.run import SubjectRun
from hilbench._subject.testbed import Skipped, Testbed

NOT_MID_REPLY = (
    "the fault was not exercised: the reply had ended before it struck; use a request whose reply"
    " takes longer, and is flushed as it goes"
)


@dataclass
class FaultTrial:
    """Runs one set of requests with and without faults, each on a fresh copy of the subject."""

    testbed: Testbed
    findings: Findings
    requests: list[str]
    answer_pattern: str | None
    keeps_faulted_outputs: bool = True  # as evidence, beside the first control's
    _has_control: bool = field(default=False, init=False)

    def when_control_failed(self) -> str:
        """The start of the sentence that reports a failure of the latest control."""
        return "in the control run, with no fault"

    def control(self, fault: Fault) -> SubjectRun:
        """A run with the fault's steps, unarmed."""
        run = observe(lambda tracing: self._run(fault, tracing, "control"), self.findings)
        self._has_control = True
        return run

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
        conversation = self._conversation(self.requests, tracing, armed=armed)
        script = conversation.script
        fault.before_start(self.testbed, script, armed=armed)
        if not self.requests:
            script.watch_input()

        def strike() -> None:
            fault.after_ready(self.testbed, script, armed=armed)
            if fault.strikes_after_ready:
                script.check_alive()

        conversation.start()
        if fault.strikes_mid_reply:
            conversation.ask(interrupt=strike)
        else:
            strike()
            conversation.ask()
        run = conversation.finish(label, must_exit=must_exit)
        if armed and fault.file_changed_in_use:
            excuse_damage(run, fault.file_changed_in_use)
        return run

    def _conversation(self, requests: list[str], tracing: Tracing, *, armed: bool) -> Conversation:
        # With no requests, the whole output is the result.
        keep = None if requests else LARGEST_OUTPUT
        conversation = Conversation(self.testbed, requests, tracing, keep=keep)
        conversation.outputs.compares = True
        conversation.outputs.keeps = self.keeps_faulted_outputs if armed else not self._has_control
        return conversation

    def was_running(self, control: SubjectRun, faulted: SubjectRun) -> bool:
        """Whether a fault that strikes after ready found the subject there."""
        return control.trace.alive and faulted.trace.alive

    def classify(self, control: SubjectRun, faulted: SubjectRun) -> Classification:
        return classify(control, faulted, self.answer_pattern)

    def count_results(self, control: SubjectRun) -> int:
        """Those that are not blank. What a server prints before it is asked is only a banner."""
        is_server = control.trace.file_access.read_input or control.trace.stopped_by
        has_answers = bool(control.requests) or not is_server
        answers = answers_of(control, self.answer_pattern) if has_answers else []
        results = map(control.settings.without_end_mark, answers)
        return sum(1 for result in results if result.strip()) + count_outputs(control)

    def _control_again(self, fault: Fault) -> SubjectRun:
        return self.control(fault)

    def repeat_control(
        self, fault: Fault, control: SubjectRun, *, same_answers: bool, same_outputs: bool
    ) -> bool:
        """Shows that a difference is the fault's doing. False if the subject fails without it."""
        again = self._control_again(fault)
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
        if same_outputs and (difference := differing_output(control, again)):
            control.require_trust()
            again.require_trust()
            raise Skipped(
                f"the outputs vary even with no fault ({difference}); give this scenario only the"
                " `outputs` that should not"
            )
        return True
