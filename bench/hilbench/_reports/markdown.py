"""A summary for a CI job's page or a pull request."""

import html
import re
from collections.abc import Iterable, Iterator, Sequence

from hilbench._record import Record
from hilbench._reports import Format
from hilbench._reports.requirements import overall, requirements
from hilbench._reports.words import change_cells, describe_target, visible

_MARKS = {"pass": "✅", "fail": "❌", "error": "⚠️", "skipped": "⚠️", "incomplete": "⚠️"}
# Besides markup, this breaks what a forge would turn into a link, an emoji or a formula.
_ACTIVE = re.compile(r"[\\`*\[\]|~#!$]|(?<![^\W_])_|_(?![^\W_])|:(?=\S)|(?<=www)\.", re.IGNORECASE)


def _text(words: str) -> str:
    escaped = html.escape(_ACTIVE.sub(r"\\\g<0>", " ".join(visible(words).split())), quote=False)
    return escaped.replace("@", "@<!---->")  # an escaped @ would still mention someone


def _verdict(verdict: str) -> str:
    return f"{_MARKS[verdict]} **{verdict.upper()}**"


def _table(headings: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    return "\n".join(f"| {' | '.join(cells)} |" for cells in (headings, ["---"] * len(headings), *rows))


def _paragraphs(record: Record) -> Iterator[str]:
    yield f"## {_verdict(record.verdict)}: {_text(f'{record.subject.name} on {describe_target(record.target)}')}"
    if record.reason:
        yield f"Reason: {_text(record.reason)}"
    rows = []
    for row in requirements(record):
        scenario = f"{row.scenario} ({row.id})" if row.id else row.scenario
        rows.append([*map(_text, (scenario, row.name, row.limit, row.figure, row.margin)), _verdict(row.verdict)])
    yield _table(["Scenario", "Requirement", "Limit", "Figure", "Margin", "Verdict"], rows)
    remarks = [
        f"{_verdict(result.verdict)} {_text(f'{result.name}: {result.reason}')}"
        for result in record.scenarios
        if result.verdict != "pass"
    ]
    if record.left_out:
        remarks.append(f"⚠️ **LEFT OUT** {_text(', '.join(record.left_out))}")
    if record.baseline:
        remarks += [f"Baseline: {_text(note)}" for note in (*record.baseline.gaps, *record.baseline.notes)]
    yield "\n".join(f"- {remark}" for remark in remarks)
    if record.baseline:
        changed = [
            [*map(_text, (change.scenario, change.measurement or change.basis, *change_cells(change))), change.verdict]
            for change in record.baseline.changes
            if change.verdict != "unchanged"
        ]
        headings = ["Scenario", "Measurement", "Baseline", "Now", "Change", "Threshold", "Finding"]
        yield _table(headings, changed) if changed else "No figure moved past its threshold from the baseline."


def render(records: Sequence[Record]) -> bytes:
    title = [f"# {_verdict(overall(records))} over {len(records)} runs"] if len(records) > 1 else []
    paragraphs = [*title, *(paragraph for record in records for paragraph in _paragraphs(record) if paragraph)]
    return ("\n\n".join(paragraphs) + "\n").encode()


FORMATS = {".md": Format("summary.md", render)}
