"""A summary for a CI job's page or a pull request."""

import html
import re
from collections.abc import Iterable, Iterator, Sequence

from hilbench._record import Change, Record
from hilbench._reports import Format
from hilbench._reports.basis import emulation_of_change
from hilbench._reports.conditions import (
    describe_arguments,
    describe_exposure,
    describe_fault,
    describe_hardware,
)
from hilbench._reports.phrases import change_cells, describe_target, one_line, visible
from hilbench._reports.requirements import Requirement, overall, requirements
from hilbench._reports.standing import verdict_word

_MARKS = {"pass": "✅", "fail": "❌", "unlimited": "➖", "unjudged": "➖"}
# Besides markup, this breaks what a forge would turn into a link, an emoji or a formula.
_ACTIVE = re.compile(r"[\\`*\[\]|~#!$]|(?<![^\W_])_|_(?![^\W_])|:(?=\S)|(?<=www)\.", re.IGNORECASE)


def _text(words: str) -> str:
    escaped = html.escape(_ACTIVE.sub(r"\\\g<0>", one_line(visible(words))), quote=False)
    return escaped.replace("@", "@<!---->")  # an escaped @ would still mention someone


def _verdict(verdict: str) -> str:
    return f"{_MARKS.get(verdict, '⚠️')} **{verdict_word(verdict)}**"


def _table(headings: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    return "\n".join(
        f"| {' | '.join(cells)} |" for cells in (headings, ["---"] * len(headings), *rows)
    )


def _requirement_cells(row: Requirement) -> list[str]:
    scenario = f"{row.scenario} ({row.id})" if row.id else row.scenario
    basis = row.basis.full
    if row.is_outcome:
        basis = "; ".join(filter(None, [describe_fault(row.result), describe_exposure(row.result)]))
    return [
        *map(_text, (scenario, row.name, row.limit, row.figure, row.margin)),
        _verdict(row.verdict),
        _text(basis),
    ]


def _change_cells(record: Record, change: Change) -> list[str]:
    cells = (change.scenario, change.measurement or change.basis, *change_cells(change))
    return [*map(_text, cells), change.verdict, emulation_of_change(record, change)]


def _remarks(record: Record, rows: Sequence[Requirement]) -> Iterator[str]:
    for result in record.scenarios:
        if result.verdict != "pass":
            yield f"{_verdict(result.verdict)} {_text(f'{result.name}: {result.reason}')}"
    for row in rows:
        if row.basis.warmup:
            yield f"⚠️ **WARM-UP** {_text(f'{row.scenario}, {row.name}: {row.basis.warmup}')}"
    if record.left_out:
        yield f"⚠️ **LEFT OUT** {_text(', '.join(record.left_out))}"
    if record.baseline:
        yield from (
            f"Baseline: {_text(note)}" for note in (*record.baseline.gaps, *record.baseline.notes)
        )
    for result in record.scenarios:
        if result.description.strip():
            yield _text(f"About {result.name}: {result.description}")
        if arguments := describe_arguments(result):
            yield _text(f"Arguments of {result.name}: {arguments}")


def _paragraphs(record: Record) -> Iterator[str]:
    yield f"## {_verdict(record.verdict)}: {_text(f'{record.subject.name} on {describe_target(record.target)}')}"
    if record.reason:
        yield f"Reason: {_text(record.reason)}"
    yield _text(describe_hardware(record.target))
    rows = requirements(record)
    headings = ["Scenario", "Requirement", "Limit", "Figure", "Margin", "Verdict", "Basis"]
    yield _table(headings, map(_requirement_cells, rows))
    yield "\n".join(f"- {remark}" for remark in _remarks(record, rows))
    if record.baseline:
        changed = [
            _change_cells(record, change)
            for change in record.baseline.changes
            if change.verdict != "unchanged"
        ]
        headings = [
            "Scenario",
            "Measurement",
            "Baseline",
            "Now",
            "Change",
            "Threshold",
            "Finding",
            "Basis",
        ]
        yield (
            _table(headings, changed)
            if changed
            else "No figure moved past its threshold from the baseline."
        )


def render(records: Sequence[Record]) -> bytes:
    title = [f"# {_verdict(overall(records))} over {len(records)} runs"] if len(records) > 1 else []
    paragraphs = [
        *title,
        *(paragraph for record in records for paragraph in _paragraphs(record) if paragraph),
    ]
    return ("\n\n".join(paragraphs) + "\n").encode()


FORMATS = {".md": Format("summary.md", render)}
