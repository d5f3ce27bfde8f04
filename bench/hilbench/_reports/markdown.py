"""A summary for a CI job's page or a pull request."""

from collections.abc import Iterable, Iterator, Sequence

from hilbench._record import Record
from hilbench._reports import Format, predictions, simulation
from hilbench._reports.backtraces import backtrace_lines
from hilbench._reports.conditions import (
    describe_arguments,
    describe_exposure,
    describe_fault,
    describe_hardware,
)
from hilbench._reports.markdown_comparison import comparison_blocks
from hilbench._reports.markdown_text import (
    Block,
    Line,
    Rank,
    code,
    escape,
    fenced,
    fit,
    paragraph,
    row,
    table,
)
from hilbench._reports.phrases import counted, describe_target, join_nonempty
from hilbench._reports.requirements import Requirement, requirements
from hilbench._reports.verdicts import scenario_verdict, verdict_label, worst_verdict

# Follows the first heading. By it, the bench knows its own summary and a workflow its comment.
MARKER = "<!-- hilbench summary -->"

_MARKS = {"pass": "✅", "fail": "❌", "unlimited": "➖", "unjudged": "➖", "undecided": "❔"}
_MOST_FRAMES = 24  # of each thread
_REQUIREMENT_HEADINGS = ("Scenario", "Requirement", "Limit", "Figure", "Margin", "Verdict", "Basis")
_PREDICTION_HEADINGS = ("Scenario", "Measurement", "Simulated", "Band", "Board", "Error", "Finding")


def _verdict(verdict: str) -> str:
    return f"{_MARKS.get(verdict, '⚠️')} **{verdict_label(verdict)}**"


def _needs_attention(requirement: Requirement) -> bool:
    return requirement.verdict not in ("pass", "unlimited")


def _requirement_row(each: Requirement) -> Line:
    scenario = f"{each.scenario} ({each.id})" if each.id else each.scenario
    basis = each.basis.full
    if each.is_outcome:
        basis = join_nonempty("; ", describe_fault(each.result), describe_exposure(each.result))
    cells = (scenario, each.name, each.limit, each.figure, each.margin)
    rank = Rank.PROBLEM if _needs_attention(each) else Rank.REST
    return row([*map(escape, cells), _verdict(each.verdict), escape(basis)], rank)


def _requirement_table(rows: Iterable[Requirement]) -> Block:
    return table(_REQUIREMENT_HEADINGS, map(_requirement_row, rows))


def _bullets(texts: Iterable[str], rank: Rank) -> Block:
    return Block([Line(f"- {text}", rank) for text in texts])


def _problems(record: Record, rows: Sequence[Requirement]) -> Iterator[str]:
    for result in record.scenarios:
        if result.verdict != "pass":
            reason = escape(f"{result.name}: {result.reason}")
            yield f"{_verdict(scenario_verdict(result))} {reason}"
    for each in rows:
        if each.basis.warmup:
            yield "⚠️ **WARM-UP** " + escape(f"{each.scenario}, {each.name}: {each.basis.warmup}")
    if record.left_out:
        yield "⚠️ **LEFT OUT** " + escape(", ".join(record.left_out))


def _backtraces(record: Record) -> Iterator[Block]:
    for result in record.scenarios:
        if result.verdict != "pass":
            lines = backtrace_lines(result.details, _MOST_FRAMES)
            yield fenced(f"Backtrace in {escape(result.name)}:", lines, Rank.CAUSE)


def _background(record: Record) -> Iterator[str]:
    for result in record.scenarios:
        if result.description.strip():
            yield f"About {result.name}: {result.description}"
        if arguments := describe_arguments(result):
            yield f"Arguments of {result.name}: {arguments}"
        yield from simulation.describe_time_spent(result)
    if profile := record.target.simulation:
        yield from simulation.describe_profile(profile)
        yield from simulation.describe_sources(profile)


def _heading(record: Record) -> Block:
    title = escape(f"{record.subject.name} on {describe_target(record.target)}")
    build = f", build {code(record.label)}" if record.label else ""
    return paragraph(f"## {_verdict(record.verdict)}: {title}{build}", Rank.VERDICT)


def _run_blocks(record: Record) -> Iterator[Block]:
    """With a baseline, all that is as it should be is folded away."""
    rows = requirements(record)
    background = _bullets(map(escape, _background(record)), Rank.REST)
    yield _heading(record)
    if record.reason:
        yield paragraph(f"Reason: {escape(record.reason)}", Rank.PROBLEM)
    yield paragraph(escape(describe_hardware(record.target)), Rank.CAUSE)
    yield _requirement_table(filter(_needs_attention, rows) if record.baseline else rows)
    yield _bullets(_problems(record, rows), Rank.PROBLEM)
    yield from _backtraces(record)
    if record.baseline:
        yield from comparison_blocks(record, record.baseline)
        rest = [each for each in rows if not _needs_attention(each)]
        met = sum(each.verdict == "pass" for each in rest)
        yield _requirement_table(rest).folded(f"{counted(met, 'requirement')} met")
        background = background.folded("About this run")
    yield background
    if record.target.clock == "simulated":
        yield paragraph(f"{simulation.BAND} {simulation.LIMITS}", Rank.PROBLEM)


def _pairing_blocks(pairing: predictions.Pairing) -> Iterator[Block]:
    yield paragraph(f"## {escape(pairing.title)}\n\n{pairing.summary}", Rank.CAUSE)
    rows = [
        row(map(escape, (each.scenario, each.name, *each.cells)), Rank.REST)
        for each in pairing.predictions
    ]
    yield table(_PREDICTION_HEADINGS, rows, note=predictions.ERROR)
    yield _bullets((f"Note: {escape(remark)}" for remark in pairing.remarks), Rank.REST)


def render(records: Sequence[Record]) -> bytes:
    blocks = []
    if len(records) > 1:
        heading = f"# {_verdict(worst_verdict(records))} over {len(records)} runs"
        if simulated := sum(record.target.clock == "simulated" for record in records):
            heading += f" ({simulated} simulated)"
        blocks.append(paragraph(heading, Rank.VERDICT))
    for record in records:
        blocks += _run_blocks(record)
    for pairing in predictions.pairings(records):
        blocks += _pairing_blocks(pairing)
    blocks.insert(1, paragraph(MARKER, Rank.VERDICT))
    return fit(blocks).encode()


FORMATS = {".md": Format("summary.md", render)}
