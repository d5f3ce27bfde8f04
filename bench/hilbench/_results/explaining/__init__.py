"""Says what lies behind a scenario's changes: once for its times, its memory or its answers.

The modules here choose what to set against what, and `hilbench._judging.attribution` does the rest.
"""

from collections.abc import Callable, Iterator, Sequence

from hilbench._record import Change
from hilbench._record.explanation import Explanation
from hilbench._results.explaining import answers, memory, times
from hilbench._results.explaining.figure import Figure
from hilbench._results.scenario_comparison import ScenarioPair

_MOST_TELLING_FIRST = ("regression", "improvement", "unproven", "unchanged")

_Explainer = Callable[[Figure], Explanation]


def explain(pair: ScenarioPair, changes: Sequence[Change]) -> Iterator[Explanation]:
    """A change that is not proven is explained only if there is something to list."""
    explained = set()
    # Among equals the first stands for the rest, and a kind gives its median first.
    for change in sorted(changes, key=lambda change: _MOST_TELLING_FIRST.index(change.verdict)):
        figure = Figure.of(pair, change)
        if figure is None:
            continue
        topic, explainer = _topic(figure)
        if explainer is None or topic in explained:
            continue
        explanation = explainer(figure)
        is_proven = change.verdict in ("regression", "improvement")
        if is_proven or explanation.contributions or explanation.cases:
            explained.add(topic)
            yield explanation


def _topic(figure: Figure) -> tuple[str, _Explainer | None]:
    """Figures of one topic have one explanation."""
    if cases := answers.cases_behind(figure):
        return cases, answers.explain  # cases may change both ways, and leave the figure level
    if figure.change.verdict == "unchanged":
        return "", None
    if times.applies_to(figure):
        return "time", times.explain
    if memory.applies_to(figure):
        return "memory", memory.explain
    return "", None
