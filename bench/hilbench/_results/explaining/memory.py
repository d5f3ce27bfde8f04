"""Explains a change in memory by the two runs' mappings."""

from hilbench._judging.attribution.mappings import HELD_BY_MAPPING, attribute_to_mappings
from hilbench._record.explanation import Explanation
from hilbench._results.explaining.figure import Figure


def applies_to(figure: Figure) -> bool:
    is_in_mappings = figure.measurement.series in HELD_BY_MAPPING
    return figure.pair.new.kind == "memory" and is_in_mappings and figure.rise != 0


def explain(figure: Figure) -> Explanation:
    explanation = figure.explanation("mapping")
    old, new = figure.pair.old.details.mappings, figure.pair.new.details.mappings
    if not (old and new):
        explanation.caveats.append("no_mappings")
        return explanation
    series = figure.measurement.series or ""
    found = attribute_to_mappings(old, new, series, figure.rise, figure.programs)
    return explanation.model_copy(update=found._asdict())
