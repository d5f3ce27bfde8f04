"""The movements of a track's figures, gathered into findings, the newest first."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace

from hilbench._judging.movements import Movement
from hilbench._reports.history.findings import Finding, Kind, MovedFigure, listed
from hilbench._reports.history.series import Series
from hilbench._reports.history.tracks import Track
from hilbench._reports.phrases import counted, one_line


def changes_of(track: Track, all_series: Sequence[Series]) -> Iterator[Finding]:
    """Figures that moved at one build are one finding, and so are all those that crept."""
    sudden: dict[tuple[int, int, Kind], list[MovedFigure]] = defaultdict(list)
    creeping, ends = [], []
    for series in all_series:
        for movement in series.movements:
            start, end = (series.points[index].position for index in (movement.start, movement.end))
            figure = MovedFigure(series, movement, list(_notes(track, series, movement)))
            if movement.kind == "creep":
                creeping.append(figure)
                ends += [track.builds[start], track.builds[end]]
            else:
                sudden[end, start, movement.kind].append(figure)
    _join_blurred_steps(sudden)
    for (end, start, kind), figures in sorted(sudden.items(), key=lambda item: -item[0][0]):
        yield _with_shared_notes(_sudden(track, kind, start, end, figures))
    if creeping:
        heading = f"A little at a time, over many {track.noun}s"
        yield _with_shared_notes(Finding("creep", heading, ends, creeping))


def _join_blurred_steps(sudden: dict[tuple[int, int, Kind], list[MovedFigure]]) -> None:
    """A step that noise has blurred joins one within its range that another figure has placed."""
    placed = [
        key
        for key, figures in sudden.items()
        if key[2] == "step" and any(not figure.movement.span for figure in figures)
    ]
    for key in sorted(sudden.keys() - placed):
        for figure in list(sudden[key]):
            if span := figure.movement.span:
                first, last = (figure.series.points[index].position for index in span)
                homes = [other for other in placed if first <= other[0] <= last]
                if len(homes) == 1:
                    sudden[key].remove(figure)
                    sudden[homes[0]].append(figure)
        if not sudden[key]:
            del sudden[key]


def _with_shared_notes(finding: Finding) -> Finding:
    """What holds for each of its figures is said once."""
    first, *others = finding.figures
    shared = [note for note in first.notes if all(note in figure.notes for figure in others)]
    figures = [
        replace(figure, notes=[note for note in figure.notes if note not in shared])
        for figure in finding.figures
    ]
    return replace(finding, figures=figures, notes=[*shared, *finding.notes])


def _sudden(track: Track, kind: Kind, start: int, end: int, figures: list[MovedFigure]) -> Finding:
    before, after, noun = track.builds[start], track.builds[end], track.noun
    notes = []
    if end - start > 1:
        between = counted(end - start - 1, noun)
        notes.append(f"The change may lie in the {between} between, which had no sound figure")
    if before.files and before.files == after.files:
        notes.append("The subject's files are the same in both")
    may_drift = any(figure.series.scale.noise == "drifting" for figure in figures)
    if may_drift and track.target.clock == "host":
        notes.append("On the host's clock, a lasting change in the host's speed looks the same")
    if kind == "unconfirmed":
        notes.append(f"Later {noun}s will tell whether it is a step or a spike")
    is_placed = any(not figure.movement.span for figure in figures)
    heading = f"{'At' if is_placed else 'Near'} {noun} {after.name}, after {before.name}"
    return Finding(kind, heading, [before, after], figures, notes)


def _notes(track: Track, series: Series, movement: Movement) -> Iterator[str]:
    def name(index: int) -> str:
        return track.builds[series.points[index].position].name

    first, last = movement.span or (movement.start + 1, movement.end)
    if movement.kind == "creep":
        length = series.points[last].position - series.points[movement.start].position
        ends = f"from about {name(movement.start)} to {name(last)}"
        yield f"Over {counted(length, track.noun)}, {ends}"
    elif movement.span:
        yield f"Noise leaves it anywhere from {name(first)} to {name(last)}"
    changes = [each for index in range(first, last + 1) for each in series.changes.get(index, ())]
    if changes:
        when = "Meanwhile" if movement.kind == "creep" else "At the same time"
        yield f"{when}, {listed(changes)} changed, so the subject may not be the cause"
    figure = series.latest.measurement
    if movement.kind != "creep" and figure.depends_on_clock and figure.nature != "instructions":
        for index in (movement.start, movement.end):
            if causes := series.points[index].typical.result.details.disturbances:
                yield f"The samples of {name(index)} were disturbed: {one_line('; '.join(causes))}"
