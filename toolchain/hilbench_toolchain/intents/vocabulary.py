"""What both tokenizers share, and the tables for engine/claw/tokenizer.c."""

import sys
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from hilbench_toolchain.intents.characters import Fold, Kind, special_characters

UNKNOWN = "[UNK]"
START = "[CLS]"
END = "[SEP]"
FNV_START = 2166136261
_FNV_PRIME = 16777619


class CharRange(NamedTuple):
    """Consecutive code points that the tokenizer treats alike."""

    first: int
    last: int
    kind: Kind
    replacement: str


class Token(NamedTuple):
    """The index of a unit, and the character of the text at which it starts."""

    id: int
    start: int


class Vocabulary(ABC):
    """The units that an encoder has embeddings for, and a way to spell a text in them."""

    def __init__(self, units: Sequence[str], fold: Fold) -> None:
        self.units = list(units)
        self.ids = {unit: index for index, unit in enumerate(units)}
        self._fold = fold
        self._alphabet = set("".join(self.units))
        self._folded: dict[str, tuple[Kind, str]] = {}

    @abstractmethod
    def spell(self, text: str) -> Iterator[Token]:
        """The text's tokens, without the start and the end."""

    @abstractmethod
    def cut(self, texts: Iterable[str], count: int) -> "Vocabulary":
        """The `count` units that best serve requests like `texts`."""

    @abstractmethod
    def common_words(self) -> list[str]:
        """By falling frequency, each with the space that follows it in a sentence."""

    def locate(self, text: str, max_tokens: int = sys.maxsize) -> list[Token]:
        tokens = list(self.spell(text))[: max_tokens - 2]
        return [Token(self.ids[START], 0), *tokens, Token(self.ids[END], len(text))]

    def tokenize(self, text: str, max_tokens: int = sys.maxsize) -> list[int]:
        return [token.id for token in self.locate(text, max_tokens)]

    def can_read(self, tokens: Sequence[int]) -> bool:
        """The engine's rule: at most half of a text may be unknown."""
        return len(tokens) > 2 and 2 * tokens.count(self.ids[UNKNOWN]) <= len(tokens) - 2

    def fold(self, character: str) -> tuple[Kind, str]:
        """A character stays as it is if no unit could match its folded form."""
        if character not in self._folded:
            kind, folded = self._fold(character)
            self._folded[character] = kind, folded if self._can_match(folded) else character
        return self._folded[character]

    def words(self, text: str, *, isolate: bool) -> Iterator[tuple[str, list[int]]]:
        """Each folded word, and where in the text each of its characters comes from.

        With `isolate`, an ideograph or a punctuation mark is a word by itself.
        """
        word = ""
        sources: list[int] = []
        for at, (kind, folded) in enumerate(map(self.fold, text + " ")):
            is_alone = isolate and kind == Kind.ALONE
            if word and (is_alone or kind == Kind.SPACE):
                yield word, sources
                word, sources = "", []
            if is_alone:
                yield folded, [at] * len(folded)
            elif kind in (Kind.WORD, Kind.ALONE):
                word += folded
                sources += [at] * len(folded)

    def slots(self) -> list[int]:
        """An FNV-1a table with linear probing, at most 80% full. A slot holds an index plus one."""
        slots = [0] * (1 << (len(self.units) * 5 // 4).bit_length())
        for index, unit in enumerate(self.units):
            slot = fnv1a(unit)
            while slots[slot % len(slots)]:
                slot += 1
            slots[slot % len(slots)] = index + 1
        return slots

    def ranges(self) -> list[CharRange]:
        """The characters that are not simply part of a word."""
        ranges: list[CharRange] = []
        for code, kind, folded in special_characters(self._fold):
            replacement = folded if folded != chr(code) and self._can_match(folded) else ""
            if ranges and ranges[-1][1:] == (code - 1, kind, replacement):
                ranges[-1] = CharRange(ranges[-1].first, code, kind, replacement)
            elif kind != Kind.WORD or replacement:
                ranges.append(CharRange(code, code, kind, replacement))
        return ranges

    def _can_match(self, folded: str) -> bool:
        return self._alphabet.issuperset(folded)


def fnv1a(text: str, value: int = FNV_START) -> int:
    for byte in text.encode():
        value = (value ^ byte) * _FNV_PRIME & 0xFFFFFFFF
    return value
