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
from hilbench._reports import conditions, phrases
from hilbench._reports.basis import emulation_of_change
from hilbench._reports.page import glossary
from hilbench._reports.page.evidence import Evidence, interval
from hilbench._reports.page.provenance import provenance
from hilbench._reports.page.side_by_side import side_by_side
from hilbench._reports.page.tiles import as_text
from hilbench._reports.requirements import Requirement, overall, requirements
from hilbench._reports.standing import scenario_standing, verdict_word
from hilbench_base.units import format_quantity


@dataclass(frozen=True)
class Run:
    """One record, with what the templates draw from it."""

    name: str
    record: Record
    requirements: list[Requirement]
    evidence: list[Evidence]

    @functools.cached_property
    def places(self) -> dict[str, int]:
        return {result.name: place for place, result in enumerate(self.record.scenarios)}

    @property
    def troubles(self) -> dict[tuple[str, str], list[str]]:
        """The scenarios that did not pass, by verdict and reason, so that one cause takes one line."""
        found: dict[tuple[str, str], list[str]] = {}
        for verdict in ("fail", "error", "skipped"):
            for result in self.record.scenarios:
                if result.verdict == verdict:
                    found.setdefault((verdict, result.reason), []).append(result.name)
        return found

    @functools.cached_property
    def tally(self) -> Counter[str]:
        return Counter(row.verdict for row in self.requirements if row.verdict != "unlimited")

    @property
    def unlimited(self) -> int:
        """How many scenarios required nothing."""
        return sum(row.verdict == "unlimited" for row in self.requirements)

    @property
    def label(self) -> str:
        emulated = self.record.target.emulated
        return self.name if emulated is False else f"{self.name} ({phrases.NATURES[emulated]})"


def _moment(text: str) -> str:
    with contextlib.suppress(ValueError, OverflowError):
        return f"{datetime.fromisoformat(text).astimezone(UTC):%Y-%m-%d %H:%M} UTC"
    return text


def _as_visible_text(value: Any) -> Any:
    return (
        phrases.visible(value)
        if isinstance(value, str) and not isinstance(value, Markup)
        else value
    )


@functools.cache
def _template() -> jinja2.Template:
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
        "moment": _moment,
        "quantity": format_quantity,
        "text": as_text,
    }
    environment.filters |= {
        "standing": scenario_standing,
        "word": verdict_word,
        "titled": glossary.requirement_title,
    }
    environment.globals |= {"phrases": phrases, "glossary": glossary, "conditions": conditions}
    environment.globals |= {"interval": interval, "emulation_of_change": emulation_of_change}
    environment.globals["macro_for"] = lambda tile: type(tile).__name__.lower()
    return environment.get_template("report.html")


def _shared_info(records: Sequence[Record]) -> ReportInfo:
    """The logo and the signatories of the first run that has any. Other words must hold for every run."""
    infos = [record.report for record in records]
    shared = {
        key: value for key, value in infos[0] if all(getattr(info, key) == value for info in infos)
    }
    for key in ("logo", "sign_off"):
        shared[key] = next(
            filter(None, (getattr(info, key) for info in infos)), getattr(infos[0], key)
        )
    return ReportInfo(**shared)


def _runs_by_kind(runs: Sequence[Run]) -> dict[str, list[Run]]:
    found: dict[str, list[Run]] = {}
    for run in runs:
        for kind in dict.fromkeys(result.kind for result in run.record.scenarios):
            found.setdefault(kind, []).append(run)
    return found


def draw(records: Sequence[Record]) -> str:
    names = phrases.told_apart(record.target.name for record in records)
    runs = [
        Run(
            name,
            record,
            requirements(record),
            [Evidence(record, result) for result in record.scenarios],
        )
        for name, record in zip(names, records, strict=True)
    ]
    return _template().render(
        runs=runs,
        verdict=overall(records),
        verdicts=Counter(record.verdict for record in records),
        subject=", ".join(dict.fromkeys(record.subject.name for record in records)),
        info=_shared_info(records),
        matrix=side_by_side(records),
        kinds=_runs_by_kind(runs),
        provenance=provenance(records),
    )
