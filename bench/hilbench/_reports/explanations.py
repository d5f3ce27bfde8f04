"""Puts an explanation into words and cells, which every format then shows alike."""

from collections.abc import Iterator
from typing import NamedTuple

from hilbench._record import Comparison, Record, Unit
from hilbench._record.explanation import Caveat, ChangedCase, Contribution, Explanation
from hilbench._reports.basis import emulation_of_times
from hilbench._reports.phrases import counted, one_line
from hilbench_base.units import format_quantity

NUMBER_HEADINGS = ("Before", "After", "Change", "Share", "Errors")
_LONGEST_CELL = 200  # characters; the name of a C++ template can have thousands
_SAYINGS: dict[Caveat, str] = {
    "too_few_samples": (
        "The profiles have too few samples to place most of the change. More `runs`, or a higher"
        " `repeat`, gives them more."
    ),
    "not_cpu_time": (
        "The profiles do not account for most of the change. They hold only CPU time, so look for"
        " a sleep, or a wait for storage, a lock or another program."
    ),
    "spread_out": "Most of the change is spread over parts that each moved too little to name.",
    "mean_did_not_move": (
        "The profiles do not account for the change. They are of the mean, which did not move with"
        " this figure."
    ),
    "only_in_tail": (
        "The median did not move, so the change is only in the tail. A profile is of the mean, and"
        " shows little of that."
    ),
    "no_symbols": (
        "Code with no symbols is counted by its file. To see its functions, test unstripped builds"
        " or give `symbols`, in both runs."
    ),
    "no_mappings": "The mappings cannot be compared, since a run did not record them.",
    "not_at_peak": (
        "The mappings do not account for most of the change. They are read once, near the peak."
    ),
    "other_cases": "The cases cannot be paired, since the two runs did not ask the same ones.",
    "no_answers": (
        "A record does not hold the text of every case. Each run's answers.jsonl, among its"
        " evidence, does."
    ),
}


class Account(NamedTuple):
    """An explanation as it is shown. The title and the rows hold users' text; the notes do not."""

    title: str
    headings: tuple[str, ...]
    rows: list[tuple[str, ...]]
    notes: list[str]  # sentences, with keys of a suite between backticks
    text_columns: int = 0  # how many of the first columns hold names and answers


def describe_baseline(comparison: Comparison) -> str:
    """When the earlier run began, and its build."""
    label = one_line(comparison.label)
    return f"{comparison.started} (build {label})" if label else comparison.started


def describe(explanation: Explanation, record: Record) -> Account:
    """`record` is the later run's."""
    notes = list(_notes(explanation, record))
    title = f"{explanation.scenario}: {explanation.measurement}, by {explanation.by}"
    if explanation.by == "case":
        return Account(title + _case_counts(explanation), *_case_table(explanation), notes, 4)
    if not explanation.contributions:
        return Account(title, (), [], notes)
    numbers = ("Before", "After", "Change", "Share")
    if explanation.by == "mapping":
        rows = [(_cell(each.name), *_numbers(each, "bytes")) for each in explanation.contributions]
        return Account(f"{title} (near the peak)", ("Mapping", *numbers), rows, notes, 1)
    basis = f"CPU time for each {explanation.per}"
    if emulation := emulation_of_times(record.target):
        basis += f"; {emulation}"
    rows = [
        (_cell(each.name) + _fate(each), _cell(each.module), *_numbers(each, "s"))
        for each in explanation.contributions
    ]
    return Account(f"{title} ({basis})", ("Function", "In", *numbers), rows, notes, 2)


def _cell(text: str) -> str:
    line = one_line(text)
    return line if len(line) <= _LONGEST_CELL else f"{line[: _LONGEST_CELL - 1]}…"


def _fate(contribution: Contribution) -> str:
    if not contribution.old:
        return " (new)"
    return "" if contribution.new else " (gone)"


def _numbers(contribution: Contribution, unit: Unit) -> tuple[str, ...]:
    old, new = contribution.old, contribution.new
    before, after = (format_quantity(value, unit) if value else "0" for value in (old, new))
    change = ("+" if new > old else "−") + format_quantity(abs(new - old), unit, 3)
    return before, after, change, f"{100 * contribution.share:,.0f} %".replace("-", "−")


def _case_counts(explanation: Explanation) -> str:
    if not explanation.cases:
        return ""
    return (
        f" ({counted(explanation.worse_cases, 'case')} worse, {explanation.better_cases:,} better)"
    )


def _case_table(explanation: Explanation) -> tuple[tuple[str, ...], list[tuple[str, ...]]]:
    headings: tuple[str, ...] = ("Case", "Expected", "Answered before", "Answered now", "Is")
    if any(case.errors for case in explanation.cases):
        headings += ("Errors",)
    return headings, [_case_cells(case) for case in explanation.cases]


def _case_cells(case: ChangedCase) -> tuple[str, ...]:
    name = f"case {case.number:,}" if case.name is None else _cell(case.name)
    unknown = ["(not recorded)"] * 3
    if not case.errors:
        unknown[1:] = ["(right)", "(wrong)"] if case.is_worse else ["(wrong)", "(right)"]
    texts = map(_answer, (case.expected, case.old, case.new), unknown)
    errors = [f"{case.errors[0]:,} to {case.errors[1]:,}"] if case.errors else []
    return name, *texts, "worse" if case.is_worse else "better", *errors


def _answer(text: str | None, if_unknown: str) -> str:
    return if_unknown if text is None else _cell(text) or "(nothing)"


def _notes(explanation: Explanation, record: Record) -> Iterator[str]:
    if explanation.omitted:
        yield f"{explanation.omitted:,} more are not listed."
    if advice := _how_to_get_profiles(explanation, record):
        yield advice
    yield from (_SAYINGS[caveat] for caveat in explanation.caveats if caveat in _SAYINGS)


def _how_to_get_profiles(explanation: Explanation, record: Record) -> str:
    old_lacks = "old_has_no_profile" in explanation.caveats
    if "new_has_no_profile" not in explanation.caveats:
        advice = "The earlier run has no profile. Run its build again with `profile: true`."
        return advice if old_lacks else ""
    settings = (each.settings for each in record.scenarios if each.name == explanation.scenario)
    if any(each.get("profile") for each in settings):
        return "This run asked for a profile and got none. Its report says why."
    if old_lacks:
        return "To see which functions changed, add `profile: true` and run both builds again."
    return "This run has no profile. Add `profile: true`, and run it again."
