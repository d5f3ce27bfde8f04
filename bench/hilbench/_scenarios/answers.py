"""Taking the answer out of a reply, and saying whether two answers are the same."""

import math
import re
import unicodedata
from typing import NamedTuple

from hilbench_base.units import parse_quantity


def _captured(found: re.Match[str]) -> str | None:
    answer = found[1 if found.re.groups else 0]
    return None if answer is None else answer.strip()


def extract_answer(pattern: str, reply: str) -> str | None:
    """The pattern's first group, or its whole match if it has none. `^` and `$` hold at each line of a long reply."""
    found = re.search(pattern, reply, re.MULTILINE)
    return found and _captured(found)


def extract_candidates(pattern: str, reply: str) -> list[str]:
    return list(filter(None, map(_captured, re.finditer(pattern, reply, re.MULTILINE))))


def comparable(pattern: str | None, reply: str) -> str:
    """The part of a reply that should not change from run to run. Where there is no such part, all of it."""
    answer = extract_answer(pattern, reply) if pattern else None
    return reply if answer is None else answer


def numbers_in(answer: str) -> list[float] | None:
    """None unless it is a list of finite numbers, with or without brackets."""
    try:
        numbers = [float(word) for word in re.split(r"[\s,;\[\]()]+", answer) if word]
    except ValueError:
        return None
    return numbers if numbers and all(map(math.isfinite, numbers)) else None


class Tolerance(NamedTuple):
    absolute: float = 0
    relative: float = 0

    @classmethod
    def parse(cls, text: object) -> "Tolerance":
        if re.search("%|％|percent", str(text), re.IGNORECASE):
            return cls(relative=parse_quantity(str(text), "ratio"))
        return cls(absolute=parse_quantity(str(text), "count"))

    def covers(self, answer: float, expected: float) -> bool:
        allowed = self.absolute + self.relative * abs(expected)
        return abs(answer - expected) <= allowed + 4 * math.ulp(
            expected
        )  # 1.1 is within 0.1 of 1, as people mean it


def _unspelt(text: str) -> str | float:
    plain = unicodedata.normalize("NFKC", text).strip()
    if plain.lower() in ("true", "false"):
        return plain.lower()
    if re.fullmatch(r"[-+]?([0-9]+[.,]?[0-9]*|[.,][0-9]+)([eE][-+]?[0-9]+)?", plain):
        return float(plain.replace(",", "."))
    return plain


def is_respelt(answer: str, expected: str) -> bool:
    """Whether a spreadsheet may have made one from the other: `1.0` or `1,0` from `1`, `TRUE`, another Unicode form."""
    return _unspelt(answer) == _unspelt(expected)


def is_same(answer: str | None, expected: str | None, tolerance: Tolerance | None) -> bool:
    """No answer is the same as nothing, not even as another."""
    if answer is None or expected is None:
        return False
    if tolerance is None:
        return answer == expected
    ours, theirs = numbers_in(answer), numbers_in(expected)
    return bool(
        ours and theirs and len(ours) == len(theirs) and all(map(tolerance.covers, ours, theirs))
    )
