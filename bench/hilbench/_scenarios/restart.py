"""The runs of a fault that kills the subject. Each is two lives, in one copy of the subject."""

import copy
import dataclasses
import signal
from dataclasses import dataclass, field

from hilbench._probe.readings import Output
from hilbench._probe.script import Tracing
from hilbench._scenarios.classification import Classification
from hilbench._scenarios.faults.base import Fault
from hilbench._scenarios.output_comparison import count_outputs
from hilbench._scenarios.trial import NOT_MID_REPLY, FaultTrial
from hilbench._subject.conversation import Conversation
from hilbench._subject.run import SubjectRun
from hilbench._subject.testbed import Skipped


@dataclass
class RestartTrial(FaultTrial):
    """`requests` go to the first life, and `requests_after` to the second, which is judged.

    The control's first life ends with an orderly stop.
    """

    requests_after: list[str] = field(default_factory=list)
    _second_control: SubjectRun | None = None
    # The control for a request that was cut off, and so had no effect.
    _control_without_last: SubjectRun | None = None
    _was_restarted: bool = False  # in the latest run

    def when_control_failed(self) -> str:
        if self._was_restarted:
            return "in the control run, started again after an orderly stop"
        return super().when_control_failed()

    def faulted(self, fault: Fault, control: SubjectRun) -> SubjectRun:
        """The controls come first, since the kill may leave things outside the fresh copy."""
        self._second_control = self.control(fault)
        if fault.strikes_mid_reply:
            shorter = copy.copy(self)
            shorter.requests = self.requests[:-1]
            run = shorter.control(fault)
            self._control_without_last = None if run.failure() else run
        return super().faulted(fault, control)

    def _control_again(self, fault: Fault) -> SubjectRun:
        assert self._second_control is not None
        return self._second_control

    def _run(
        self,
        fault: Fault,
        tracing: Tracing,
        label: str,
        *,
        armed: bool = False,
        must_exit: bool = False,
    ) -> SubjectRun:
        self._was_restarted = False
        self.testbed.deploy()
        if not (self.requests or self.testbed.settings.announces_itself):
            return self._second_life(tracing, label, armed=False, must_exit=must_exit)

        first = self._first_life(fault, tracing, label, armed=armed)
        # The outputs are due only at the end of the second life.
        untouched = {entry.full_name for entry in first.trace.files.outputs if entry.is_old}
        first.trace.files.outputs.clear()
        if not first.trace.armed and first.failure():
            return first
        _check_ending(first, fault, armed=armed)

        second = self._second_life(tracing, label, armed=armed, must_exit=must_exit)
        trace = second.trace
        trace.armed, trace.was_mid_reply = first.trace.armed, first.trace.was_mid_reply
        trace.crashes[:0] = first.trace.crashes if first.crashes else []
        trace.files.outputs[:] = [
            entry._replace(is_old=entry.is_old and entry.full_name in untouched)
            for entry in trace.files.outputs
        ]
        return second

    def _first_life(self, fault: Fault, tracing: Tracing, label: str, *, armed: bool) -> SubjectRun:
        conversation = Conversation(self.testbed, self.requests, tracing)
        conversation.outputs.keeps = False
        conversation.start()
        if armed and fault.strikes_mid_reply:
            conversation.ask(self.requests[:-1])
            conversation.begin_reply(self.requests[-1])
            conversation.script.add("check-mid-reply")  # now, since its death ends the reply
        else:
            conversation.ask()
        fault.after_ready(self.testbed, conversation.script, armed=armed)
        return conversation.finish(f"{label}, before the restart")

    def _second_life(
        self, tracing: Tracing, label: str, *, armed: bool, must_exit: bool
    ) -> SubjectRun:
        self._was_restarted = True
        conversation = self._conversation(self.requests_after, tracing, armed=armed)
        if armed:
            conversation.script.add("after-kill")
        conversation.start()
        conversation.script.check_alive()
        conversation.ask()
        return conversation.finish(label, must_exit=must_exit)

    def classify(self, control: SubjectRun, faulted: SubjectRun) -> Classification:
        """A request that was never answered may have had all of its effect, or none."""
        found = self._classify(control, faulted)
        if found.outcome == "corrupts" and self._control_without_last:
            without_last = self._classify(self._control_without_last, faulted)
            if without_last.outcome != "corrupts":
                found = without_last
        diagnosis = f"started again, {found.diagnosis}"
        if faulted.never_ready and faulted.trace.timed_out and faulted.settings.ready_file:
            diagnosis += "; a `ready_file` from before the kill counts once it is written again"
        return found._replace(diagnosis=diagnosis)

    def _classify(self, control: SubjectRun, faulted: SubjectRun) -> Classification:
        found = super().classify(control, faulted)
        if self.requests_after or not found.rests_on_replies:
            return found
        return super().classify(_without_log(control), _without_log(faulted))

    def count_results(self, control: SubjectRun) -> int:
        """With nothing to ask, the result is that the subject becomes ready again."""
        if self.requests and self.requests_after == self.requests:
            self.findings.note(
                "The same requests were sent after the restart, so data that they write again was"
                " not checked; give `requests_after` that only read."
            )
        if self.requests_after:
            return super().count_results(control)
        self.findings.note(
            "With no `requests`, this shows that the subject starts again, and not what it lost."
        )
        return 1 + count_outputs(control)

    def was_running(self, control: SubjectRun, faulted: SubjectRun) -> bool:
        """The kill is armed only on a running subject. With nothing to ask, it must stay up too."""
        return bool(self.requests_after) or super().was_running(control, faulted)


def _check_ending(first: SubjectRun, fault: Fault, *, armed: bool) -> None:
    """Skips the scenario unless the first life ended in the way that was meant."""
    if armed and not first.trace.armed:
        if fault.strikes_mid_reply:
            raise Skipped(NOT_MID_REPLY)
        raise Skipped("the fault was not exercised: the subject had ended before it was killed")
    if armed:
        return
    first.require_trust()
    if first.trace.stopped_by == signal.SIGKILL:
        raise Skipped(
            "the subject needs SIGKILL even to stop in good order, so there is no control to"
            " compare with; have it end on SIGTERM"
        )


def _without_log(run: SubjectRun) -> SubjectRun:
    """What a service prints unasked is a log, which may well tell of its recovery."""
    error = (run.error_among(run.trace.stdout.lines_since(0)) or "").encode()
    trace = dataclasses.replace(run.trace, stdout=Output(len(error), error))
    return dataclasses.replace(run, trace=trace)
