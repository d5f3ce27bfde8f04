"""A whole history: each track with its figures and findings, and what they come to."""

import functools
from collections import Counter
from dataclasses import dataclass
from typing import NamedTuple

from hilbench._reports.history.changes import changes_of
from hilbench._reports.history.failures import failures_of
from hilbench._reports.history.findings import Finding, listed
from hilbench._reports.history.runs import Archive
from hilbench._reports.history.series import Series, find_series
from hilbench._reports.history.tracks import Track, find_tracks
from hilbench._reports.phrases import counted

_FEWEST_BUILDS = 5  # with a sound figure, for "nothing moved" to mean anything
_NOUNS = {"step": "step", "creep": "creep", "unconfirmed": "unconfirmed change"}


class Chapter(NamedTuple):
    """One track, and what was found in it."""

    track: Track
    series: list[Series]
    findings: list[Finding]

    @property
    def is_too_short(self) -> bool:
        counts = [len(series.points) for series in self.series] or [len(self.track.builds)]
        return max(counts) < _FEWEST_BUILDS

    @property
    def nothing_found(self) -> str:
        """What to say if no figure moved."""
        if any(finding.figures for finding in self.findings):
            return ""
        if not self.series:
            return "There is no sound figure to follow."
        if self.is_too_short:
            return f"Too few {self.track.noun}s have sound figures to show a step or a creep."
        return "No step or creep stands out from the noise."


class Headline(NamedTuple):
    """The history in one word, with the class that colours it."""

    word: str
    tone: str


@dataclass(frozen=True)
class History:
    """All that `hilbench history` shows."""

    archive: Archive
    chapters: list[Chapter]

    @functools.cached_property
    def kinds(self) -> Counter[str]:
        return Counter(finding.kind for chapter in self.chapters for finding in chapter.findings)

    @property
    def title(self) -> str:
        tracks = [chapter.track for chapter in self.chapters]
        subjects = ", ".join(dict.fromkeys(track.subject for track in tracks))
        boards = {track.board: track.target.clock == "simulated" for track in tracks}
        simulated = sum(boards.values())
        if len(boards) == 1:
            return f"{subjects} on {tracks[0].board}" + (" (simulated)" if simulated else "")
        caution = f" ({simulated} simulated)" if simulated else ""
        return f"{subjects} on {len(boards)} targets{caution}"

    @property
    def extent(self) -> str:
        """Such as "52 runs of 50 builds"."""
        tracks = [chapter.track for chapter in self.chapters]
        counts = {1 if track.is_of_runs else len(track.builds) for track in tracks}
        builds = counted(max(counts), "build")
        return f"{counted(len(self.archive.runs), 'run')} of {'up to ' * (len(counts) > 1)}{builds}"

    @property
    def headline(self) -> Headline:
        if self.kinds["failing"]:
            return Headline("FAILING", "fail")
        if any(series.has_worsened for chapter in self.chapters for series in chapter.series):
            return Headline("WORSE", "worse")
        for kind in ("error", "incomplete", "unconfirmed"):
            if self.kinds[kind]:
                return Headline(kind.upper(), kind)
        if self.kinds:
            return Headline("CHANGED", "steady")
        if any(chapter.is_too_short for chapter in self.chapters):
            return Headline("TOO SHORT", "unproven")
        return Headline("STEADY", "steady")

    @property
    def conclusion(self) -> str:
        counts = [
            counted(self.kinds[kind], noun) for kind, noun in _NOUNS.items() if self.kinds[kind]
        ]
        if self.kinds["failing"]:
            counts.insert(0, counted(self.kinds["failing"], "current failure"))
        if counts:
            return f"Found {listed(counts)}."
        return max((chapter.nothing_found for chapter in self.chapters), key=len)


def study(archive: Archive) -> History:
    chapters = []
    for track in find_tracks(archive.runs):
        series = find_series(track)
        chapters.append(Chapter(track, series, [*failures_of(track), *changes_of(track, series)]))
    chapters.sort(key=lambda chapter: all(found.kind != "failing" for found in chapter.findings))
    return History(archive, chapters)
