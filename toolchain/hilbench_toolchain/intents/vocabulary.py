"""BERT's WordPiece tokenizer, the choice of units, and the tables for engine/claw/tokenizer.c."""

import string
import sys
import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence
from enum import IntEnum
from functools import cache
from typing import NamedTuple

UNKNOWN = "[UNK]"
START = "[CLS]"
END = "[SEP]"
_MAX_WORD = 100  # characters
_FNV_OFFSET_BASIS = 2166136261
_FNV_PRIME = 16777619
# The blocks that the `tokenizers` library splits into single characters.
_IDEOGRAPHS = (
    (0x3400, 0x4DBF),
    (0x4E00, 0x9FFF),
    (0xF900, 0xFAFF),
    (0x20000, 0x2A6DF),
    (0x2A700, 0x2B81F),
    (0x2B920, 0x2CEAF),
    (0x2F800, 0x2FA1F),
)
_END_OF_LATIN = "\u0250"


class Kind(IntEnum):
    """What a character is to the tokenizer: part of a word, a word alone, a space or nothing."""

    WORD = 0
    ALONE = 1
    SPACE = 2
    DROP = 3


class CharRange(NamedTuple):
    """Consecutive code points that the tokenizer treats alike."""

    first: int
    last: int
    kind: Kind
    replacement: str


class Vocabulary:
    """WordPiece units. A token is the index of one."""

    def __init__(self, units: Sequence[str]) -> None:
        self.units = list(units)
        self.ids = {unit: index for index, unit in enumerate(units)}

    def tokenize(self, text: str, max_tokens: int = sys.maxsize) -> list[int]:
        pieces = [piece for word in _words(text) for piece in self._split(word)][: max_tokens - 2]
        return [self.ids[piece] for piece in (START, *pieces, END)]

    def can_read(self, tokens: Sequence[int]) -> bool:
        """The engine's rule: at most half of a text may be unknown."""
        return len(tokens) > 2 and 2 * tokens.count(self.ids[UNKNOWN]) <= len(tokens) - 2

    def _split(self, word: str) -> list[str]:
        if len(word) > _MAX_WORD:
            return [UNKNOWN]
        pieces: list[str] = []
        while word:
            prefix = "##" if pieces else ""
            size = self._longest_match(prefix, word)
            if not size:
                return [UNKNOWN]
            pieces.append(prefix + word[:size])
            word = word[size:]
        return pieces

    def _longest_match(self, prefix: str, word: str) -> int:
        for size in range(len(word), 0, -1):
            if prefix + word[:size] in self.ids:
                return size
        return 0

    def slots(self) -> list[int]:
        """An FNV-1a table with linear probing, at most 80% full. A slot holds an index plus one."""
        slots = [0] * (1 << (len(self.units) * 5 // 4).bit_length())
        for index, unit in enumerate(self.units):
            slot = _FNV_OFFSET_BASIS
            for byte in unit.encode():
                slot = (slot ^ byte) * _FNV_PRIME & 0xFFFFFFFF
            while slots[slot % len(slots)]:
                slot += 1
            slots[slot % len(slots)] = index + 1
        return slots

    def ranges(self) -> list[CharRange]:
        """The characters that are not simply part of a word.

        A replacement that no unit could match is left out.
        """
        alphabet = set("".join(self.units))
        ranges: list[CharRange] = []
        for code, kind, folded in _special_characters():
            replacement = folded if folded != chr(code) and alphabet.issuperset(folded) else ""
            if ranges and ranges[-1][1:] == (code - 1, kind, replacement):
                ranges[-1] = ranges[-1]._replace(last=code)
            elif kind != Kind.WORD or replacement:
                ranges.append(CharRange(code, code, kind, replacement))
        return ranges


def choose_units(all_units: Sequence[str], texts: Iterable[str], count: int) -> Vocabulary:
    """Single characters, then the texts' own units, then BERT's most frequent.

    Other scripts are left out: the encoder has no meaning for them, and unknown tokens let the
    engine say so.
    """
    latin = [
        unit for unit in all_units if not unit.startswith("[unused") and all(map(_is_latin, unit))
    ]
    source = Vocabulary(latin)
    used = Counter(source.units[token] for text in texts for token in source.tokenize(text))
    single_characters = {unit for unit in latin if len(unit.removeprefix("##")) == 1}
    essential = {UNKNOWN, START, END} | single_characters
    # BERT lists its units by falling frequency, and the sort is stable.
    kept = set(sorted(latin, key=lambda unit: (unit not in essential, -used[unit]))[:count])
    return Vocabulary([unit for unit in latin if unit in kept])


def _is_latin(character: str) -> bool:
    return character < _END_OF_LATIN or not character.isalpha()


def _words(text: str) -> list[str]:
    spaced = (f" {folded} " if kind == Kind.ALONE else folded for kind, folded in map(_fold, text))
    return "".join(spaced).split()


def _fold(character: str) -> tuple[Kind, str]:
    """What BERT's normaliser and pre-tokenizer do with one character."""
    category = unicodedata.category(character)
    if character in "\t\n\r" or category[0] == "Z":
        return Kind.SPACE, " "
    if character == "\ufffd" or category in ("Cc", "Cf", "Co"):
        return Kind.DROP, ""
    if category != "Cn" and not character.isascii():
        parts = unicodedata.normalize("NFD", character)
        folded = "".join(part.lower() for part in parts if unicodedata.category(part) != "Mn")
    else:
        folded = character.lower()
    if not folded:
        return Kind.DROP, ""
    alone = (
        folded[0] in string.punctuation
        or unicodedata.category(folded[0])[0] == "P"
        or _is_ideograph(character)
    )
    return Kind.ALONE if alone else Kind.WORD, folded


def _is_ideograph(character: str) -> bool:
    code = ord(character)
    return 0x3400 <= code <= 0x2FA1F and any(first <= code <= last for first, last in _IDEOGRAPHS)


@cache
def _special_characters() -> list[tuple[int, Kind, str]]:
    special = []
    for code in range(sys.maxunicode + 1):
        kind, folded = _fold(chr(code))
        if kind != Kind.WORD or folded != chr(code):
            special.append((code, kind, "" if kind == Kind.SPACE else folded))
    return special
