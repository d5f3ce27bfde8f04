"""Runs under a fault, each told apart from an unfaulted control."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import zip_longest
from typing import NamedTuple

from hilbench._judging.findings import Findings
from hilbench._probe.script import Tracing
from hilbench._probe.words import text
from hilbench._record import Outcome
from hilbench._scenarios.answers import comparable
from hilbench._scenarios.faults.base import Fault
from hilbench._subject.conversation import Conversation
from hilbench._subject.observation import observe
from hilbench._subject.run import FLUSH_HINT, SubjectRun
from hilbench._subject.testbed import Skipped, Testbed
from hilbench_base.errors import BenchError
from hilbench_base.text import quote

_LARGEST_OUTPUT = 16 << 20


class Classification(NamedTuple):
    """How a faulted run differs from its control."""

    outcome: Outcome
    diagnosis: str
    rests_on_replies: bool = (
        False  # so it holds only if they are the same in every run with no fault
    )


class _Result(NamedTuple):
    """A line of the subject's work, and the error that it reports, if it does."""

    text: str
    error: str | None


def _printed_lines(run: SubjectRun) -> list[str]:
    """With no requests, the subject's work is whatever it prints once it is ready."""
    if run.trace.ready is None:
        return []
    if not run.trace.stdout.is_whole:
        raise BenchError(
            f"the output is past the limit of {_LARGEST_OUTPUT >> 20} MiB that can be compared"
        )
    lines = [text(line) for line in run.trace.stdout.content.splitlines()]
    ready, ignore = run.settings.ready, run.settings.ignore
    if ready and run.settings.announces_itself:
        lines = lines[
            next((n for n, line in enumerate(lines, 1) if re.search(ready, line, re.ASCII)), 0) :
        ]
    return [line for line in lines if not (ignore and re.search(ignore, line, re.ASCII))]


def _results(run: SubjectRun) -> list[_Result]:
    """In the order in which they were printed. StrayLine lines are among them, since any may be the true reply."""
    if not run.requests:
        return [_Result(line, run.error_among([line])) for line in _printed_lines(run)]
    placed = [
        (index, _Result(reply.text, run.error_in(reply)))
        for index, reply in enumerate(run.trace.replies)
    ]
    for stray in run.trace.strays:
        if (error := run.error_among([stray.text])) or not stray.is_farewell:
            placed.append((stray.replies_before - 1, _Result(stray.text, error)))
    return [result for _, result in sorted(placed, key=lambda pair: pair[0])]


def _is_subsequence(wanted: Sequence[str], found: Sequence[str]) -> bool:
    rest = iter(found)
    return all(each in rest for each in wanted)


