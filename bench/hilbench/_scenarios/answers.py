"""Taking the answer out of a reply, and saying whether two answers are the same."""

import math
import re
import unicodedata
from typing import NamedTuple

from hilbench._subject.json_path import is_json_path, text_at, values_at
from hilbench_base.units import parse_quantity

_NUMBER_WITH_POINT_OR_COMMA = re.compile(r"[-+]?([0-9]+[.,]?[0-9]*|[.,][0-9]+)([eE][-+]?[0-9]+)?")


def _captured(match: re.Match[str]) -> str | None:
    answer = match[1] if match.re.groups else match[0]
    return None if answer is None else answer.strip()


def extract_answer(pattern: str, reply: str) -> str | None:
    """The value at a JSON path, or a pattern's first group, or its whole match if it has none.

    `^` and `$` match at each line of a long reply.
    """
    if is_json_path(pattern):
        return text_at(pattern, reply)
    match = re.search(pattern, reply, re.MULTILINE)
    return _captured(match) if match else None


def extract_candidates(pattern: str, reply: str) -> list[str]:
    """As `extract_answer`, for every match that captures something, or every item of a list."""
    if is_json_path(pattern):
        try:
            return values_at(pattern, reply)
        except ValueError:
            return []
    candidates = (_captured(match) for match in re.finditer(pattern, reply, re.MULTILINE))
    return [candidate for candidate in candidates if candidate]


def comparable(pattern: str | None, reply: str) -> str:
    """The part of a reply that should not change from run to run, or else all of it."""
    answer = extract_answer(pattern, reply) if pattern else None
    return reply if answer is None else answer


def numbers_in(answer: str) -> list[float] | None:
    """None unless it is a list of finite numbers, with or without brackets."""
    try:
        numbers = [float(part) for part in re.split(r"[\s,;\[\]()]+", answer) if part]
    except ValueError:
        return None
    return numbers if numbers and all(map(math.isfinite, numbers)) else None


class Tolerance(NamedTuple):
    """How far a number may be from the expected one: by an amount, or by a share of that one."""

    absolute: float = 0
    relative: float = 0

    @classmethod
    def parse(cls, text: object) -> "Tolerance":
        if re.search("%|％|percent", str(text), re.IGNORECASE):
            return cls(relative=parse_quantity(str(text), "ratio"))
        return cls(absolute=parse_quantity(str(text), "count"))

    def covers(self, answer: float, expected: float) -> bool:
        allowed = self.absolute + self.relative * abs(expected)
        rounding = 4 * math.ulp(expected)  # so that 1.1 is within 0.1 of 1, as people mean it
        return abs(answer - expected) <= allowed + rounding


def _normalised(text: str) -> str | float:
    plain = unicodedata.normalize("NFKC", text).strip()
    if plain.lower() in ("true", "false"):
        return plain.lower()
    if _NUMBER_WITH_POINT_OR_COMMA.fullmatch(plain):
        return float(plain.replace(",", "."))
    return plain


def differs_only_in_format(answer: str, expected: str) -> bool:
    """Whether a spreadsheet may have made one from the other.

    It turns `1` into `1.0` or `1,0`, `true` into `TRUE`, and text into another Unicode form.
    """
    return _normalised(answer) == _normalised(expected)


def is_same(answer: str | None, expected: str | None, tolerance: Tolerance | None) -> bool:
    """A missing answer equals nothing, not even another missing one."""
    if answer is None or expected is None:
        return False
    if tolerance is None:
        return answer == expected
    numbers, expected_numbers = numbers_in(answer), numbers_in(expected)
    if not numbers or not expected_numbers or len(numbers) != len(expected_numbers):
        return False
    return all(map(tolerance.covers, numbers, expected_numbers))
