"""Chooses the answers that go in the record, so that a comparison can show those that changed."""

from collections.abc import Iterable
from typing import NamedTuple

from hilbench._record.details import Answer, KeptAnswers

# Limits for each series. The evidence has every answer whole.
MOST_CASES = 2000
LONGEST_TEXT = 200  # characters
MOST_CHARACTERS = 200_000


class Scored(NamedTuple):
    """One case of a series."""

    name: str
    expected: str | None
    answer: str | None
    is_right: bool


def cut(text: str | None) -> str:
    text = text or ""
    return text if len(text) <= LONGEST_TEXT else f"{text[: LONGEST_TEXT - 1]}…"


def keep_answers(series: Iterable[Scored], *, is_expected_fixed: bool = True) -> KeptAnswers:
    """The wrong answers, and then the right ones that are not just the expected text.

    If another run may expect another text, the rest are worth keeping too.
    """
    telling = [
        (sample, case)
        for sample, case in enumerate(series)
        if not (case.is_right and case.answer == case.expected and is_expected_fixed)
    ]
    telling.sort(key=lambda item: item[1].is_right)
    kept = []
    characters = 0
    for sample, case in telling[:MOST_CASES]:
        texts = [cut(text) for text in (case.name, case.expected, case.answer)]
        characters += sum(map(len, texts))
        if characters > MOST_CHARACTERS:
            break
        name, expected, answer = texts
        kept.append(Answer(sample=sample, name=name, expected=expected, answer=answer))
    kept.sort(key=lambda answer: answer.sample)
    return KeptAnswers(cases=kept, omitted=len(telling) - len(kept))
