"""Where everything goes in a scenario's strip of verdicts."""

import itertools
from collections.abc import Sequence
from typing import NamedTuple

from hilbench._reports.history.tracks import Track

_ON_TOP = ("broken", "fail", "error", "incomplete", "skipped")


class Spell(NamedTuple):
    """Builds in a row that came out alike, as a part of a strip."""

    state: str
    left: float  # per cent
    width: float
    builds: str


def strip(track: Track, states: Sequence[str | None]) -> list[Spell]:
    """From the state of each build. What did not pass comes last, to be drawn on top."""
    spells = []
    for state, group in itertools.groupby(enumerate(states), key=lambda pair: pair[1]):
        positions = [position for position, _ in group]
        if state:
            names = dict.fromkeys(track.builds[positions[end]].name for end in (0, -1))
            left, width = (100 * count / len(states) for count in (positions[0], len(positions)))
            spells.append(Spell(state, round(left, 2), round(width, 2), " to ".join(names)))
    return sorted(spells, key=lambda spell: spell.state in _ON_TOP)