@dataclass(frozen=True)
class FaultTrial:
    """Each of its runs is on a fresh copy of the subject."""

    testbed: Testbed
    findings: Findings
    requests: list[str]
    answer: str | None

    def _attempt(
        self, fault: Fault, control: SubjectRun | None, tracing: Tracing, label: str = ""
    ) -> SubjectRun:
        armed = control is not None
        self.testbed.deploy()
        talk = Conversation(
            self.testbed, self.requests, tracing, keep=None if self.requests else _LARGEST_OUTPUT
        )
        fault.before_start(self.testbed, talk.script, armed=armed)
        if not self.requests:
            talk.script.watch_input()
        talk.start()
        fault.after_ready(self.testbed, talk.script, armed=armed)
        if fault.strikes_after_ready:
            talk.script.check_alive()
        talk.ask()
        must_exit = bool(control and control.trace.ended is not None)
        return talk.finish(label or ("faulted" if armed else "control"), must_exit=must_exit)

    def control(self, fault: Fault) -> SubjectRun:
        return observe(lambda tracing: self._attempt(fault, None, tracing), self.findings)

    def faulted(self, fault: Fault, control: SubjectRun) -> SubjectRun:
        run = self._attempt(fault, control, Tracing.ON)
        if run.trace.tracing.escaped or (
            run.trace.slowed and not self._attempt(fault, control, Tracing.OFF).trace.late
        ):
            return self._attempt(fault, control, Tracing.PATIENT)
        return run

    def unjudged(self, fault: Fault, label: str) -> SubjectRun:
        """A run that is only for evidence."""
        return self._attempt(fault, None, Tracing.ON, label)

    def _answers(self, run: SubjectRun) -> list[str]:
        return [comparable(self.answer, result.text) for result in _results(run)]

    def count_results(self, control: SubjectRun) -> int:
        """Those that say something. What a server prints before it has been asked anything is only a banner."""
        if not self.requests and (control.trace.contact.read_input or control.trace.stopped_by):
            return 0
        return sum(bool(answer.strip()) for answer in self._answers(control))

    def confirm(self, fault: Fault, control: SubjectRun, *, same_answers: bool) -> bool:
        """Runs the control again, to show that a difference is the fault's doing. False if the subject fails in it."""
        again = self.control(fault)
        again.require_restart()
        if failure := again.failure():
            again.fail(self.findings, failure, "in a second run with no fault")
            return False
        if same_answers and self._answers(again) != self._answers(control):
            control.require_trust()
            raise Skipped(
                "the replies vary even with no fault; set `answer` to the part that should not"
            )
        return True

    def classify(self, control: SubjectRun, faulted: SubjectRun) -> Classification:
        trace, breakdown = (
            faulted.trace,
            f"the subject {faulted.breakdown()}".removesuffix(FLUSH_HINT),
        )
        if faulted.crashes:
            return Classification("crashes", breakdown)
        if trace.oom_killed:
            return Classification("killed", breakdown)
        has_answered_on_stderr = (
            trace.listening_when_late and faulted.left_work_undone and faulted.complaint
        )
        if trace.too_many_tasks or (trace.late and not has_answered_on_stderr):
            return Classification("hangs", breakdown)
        if trace.overlong:
            return Classification("corrupts", breakdown)

        wanted, results = self._answers(control), _results(faulted)
        errors = [result.error for result in results if result.error is not None]
        if wrong := self._wrong_reply(wanted, faulted):
            return Classification("corrupts", wrong, rests_on_replies=True)
        # With no sign of readiness, a complaint on stderr is no sign of having been ready.
        has_worked = (
            trace.answered > 0
            if faulted.is_one_shot
            else trace.stdout.total + trace.channel.total > 0
        )
        was_ready = trace.ready is not None if faulted.settings.announces_itself else has_worked
        if faulted.exited_badly:
            return Classification("stops" if was_ready else "refuses", breakdown)
        is_short = faulted.left_work_undone or len(results) < len(wanted)
        if (
            (is_short or not results)
            and faulted.complaint
            and faulted.complaint != control.complaint
        ):
            return Classification(
                "stops" if was_ready else "refuses",
                f"the subject printed the error {quote(faulted.complaint)}",
            )
        if is_short and not (errors and trace.crashes):
            ending = f"exited with {trace.exit_code}" if trace.ended is not None else "fell silent"
            return Classification(
                "corrupts", f"the subject {ending}, its work undone", not faulted.left_work_undone
            )
        if errors and (faulted.requests or self._answers(faulted) != wanted):
            return Classification("stops", f"the subject replied with the error {quote(errors[0])}")
        if trace.crashes:
            return Classification("stops", f"the subject {faulted.unasked_error()}")
        return Classification("survives", "the subject answered as the control did")

    def _wrong_reply(self, wanted: list[str], faulted: SubjectRun) -> str | None:
        results = _results(faulted)
        if any(faulted.doubts()):
            # An extra line has shifted the replies. It is wrong if it stands for an answer, and not beside them all.
            answers = [
                comparable(self.answer, result.text) for result in results if result.error is None
            ]
            has_errors = len(answers) < len(results)
            if _is_subsequence(answers, wanted) if has_errors else _is_subsequence(wanted, answers):
                return None
        for want, result in zip_longest(wanted[: len(results)], results):
            if result.error is None and comparable(self.answer, result.text) != want:
                was = "nothing" if want is None else quote(want)
                return f"the subject replied {quote(result.text)} where the control gave {was}"
        return None
