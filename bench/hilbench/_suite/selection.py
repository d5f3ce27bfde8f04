"""`-k`, with pytest's own grammar."""

from _pytest.mark.expression import Expression

from hilbench._scenarios.kinds.base import Scenario
from hilbench._suite.suite import Suite
from hilbench_base.errors import UsageError


def select(suite: Suite, keywords: str) -> set[str]:
    """The names of the scenarios chosen. A keyword matches part of a name or kind, in any case."""
    try:
        expression = Expression.compile(keywords)
    except (SyntaxError, RecursionError) as error:
        raise UsageError(f"-k {keywords!r}: {error}") from None

    def is_chosen(scenario: Scenario) -> bool:
        text = f"{scenario.name} {scenario.kind}".lower()
        return expression.evaluate(lambda keyword, /, **_: keyword.lower() in text)

    chosen = {scenario.name for scenario in suite.scenarios if is_chosen(scenario)}
    if not chosen:
        names = ", ".join(scenario.name for scenario in suite.scenarios)
        raise UsageError(f"-k {keywords!r} selects no scenario; the suite has {names}")
    return chosen
