"""The verdict that a report may show. Every format asks here, so that none shows a pass that was not earned."""

from typing import Literal

from hilbench._judging.judge import has_requirement
from hilbench._record import PYTHON_KIND, Measurement, ScenarioResult

# Besides a scenario's verdicts: `unlimited` was held to nothing, and `unjudged` was held to something that the
# samples cannot show it to have met, as when the subject broke down.
Standing = Literal["pass", "fail", "error", "skipped", "unlimited", "unjudged"]

NOTHING_REQUIRED = "it has no limit and no expectation, so it was measured and not judged"
_WORDS = {"unlimited": "NO LIMIT", "unjudged": "NOT JUDGED"}


def verdict_word(verdict: str) -> str:
    return _WORDS.get(verdict, verdict.upper())


def broke_down(result: ScenarioResult) -> bool:
    """Whether the subject fails whatever its figures."""
    if result.details.failure:
        return True
    if result.verdict != "fail" or result.expect:
        return False
    broken = [name for name, taken in result.measurements.items() if taken.verdict == "fail"]
    if result.kind == PYTHON_KIND:  # under rules 1, a failed assertion left only its reason
        return not result.reason.startswith(tuple(f"{name} is " for name in broken))
    return not broken


def scenario_standing(result: ScenarioResult) -> Standing:
    if result.verdict == "pass" and not has_requirement(result):
        return "unlimited"
    return result.verdict


def measurement_standing(result: ScenarioResult, taken: Measurement) -> Standing:
    """Under rules 1 a record may call a figure a pass although the subject broke down while it was taken."""
    if result.verdict in ("error", "skipped"):
        return result.verdict
    if taken.verdict == "fail":
        return "fail"
    if taken.limit is None:
        return "unlimited"
    if taken.verdict == "pass" and not broke_down(result):
        return "pass"
    return "unjudged"


def outcome_standing(result: ScenarioResult) -> Standing:
    if result.verdict in ("error", "skipped"):
        return result.verdict
    if not result.outcome:
        return "unjudged"
    if result.outcome not in (result.expect or ()):
        return "fail"
    return "unjudged" if broke_down(result) else "pass"
