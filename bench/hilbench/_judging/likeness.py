"""Whether two runs were made alike, so that their figures can be set against each other."""

from pathlib import PurePosixPath
from typing import Any

from hilbench._record import Measurement, Record, ScenarioResult
from hilbench._record.simulation import Simulation
from hilbench._record.target_info import Clock, TargetInfo

_HARMLESS_SETTINGS = {"runs", "timeout", "expect", "profile"}
_CHOOSE_CASES = ("dataset", "sample", "seed", "out_of_scope", "values")
# The fields of a `Launch`, and what a note calls each.
_LAUNCH_LABELS = {"arguments": "arguments", "environment": "environment", "setup": "set-up"}


def clock_of(target: TargetInfo, measurement: Measurement) -> Clock:
    """The clock that a figure was read from.

    Only the probe sees a simulated board's clock. The guest's kernel, which counts instructions,
    and the subject are on the instruction clock.
    """
    is_read_by_guest = measurement.nature == "instructions" or bool(measurement.self_reported)
    if target.clock == "simulated" and is_read_by_guest:
        return "instructions"
    return target.clock


def simulation_differences(old: TargetInfo, new: TargetInfo) -> list[str]:
    """What would make two simulated boards give different times for the same work.

    A profile's sources, and which of its figures are measured, alter no time.
    """
    if not (old.simulation and new.simulation):
        return []
    differences = []
    before, after = _profile_values(old.simulation), _profile_values(new.simulation)
    if keys := [key for key in before | after if before.get(key) != after.get(key)]:
        differences.append(f"the simulated profiles differ in {', '.join(keys)}")
    if old.provenance.get("simulator") != new.provenance.get("simulator"):
        differences.append("the simulator's model has changed")
    return differences


def _profile_values(profile: Simulation) -> dict[str, str | float]:
    return {"cpu": profile.cpu, **{key: figure.value for key, figure in profile.figures.items()}}


def changed_settings(
    old_record: Record, old: ScenarioResult, new_record: Record, new: ScenarioResult
) -> list[str]:
    """The keys in which two runs of a scenario differ, of those that bear on its figures."""
    before = _comparable_settings(old_record, old)
    after = _comparable_settings(new_record, new)
    keys = (before.keys() & after.keys()) - _HARMLESS_SETTINGS
    return sorted(key for key in keys if before[key] != after[key])


def ask_same_cases(
    old_record: Record, old: ScenarioResult, new_record: Record, new: ScenarioResult
) -> bool:
    """Whether two runs of an accuracy scenario chose the same cases, with the same labels."""
    before, after = (
        _with_hashes({key: result.settings.get(key) for key in _CHOOSE_CASES}, record)
        for record, result in ((old_record, old), (new_record, new))
    )
    return bool(before == after)


def _with_hashes(value: Any, record: Record) -> Any:
    """With each input file as its hash, at any depth."""
    if isinstance(value, dict):
        return {key: _with_hashes(item, record) for key, item in value.items()}
    if isinstance(value, str):
        name = PurePosixPath(value).name
        return [file.sha256 for file in record.inputs if file.name == name] or value
    return value


def changed_launch(old: ScenarioResult, new: ScenarioResult) -> list[str]:
    """How the subject was started differently, if both results say how it was."""
    if not (old.launch and new.launch):
        return []
    return [
        label
        for field, label in _LAUNCH_LABELS.items()
        if getattr(old.launch, field) != getattr(new.launch, field)
    ]


def _comparable_settings(record: Record, result: ScenarioResult) -> dict[str, Any]:
    """Its settings, with each input file as its hash, so that moving the checkout alters none."""
    hashes = {file.name: file.sha256 for file in record.inputs}
    settings = dict(result.settings)
    for key, value in result.settings.items():
        if isinstance(value, str):
            settings[key] = hashes.get(PurePosixPath(value).name, value)
    return settings
