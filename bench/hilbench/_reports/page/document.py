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
from hilbench._reports import words
from hilbench._reports.page import glossary
from hilbench._reports.page.evidence import Evidence, interval
from hilbench._reports.page.provenance import provenance
from hilbench._reports.page.side_by_side import side_by_side
from hilbench._reports.page.tiles import as_text
from hilbench._reports.requirements import Requirement, overall, requirements, standing
from hilbench_toolchain._units import format_quantity


@dataclass(frozen=True)
class Run:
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
        return Counter(row.verdict for row in self.requirements)


def _moment(text: str) -> str:
    with contextlib.suppress(ValueError, OverflowError):
        return f"{datetime.fromisoformat(text).astimezone(UTC):%Y-%m-%d %H:%M} UTC"
    return text


def _as_visible_text(value: Any) -> Any:
    return words.visible(value) if isinstance(value, str) and not isinstance(value, Markup) else value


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
    environment.filters |= {"label": glossary.label, "moment": _moment, "quantity": format_quantity, "text": as_text}
    environment.globals |= {"words": words, "glossary": glossary, "interval": interval, "standing": standing}
    environment.globals["macro_for"] = lambda tile: type(tile).__name__.lower()
    return environment.get_template("report.html")


def _shared_info(records: Sequence[Record]) -> ReportInfo:
    """The logo and the signatories of the first run that has any. Other words must hold for every run."""
    infos = [record.report for record in records]
    shared = {key: value for key, value in infos[0] if all(getattr(info, key) == value for info in infos)}
    for key in ("logo", "sign_off"):
        shared[key] = next(filter(None, (getattr(info, key) for info in infos)), getattr(infos[0], key))
    return ReportInfo(**shared)


def draw(records: Sequence[Record]) -> str:
    names = words.told_apart(record.target.name for record in records)
    runs = [
        Run(name, record, requirements(record), [Evidence(result) for result in record.scenarios])
        for name, record in zip(names, records, strict=True)
    ]
    return _template().render(
        runs=runs,
        labels=[run.name + " (emulated)" * bool(run.record.target.emulated) for run in runs],
        verdict=overall(records),
        verdicts=Counter(record.verdict for record in records),
        subject=", ".join(dict.fromkeys(record.subject.name for record in records)),
        info=_shared_info(records),
        matrix=side_by_side(records),
        kinds=dict.fromkeys(result.kind for record in records for result in record.scenarios),
        provenance=provenance(records),
    )
