"""Compares one run with another: pairs their scenarios, and says what cannot be compared.

`scenario_comparison` compares each pair, and `hilbench._judging.changes` judges each figure.
`explaining` then says what lies behind the changes.
"""

from collections.abc import Iterator, Sequence

from hilbench._judging.breakdowns import has_broken_down
from hilbench._judging.hypothesis_tests import bonferroni_level
from hilbench._judging.likeness import simulation_differences
from hilbench._judging.thresholds import ALPHA
from hilbench._record import Comparison, Record, ScenarioResult
from hilbench._record.explanation import METHOD
from hilbench._record.target_info import TargetInfo
from hilbench._reports.verdicts import awaits_board
from hilbench._results.estimates import measured_series
from hilbench._results.explaining import explain
from hilbench._results.scenario_comparison import ScenarioPair
from hilbench_base.errors import UsageError
from hilbench_base.units import parse_quantity

# Two targets are alike if they agree in these, in their CPU features and in any simulation.
_TARGET_FIELDS = ("clock", "name", "emulated", "arch", "model", "cores")


def parse_threshold(text: str | None) -> float | None:
    """The user's threshold as a fraction, or None if each figure is to have its default."""
    if text is None:
        return None
    try:
        return parse_quantity(text, "ratio")
    except ValueError as error:
        raise UsageError(f"the threshold {error}") from None


def pair_runs(old: Sequence[Record], new: Sequence[Record]) -> list[tuple[Record, Record | None]]:
    """Each old run with the new run on the same target, or with None if there is none.

    Two single runs make a pair whatever their targets.
    """
    if len(old) == len(new) == 1:
        return [(old[0], new[0])]
    old_by_target = {record.target.name: record for record in old}
    new_by_target = {record.target.name: record for record in new}
    has_repeats = len(old_by_target) < len(old) or len(new_by_target) < len(new)
    if has_repeats or new_by_target.keys() - old_by_target.keys():
        raise UsageError(
            f"cannot pair the runs on {_target_names(old)} with those on {_target_names(new)};"
            " name two runs"
        )
    return [(old_by_target[name], new_by_target.get(name)) for name in sorted(old_by_target)]


def _target_names(records: Sequence[Record]) -> str:
    return ", ".join(sorted(record.target.name for record in records))


def target_differences(old: TargetInfo, new: TargetInfo) -> list[str]:
    """The ways in which two targets differ that would make their figures differ."""
    differences = [
        f"{field} was {getattr(old, field)}, is {getattr(new, field)}"
        for field in _TARGET_FIELDS
        if getattr(old, field) != getattr(new, field)
    ]
    if old.kernel_arch and new.kernel_arch and old.kernel_arch != new.kernel_arch:
        differences.append(f"the kernel was {old.kernel_arch}, is {new.kernel_arch}")
    if old.cpu_features != new.cpu_features:
        differences.append("the CPU features differ")
    return differences + simulation_differences(old, new)


def compare(old: Record, new: Record, threshold: float | None = None) -> Comparison:
    """What changed from the old run to the new. `threshold` replaces each figure's default."""
    comparison = Comparison(
        started=old.started,
        label=old.label,
        threshold=threshold,
        notes=list(_changed_conditions(old, new)),
        explained_by=METHOD,
    )
    pairs = _pair_scenarios(old, new, comparison)
    # Figures from one series, such as its median and its p95, move together and count as one test.
    tests = {(pair.new.name, series) for pair in pairs for series in measured_series(pair.new)}
    alpha = bonferroni_level(ALPHA, len(tests))
    for pair in pairs:
        changes, gaps = pair.compare(threshold, alpha)
        comparison.changes += changes
        comparison.gaps += gaps
        comparison.notes += pair.notes()
        comparison.explanations += explain(pair, changes)

    if any(bool(pair.old.launch) != bool(pair.new.launch) for pair in pairs):
        comparison.notes.append(
            "one run is too old to say whether the subject was started alike in both"
        )
    if new.error or not new.finished:
        comparison.gaps.append(f"the new run is not whole: {new.error or 'it did not finish'}")
    if not comparison.changes:
        comparison.gaps.append("the two runs have no result in common")
    return comparison


def _has_result(result: ScenarioResult) -> bool:
    """A limit that lies within a band does not keep the figures from being compared."""
    return result.verdict in ("pass", "fail") or awaits_board(result)


def _pair_scenarios(old: Record, new: Record, comparison: Comparison) -> list[ScenarioPair]:
    """The scenarios that both runs judged.

    Each of the others is added to the comparison as a gap, or as a note if it is new and has
    nothing to hide.
    """
    unpaired = {result.name: result for result in old.scenarios if _has_result(result)}
    old_errors = {result.name for result in old.scenarios if result.verdict == "error"}
    pairs = []
    for result in new.scenarios:
        earlier = unpaired.pop(result.name, None)
        prefix = f"{result.name} is not compared"
        if earlier is None:
            message = f"{prefix}: the earlier run has no result for it"
            is_new_error = result.verdict == "error" and result.name not in old_errors
            if is_new_error or has_broken_down(result):
                comparison.gaps.append(f"{message}, and now {result.reason}")
            else:
                comparison.notes.append(message)
        elif earlier.kind != result.kind:
            comparison.gaps.append(f"{prefix}: its kind was {earlier.kind}, and is {result.kind}")
        elif not _has_result(result):
            comparison.gaps.append(f"{prefix}: it has no result now ({result.reason})")
        else:
            pairs.append(ScenarioPair(old, new, earlier, result))
    for name in unpaired:
        if name in new.left_out:
            comparison.gaps.append(f"{name} is not compared: it was left out of the new run")
        else:
            comparison.gaps.append(f"{name} is not compared: it is not in the new run")
    return pairs


def _root_hash(record: Record) -> str | None:
    root = record.subject.root
    return root.sha256[:16] if root else None


def _changed_conditions(old: Record, new: Record) -> Iterator[str]:
    """Notes on what differs around the two runs."""
    if differences := target_differences(old.target, new.target):
        yield f"the targets are unlike: {'; '.join(differences)}"
    if old.target.clock != new.target.clock:
        yield "times are not compared, since the clocks differ"
    elif simulation_differences(old.target, new.target):
        yield "simulated times are not compared, since the simulations differ"
    for what, before, after in (
        ("subject", old.subject.name, new.subject.name),
        ("root", _root_hash(old), _root_hash(new)),
        ("kernel", old.target.kernel, new.target.kernel),
        ("emulator", old.target.provenance.get("qemu"), new.target.provenance.get("qemu")),
        ("bench", old.bench_version, new.bench_version),
    ):
        if before != after:
            yield f"the {what} was {before or 'none'}, and is {after or 'none'}"
