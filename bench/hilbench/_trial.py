"""Runs under a fault, each told apart from an unfaulted control."""

import re
from dataclasses import dataclass
from itertools import zip_longest

from hilbench._answers import comparable
from hilbench._conversation import FLUSH_HINT, Conversation
from hilbench._faults.base import Fault
from hilbench._probe.words import text
from hilbench._record import Outcome
from hilbench._stage import Skipped, Stage
from hilbench._text import quote
from hilbench_toolchain._errors import BenchError

_LARGEST_OUTPUT = 16 << 20


def _replies(talk: Conversation) -> list[str]:
    """With no requests, the subject's work is whatever it prints once it is ready."""
    if talk.requests:
        return [reply.text for reply in talk.trace.replies]
    if talk.trace.ready is None:
        return []
    if not talk.trace.stdout.is_whole:
        raise BenchError(f"the output is past the limit of {_LARGEST_OUTPUT >> 20} MiB that can be compared")
    lines = [text(line) for line in talk.trace.stdout.content.splitlines()]
    ready, ignore = talk.behaviour.ready, talk.behaviour.ignore
    if ready and talk.behaviour.announces_itself:
        lines = lines[next((n for n, line in enumerate(lines, 1) if re.search(ready, line, re.ASCII)), 0) :]
    return [line for line in lines if not (ignore and re.search(ignore, line, re.ASCII))]


@dataclass(frozen=True)
class Trial:
    stage: Stage
    requests: list[str]
    answer: str | None

    def attempt(self, fault: Fault, control: Conversation | None) -> Conversation:
        """On a fresh copy of the subject. With no control to compare it with, this run is the control."""
        armed = control is not None
        self.stage.deploy()
        talk = Conversation(self.stage, self.requests, keep=None if self.requests else _LARGEST_OUTPUT)
        fault.before_start(self.stage, talk.script, armed=armed)
        talk.start()
        fault.after_ready(talk.script, armed=armed)
        if fault.strikes_after_ready:
            talk.script.check_alive()
        talk.ask()
        talk.finish("faulted" if armed else "control", must_exit=bool(control and control.trace.ended is not None))
        return talk

    def _answers(self, talk: Conversation) -> list[str]:
        return [comparable(self.answer, reply) for reply in _replies(talk)]

    def require_steady_answers(self, fault: Fault, control: Conversation) -> None:
        if self._answers(self.attempt(fault, None)) != self._answers(control):
            raise Skipped("the replies vary even with no fault; set `answer` to the part that should not")

    def classify(self, control: Conversation, faulted: Conversation) -> tuple[Outcome, str]:
        trace, breakdown = faulted.trace, f"the subject {faulted.breakdown()}".removesuffix(FLUSH_HINT)
        if trace.crash:
            return "crashes", breakdown
        if "oom" in trace.marks:
            return "killed", breakdown
        if trace.marks & {"late", "swarm"}:
            return "hangs", breakdown
        if "overlong" in trace.marks:
            return "corrupts", breakdown

        wanted, replies = self._answers(control), _replies(faulted)
        errors = []
        for want, reply in zip_longest(wanted[: len(replies)], replies):
            if comparable(self.answer, reply) == want and not (faulted.requests and faulted.is_error_reply(reply)):
                continue
            if not faulted.is_error_reply(reply):
                was = "nothing" if want is None else quote(want)
                return "corrupts", f"the subject replied {quote(reply)} where the control gave {was}"
            errors.append(reply)
        if faulted.exited_badly:
            # With no sign of readiness, a complaint on stderr is no sign of having been ready.
            has_worked = trace.answered > 0 if faulted.is_one_shot else trace.stdout.total + trace.channel.total > 0
            was_ready = trace.ready is not None if faulted.behaviour.announces_itself else has_worked
            return "stops" if was_ready else "refuses", breakdown
        if faulted.left_work_undone or len(replies) < len(wanted):
            return "corrupts", f"the subject exited with {trace.exit_code}, its work undone"
        if errors:
            return "stops", f"the subject replied with the error {quote(errors[0])}"
        return "survives", "the subject answered as the control did"
