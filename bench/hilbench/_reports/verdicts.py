"""The verdict that a report may show. Every format asks here, so none shows an unearned pass."""

from collections.abc import Sequence
from typing import Literal

from hilbench._judging.judge import has_requirement
from hilbench._record import PYTHON_KIND, Measurement, Record, ScenarioResult, Verdict

# Besides a scenario's verdicts: `unlimited` was held to nothing, and `unjudged` was held to
# something that the samples cannot show it to have met, as when the subject broke down.
# `undecided` is simulated, and only a board can tell.
ShownVerdict = Literal["pass", "fail", "error", "skipped", "unlimited", "unjudged", "undecided"]

NOTHING_REQUIRED = "it has no limit and no expectation, so it was measured and not judged"
_LABELS = {"unlimited": "NO LIMIT", "unjudged": "NOT JUDGED"}
_WORST_FIRST: tuple[Verdict, ...] = ("fail", "error", "incomplete", "pass")


def verdict_label(verdict: str) -> str:
    return _LABELS.get(verdict, verdict.upper())


def worst_verdict(records: Sequence[Record]) -> Verdict:
    return min((record.verdict for record in records), key=_WORST_FIRST.index)


def broke_down(result: ScenarioResult) -> bool:
    """Whether the subject fails whatever its figures."""
    if result.details.failure:
        return True
    if result.verdict != "fail" or result.expect:
        return False
    failed = [
        name for name, measurement in result.measurements.items() if measurement.verdict == "fail"
    ]
    if result.kind == PYTHON_KIND:  # under rules 1, a failed assertion left only its reason
        return not any(result.reason.startswith(f"{name} is ") for name in failed)
    return not failed


def has_sound_figures(result: ScenarioResult) -> bool:
    """Whether it was measured in full, with nothing amiss. It may still have broken a limit."""
    details = result.details
    if result.verdict == "error" or details.interruption or details.unproven:
        return False
    return not broke_down(result)


def _is_undecided(result: ScenarioResult, measurement: Measurement) -> bool:
    """Whether it lacks a verdict only because the board is simulated."""
    if measurement.value is None or measurement.limit is None or measurement.verdict:
        return False
    if not has_sound_figures(result):
        return False
    if measurement.band is None:  # the subject's own time is not on the board's clock
        return bool(
            result.details.is_simulated and measurement.self_reported and measurement.nature
        )
    # A projection of memory whose own interval holds the limit needs a longer run, not a board.
    if not measurement.depends_on_clock and _holds(measurement.interval, measurement.limit):
        return False
    return _holds(measurement.band, measurement.limit)


def _holds(ends: tuple[float, float] | None, limit: float) -> bool:
    return ends is not None and ends[0] <= limit <= ends[1]


def awaits_board(result: ScenarioResult) -> bool:
    """Whether it was measured in full, and is skipped since only a board can tell."""
    unmet = [
        measurement
        for measurement in result.measurements.values()
        if measurement.limit is not None and measurement.verdict != "pass"
    ]
    if result.verdict != "skipped" or not unmet:
        return False
    return all(_is_undecided(result, measurement) for measurement in unmet)


def scenario_verdict(result: ScenarioResult) -> ShownVerdict:
    if awaits_board(result):
        return "undecided"
    if result.verdict == "pass" and not has_requirement(result):
        return "unlimited"
    return result.verdict


def measurement_verdict(result: ScenarioResult, measurement: Measurement) -> ShownVerdict:
    if _is_undecided(result, measurement):
        return "undecided"
    if result.verdict in ("error", "skipped") and not awaits_board(result):
        return result.verdict
    if measurement.verdict == "fail":
        return "fail"
    if measurement.limit is None:
        return "unlimited"
    # Under rules 1 a figure may be recorded as a pass though the subject broke down meanwhile.
    if measurement.verdict == "pass" and not broke_down(result):
        return "pass"
    return "unjudged"


def outcome_verdict(result: ScenarioResult) -> ShownVerdict:
    """On the requirement that a fault's outcome is an expected one."""
    if result.verdict in ("error", "skipped"):
        return result.verdict
    if not result.outcome:
        return "unjudged"
    if result.outcome not in (result.expect or ()):
        return "fail"
    return "unjudged" if broke_down(result) else "pass"
