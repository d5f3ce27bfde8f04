"""A history as one HTML page that needs no other file. It shares the report's style and parts."""

import itertools
from collections import defaultdict

import jinja2

from hilbench._reports.history import charts
from hilbench._reports.history.findings import listed
from hilbench._reports.history.overview import Chapter, History
from hilbench._reports.history.series import Series
from hilbench._reports.history.strips import strip
from hilbench._reports.history.tracks import Build
from hilbench._reports.page.document import templates
from hilbench._reports.phrases import figure_and_limit

_LATEST_BUILDS = 12  # that are listed, besides those that a finding names
_STATE_LABELS = {
    "pass": "passed",
    "fail": "broke a limit",
    "broken": "broke down",
    "error": "error",
    "incomplete": "incomplete",
    "skipped": "skipped",
    "undecided": "undecided",
    "unlimited": "no limit",
}


def _listed_builds(chapter: Chapter) -> list[Build]:
    """The newest first."""
    builds = chapter.track.builds
    named = {build for finding in chapter.findings for build in finding.builds}
    named.update(builds[-_LATEST_BUILDS:])
    return [build for build in reversed(builds) if build in named]


def _changed_conditions(chapter: Chapter) -> list[tuple[str, str]]:
    """Each build at which something besides the subject changed, and what. The newest is first."""
    scenarios: dict[int, dict[str, dict[str, None]]] = defaultdict(lambda: defaultdict(dict))
    for series in chapter.series:
        for index, changes in series.changes.items():
            for change in changes:
                scenarios[series.points[index].position][change][series.scenario] = None
    everywhere = {series.scenario for series in chapter.series}
    rows = []
    for position, by_change in sorted(scenarios.items(), reverse=True):
        phrases = [
            change if names.keys() == everywhere else f"{change} of {listed(names)}"
            for change, names in by_change.items()
        ]
        rows.append((chapter.track.builds[position].name, "; ".join(phrases)))
    return rows


def _last_limit_change(chapter: Chapter, series: Series) -> str:
    for new, old in itertools.pairwise(reversed(series.points)):
        if old.limit != new.limit:
            _, limit = figure_and_limit(old.readings[-1].measurement)
            name = chapter.track.builds[new.position].name
            return f"Before {name} {f'the limit was {limit}' if limit else 'it had no limit'}."
    return ""


def draw(history: History) -> str:
    shared = templates()
    assert shared.loader
    loader = jinja2.ChoiceLoader([jinja2.PackageLoader(__package__), shared.loader])
    template = shared.overlay(loader=loader).get_template("history.html")
    every_series = [series for chapter in history.chapters for series in chapter.series]
    return template.render(
        history=history,
        anchors={series: f"figure-{number}" for number, series in enumerate(every_series, 1)},
        changed_conditions=_changed_conditions,
        charts=charts,
        last_limit_change=_last_limit_change,
        listed_builds=_listed_builds,
        spells=strip,
        state_labels=_STATE_LABELS,
    )
