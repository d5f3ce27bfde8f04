"""Word and character error rates, as sclite and jiwer define them.

A rate is the fewest substitutions, deletions and insertions that turn the labels into the answers,
over the length of the labels. Insertions can take it past 100%.
"""

import re
import unicodedata
from collections.abc import Hashable, Sequence
from typing import NamedTuple

from hilbench._judging.findings import Findings, Metric
from hilbench._judging.statistics import pooled_rate, pooled_rate_interval

# A sign, or a mark between digits, is part of a number: -1.5 is not 15.
_IN_NUMBER = re.compile(r"(?:(?<!\w)[-.]|(?<=\d)[-.,:/])(?=\.?\d)")


def _rate(errors: str, lengths: str) -> Metric:
    return Metric(
        "ratio",
        errors,
        pooled_rate,
        interval=pooled_rate_interval,
        also=(lengths,),
        is_error_rate=True,
    )


ERROR_RATES = {
    "word_error_rate": _rate("word_errors", "words"),
    "character_error_rate": _rate("character_errors", "characters"),
}


class Normalisation(NamedTuple):
    """What does not count as a difference between two texts.

    Their Unicode form never does, nor the kind and the amount of white space between their words.
    """

    ignore_case: bool = False
    ignore_punctuation: bool = False

    def apply(self, text: str) -> str:
        text = unicodedata.normalize("NFC", text)
        if self.ignore_case:
            text = unicodedata.normalize("NFC", text.casefold())
        if self.ignore_punctuation:
            text = "".join(
                character
                for position, character in enumerate(text)
                if not unicodedata.category(character).startswith("P")
                or _IN_NUMBER.match(text, position)
            )
        return " ".join(text.split())


def _edits(label: Sequence[Hashable], answer: Sequence[Hashable]) -> int:
    from rapidfuzz.distance import Levenshtein

    return Levenshtein.distance(label, answer)


def add_errors(label: str, answer: str, findings: Findings) -> None:
    """Adds one case, whose texts are normalised. A space counts as a character."""
    # Numbers stand for the words, which RapidFuzz would compare only by their hashes.
    numbers: dict[str, int] = {}
    label_words, answer_words = (
        [numbers.setdefault(word, len(numbers)) for word in text.split()]
        for text in (label, answer)
    )
    findings.add("word_errors", _edits(label_words, answer_words))
    findings.add("words", len(label_words))
    findings.add("character_errors", _edits(label, answer))
    findings.add("characters", len(label))
