"""Orders the parts of a change, and gives each its share."""

import math
from collections.abc import Iterable
from typing import NamedTuple

from hilbench._record.explanation import Caveat, Contribution

MOST_LISTED = 10
_MOST_OFFSETTING = 3  # of those, if there are more than enough that moved with the change
_LEAST_SHARE = 0.02
_MOST_OF_IT = 0.5


class Part(NamedTuple):
    """A function or a mapping, with its time or its memory in each run."""

    name: str
    module: str
    old: float
    new: float


class Attribution(NamedTuple):
    """The fields of an `Explanation` that say how a change is shared out."""

    change: float
    contributions: list[Contribution]
    omitted: int
    caveats: list[Caveat]


def is_most_of(part: float, change: float) -> bool:
    """Whether `part` moved the same way as `change`, and at least half as far."""
    return change != 0 and part / change >= _MOST_OF_IT


def net_change(parts: Iterable[Part]) -> float:
    return math.fsum(part.new - part.old for part in parts)


def rank(parts: Iterable[Part], change: float) -> tuple[list[Contribution], int]:
    """The largest contributions and then those that offset them, and how many more there are.

    There are none unless something moved with the change.
    """
    contributions = [
        Contribution(**part._asdict(), share=(part.new - part.old) / change) for part in parts
    ]
    contributions.sort(key=lambda each: (-abs(each.share), each.name, each.module))
    along = [each for each in contributions if each.share >= _LEAST_SHARE]
    against = [each for each in contributions if each.share <= -_LEAST_SHARE]
    if not along:
        return [], 0
    listed = along[: MOST_LISTED - len(against[:_MOST_OFFSETTING])]
    listed += against[: MOST_LISTED - len(listed)]
    return listed, len(along) + len(against) - len(listed)
