"""BERT's WordPiece tokenizer, which the English encoder uses."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

from hilbench_toolchain.intents.characters import fold_as_bert
from hilbench_toolchain.intents.vocabulary import END, START, UNKNOWN, Token, Vocabulary

_MAX_WORD = 100  # characters
_END_OF_LATIN = "\u0250"


class WordPiece(Vocabulary):
    """Spells each word by longest matches. BERT lists its units by falling frequency."""

    def __init__(self, units: Sequence[str]) -> None:
        super().__init__(units, fold_as_bert)

    def spell(self, text: str) -> Iterator[Token]:
        for word, sources in self.words(text, isolate=True):
            yield from self._split(word, sources) or [Token(self.ids[UNKNOWN], sources[0])]

    def cut(self, texts: Iterable[str], count: int) -> "WordPiece":
        """Single characters, then the texts' own units, then the most frequent.

        Other scripts are left out: the encoder has no meaning for them, and unknown tokens let the
        engine say so.
        """
        latin = [
            unit
            for unit in self.units
            if not unit.startswith("[unused") and all(map(_is_latin, unit))
        ]
        source = WordPiece(latin)
        used = Counter(source.units[token] for text in texts for token in source.tokenize(text))
        single_characters = {unit for unit in latin if len(unit.removeprefix("##")) == 1}
        essential = {UNKNOWN, START, END} | single_characters
        kept = set(sorted(latin, key=lambda unit: (unit not in essential, -used[unit]))[:count])
        return WordPiece([unit for unit in latin if unit in kept])

    def common_words(self) -> list[str]:
        return [
            f"{unit} " for unit in self.units if unit.isascii() and unit.isalpha() and len(unit) > 1
        ]

    def _split(self, word: str, sources: list[int]) -> list[Token]:
        """Nothing, if the word cannot be spelt."""
        if len(word) > _MAX_WORD:
            return []
        tokens = []
        start = 0
        while start < len(word):
            prefix = "##" if start else ""
            ends = range(len(word), start, -1)
            end = next((end for end in ends if prefix + word[start:end] in self.ids), None)
            if end is None:
                return []
            tokens.append(Token(self.ids[prefix + word[start:end]], sources[start]))
            start = end
        return tokens


def _is_latin(character: str) -> bool:
    return character < _END_OF_LATIN or not character.isalpha()
