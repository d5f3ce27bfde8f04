"""Whether what the subject says after a cut shows that it kept what it should."""

from collections.abc import Callable, Sequence

from hilbench._scenarios.answers import extract_answer
from hilbench._subject.run import SubjectRun
from hilbench._subject.testbed import Skipped
from hilbench_base.text import quote

Answers = tuple[str | None, ...]
_MOST_SEARCHED = 8  # numbers of requests, for one after which the answers differ
_MOST_SHOWN = 6  # expected answers


def _any_of(answers: Sequence[str | None]) -> str:
    shown = ["nothing" if each is None else quote(each) for each in dict.fromkeys(answers)]
    if len(shown) > _MOST_SHOWN:
        return f"one of {len(shown):,} answers"
    return " or ".join(shown)


class AnswerCheck:
    """Holds the replies to the `after` requests to `answer` and `expected`."""

    def __init__(self, pattern: str | None, expected: Sequence[str], control: SubjectRun) -> None:
        """With a pattern, the replies that count are those that had an answer in the control."""
        self._pattern = pattern
        self._expected = [answer.strip() for answer in expected]
        answers = self._all_answers(control)
        self._numbers = [number for number, answer in enumerate(answers) if answer is not None]
        if not self._numbers:
            raise Skipped("`answer` finds nothing in the replies to `after`, even with no cut")

    def _all_answers(self, run: SubjectRun) -> Answers:
        replies = [run.settings.without_end_mark(reply.text) for reply in run.trace.replies]
        if self._pattern:
            return tuple(extract_answer(self._pattern, reply) for reply in replies)
        return tuple(reply.strip() for reply in replies)

    def answers(self, run: SubjectRun) -> Answers:
        """Of a run that answered every request."""
        answers = self._all_answers(run)
        return tuple(answers[number] for number in self._numbers)

    def mistake(self, run: SubjectRun) -> str | None:
        """As the end of a sentence about the subject."""
        for number, answer in zip(self._numbers, self.answers(run), strict=True):
            asked = f"answered {quote(run.requests[number])} with"
            if answer is None:
                reply = quote(run.trace.replies[number].text)
                return f"{asked} {reply}, in which `answer` finds nothing"
            if self._expected and answer not in self._expected:
                return f"{asked} {quote(answer)}, where {_any_of(self._expected)} is expected"
        return None

    def difference(self, run: SubjectRun, allowed: Sequence[Answers]) -> str | None:
        """How its answers, taken together, are none of those."""
        answers = self.answers(run)
        if answers in allowed:
            return None
        for place, (number, answer) in enumerate(zip(self._numbers, answers, strict=True)):
            right = [each[place] for each in allowed]
            if answer not in right:
                request = quote(run.requests[number])
                return f"answered {request} with {_any_of([answer])} and not {_any_of(right)}"
        return "gave some answers from before its last request, and some from after it"


class Durability:
    """Holds the subject to every request that it had answered before the cut.

    The right answers are those that it gives after the same requests and an orderly stop.
    """

    def __init__(
        self, check: AnswerCheck, restart_after: Callable[[int | None], SubjectRun]
    ) -> None:
        """`restart_after` runs that many requests. With None, the subject has never run before."""
        self._check = check
        self._restart_after = restart_after
        self._known: dict[int | None, Answers] = {}

    def _answers_after(self, count: int | None) -> Answers:
        if count not in self._known:
            self._known[count] = self._check.answers(self._restart_after(count))
        return self._known[count]

    def require_evidence(self, control: SubjectRun, count: int) -> None:
        """Skips the scenario unless the answers depend on the requests, and on nothing else.

        `control` is a restart after all `count` of them.
        """
        final = self._answers_after(count)
        if final != self._check.answers(control):
            raise Skipped(
                "the replies to `after` vary even with no cut; set `answer` to the part that"
                " should not"
            )
        if all(self._answers_after(fewer) == final for fewer in range(min(count, _MOST_SEARCHED))):
            raise Skipped(
                "the answers to `after` are the same whether or not the `requests` were sent, so"
                " they cannot show what was kept"
            )

    def allowed(self, answered: int, *, has_next: bool) -> list[Answers]:
        """The request that was under way may have had all of its effect, or none."""
        counts: list[int | None] = [answered, answered + 1] if has_next else [answered]
        if not answered:
            counts.append(None)
        return [self._answers_after(count) for count in counts]
