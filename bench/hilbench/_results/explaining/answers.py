"""Explains a change in a figure of an accuracy scenario by the cases that changed."""

from hilbench._judging.attribution.cases import Scores, changed_cases, choose_cases
from hilbench._judging.likeness import ask_same_cases
from hilbench._record.explanation import Explanation
from hilbench._results.estimates import metric_of
from hilbench._results.explaining.figure import Figure

# For each series of an accuracy scenario, the one under which its cases' answers are kept.
_KEPT_UNDER = {
    "correct": "correct",
    "among_top_k": "correct",
    "word_errors": "correct",
    "character_errors": "correct",
    "rejected": "rejected",
    "agrees": "agrees",
    "values_missed_or_wrong": "values",
    "values_wrong": "values",
    "values_missed": "values",
    "commands": "commands",
}


def cases_behind(figure: Figure) -> str | None:
    """Names the set of cases that it is computed from, if there is one."""
    if figure.pair.new.kind != "accuracy" or figure.measurement.self_reported:
        return None
    return _KEPT_UNDER.get(figure.measurement.series or "")


def explain(figure: Figure) -> Explanation:
    explanation = figure.explanation("case")
    pair, series = figure.pair, figure.measurement.series or ""
    old, new = (
        Scores(result.samples.get(series, []), result.details.answers.get(_KEPT_UNDER[series]))
        for result in (pair.old, pair.new)
    )
    is_paired = ask_same_cases(pair.old_record, pair.old, pair.new_record, pair.new)
    if not is_paired or len(old.samples) != len(new.samples):
        explanation.caveats.append("other_cases")
        return explanation

    metric = metric_of(pair.new, figure.name)
    cases = changed_cases(old, new, are_errors=bool(metric and metric.is_error_rate))
    explanation.cases = choose_cases(cases, worse_first=figure.worsening >= 0)
    explanation.worse_cases = sum(case.is_worse for case in cases)
    explanation.better_cases = len(cases) - explanation.worse_cases
    explanation.omitted = len(cases) - len(explanation.cases)
    if any(case.old is None or case.new is None for case in explanation.cases):
        explanation.caveats.append("no_answers")
    return explanation
