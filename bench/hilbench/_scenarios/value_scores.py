"""Precision, recall and F1 of the values in replies, over exact pairs of name and text.

Each figure is one less a pooled error rate. So its samples count each case's errors, and it has the
interval and the paired test that a word error rate has.
"""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from hilbench._judging.findings import Findings, Metric, Objection
from hilbench._judging.statistics import pooled_share, pooled_share_interval
from hilbench._record.details import ValueCounts
from hilbench._scenarios.kept_answers import Scored, cut, keep_answers
from hilbench._scenarios.values import Value, describe_values
from hilbench_base.text import quote

_MOST_NAMES = 200


def _share(errors: str, totals: str) -> Metric:
    return Metric(
        "ratio",
        errors,
        pooled_share,
        "higher",
        interval=pooled_share_interval,
        also=(totals,),
        is_error_rate=True,
    )


VALUE_SHARES = {
    "value_f1": _share("values_missed_or_wrong", "values_expected_and_given"),
    "value_precision": _share("values_wrong", "values_given"),
    "value_recall": _share("values_missed", "values_expected"),
}


class CaseValues(NamedTuple):
    """The values that one case expects, and those that its reply gave."""

    name: str
    expected: Sequence[Value]
    given: Sequence[Value]
    is_answered: bool  # false for a missing, malformed or error reply, which gives no value

    @property
    def right(self) -> list[Value]:
        """A value that is given twice and expected once is right once."""
        return list((Counter(self.expected) & Counter(self.given)).elements())

    @property
    def is_right(self) -> bool:
        return self.is_answered and Counter(self.expected) == Counter(self.given)

    def describe_given(self) -> str:
        return describe_values(self.given) if self.is_answered else "(no answer)"


def score_values(cases: Sequence[CaseValues], findings: Findings) -> None:
    for case in cases:
        expected, given, right = len(case.expected), len(case.given), len(case.right)
        findings.add("values_expected", expected)
        findings.add("values_missed", expected - right)
        findings.add("values_given", given)
        findings.add("values_wrong", given - right)
        findings.add("values_expected_and_given", expected + given)
        findings.add("values_missed_or_wrong", expected + given - 2 * right)
        findings.add("unanswered", int(not case.is_answered))
    findings.details.values = _counts_by_name(cases)
    findings.details.answers["values"] = keep_answers(
        Scored(case.name, describe_values(case.expected), case.describe_given(), case.is_right)
        for case in cases
    )


def _counts_by_name(cases: Sequence[CaseValues]) -> list[ValueCounts]:
    """Those with the most errors come first."""
    expected = Counter(value.name for case in cases for value in case.expected)
    given = Counter(value.name for case in cases for value in case.given)
    right = Counter(value.name for case in cases for value in case.right)
    counts = [
        ValueCounts(name=cut(name), expected=expected[name], given=given[name], right=right[name])
        for name in sorted(expected | given)
    ]
    counts.sort(key=lambda each: each.expected + each.given - 2 * each.right, reverse=True)
    return counts[:_MOST_NAMES]


def describe_wrong_values(cases: Sequence[CaseValues]) -> str:
    """Empty if no answered case has any."""
    wrong = [case for case in cases if case.is_answered and not case.is_right]
    if not wrong:
        return ""
    first = wrong[0]
    given, expected = (
        quote(describe_values(values)) if values else "none"
        for values in (first.given, first.expected)
    )
    return (
        f"{len(wrong):,} of the {len(cases):,} cases got wrong values, such as "
        f"{quote(first.name)}, which got {given} and expects {expected}"
    )


def objections_to_unanswered(
    limits: Mapping[str, float], findings: Findings
) -> Iterator[Objection]:
    """A case with no answer gives no wrong value, which would flatter precision and F1.

    So a limit that is met must still be met if each such case had given one.
    """
    unanswered = sum(findings.samples.get("unanswered", ()))
    for name in ("value_f1", "value_precision"):
        if not unanswered or name not in limits:
            continue
        metric, limit = VALUE_SHARES[name], limits[name]
        errors, totals = (findings.samples[series] for series in (metric.samples, *metric.also))
        as_measured = pooled_share(errors, totals)
        if_wrong = pooled_share([*errors, unanswered], [*totals, unanswered])
        if metric.is_within(as_measured, limit) and not metric.is_within(if_wrong, limit):
            reason = (
                f"{name} meets its limit, but {unanswered:,} of the {len(errors):,} cases got an "
                "error or no answer, and a wrong value in each would break it; "
                "check `error_reply` and `answer` against answers.jsonl"
            )
            yield Objection("skipped", reason, name)
