"""Crashes, forbidden outcomes and other failures in two runs of a scenario. Comparing them needs no statistics."""

import re

from hilbench._record import PYTHON_KIND, Change, Outcome, ScenarioResult

_HARMFUL: tuple[Outcome, ...] = ("crashes", "killed", "hangs", "corrupts")
_NUMBER = re.compile(r"0x[0-9a-f]+|\d[\d.,]*")


def has_broken_down(result: ScenarioResult) -> bool:
    """Whether it failed for more than a limit. A limit may be missed by chance, so that is left to the figures."""
    if result.verdict != "fail":
        return False
    limits = [taken.limit for taken in result.measurements.values() if taken.verdict == "fail"]
    is_forbidden = bool(result.expect and result.outcome not in result.expect)
    return bool(result.details.failure) or is_forbidden or not limits or None in limits


def records_crashes(result: ScenarioResult, rules: int) -> bool:
    """Under rules 1, a Python test that passed kept no crash."""
    return rules >= 2 or result.kind != PYTHON_KIND or result.verdict == "fail"


def _signals(result: ScenarioResult) -> set[str]:
    return {crash.signal for crash in (result.details.crash, *result.details.more_crashes) if crash}


def _new_harm(before: ScenarioResult, after: ScenarioResult, old_rules: int) -> str | None:
    """It counts even in a scenario that passes, or that had failed already."""
    if before.outcome and after.outcome:
        was_and_is_allowed = after.outcome in (before.expect or ()) and after.outcome in (
            after.expect or ()
        )
        is_new = after.outcome != before.outcome and after.outcome in _HARMFUL
        if is_new and (after.outcome == "crashes" or not was_and_is_allowed):
            return f"the outcome was {before.outcome}, and is {after.outcome}: {after.details.diagnosis}"
        return None
    if records_crashes(before, old_rules):
        known = _signals(before)
        for crash in (after.details.crash, *after.details.more_crashes):
            if crash and crash.signal not in known:
                return f"a new crash: {crash}"
    return None


def change_in_outcome(
    before: ScenarioResult, after: ScenarioResult, old_rules: int
) -> Change | None:
    """None if the measurements say all that there is to say."""
    if has_broken_down(after) and not has_broken_down(before):
        return Change(scenario=after.name, verdict="regression", basis=after.reason)
    if harm := _new_harm(before, after, old_rules):
        return Change(scenario=after.name, verdict="regression", basis=harm)
    if has_broken_down(before) and not has_broken_down(after):
        return Change(scenario=after.name, verdict="improvement", basis=f"before, {before.reason}")
    if has_broken_down(after) and not _failed_alike(before, after):
        return Change(
            scenario=after.name,
            verdict="unproven",
            basis=f"before, {before.reason}; now, {after.reason}",
        )
    if has_broken_down(after) or after.expect or not after.measurements:
        outcomes = f"{before.outcome or before.verdict}, then {after.outcome or after.verdict}"
        return Change(scenario=after.name, verdict="unchanged", basis=outcomes)
    return None


def _failed_alike(before: ScenarioResult, after: ScenarioResult) -> bool:
    if before.outcome or after.outcome:
        return bool(before.outcome and after.outcome)  # a worse one has been looked for
    if _signals(before) and _signals(before) == _signals(after) and after.kind != PYTHON_KIND:
        return True
    return _cause(before) == _cause(after)


def _cause(result: ScenarioResult) -> str:
    """Without the addresses, times and counts that differ from run to run."""
    return _NUMBER.sub("", (result.details.failure or result.reason).partition("\n")[0])
