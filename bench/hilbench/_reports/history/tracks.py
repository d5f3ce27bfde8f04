"""Sorts runs into tracks, each of one suite on one board, and the runs of a track into builds."""

import functools
import itertools
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import PurePosixPath

from hilbench._judging.boards import board_run
from hilbench._record import Verdict
from hilbench._record.target_info import TargetInfo
from hilbench._reports.history.runs import STATES, Run, changed_surroundings, has_other_settings
from hilbench._reports.names import find_boards
from hilbench._reports.phrases import nature_of, unique_names
from hilbench._reports.verdicts import worst_verdict

_RECENT_VARIANTS = 6  # sets of settings among which runs are seen to alternate
_DIRTY = "-dirty"


@dataclass(eq=False)
class Build:
    """The runs that tested the same thing in the same way, oldest first."""

    runs: list[Run]
    name: str = ""  # unique within its track

    @property
    def verdict(self) -> Verdict:
        """A run that said nothing of the subject gives way to one that did."""
        records = [run.record for run in self.runs]
        judged = [record for record in records if record.verdict in ("pass", "fail")]
        return worst_verdict(judged or records)

    @property
    def files(self) -> tuple[tuple[str, str], ...]:
        return next((run.files for run in self.runs if run.files), ())

    def states(self, scenario: str) -> list[str]:
        """Of that scenario, in each run that has it."""
        return [state for run in self.runs if (state := run.state_of(scenario))]

    def state(self, scenario: str) -> str | None:
        return min(self.states(scenario), key=STATES.index, default=None)


@dataclass(eq=False)
class Track:
    """One suite on one board, build by build."""

    subject: str
    board: str
    detail: str  # what sets it apart from other tracks of that subject and board, if there are any
    builds: list[Build]
    is_of_runs: bool  # every run is of one build, so each stands in the place of a build

    @functools.cached_property
    def runs(self) -> list[Run]:
        return [run for build in self.builds for run in build.runs]

    @functools.cached_property
    def target(self) -> TargetInfo:
        """As the latest run that reached it found it."""
        targets = [run.record.target for run in reversed(self.runs)]
        return next((target for target in targets if target.arch), targets[0])

    @property
    def noun(self) -> str:
        return "run" if self.is_of_runs else "build"

    @property
    def title(self) -> str:
        title = f"{self.subject} on {self.board} ({nature_of(self.target)})"
        return f"{title}, {self.detail}" if self.detail else title

    @functools.cached_property
    def scenarios(self) -> list[str]:
        """Those of the latest build first."""
        return list(dict.fromkeys(name for run in reversed(self.runs) for name in run.results))

    def states(self, scenario: str) -> list[str | None]:
        """Of that scenario, in each build."""
        return [build.state(scenario) for build in self.builds]


def find_tracks(runs: Sequence[Run]) -> list[Track]:
    """`runs` are oldest first."""
    tracks = []
    for board in find_boards([board_run(run.record) for run in runs]):
        by_subject: dict[str, list[Run]] = defaultdict(list)
        for index in board.runs:
            by_subject[runs[index].record.subject.name].append(runs[index])
        for subject, subject_runs in by_subject.items():
            for detail, track_runs in _by_suite(subject_runs):
                tracks.append(_track(subject, board.name, detail, track_runs))
    return sorted(tracks, key=lambda track: (track.subject, track.board))


def _by_suite(runs: Sequence[Run]) -> Iterator[tuple[str, list[Run]]]:
    """A suite is known by its file's name alone, since a checkout may be anywhere."""
    suites: dict[str, list[Run]] = defaultdict(list)
    for run in runs:
        suites[PurePosixPath(run.record.suite.name).name].append(run)
    for name, suite_runs in suites.items():
        variants = _alternating_variants(suite_runs)
        for number, variant in enumerate(variants, 1):
            if len(variants) > 1:
                yield f"{name}, settings {number} of {len(variants)}", variant
            else:
                yield name if len(suites) > 1 else "", variant


def _alternating_variants(runs: list[Run]) -> list[list[Run]]:
    """Parts runs whose settings keep alternating, as those of two jobs with one suite do.

    Settings that changed now and then, even back again, leave one history with the changes marked.
    """
    variants: list[list[Run]] = []  # the one last used is last
    returns = 0
    for run in runs:
        recent = reversed(variants[-_RECENT_VARIANTS:])
        variant = next((each for each in recent if not has_other_settings(each[-1], run)), None)
        if variant is None:
            variants.append([run])
            continue
        if variant is not variants[-1]:
            returns += 1
            variants.remove(variant)
            variants.append(variant)
        variant.append(run)
    if returns < max(len(variants), len(runs) // 10):
        return [runs]
    return sorted(variants, key=lambda variant: variant[0].started)


def _track(subject: str, board: str, detail: str, runs: list[Run]) -> Track:
    builds = _group_into_builds(runs)
    is_of_runs = len(builds) == 1 and len(runs) > 1
    if is_of_runs:
        builds = [Build([run]) for run in runs]
    _name(builds)
    return Track(subject, board, detail, builds, is_of_runs)


def _group_into_builds(runs: Sequence[Run]) -> list[Build]:
    """In the order of their first runs, so a build that is run again keeps its place."""
    builds: list[Build] = []
    by_label: dict[str, Build] = {}  # the latest
    by_content: dict[object, Build] = {}
    for run in runs:
        label = run.record.label
        # With no label, only the files can tell, and a revert would be taken for a rerun.
        candidates = [by_content.get((label, run.files)) if label else None, by_label.get(label)]
        build = next((each for each in candidates if each and _belongs(run, each)), None)
        if build is None or (not label and build is not builds[-1]):
            build = Build([])
            builds.append(build)
        build.runs.append(run)
        by_label[label] = by_content[label, run.files] = build
    return builds


def _belongs(run: Run, build: Build) -> bool:
    """Whether a run is of a build that has its label."""
    last = next((each for each in reversed(build.runs) if each.files), build.runs[-1])
    label = run.record.label
    if run.files and last.files:
        is_same = run.files == last.files
    else:
        is_same = bool(label) and not label.endswith(_DIRTY)
    return (
        is_same and not any(changed_surroundings(last, run)) and not has_other_settings(last, run)
    )


def _name(builds: Sequence[Build]) -> None:
    """By label. The time stands in for a missing one, and is added to one that is shared."""
    firsts = [build.runs[0] for build in builds]
    labels = Counter(run.record.label for run in firsts)
    minutes = [f"{run.started:%Y-%m-%d %H:%M}" for run in firsts]
    needs_seconds = {one for one, other in itertools.pairwise(minutes) if one == other}
    names = []
    for run, minute in zip(firsts, minutes, strict=True):
        label = run.record.label
        time = f"{minute}:{run.started:%S}" if minute in needs_seconds else minute
        if not label:
            names.append(time)
        else:
            names.append(label if labels[label] == 1 else f"{label} ({time})")
    for build, name in zip(builds, unique_names(names, " #"), strict=True):
        build.name = name
