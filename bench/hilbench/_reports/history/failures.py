"""What is failing now, and since which build."""

from collections.abc import Iterator, Sequence

from hilbench._reports.history.findings import Finding, Kind, listed
from hilbench._reports.history.runs import changed_scenario, changed_surroundings
from hilbench._reports.history.tracks import Build, Track
from hilbench._reports.phrases import counted, one_line

_FAILED = ("broken", "fail")
_JUDGED = (*_FAILED, "pass", "undecided", "unlimited")


def failures_of(track: Track) -> list[Finding]:
    failing = [finding for name in track.scenarios if (finding := _failing(track, name))]
    return [*failing, *_latest_trouble(track, failing)]


def _failing(track: Track, scenario: str) -> Finding | None:
    """A build in which the scenario was not judged neither ends a failure nor begins one."""
    builds, noun = track.builds, track.noun
    judged = [place for place, build in enumerate(builds) if build.state(scenario) in _JUDGED]
    streak: list[int] = []  # the newest first
    while judged and builds[judged[-1]].state(scenario) in _FAILED:
        streak.append(judged.pop())
    if not streak:
        return None
    first, last = builds[streak[-1]], builds[streak[0]]
    heading = f"{scenario} has been failing since {noun} {first.name}"
    failures = [run for run in last.runs if run.state_of(scenario) in _FAILED]
    notes = [f"In {last.name}: {one_line(failures[-1].results[scenario].reason)}"]
    if len(failures) < len(states := last.states(scenario)):
        notes.append(f"It failed in {len(failures)} of the {len(states)} runs of {last.name}")
    if last is not builds[-1]:
        notes.append(f"It has not been judged since {last.name}")
    if not judged:
        return Finding("failing", f"{heading}, the first to judge it", [first, last], notes=notes)
    before = builds[judged[-1]]
    if skipped := streak[-1] - judged[-1] - 1:
        notes.append(f"It was not judged in the {counted(skipped, noun)} between")
    if changes := _changes_at_failure(before, first, scenario):
        notes.append(f"At {first.name}, {listed(changes)} changed too")
    verb = "passed" if before.state(scenario) == "pass" else "did not fail"
    heading += f"; it {verb} in {before.name}"
    return Finding("failing", heading, [before, first, last], notes=notes)


def _changes_at_failure(before: Build, first: Build, scenario: str) -> list[str]:
    old = next(run for run in reversed(before.runs) if run.state_of(scenario) in _JUDGED)
    new = next(run for run in first.runs if run.state_of(scenario) in _FAILED)
    changes = [*changed_scenario(old, new, scenario), *changed_surroundings(old, new)]
    earlier, later = old.results[scenario], new.results[scenario]
    for name, figure in later.measurements.items():
        old_figure = earlier.measurements.get(name)
        if figure.verdict == "fail" and figure.limit != (old_figure and old_figure.limit):
            changes.append(f"the limit on {name}")
    if earlier.expect != later.expect:
        changes.append("the expected outcomes")
    return changes


def _latest_trouble(track: Track, failing: Sequence[Finding]) -> Iterator[Finding]:
    """The verdict of the latest build, unless it passed or a failing scenario explains it."""
    build = track.builds[-1]
    verdict = build.verdict
    if verdict == "pass" or any(build in finding.builds for finding in failing):
        return
    reason = next(run.record.reason for run in build.runs[::-1] if run.record.verdict == verdict)
    if verdict == "incomplete":  # the record calls these skipped
        undecided = [name for name in track.scenarios if build.state(name) == "undecided"]
        if undecided and reason == f"skipped: {', '.join(undecided)}":
            reason = f"only a board can tell whether {listed(undecided)} would pass"
    heading = f"The latest {track.noun}, {build.name}, did not pass"
    kind: Kind = "failing" if verdict == "fail" else verdict
    yield Finding(kind, heading, [build], notes=[f"Reason: {one_line(reason)}"])
