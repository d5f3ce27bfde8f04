"""What each character is to a tokenizer. A model file carries this as a table."""

import string
import sys
import unicodedata
from collections.abc import Callable
from enum import IntEnum
from functools import cache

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
_MAX_FOLDED_BYTES = 4  # the engine's buffer for a word holds this much for each character


class Kind(IntEnum):
    """What a character is to the tokenizer: part of a word, a word alone, a space or nothing."""

    WORD = 0
    ALONE = 1
    SPACE = 2
    DROP = 3


Fold = Callable[[str], tuple[Kind, str]]


def fold_as_bert(character: str) -> tuple[Kind, str]:
    """What BERT's normaliser and pre-tokenizer do with one character."""
    if character.isascii() or unicodedata.category(character) == "Cn":
        return _classify(character, character.lower())
    parts = unicodedata.normalize("NFD", character)
    folded = "".join(part.lower() for part in parts if unicodedata.category(part) != "Mn")
    return _classify(character, folded)


def fold_compatibly(character: str) -> tuple[Kind, str]:
    """NFKC in lower case, which turns full-width digits, letters and punctuation into ASCII."""
    folded = unicodedata.normalize("NFKC", character).lower()
    if folded != character and (" " in folded or len(folded.encode()) > _MAX_FOLDED_BYTES):
        folded = character
    return _classify(character, folded)


def _classify(character: str, folded: str) -> tuple[Kind, str]:
    category = unicodedata.category(character)
    if character in "\t\n\r" or category[0] == "Z":
        return Kind.SPACE, ""
    if not folded or character == "\ufffd" or category in ("Cc", "Cf", "Co"):
        return Kind.DROP, ""
    alone = (
        folded[0] in string.punctuation
        or unicodedata.category(folded[0])[0] == "P"
        or is_ideograph(character)
    )
    return Kind.ALONE if alone else Kind.WORD, folded


def is_ideograph(character: str) -> bool:
    code = ord(character)
    return 0x3400 <= code <= 0x2FA1F and any(first <= code <= last for first, last in _IDEOGRAPHS)


@cache
def special_characters(fold: Fold) -> list[tuple[int, Kind, str]]:
    """Every code point that is not simply itself and part of a word."""
    special = []
    for code in range(sys.maxunicode + 1):
        is_unassigned = unicodedata.category(chr(code)) in ("Cn", "Cs")
        if is_unassigned and not is_ideograph(chr(code)):
            continue
        kind, folded = fold(chr(code))
        if kind != Kind.WORD or folded != chr(code):
            special.append((code, kind, folded))
    return special
