"""Copies of the examples with other numbers in their values, for the tagger to learn from too.

From a few examples that all say "22", it would otherwise take "twenty" out of "twenty three", or
"four" out of "minus four".
"""

import random
import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from itertools import cycle

from hilbench_base.marks import Mark
from hilbench_toolchain.intents.characters import is_ideograph
from hilbench_toolchain.intents.examples import Labelled

_MAX_COPIES = 600
_DIGITS = ("7", "-4", "36.5", "1500")
_ENGLISH = (
    *("six", "fifteen", "twenty one", "thirty-four", "fifty eight", "minus nine"),
    *("seventeen point five", "one hundred and two", "two thousand three hundred"),
)
_CHINESE = ("六", "十五", "二十一", "三十四", "负九", "零下八", "十七点五", "一百零二", "两千三百")
_ENGLISH_WORD = (
    "(?:zero|one|two|three|four|five|six|seven|eight|nine|ten|eleven|twelve|hundred|thousand"
    r"|(?:twen|thir|four|for|fif|six|seven|eigh|nine)(?:teen|ty))\b"
)
_NUMBER = re.compile(
    rf"-?\d+(?:[.,]\d+)*(?![\d:a-z])|{_ENGLISH_WORD}(?:[ -]{_ENGLISH_WORD})*"
    "|[一二两三四五六七八九十][零一二两三四五六七八九十百千万]*",
    re.IGNORECASE,
)


def with_other_numbers(examples: Sequence[Labelled]) -> list[Labelled]:
    """Only the copies. A name takes numbers if most of its values in an intent begin with one."""
    totals = Counter[tuple[int, str]]()
    numbers = defaultdict(list)
    for example in examples:
        for mark in example.marks:
            totals[example.label, mark.name] += 1
            if found := _NUMBER.match(example.text[: mark.end], mark.start):
                numbers[example.label, mark.name].append((example, found.span()))
    generator = random.Random(0)
    copies = []
    for key, places in numbers.items():
        if 2 * len(places) <= totals[key]:
            continue
        generator.shuffle(places)
        for english, chinese, (example, span) in zip(
            _DIGITS + _ENGLISH, _DIGITS + _CHINESE, cycle(places)
        ):
            number = chinese if any(map(is_ideograph, example.text)) else english
            copies.append(_replaced(example, *span, number))
    return generator.sample(copies, min(len(copies), _MAX_COPIES))


def _replaced(example: Labelled, start: int, end: int, number: str) -> Labelled:
    def moved(place: int) -> int:
        return place + len(number) - (end - start) if place >= end else place

    marks = [Mark(moved(mark.start), moved(mark.end), mark.name) for mark in example.marks]
    return Labelled(example.text[:start] + number + example.text[end:], example.label, marks)
