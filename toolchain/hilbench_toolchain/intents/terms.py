"""A request as terms, which n-grams and values are made of. engine/claw/terms.c agrees."""

from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import dataclass
from enum import IntEnum

from hilbench_toolchain.intents.characters import Kind
from hilbench_toolchain.intents.vocabulary import FNV_START, Token, Vocabulary, fnv1a


class Shape(IntEnum):
    """What a term is made of."""

    LETTERS = 2
    DIGITS = 3
    ALONE = 4  # an ideograph or a punctuation mark


@dataclass(slots=True)
class Term:
    """A run of letters, a number, an ideograph or a punctuation mark."""

    hash: int  # of its folded text
    start: int  # in characters
    end: int
    token: int  # the place of the one that holds its first character
    shape: Shape
    is_capital: bool
    follows_space: bool


def split_terms(vocabulary: Vocabulary, text: str, tokens: Sequence[Token]) -> list[Term]:
    """`tokens` are those of the same text."""
    starts = [token.start for token in tokens[:-1]]
    terms: list[Term] = []
    follows_space = True
    for at, character in enumerate(text):
        kind, folded = vocabulary.fold(character)
        follows_space |= kind == Kind.SPACE
        # A combining accent is dropped from the spelling, but belongs to its letter.
        if kind == Kind.DROP and not follows_space and not character.isascii():
            terms[-1].end = at + 1
        if kind in (Kind.SPACE, Kind.DROP):
            continue
        shape = _shape(kind, folded)
        touched = None if follows_space else terms[-1].shape
        if _is_in_number(character, folded, touched) and _is_digit(
            vocabulary, text[at + 1 : at + 2]
        ):
            shape = Shape.DIGITS
        if follows_space or shape == Shape.ALONE or shape != terms[-1].shape:
            token = bisect_right(starts, at) - 1
            is_capital = "A" <= character <= "Z"
            terms.append(Term(FNV_START, at, at, token, shape, is_capital, follows_space))
        terms[-1].hash = fnv1a(folded, terms[-1].hash)
        terms[-1].end = at + 1
        follows_space = False
    return terms


def _is_in_number(mark: str, folded: str, touched: Shape | None) -> bool:
    """Whether a mark before a digit is part of the number, as in -5, 22.5, 1,500 and 7:30.

    `touched` is the shape of the term just before it. A full-width comma parts two numbers.
    """
    if touched is None:
        return folded in ("-", ".")
    if touched == Shape.ALONE:
        return folded == "-"
    return touched == Shape.DIGITS and (folded in (".", ":") or mark == ",")


def _is_digit(vocabulary: Vocabulary, character: str) -> bool:
    kind, folded = vocabulary.fold(character or " ")
    return kind == Kind.WORD and _shape(kind, folded) == Shape.DIGITS


def _shape(kind: Kind, folded: str) -> Shape:
    if kind == Kind.ALONE:
        return Shape.ALONE
    return Shape.DIGITS if "0" <= folded[0] <= "9" else Shape.LETTERS
