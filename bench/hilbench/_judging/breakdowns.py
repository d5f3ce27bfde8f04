"""Compares the crashes, forbidden outcomes and other failures of two runs of a scenario.

These are facts and not estimates, so comparing them needs no statistics.
"""

import re

from hilbench._record import PYTHON_KIND, Change, Outcome, ScenarioResult
from hilbench._record.crash import Crash

_HARMFUL: tuple[Outcome, ...] = ("crashes", "killed", "hangs", "corrupts")
_NUMBER = re.compile(r"0x[0-9a-f]+|\d[\d.,]*")


def has_broken_down(result: ScenarioResult) -> bool:
    """Whether it failed for more than a limit.

    A limit may be missed by chance, so that is left to the comparison of the figures.
    """
    if result.verdict != "fail":
        return False
    if result.details.failure:
        return True
    if result.expect and result.outcome not in result.expect:
        return True
    failed = [
        measurement for measurement in result.measurements.values() if measurement.verdict == "fail"
    ]
    return not failed or any(measurement.limit is None for measurement in failed)


def records_crashes(result: ScenarioResult, rules: int) -> bool:
    """Whether it would hold a crash, had there been one.

    Under rules 1, a Python test that passed kept none.
    """
    return rules >= 2 or result.kind != PYTHON_KIND or result.verdict == "fail"


def change_in_outcome(old: ScenarioResult, new: ScenarioResult, old_rules: int) -> Change | None:
    """How the scenario's ending changed, or None if its measurements say all there is to say."""
    was_broken = has_broken_down(old)
    is_broken = has_broken_down(new)
    if is_broken and not was_broken:
        return Change(scenario=new.name, verdict="regression", basis=new.reason)
    if harm := _new_harm(old, new, old_rules):
        return Change(scenario=new.name, verdict="regression", basis=harm)
    if was_broken and not is_broken:
        return Change(scenario=new.name, verdict="improvement", basis=f"before, {old.reason}")
    if is_broken and not _failed_alike(old, new):
        basis = f"before, {old.reason}; now, {new.reason}"
        return Change(scenario=new.name, verdict="unproven", basis=basis)
    if is_broken or new.expect or not new.measurements:
        basis = f"{old.outcome or old.verdict}, then {new.outcome or new.verdict}"
        return Change(scenario=new.name, verdict="unchanged", basis=basis)
    return None


def _new_harm(old: ScenarioResult, new: ScenarioResult, old_rules: int) -> str | None:
    """A harmful outcome or a crash that the old run did not have.

    It counts even in a scenario that passes, or that had failed already.
    """
    if old.outcome and new.outcome:
        if _is_worse_outcome(old, new):
            return f"the outcome was {old.outcome}, and is {new.outcome}: {new.details.diagnosis}"
        return None
    if records_crashes(old, old_rules):
        old_signals = _signals(old)
        for crash in _crashes(new):
            if crash.signal not in old_signals:
                return f"a new crash: {crash}"
    return None


def _is_worse_outcome(old: ScenarioResult, new: ScenarioResult) -> bool:
    """A turn to a crash always is. A turn to another harm is, unless both runs allow it."""
    if new.outcome == old.outcome or new.outcome not in _HARMFUL:
        return False
    is_allowed_in_both = all(new.outcome in (result.expect or ()) for result in (old, new))
    return new.outcome == "crashes" or not is_allowed_in_both


def _failed_alike(old: ScenarioResult, new: ScenarioResult) -> bool:
    """Whether two breakdowns have one cause, given that the new one does no new harm."""
    if old.outcome or new.outcome:
        return bool(old.outcome and new.outcome)
    if new.kind != PYTHON_KIND and _signals(old) and _signals(old) == _signals(new):
        return True
    return _cause(old) == _cause(new)


def _crashes(result: ScenarioResult) -> list[Crash]:
    return [crash for crash in (result.details.crash, *result.details.more_crashes) if crash]


def _signals(result: ScenarioResult) -> set[str]:
    return {crash.signal for crash in _crashes(result)}


def _cause(result: ScenarioResult) -> str:
    """The failure's first line, without the addresses, times and counts that vary between runs."""
    failure = result.details.failure or result.reason
    first_line = failure.partition("\n")[0]
    return _NUMBER.sub("", first_line)
