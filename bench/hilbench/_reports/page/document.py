"""Hands records to the template."""

import contextlib
import functools
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

import jinja2
from markupsafe import Markup

from hilbench._record import Record, ReportInfo
from hilbench._reports import conditions, explanations, phrases, predictions, simulation
from hilbench._reports.basis import marks_of_change
from hilbench._reports.names import boards_of, run_names
from hilbench._reports.page import glossary
from hilbench._reports.page.gauges import prediction_gauge
from hilbench._reports.page.provenance import provenance
from hilbench._reports.page.scenario_section import ScenarioSection
from hilbench._reports.page.side_by_side import side_by_side
from hilbench._reports.page.tiles import as_text
from hilbench._reports.requirements import Requirement, requirements
from hilbench._reports.verdicts import scenario_verdict, verdict_label, worst_verdict


@dataclass(frozen=True)
class Run:
    """One record, with what the templates draw from it."""

    name: str  # its board's, and which run of it this is if the page has several
    record: Record
    requirements: list[Requirement]
    sections: list[ScenarioSection]

    @functools.cached_property
    def scenario_indices(self) -> dict[str, int]:
        """By name. A scenario's anchor in the page is made from its index."""
        return {result.name: index for index, result in enumerate(self.record.scenarios)}

    @property
    def not_passed(self) -> dict[tuple[str, str], list[str]]:
        """Those scenarios' names, by verdict and reason, so that one cause takes one line."""
        names: dict[tuple[str, str], list[str]] = {}
        for verdict in ("fail", "error", "undecided", "skipped"):
            for result in self.record.scenarios:
                if scenario_verdict(result) == verdict:
                    names.setdefault((verdict, result.reason), []).append(result.name)
        return names

    @functools.cached_property
    def tally(self) -> Counter[str]:
        """How many requirements have each verdict."""
        return Counter(row.verdict for row in self.requirements if row.verdict != "unlimited")

    @property
    def unlimited(self) -> int:
        """How many scenarios required nothing."""
        return sum(row.verdict == "unlimited" for row in self.requirements)

    @property
    def has_self_reported(self) -> bool:
        return any(row.basis.origin for section in self.sections for row in section.rows.values())

    @property
    def emulated_label(self) -> str:
        return phrases.nature_of(self.record.target)

    @property
    def is_simulated(self) -> bool:
        return self.record.target.clock == "simulated"

    @property
    def title(self) -> str:
        return phrases.with_simulated(self.name, self.record.target)

    @property
    def label(self) -> str:
        """Its name, with a caution unless the target is known to be physical."""
        if self.record.target.emulated is False:
            return self.name
        return f"{self.name} ({self.emulated_label})"


def _utc_time(iso_time: str) -> str:
    with contextlib.suppress(ValueError, OverflowError):
        return f"{datetime.fromisoformat(iso_time).astimezone(UTC):%Y-%m-%d %H:%M} UTC"
    return iso_time


def _as_visible_text(value: Any) -> Any:
    if isinstance(value, str) and not isinstance(value, Markup):
        return phrases.visible(value)
    return value


@functools.cache
def templates() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__),
        autoescape=True,
        finalize=_as_visible_text,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {
        "label": glossary.label,
        "requirement_title": glossary.requirement_title,
        "scenario_verdict": scenario_verdict,
        "text": as_text,
        "utc_time": _utc_time,
        "verdict_label": verdict_label,
    }
    environment.globals |= {
        "conditions": conditions,
        "explanations": explanations,
        "marks_of_change": marks_of_change,
        "glossary": glossary,
        "macro_name": lambda tile: type(tile).__name__.lower(),
        "phrases": phrases,
        "prediction_gauge": prediction_gauge,
        "predictions": predictions,
        "simulation": simulation,
    }
    return environment


def _shared_info(records: Sequence[Record]) -> ReportInfo:
    """What holds for every run, with the logo and the signatories of the first that has any."""
    infos = [record.report for record in records]
    shared = {
        key: value for key, value in infos[0] if all(getattr(info, key) == value for info in infos)
    }
    shared["logo"] = next((info.logo for info in infos if info.logo), None)
    shared["sign_off"] = next((info.sign_off for info in infos if info.sign_off), [])
    return ReportInfo(**shared)


def _runs_by_kind(runs: Sequence[Run]) -> dict[str, list[Run]]:
    by_kind: dict[str, list[Run]] = {}
    for run in runs:
        for kind in dict.fromkeys(result.kind for result in run.record.scenarios):
            by_kind.setdefault(kind, []).append(run)
    return by_kind


def _run(name: str, record: Record) -> Run:
    sections = [ScenarioSection(record, result) for result in record.scenarios]
    return Run(name, record, requirements(record), sections)


def draw(records: Sequence[Record]) -> str:
    names, boards = run_names(records), boards_of(records)
    runs = [_run(name, record) for name, record in zip(names, records, strict=True)]
    template = templates().get_template("report.html")
    return template.render(
        runs=runs,
        boards=boards,
        latest_verdict=worst_verdict([records[board.runs[-1]] for board in boards]),
        verdict=worst_verdict(records),
        verdicts=Counter(record.verdict for record in records),
        subject=", ".join(dict.fromkeys(record.subject.name for record in records)),
        info=_shared_info(records),
        matrix=side_by_side(records),
        pairings=predictions.pairings(records),
        runs_by_kind=_runs_by_kind(runs),
        provenance=provenance(records),
    )
