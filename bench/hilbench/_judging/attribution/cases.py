"""The cases that one run answered better than another."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from hilbench._record.details import Answer, KeptAnswers
from hilbench._record.explanation import ChangedCase

_MOST_LISTED = 20
_MOST_OF_THE_OTHERS = 5  # of those, if more than enough moved the way that the figure did


@dataclass(frozen=True)
class Scores:
    """One run's series: for each case its errors, or else 1 if it was right and 0 if not."""

    samples: Sequence[float]
    kept: KeptAnswers | None  # None in the record of an earlier release

    @cached_property
    def answers(self) -> dict[int, Answer]:
        return {answer.sample: answer for answer in self.kept.cases} if self.kept else {}

    def answer_to(self, sample: int, expected: str | None) -> str | None:
        if sample in self.answers:
            return self.answers[sample].answer
        return expected if self.kept and not self.kept.omitted else None


def changed_cases(old: Scores, new: Scores, *, are_errors: bool) -> list[ChangedCase]:
    """Those whose text is known come first, and among them the largest changes."""
    cases = []
    for sample, (before, after) in enumerate(zip(old.samples, new.samples, strict=True)):
        if before == after:
            continue
        known = new.answers.get(sample) or old.answers.get(sample)
        expected = known.expected if known else None
        cases.append(
            ChangedCase(
                number=sample + 1,
                is_worse=(after > before) == are_errors,
                name=known.name if known else None,
                expected=expected,
                old=old.answer_to(sample, expected),
                new=new.answer_to(sample, expected),
                errors=(round(before), round(after)) if are_errors else None,
            )
        )
    return sorted(cases, key=lambda case: (case.name is None, -_size(case)))


def _size(case: ChangedCase) -> int:
    return abs(case.errors[1] - case.errors[0]) if case.errors else 1


def choose_cases(cases: Sequence[ChangedCase], *, worse_first: bool) -> list[ChangedCase]:
    """The ones to list, with some of each sort."""
    first = [case for case in cases if case.is_worse == worse_first]
    others = [case for case in cases if case.is_worse != worse_first]
    listed = first[: _MOST_LISTED - len(others[:_MOST_OF_THE_OTHERS])]
    return listed + others[: _MOST_LISTED - len(listed)]
