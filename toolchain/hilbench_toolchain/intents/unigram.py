"""SentencePiece's Unigram tokenizer, which the multilingual encoder uses."""

import string
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from pathlib import Path

from hilbench_toolchain.intents.characters import fold_compatibly, is_ideograph
from hilbench_toolchain.intents.vocabulary import END, START, UNKNOWN, Token, Vocabulary

WORD_MARK = "\u2581"
SCORE_BITS = 8
_ENGLISH_WORDS = Path(__file__).with_name("english_words.txt")
_PUNCTUATION = "。、·“”‘’《》【】「」°"
_COMMON_IDEOGRAPHS = (
    3_000  # Simplified or Traditional; after them, everyday Simplified ones go first
)
_MAX_ASCII_PIECE = 3  # characters; longer ones are mostly words of other languages
# How the units that the examples do not use are shared out.
_SHARES = {"ideographs": 0.46, "chinese words": 0.36, "english words": 0.1, "ascii pieces": 0.08}


class Unigram(Vocabulary):
    """Spells each word in the units whose scores have the highest sum.

    A score is the logarithm of the unit's frequency, in Q8.
    """

    def __init__(self, units: Sequence[str], scores: Sequence[int]) -> None:
        super().__init__(units, fold_compatibly)
        self.scores = list(scores)
        self._longest = max(map(len, units))

    def spell(self, text: str) -> Iterator[Token]:
        for word, sources in self.words(text, isolate=False):
            yield from self._split(WORD_MARK + word, [sources[0], *sources])

    def cut(self, texts: Iterable[str], count: int) -> "Unigram":
        """The characters of the texts, their own units, and then the most common of each sort."""
        used = Counter[str]()
        for text in texts:
            used.update(self.units[token] for token in self.tokenize(text))
            used.update(self.fold(character)[1] for character in text)
        ascii_ = string.ascii_lowercase + string.digits + string.punctuation
        wanted = [UNKNOWN, START, END, WORD_MARK, *ascii_, *_PUNCTUATION]
        wanted += sorted(used, key=lambda unit: (len(unit) > 1, -used[unit], unit))
        places = [
            (place / _SHARES[sort], unit)
            for sort, units in self._common_units.items()
            for place, unit in enumerate(units)
        ]
        wanted += [unit for _, unit in sorted(places)]
        ids = [self.ids[unit] for unit in dict.fromkeys(wanted) if unit in self.ids]
        kept = sorted(ids[:count])
        return Unigram([self.units[id_] for id_ in kept], [self.scores[id_] for id_ in kept])

    def common_words(self) -> list[str]:
        return [unit for unit in self._by_frequency if all(map(is_ideograph, unit))]

    @cached_property
    def _by_frequency(self) -> list[str]:
        return sorted(self.units, key=lambda unit: -self.scores[self.ids[unit]])

    @cached_property
    def _common_units(self) -> dict[str, list[str]]:
        """Each sort of unit, with the most needed first."""
        chinese = self.common_words()
        # A character that mostly comes within words is rare as a unit, but is needed to spell the
        # words that are left out. So it takes the place of the most common unit that holds it.
        ideographs = list(dict.fromkeys("".join(chinese)))
        common = set(ideographs[:_COMMON_IDEOGRAPHS])
        ideographs.sort(key=lambda ideograph: not (ideograph in common or _is_everyday(ideograph)))
        english = self.spell(_ENGLISH_WORDS.read_text(encoding="ascii"))
        return {
            "ideographs": ideographs,
            "chinese words": [unit for unit in chinese if len(unit) > 1],
            "english words": list(dict.fromkeys(self.units[token.id] for token in english)),
            "ascii pieces": list(filter(_is_ascii_piece, self._by_frequency)),
        }

    def _split(self, word: str, sources: list[int]) -> list[Token]:
        """A character that no unit spells is unknown. A tie goes to the longer last unit."""
        best = {0: (0, 0, 0)}  # for each end: the score, and the last unit's index and start
        for start in range(len(word)):
            for end in range(start + 1, min(start + self._longest, len(word)) + 1):
                id_ = self.ids.get(word[start:end], self.ids[UNKNOWN] if end == start + 1 else None)
                if id_ is None:
                    continue
                score = best[start][0] + self.scores[id_]
                if end not in best or score > best[end][0]:
                    best[end] = score, id_, start
        tokens = []
        end = len(word)
        while end:
            _, id_, end = best[end]
            tokens.append(Token(id_, sources[end]))
        return tokens[::-1]


def _is_ascii_piece(unit: str) -> bool:
    piece = unit.removeprefix(WORD_MARK)
    return piece.isascii() and piece == piece.lower() and len(piece) <= _MAX_ASCII_PIECE


def _is_everyday(ideograph: str) -> bool:
    """Whether it is among the 3,755 of GB 2312's first level."""
    return b"\xb0" <= ideograph.encode("gb2312", "replace") < b"\xd8"
